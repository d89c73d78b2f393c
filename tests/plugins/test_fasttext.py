import gzip
import json
import pickle

import numpy as np
import pytest
from gensim.models.fasttext import ft_hash_bytes, load_facebook_vectors
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom import training
from lexiloom_plugins.word2vec.fasttext.hashing import hash_words, ngram_texts
from lexiloom_plugins.word2vec.hogwild import WindowTrainer
from lexiloom_plugins.word2vec.inputs import InputLayer, Parts
from lexiloom_plugins.word2vec.windows import Windows, keep_thresholds
from tests.support import TOPICS, run_cli, shared

UNKNOWN = ["governmentalism", "Australian's", "THE", "нечеловеческий", "中文", "a b"]


def load_in_facebooks_library(path):
    import fasttext

    return fasttext.load_model(str(path))


@pytest.fixture(scope="module")
def lee():
    return lx.train(
        "fasttext", shared("formats/fasttext/lee_background.cor"), dim=16, epochs=20, buckets=200_000, threads=1
    )


def test_bytes_are_sign_extended():
    assert hash_words(["中"], 1, 1).hashes.tolist() == [3930512628]


@given(st.text(st.characters(codec="utf-8"), min_size=1, max_size=9), st.integers(1, 4), st.integers(1, 7))
def test_each_ngram_has_its_own_hash(word, min_n, max_n):
    expected = [ft_hash_bytes(ngram.encode()) for ngram in ngram_texts(word, min_n, max_n)]
    assert hash_words(["", word], min_n, max_n).hashes.tolist() == expected


@pytest.mark.parametrize("name", ["lee_fasttext_new.bin", "crime-and-punishment.bin"])
def test_facebooks_files_give_facebooks_vectors(name):
    path = shared(f"formats/fasttext/{name}")
    model, oracle = lx.load(path), load_in_facebooks_library(path)
    assert (model.words, model.report.format) == (oracle.words, "fasttext")
    assert not model.arrays["ngram_rows"].flags.owndata  # It is mapped.
    for word in [*UNKNOWN, *model.words[::50]]:
        np.testing.assert_allclose(model[word], oracle[word], atol=1e-6)
    np.testing.assert_allclose(model.vectors, [oracle[word] for word in oracle.words], atol=1e-6)
    near = oracle.get_nearest_neighbors("governmentalism", 3)
    assert [score for _, score in model.similar("governmentalism", 3)] == pytest.approx(
        [score for score, _ in near], abs=1e-5
    )


@pytest.mark.parametrize(
    ("name", "encoding"),
    [("lee_fasttext.bin", None), ("non_ascii_fasttext.bin", None), ("cp852_fasttext.bin", "cp852")],
)
def test_files_of_the_old_format(name, encoding):
    """Facebook's library no longer opens these, so gensim and the .vec that Facebook's wrote are the oracles."""
    path = shared(f"formats/fasttext/{name}")
    model, oracle = lx.load(path, encoding=encoding), load_facebook_vectors(path, encoding=encoding or "utf-8")
    assert model.words == oracle.index_to_key and len(lx.load(path)) == len(model)
    for word in [word for word in [*model.words, *UNKNOWN] if word != "</s>" and (word.isascii() or not encoding)]:
        np.testing.assert_allclose(model[word], oracle[word], atol=1e-5)
    if name == "lee_fasttext.bin":
        np.testing.assert_allclose(model.vectors, lx.load(path.with_suffix(".vec")).vectors, atol=1e-4)


def test_a_file_survives_compression_a_limit_and_conversion(tmp_path):
    path = shared("formats/fasttext/lee_fasttext_new.bin")
    whole = lx.load(path)
    (tmp_path / "m.gz").write_bytes(gzip.compress(path.read_bytes()))
    limited = lx.load(tmp_path / "m.gz", limit=9)
    for name in ("m.loom", "m.bin"):
        limited.save(tmp_path / name)
    for model in (
        limited,
        lx.load(tmp_path / "m.loom"),
        lx.load(tmp_path / "m.bin"),
        pickle.loads(pickle.dumps(limited)),
    ):
        assert np.array_equal(model.vectors, whole.vectors[:9]) and np.array_equal(model[UNKNOWN[0]], whole[UNKNOWN[0]])


