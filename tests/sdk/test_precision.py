"""Models that are stored as float16 or int8, without their training state, or with fewer words."""

import json
import pickle
import tracemalloc

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import lexiloom as lx
from lexiloom.io.matrix import Matrix, widen
from lexiloom.io.tensors import Tensors, write_tensors
from lexiloom.vectors import neighbours
from lexiloom_tui.cli import catalog
from tests.support import ROOT, TOPICS, assert_same_ranking, run_cli, shared

NARROW = pytest.mark.parametrize("precision", ["float16", "int8"])
STEP = {"float16": 2.0**-11, "int8": 0.5 / 127}
"""How far a number may move, as a share of the largest in its row."""


@pytest.fixture
def saved(tmp_path):
    def save(model, name="m.loom", **options):
        model.save(tmp_path / name, **options)
        return lx.load(tmp_path / name)

    return save


@pytest.fixture(scope="module")
def fasttext(topic_file):
    return lx.train("fasttext", topic_file, dim=16, epochs=3, threads=1, min_n=2, max_n=4)


def random_model(size, dim):
    chance = np.random.default_rng(0)
    vectors = chance.normal(size=(size, dim)) * 10.0 ** chance.integers(-3, 3, (size, 1))
    return lx.Model([f"w{row}" for row in range(size)], vectors, counts=chance.integers(1, 9, size))


def cosines(first, second):
    return (lx.unit(np.array(first)) * lx.unit(np.array(second))).sum(axis=1)


@NARROW
@given(rows=arrays(np.float32, (4, 3), elements=st.floats(-(2.0**60), 2.0**60, width=32)), power=st.integers(-150, 0))
def test_any_row_keeps_its_digits(precision, rows, power):
    rows = np.ldexp(rows, np.array([[0], [0], [power], [power]], np.int32))
    matrix = Matrix.narrowed(rows, precision)
    matrix.check()
    allowed = np.abs(rows).max(axis=1, keepdims=True).astype(float) * STEP[precision] * 1.001 + 2.0**-149
    assert (np.abs(matrix[:].astype(float) - rows) <= allowed).all()


def test_every_float16_widens_as_numpy_widens_it():
    halves = np.arange(1 << 16, dtype=np.uint16).view(np.float16)
    for values in (halves[np.isfinite(halves)], halves):
        assert np.array_equal(widen(values), values.astype(np.float32), equal_nan=True)


@pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
def test_zero_huge_and_tiny_rows(precision, saved):
    direction = np.array([3.0, -4.0])
    scales = {"plain": 1, "huge": 1e15, "past_half": 3e4, "small": 1e-9, "tiny": 1e-30, "zero": 0}
    model = saved(lx.Model(scales, [direction * scale for scale in scales.values()]), precision=precision)
    for word, scale in scales.items():
        np.testing.assert_allclose(model[word], direction * scale, rtol=0.005)
        assert model.similarity("plain", word) == pytest.approx(1 if scale else 0, abs=1e-4)
    assert [round(score, 4) for _, score in model.similar("tiny")] == [1, 1, 1, 1, 0]
    assert model.describe_oddities() == ["Words with a vector of zeros: 1, such as 'zero'."]


@NARROW
@pytest.mark.parametrize("number", [np.nan, np.inf, 1e38])
def test_what_cannot_be_narrowed_is_refused(precision, number, tmp_path):
    model = lx.Model(["a"], [[1]], arrays={"own": np.full((1, 1), number, np.float32)})
    with pytest.raises(lx.InputError, match=f"{precision} cannot hold"):
        model.save(tmp_path / "m.loom", precision=precision)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("m.loom", {"precision": "int4"}, "precision must be one of"),
        ("m.vec", {"precision": "int8"}, "holds only float32"),
        ("m.loom", {"training_state": "no"}, "True or False"),
        ("m.loom", {"precison": "int8"}, "Did you mean 'precision'"),
    ],
)
def test_bad_options(name, options, message, topic_model, tmp_path):
    with pytest.raises(lx.OptionError, match=message):
        topic_model.save(tmp_path / name, **options)


