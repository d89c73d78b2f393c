import json
import os
import pickle
import stat
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors
import safetensors.numpy
from gensim.models import KeyedVectors
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from tests.support import assert_same_ranking, awkward_text


@pytest.fixture(scope="module")
def pair():
    words, vectors = [f"w{number}" for number in range(3000)], np.random.default_rng(0).normal(size=(3000, 20))
    oracle = KeyedVectors(20)
    oracle.add_vectors(words, vectors)
    return lx.Model(words, vectors), oracle


def test_queries_equal_gensims(pair):
    model, oracle = pair
    assert_same_ranking(model.similar("w5", k=25), oracle.most_similar("w5", topn=25))
    assert_same_ranking(model.similar(positive=["w1", "w2"], negative="w3"), oracle.most_similar(["w1", "w2"], ["w3"]))
    assert_same_ranking(model.analogy("w1", "w2", "w3"), oracle.most_similar(["w2", "w3"], ["w1"]))
    for word, ranking in zip(model.words[:50], model.similar_batch(model.words[:50], k=3), strict=True):
        assert_same_ranking(ranking, oracle.most_similar(word, topn=3))


def test_embed_equals_gensims_mean(pair):
    model, oracle = pair
    reports = []
    vectors = model.embed(["w1 W2, w1 nope", "w7"], report=reports.append)
    np.testing.assert_allclose(vectors[0], oracle.get_mean_vector(["w1", "w2", "w1"], pre_normalize=False), atol=1e-6)
    assert vectors.dtype == np.float32 and np.array_equal(vectors[1], model["w7"])
    assert reports[0].unknown_tokens == {"nope": 1}
    assert model.embed([]).shape == (0, 20)


def test_a_text_with_no_known_token_is_never_a_silent_zero(topic_model):
    with pytest.raises(lx.InputError, match=r"Row 1 .*'zebra'"):
        topic_model.embed(["cat", "zebra"])
    reports = []
    vectors = topic_model.embed(["", "cat", "zebra"], on_empty="zeros", report=reports.append)
    assert vectors.any(axis=1).tolist() == [False, True, False] and reports[0].empty_rows == (0, 2)


def test_zero_vectors_and_a_large_k():
    model = lx.Model(["a", "zero", "b"], [[1, 0], [0, 0], [-1, 0]])
    assert model.similar("a", k=99) == [("zero", 0), ("b", -1)]
    assert model.similar("zero") == [("a", 0), ("b", 0)]


def test_a_query_word_goes_through_the_rewriting_stages_but_is_never_cut():
    model = lx.Model(["king", "汉语", "KING"], np.eye(3), tokenizer="nfkc | simplified | words | lower")
    assert [model.index(word) for word in ["King", "ｋｉｎｇ", "漢語", "KING"]] == [0, 0, 1, 2]
    assert "King" in model and "king!" not in model and 5 not in model


def test_an_unknown_word_gets_help(topic_model):
    with pytest.raises(KeyError, match="Near spellings: 'yellow'") as caught:
        topic_model["yelolw"]
    assert isinstance(caught.value, lx.UnknownWordError)
    assert pickle.loads(pickle.dumps(caught.value)).suggestions == ["yellow"]
    with pytest.raises(lx.UnknownWordError, match=r"'北京' / '上海'.*user dictionary"):
        topic_model.similar("北京上海")


@pytest.mark.parametrize(
    ("text", "positive", "negative"),
    [
        ("king", ["king"], []),
        (" king - man + woman ", ["king", "woman"], ["man"]),
        ("king-man+woman", ["king", "woman"], ["man"]),
        ("king -man +woman", ["king", "woman"], ["man"]),
        ("曹操－魏＋蜀", ["曹操", "蜀"], ["魏"]),
        ("曹操-魏", ["曹操"], ["魏"]),
        ("man : woman = king : ?", ["woman", "king"], ["man"]),
        ("魏：曹操＝蜀：？", ["曹操", "蜀"], ["魏"]),
        ("c++ - well-known + new york", ["c++", "new york"], ["well-known"]),
        ("c+++well-known", ["c++", "well-known"], []),
        ("king-man", ["king-man"], []),
        ("-king", [], ["king"]),
        ("+", ["+"], []),
    ],
)
def test_typed_queries(text, positive, negative):
    words = ["king", "man", "woman", "曹操", "魏", "蜀", "c++", "c", "well-known", "well", "new york"]
    assert lx.Model(words, np.eye(len(words))).parse_query(text) == (positive, negative)