@pytest.mark.kernel
@given(st.data())
def test_a_damaged_file_gives_a_model_or_our_error(tmp_path_factory, data):
    content = bytearray(
        shared(
            f"formats/fasttext/{data.draw(st.sampled_from(['crime-and-punishment.bin', 'cp852_fasttext.bin']))}"
        ).read_bytes()
    )
    content[data.draw(st.integers(0, 100) | st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    path = tmp_path_factory.mktemp("fuzz") / "m.bin"
    path.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        assert np.isfinite([score for _, score in lx.load(path).similar("unknown")]).all()
    except lx.LexiloomError as error:
        assert str(error)


@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_facebooks_library_reads_our_export(loss, topic_lines, tmp_path):
    model = lx.train(
        "fasttext", [*topic_lines, "</s> cat"] * 5, tokenizer="whitespace", dim=20, epochs=1, buckets=50_000, loss=loss
    )
    model.save(tmp_path / "m.bin", format="fasttext")
    oracle = load_in_facebooks_library(tmp_path / "m.bin")
    assert oracle.words == model.words
    for word in [*model.words, "cats", "北方"]:
        np.testing.assert_allclose(oracle[word], model[word], atol=1e-6)
    assert [part for part, _ in lx.require(model, lx.Subwords).parts("北京")] == oracle.get_subwords("北京")[0]


def test_a_model_without_ngrams_can_be_exported_too(topic_model, tmp_path):
    topic_model.save(tmp_path / "m.bin", format="fasttext")
    assert np.array_equal(load_in_facebooks_library(tmp_path / "m.bin")["cat"], topic_model["cat"])
    assert np.array_equal(lx.load(tmp_path / "m.bin").vectors, topic_model.vectors)


@pytest.mark.kernel
@pytest.mark.parametrize("cbow", [False, True])
def test_each_part_takes_the_change_of_a_word_made_of_their_mean(cbow):
    """word2vec's pass is checked against the reference, and this one against word2vec's."""
    chance, counts = np.random.default_rng(0), np.arange(9, 0, -1)
    offsets = lx.row_offsets(chance.integers(1, 6, len(counts)))
    rows = training.random_matrix(offsets[-1], 20, 1) * 20
    means = np.float32([part.mean(axis=0) for part in np.split(rows, offsets[1:-1])])
    changes = []
    for inputs, parts in (
        (means, {}),
        (rows, {"parts": Parts(offsets, np.arange(len(rows), dtype=np.int32))}),
    ):
        before, targets = inputs.copy(), training.negative_sampling(counts, 5)
        trainer = WindowTrainer(InputLayer(inputs, **parts), targets, Windows(keep_thresholds(counts, 0), 3, cbow))
        trainer(np.tile(np.arange(9, dtype=np.int32), 4), 0.1, 0.1, 1)
        changes.append(inputs - before)
    assert abs(changes[0]).max() > 0.01
    np.testing.assert_allclose(changes[1], np.repeat(changes[0], np.diff(offsets), axis=0), atol=1e-5)


@pytest.mark.parametrize("mode", ["skipgram", "cbow"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_words_of_a_topic_end_up_together(mode, loss, topic_lines):
    model = lx.train("fasttext", topic_lines * 5, dim=24, epochs=5, mode=mode, loss=loss)
    for topic in TOPICS:
        assert {word for word, _ in model.similar(topic[0], k=4)} == set(topic[1:])


def test_unknown_words_get_vectors_from_their_ngrams(lee):
    assert (lee.training.options["min_n"], lee.training.options["max_n"]) == (3, 6)
    assert "goverment" not in lee and "government" in dict(lee.similar("Goverment", k=5))
    assert np.array_equal(lee.embed(["Goverment"])[0], lee["goverment"])
    shares = dict(lx.require(lee, lx.Subwords).parts("goverment"))
    assert sum(shares.values()) == pytest.approx(1) and shares["gove"] > 0 and shares["verme"] < shares["gove"]


def test_a_word_with_no_trained_ngram_is_unknown_even_if_its_buckets_are_in_use(topic_lines):
    model = lx.train("fasttext", topic_lines, dim=4, epochs=1, buckets=3, min_n=3)
    with pytest.raises(lx.UnknownWordError):
        model["qqxzzq"]
    with pytest.raises(lx.EmptyTextError):
        model.embed(["qqxzzq"])


def test_chinese_words_that_share_a_character_share_an_ngram(sanguo, tmp_path):
    lx.train("fasttext", sanguo, dim=8, epochs=1, output=tmp_path / "m.loom")
    kongming, kongzi = (
        {row["part"] for row in json.loads(run_cli("parts", tmp_path / "m.loom", word, "--json").stdout)}
        for word in ("孔明", "孔子")
    )
    assert kongming & kongzi == {"孔", "<孔"}
    assert lx.load(tmp_path / "m.loom").training.options["min_n"] == 1