@pytest.mark.kernel
@NARROW
@pytest.mark.parametrize("dim", [37, 44])
def test_queries_equal_those_of_the_widened_vectors(precision, dim, saved, monkeypatch):
    monkeypatch.setattr(neighbours, "_LARGE_MATRIX", 0)
    monkeypatch.setattr(neighbours, "_SCORES_AT_ONCE", 1 << 16)
    model = saved(random_model(4000, dim), precision=precision)
    truth = lx.unit(model.matrix()[:]).astype(float)

    def nearest(row, allowed=True):
        scores = np.where(allowed, truth @ truth[row], -2)
        return [(f"w{at}", scores[at]) for at in np.argsort(-scores)[:11] if at != row][:10]

    for row in range(3995, 4000):  # The later queries go through a kernel.
        assert_same_ranking(model.similar(f"w{row}"), nearest(row))
        assert_same_ranking(model.similar(f"w{row}", min_count=5), nearest(row, model.counts >= 5))
    for size in (3, 40, 300):
        for row, ranking in enumerate(model.similar_batch(model.words[:size])):
            assert_same_ranking(ranking, nearest(row))
    wide = lx.Model(model.words, model.vectors, counts=model.counts)
    for method in ("add", "mul"):
        assert_same_ranking(*(each.analogy("w1", "w2", "w3", method=method) for each in (model, wide)))
    texts = ["w1 nope W2 w1", "", "w3999"]
    assert np.array_equal(*(each.embed(texts, pooling="sif", on_empty="zeros") for each in (model, wide)))


def test_an_int8_model_is_a_quarter_of_the_size_and_is_never_widened_as_a_whole(saved, tmp_path):
    whole = random_model(10_000, 400)
    whole.save(tmp_path / "whole.loom")
    model = saved(whole, precision="int8")
    assert (tmp_path / "m.loom").stat().st_size < 0.26 * (tmp_path / "whole.loom").stat().st_size
    (tmp_path / "analogies.txt").write_text(": some\nw1 w2 w3 w4\n")
    (tmp_path / "pairs.txt").write_text("w1 w2 3\nw3 w4 5\nw5 w6 1\n")

    def use():
        model["w5"], model.similar("w5"), model.similar_batch(["w1", "w2"]), model.embed(["w1 w2"])
        model.analogy("w1", "w2", "w3", method="mul"), model.describe_oddities(), model.fingerprint()
        lx.evaluate(model, tmp_path / "analogies.txt"), lx.evaluate(model, tmp_path / "pairs.txt")
        model.save(tmp_path / "m.bin"), model.save(tmp_path / "again.loom")

    use()  # This imports what is needed.
    tracemalloc.start()
    try:
        use()
        assert tracemalloc.get_traced_memory()[1] < whole.vectors.nbytes / 2 and model._widened is None
    finally:
        tracemalloc.stop()


def test_int8_scores_as_float32_does(glove, saved):
    small = saved(glove, precision="int8")
    for name in ("similarity/wordsim353.tsv", "similarity/simlex999.txt", "sts/stsb-en-dev.csv"):
        scores = [lx.evaluate(model, shared(f"eval/{name}")).score for model in (small, glove)]
        assert scores[0] == pytest.approx(scores[1], abs=0.005)


@NARROW
def test_saving_again_keeps_the_precision_and_the_values(precision, topic_model, saved):
    model = saved(topic_model, precision=precision)
    for copy in (saved(model, "again.loom"), pickle.loads(pickle.dumps(model))):
        assert (copy.precision, copy.fingerprint()) == (precision, model.fingerprint())
        assert copy.matrix("context").precision == precision and copy.arrays["context"].dtype == np.float32
    assert model.fingerprint() != topic_model.fingerprint()
    for name, options in {"wide.loom": {"precision": "float32"}, "m.vec": {}, "m.bin": {}, "m.tsv": {}}.items():
        wide = saved(model, name, **options)
        assert wide.precision == "float32" and np.array_equal(wide.vectors, model.vectors)
    assert np.array_equal(lx.to_gensim(model).vectors, model.vectors)


def test_the_file_is_as_the_docs_describe_it(topic_model, saved, tmp_path):
    model = saved(topic_model, precision="int8", training_state=False)
    stored = safetensors.numpy.load_file(tmp_path / "m.loom")
    assert set(stored) == {"words", "counts", "vectors", "scales.vectors", "checksums"}
    assert np.array_equal(stored["vectors"] * stored["scales.vectors"][:, None], model.vectors)


def test_gloves_counts_are_training_state(topic_file, saved):
    model = lx.train("glove", topic_file, dim=8, epochs=1, threads=1)
    assert lx.find(saved(model, precision="int8"), lx.Cooccurrence).count("cat", "dog") > 0
    assert not saved(model, training_state=False).arrays