@pytest.mark.parametrize(
    "call",
    [
        lambda model: model.similar("cat", k=0),
        lambda model: model.similar(),
        lambda model: model.similar_batch("cat"),
        lambda model: model.embed("cat"),
        lambda model: model.embed(["cat"], on_empty="skip"),
        lambda model: model[0],
        lambda model: lx.Model(["a", "a"], np.eye(2)),
        lambda model: lx.Model(["a"], np.eye(2)),
        lambda model: lx.Model(["a"], [[np.nan]]),
    ],
)
def test_bad_arguments_raise_our_errors(call, topic_model):
    with pytest.raises(lx.LexiloomError):
        call(topic_model)


def test_a_model_cannot_be_changed():
    mine = np.eye(2, dtype=np.float32)
    model = lx.Model(["a", "b"], mine)
    mine[0, 0] = 9
    assert model["a"].tolist() == [1, 0]
    with pytest.raises(ValueError, match="read-only"):
        model["a"][0] = 5
    with pytest.raises(TypeError, match="cannot be changed"):
        model.words.sort()


def test_a_model_survives_saving_and_pickling(topic_model, topic_loom):
    for copy in (lx.load(topic_loom), pickle.loads(pickle.dumps(topic_model))):
        assert (copy.words, copy.training) == (topic_model.words, topic_model.training)
        assert copy.report.lines() == topic_model.report.lines()
        assert np.array_equal(copy.counts, topic_model.counts)
        assert np.array_equal(copy.arrays["context"], topic_model.arrays["context"])
        assert np.array_equal(copy.embed(["Cat 北京上海"]), topic_model.embed(["Cat 北京上海"]))
    assert not lx.load(topic_loom).vectors.flags.owndata  # It is mapped.
    assert np.array_equal(safetensors.numpy.load_file(topic_loom)["vectors"], topic_model.vectors)
    assert lx.load(topic_loom, tokenizer="char").tokenizer.spec == "char"


@given(st.lists(awkward_text, min_size=1, max_size=50, unique=True))
def test_any_words_can_be_saved_and_found(tmp_path_factory, words):
    path = tmp_path_factory.getbasetemp() / "words.loom"
    lx.Model(words, np.ones((len(words), 2))).save(path)
    model = lx.load(path)
    assert [model.index(word) for word in words] == list(range(len(words)))
    assert model.words == words


@pytest.mark.parametrize("failure", [KeyboardInterrupt(), OSError(28, "No space left on device")], ids=repr)
def test_a_failed_save_leaves_the_old_file_whole(failure, topic_model, tmp_path, monkeypatch):
    def fail(file, blocks):
        file.write(b"half")
        raise failure

    (tmp_path / "m.loom").write_bytes(b"old")
    monkeypatch.setattr("lexiloom.io.tensors._written", fail)
    with pytest.raises((KeyboardInterrupt, lx.OutputError)):
        topic_model.save(tmp_path / "m.loom")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_saving_over_an_open_model_keeps_its_values_and_the_files_permissions(topic_model, tmp_path):
    path = tmp_path / "m.loom"
    topic_model.save(path)
    (tmp_path / "plain").touch()
    assert path.stat().st_mode == (tmp_path / "plain").stat().st_mode
    path.chmod(0o600)
    private = stat.S_IMODE(path.stat().st_mode)  # Windows has only a read-only flag.
    opened = lx.load(path)
    lx.Model(["a"], [[1]]).save(path)
    assert np.array_equal(opened.vectors, topic_model.vectors) and stat.S_IMODE(path.stat().st_mode) == private


@pytest.mark.parametrize("name", ["absent/m.loom", ".", os.devnull])
def test_an_unwritable_path_is_refused(name, topic_model, tmp_path):
    with pytest.raises(lx.OutputError, match="Cannot write"):
        topic_model.save(tmp_path / name)