@pytest.mark.parametrize("precision", ["float32", "float16", "int8"])
@pytest.mark.parametrize("training_state", [True, False])
def test_a_small_fasttext_model_answers_as_before(precision, training_state, fasttext, saved):
    model = saved(fasttext, precision=precision, training_state=training_state)
    assert model.matrix("ngram_rows").precision == precision
    assert {"word_rows", "context"} & set(model.arrays) == ({"word_rows", "context"} if training_state else set())
    words = ["cat", "北京", "horses", "yellowish"]
    assert cosines([model[word] for word in words], [fasttext[word] for word in words]).min() > 0.9999
    np.testing.assert_allclose(model.embed(["cat", "horses"]), [model["cat"], model["horses"]], rtol=1e-6)
    ours, theirs = (dict(lx.require(each, lx.Subwords).parts("horse")) for each in (model, fasttext))
    assert ours == pytest.approx(theirs, abs=0.01)
    assert cosines(saved(model, "m.bin").vectors, fasttext.vectors).min() > 0.9999
    if precision == "float32":
        assert model.fingerprint() == fasttext.fingerprint()


@pytest.mark.parametrize("name", ["m.loom", "m.bin"])
@pytest.mark.parametrize("options", [{"training_state": False}, {"precision": "int8"}], ids=repr)
def test_a_limit_keeps_only_the_ngrams_of_the_kept_words(name, options, topic_file, saved, tmp_path):
    whole = lx.train("fasttext", topic_file, dim=8, epochs=1, threads=1, min_n=3, max_n=3, buckets=50_000)
    whole.save(tmp_path / name)
    limited = lx.load(tmp_path / name, limit=8)
    model = saved(limited, "small.loom", **options)
    trigrams = {f"<{word}>"[at : at + 3] for word in whole.words[:8] for at in range(len(word))}
    assert len(model.matrix("ngram_rows")) == len(trigrams)
    assert all(len(model.matrix(rows)) == 8 for rows in {"word_rows", "context"} & set(model.arrays))
    assert cosines(model.vectors, whole.vectors[:8]).min() > 0.9999 and model.fingerprint() != limited.fingerprint()
    unknown = next(word for word in model.words if word.isascii()) + "z"
    assert cosines([model[unknown]], [whole[unknown]])[0] > 0.9999
    with pytest.raises(lx.UnknownWordError):
        model[next(word for word in whole.words[8:] if word in TOPICS[2])]


@pytest.mark.parametrize("training_state", [True, False])
def test_a_small_model_trains_further(training_state, topic_model, fasttext, topic_lines, saved):
    lines = [line.replace("cat", "lynx") for line in topic_lines[:500]]
    for earlier in (topic_model, fasttext):
        small = saved(earlier, precision="int8", training_state=training_state)
        model = lx.train(earlier.training.embedder, lines, start_from=small, threads=1)
        assert model.precision == "float32" and model.similar("lynx", 1)[0][0] in TOPICS[0]
        assert cosines([model[word] for word in earlier], earlier.vectors).min() > 0.9


@pytest.mark.parametrize(
    ("precision", "rows"),
    [
        ("float32", [[0.5, -1.27, 0.1], [1 / 3, 2, -0.004], [1e6, -250_000, 0]]),
        ("float16", [[0.5, -1.26953125, 0.09997559], [0.33325195, 2, -0.00400162], [999_936, -249_984, 0]]),
        ("int8", [[0.5, -1.27, 0.1], [21 * 2 / 127, 2, 0], [1e6, -32e6 / 127, 0]]),
    ],
)
def test_a_stored_file_of_version_2_keeps_its_values(precision, rows):
    model = lx.load(ROOT / f"tests/fixtures/{precision}-v2.loom")
    assert (model.precision, model.words) == (precision, ["cat", "汉语", "huge", "zero"])
    assert model.counts.tolist() == [9, 5, 2, 1] and model.tokenizer.spec == "words | lower"
    np.testing.assert_allclose(model.vectors, [*rows, [0, 0, 0]], rtol=1e-6)
    assert [word for word, _ in model.similar("Cat")] == ["huge", "zero", "汉语"]


def test_a_stored_int8_fasttext_file_keeps_its_values():
    model, source = (lx.load(ROOT / f"tests/fixtures/fasttext-{name}.loom") for name in ("int8-v2", "v1"))
    assert (model.precision, model.words, set(model.arrays)) == ("int8", source.words, {"ngram_rows", "used", "hashes"})
    np.testing.assert_allclose(model["cat"][:3], [0.04203391, -0.6725425, 1.7794354], rtol=1e-6)
    np.testing.assert_allclose(model["horses"][:3], [0.09694907, -0.6308294, 1.438453], rtol=1e-5)
    assert cosines(model.vectors, source.vectors).min() > 0.9999