@given(st.data())
def test_a_damaged_file_gives_a_model_or_our_error(topic_loom, data):
    content = bytearray(topic_loom.read_bytes())
    content[data.draw(st.integers(0, len(content) - 1))] = data.draw(st.integers(0, 255))
    damaged = topic_loom.with_name("damaged.loom")
    damaged.unlink(missing_ok=True)
    damaged.write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        model = lx.load(damaged)
        assert np.isfinite([score for _, score in model.similar(model.words[0])]).all()
        assert model.embed(["cat"], on_empty="zeros").shape == (1, model.dim)
    except lx.LexiloomError as error:
        assert str(error)


def test_a_file_from_a_later_version_says_so(tmp_path):
    safetensors.numpy.save_file({}, tmp_path / "m.loom", {"lexiloom": json.dumps({"version": 99})})
    with pytest.raises(lx.InputError, match=r"version 99.*Upgrade"):
        lx.load(tmp_path / "m.loom")


def test_listed_words_that_a_model_lacks_are_named_and_get_no_score():
    model = lx.Model(["宝钗", "黛玉", "宝", "玉", "new", "york"], np.eye(6) + 1, tokenizer="char | lower")
    listed = lx.over_words(model, ["黛玉", "宝玉", "New", "new york"])
    assert listed.words == ["黛玉", "New"] and "'宝玉', 'new york'" in listed.report.notes[0]
    assert dict(listed.similar("宝钗"))["黛玉"] == pytest.approx(model.similarity("宝钗", "黛玉"))
    with pytest.raises(lx.UnknownWordError):
        listed.similar("宝玉")
    with pytest.raises(lx.InputError, match=r"no word that the model knows.*宝玉"):
        lx.over_words(model, ["宝玉"])


SPEAKER = ["the", "cat", "sat", "dog", "new york", "我", "喜欢", "你", "孔明", "曹操", "anti", "hero"]


@pytest.fixture(scope="module")
def speaker():
    return lx.Model(SPEAKER, np.random.default_rng(0).normal(size=(len(SPEAKER), 8)))


@pytest.mark.parametrize(
    "texts",
    [
        ("the cat sat", "The dog sat down."),
        ("cat", "the dog"),
        ("Cat!", "Dog."),
        ("你喜欢我", "我喜欢你"),
        ("曹操", "孔明喜欢你"),
        ("我喜欢你", "我讨厌你"),
        ("我讨厌你", "孔明很喜欢你"),
    ],
)
def test_the_similarity_of_texts_is_the_cosine_of_their_vectors(texts, speaker):
    for pooling in (None, "sif"):
        one, other = lx.unit(speaker.embed(texts, pooling=pooling))
        assert speaker.similarity(*texts, pooling=pooling) == pytest.approx(one @ other, abs=1e-6)


@pytest.mark.parametrize(
    "words",
    [
        ("cta", "dog"),
        ("the cat", "zebra"),
        ("anti-hero", "cat"),
        ("曹操孔明", "曹操"),
        ("司马曹操", "令狐孔明"),
        ("", "cat"),
    ],
)
def test_an_unknown_word_does_not_pass_for_a_text(words, speaker):
    with pytest.raises(lx.UnknownWordError):
        speaker.similarity(*words)


def test_the_similarity_of_a_phrase_in_the_vocabulary_and_of_a_text_outside_it(speaker):
    assert speaker.similarity("New York", "cat") == pytest.approx(dict(speaker.similar("cat", 99))["new york"])
    assert speaker.similarity("曹操孔明", "曹操 孔明", pooling="mean") == pytest.approx(1)
    with pytest.raises(lx.InputError, match=r"'no such words' has no token .* compared\.$"):
        speaker.similarity("the cat", "no such words")


def test_any_text_embedder_has_similarity():
    class Letters(lx.TextEmbedder):
        dim = 2

        def embed_batch(self, texts):
            return np.array([[text.count("a"), text.count("b")] for text in texts], np.float32)

    plain = SimpleNamespace(dim=2, embed=Letters().embed)
    assert lx.similarity(plain, "aaa bbbb", "a") == Letters().similarity("aaa bbbb", "a") == pytest.approx(0.6)
    with pytest.raises(lx.InputError, match="'c' has no token"):
        Letters().similarity("a", "c")