@pytest.mark.parametrize(
    ("stored", "name", "change"),
    [
        ("int8", "scales.vectors", None),
        ("int8", "scales.vectors", np.negative),
        ("int8", "scales.vectors", lambda scales: scales * np.nan),
        ("int8", "scales.vectors", lambda scales: scales[:1]),
        ("int8", "vectors", np.uint8),
        ("int8", "vectors", np.float32),
        ("int8", "words", lambda words: words[1:]),
        ("int8", "counts", np.float32),
        ("int8", "counts", np.negative),
        ("float16", "vectors", lambda vectors: vectors + np.inf),
        ("float32", "vectors", lambda vectors: vectors * np.nan),
        ("fasttext-int8", "scales.plugin.ngram_rows", None),
        ("fasttext-int8", "plugin.used", lambda used: used[1:]),
    ],
)
def test_arrays_that_do_not_fit_are_refused_even_with_right_checksums(stored, name, change, tmp_path):
    tensors = Tensors(ROOT / f"tests/fixtures/{stored}-v2.loom")
    changed = {key: array for key, array in tensors.items() if key != name}
    write_tensors(tmp_path / "m.loom", changed | ({name: change(tensors[name])} if change else {}), tensors.metadata)
    for query in (lambda model: model.embed(["cat"]), lambda model: (model.similar("cat"), model["cats"])):
        with pytest.raises(lx.InputError, match=r"damaged|NaN"):
            query(lx.load(tmp_path / "m.loom"))


@pytest.mark.parametrize(
    ("name", "value"), [("columns", -1), ("columns", 2**31 - 1), ("counts", np.nan), ("counts", -1), ("offsets", -1)]
)
def test_gloves_counts_are_checked_when_they_are_read(name, value, tmp_path):
    tensors = Tensors(ROOT / "tests/fixtures/glove-v1.loom")
    changed = {**tensors, f"plugin.{name}": np.full_like(tensors[f"plugin.{name}"], value)}
    write_tensors(tmp_path / "m.loom", changed, tensors.metadata)
    model = lx.load(tmp_path / "m.loom")
    with pytest.raises(lx.InputError, match="damaged"):
        lx.require(model, lx.Cooccurrence).contrast(*model.words[:2])


def test_a_limit_does_not_hide_rows_that_do_not_fit(tmp_path):
    tensors = Tensors(ROOT / "tests/fixtures/float32-v2.loom")
    write_tensors(tmp_path / "m.loom", {**tensors, "vectors": tensors["vectors"][1:]}, tensors.metadata)
    with pytest.raises(lx.InputError, match="damaged"):
        lx.load(tmp_path / "m.loom", limit=2)


def test_converting_some_words_keeps_the_precision_and_a_given_tokenizer(tmp_path):
    source = ROOT / "tests/fixtures/int8-v2.loom"
    for name in ("m.vec", "m.loom"):
        lx.convert(source, tmp_path / name, words=["汉语", "cat"], tokenizer="whitespace")
    model = lx.load(tmp_path / "m.loom")
    assert (model.words, model.precision, model.tokenizer.spec) == (["汉语", "cat"], "int8", "whitespace")
    np.testing.assert_allclose(model["cat"], lx.load(source)["cat"], rtol=1e-6)


def test_info_describes_a_predictor_and_an_index(topic_model, tmp_path, capsys):
    def facts(path):
        catalog.info(str(path), as_json=True)
        return json.loads(capsys.readouterr().out)

    lx.TextIndex(topic_model, ["cat dog", "red"], ids=[7, 8]).save(index := tmp_path / "texts.index")
    assert facts(index).items() >= {"kind": "index", "texts": 2, "dim": 16, "columns": ["id"]}.items()
    with pytest.raises(lx.OptionError, match="takes no limit"):
        catalog.info(str(index), limit=1)
    texts, labels = [*TOPICS[0], *TOPICS[1]], ["a b"] * len(TOPICS[0]) + ["c"] * len(TOPICS[1])
    lx.fit("probe", texts, labels=labels, embedder=topic_model).save(probe := tmp_path / "probe.loom")
    assert facts(probe).items() >= {"kind": "predictor", "method": "probe", "labels": ["a b", "c"]}.items()
    catalog.info(str(probe))
    assert "labels\ta b, c\n" in capsys.readouterr().out


def test_the_commands(topic_loom, tmp_path):
    flags = "--precision", "int8", "--no-training-state", "--limit", 12
    path = tmp_path / "m.loom"
    assert "12 words" in run_cli("convert", topic_loom, path, *flags).stdout
    assert json.loads(run_cli("info", path, "--json").stdout)["precision"] == "int8"
    model = lx.load(path)
    texts = " ".join(model.words[:3]), " ".join([*model.words[2:6], "zebra"])
    done = run_cli("similarity", path, *texts)
    assert not model.arrays and done.stdout == f"{model.similarity(*texts):.3f}\n" and "'zebra'" in done.stderr
