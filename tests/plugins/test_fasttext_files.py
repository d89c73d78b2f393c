"""Classifiers and quantized vectors that Facebook's library made, with that library as the oracle."""

import gzip
import random
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.classifier import model as classifier_module
from tests.support import needs, run_python, shared

# The library leaves part of its matrix uninitialised unless it has eleven threads.
TRAIN = """
import fasttext, struct
def train(name, data="few.txt", quantize=None, **options):
    settings = dict(dim=11, epoch=8, lr=0.5, bucket=500, wordNgrams=3, minn=1, maxn=3, thread=11, verbose=0) | options
    model = fasttext.train_supervised(data, **settings)
    model.save_model(name + ".bin")
    model.quantize(**quantize or {})
    model.save_model(name + ".ftz")
train("softmax", quantize=dict(dsub=4))
train("hs", "many.txt", dict(qout=True, qnorm=True, cutoff=400), loss="hs")
train("ns", loss="ns", dim=16, quantize=dict(cutoff=300, dsub=16))
train("ova", "many.txt", dict(qout=True, qnorm=True), loss="ova", lr=0.2)
train("plain", "many.txt", dict(cutoff=260, qout=True), wordNgrams=1, minn=0, maxn=0, bucket=0)
train("marked", "marked.txt", label="#", maxn=0)

# It reads quantized vectors, but quantizes only a file that says it is a classifier.
def set_method(name, loss, mode):
    with open(name, "r+b") as file:
        file.seek(32)
        file.write(struct.pack("<2i", loss, mode))
settings = dict(dim=11, epoch=1, bucket=500, minn=1, maxn=3, minCount=1, thread=11, verbose=0)
fasttext.train_unsupervised("marked.txt", **settings).save_model("vectors.bin")
set_method("vectors.bin", 3, 3)
for name, cutoff in {"vectors.ftz": 0, "pruned_vectors.ftz": 600}.items():
    model = fasttext.load_model("vectors.bin")
    model.quantize(cutoff=cutoff, qnorm=True)
    model.save_model(name)
    set_method(name, 2, 2)
"""
NAMES = [f"{name}.{suffix}" for name in ("softmax", "hs", "ns", "ova", "plain", "marked") for suffix in ("bin", "ftz")]
WORDS = [*(f"{letter}{number}" for letter in "aé中😀" for number in range(80)), "北京"]
ODD_TEXTS = [
    "unseen",
    "a1\ta2\va3\fa4\ra5\0a6  é7\n中8",
    "a1\u3000a2\xa0a3\x1ca4\x85a5",
    "a1 a2 </s> 中3 中4",
    "</s>",
    "__label__1 a1 __label__none a2 __label_ #1 #none",
    " 北京 ",
    "a" * 500,
    " ".join(WORDS * 3),
]
LANGUAGES = {
    "en": "The weather is lovely today, isn't it?",
    "fr": "Bonjour tout le monde",
    "zh": "今天天气很好，我们去公园散步吧。",
    "ru": "Съешь же ещё этих мягких французских булок",
    "ja": "こんにちは、元気ですか",
    "si": "ඔබට කොහොමද මම හොඳින් ඉන්නවා",
}


def sentences(count, seed):
    chance = random.Random(seed)
    starts = [chance.randrange(len(WORDS)) for _ in range(count)]
    return [(start, " ".join(chance.choices(WORDS[start : start + 6], k=chance.randint(1, 8)))) for start in starts]


TEXTS = [*ODD_TEXTS, *(text for _, text in sentences(60, 1))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    needs("fasttext")
    folder, rows = tmp_path_factory.mktemp("fasttext"), sentences(1500, 0)
    files = {"few": ("__label__", 50), "many": ("__label__", 1), "marked": ("#", 50)}
    for name, (prefix, step) in files.items():
        lines = [f"{prefix}{start // step} {text}\n" for start, text in rows]
        (folder / f"{name}.txt").write_text("".join(lines), encoding="utf-8")
    done = run_python("-c", TRAIN, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder


def in_the_library(path):
    import fasttext

    return fasttext.load_model(str(path))


def library_answers(oracle, texts, labels):
    """Its likeliest labels, and its probabilities in the order of `labels`."""
    lines = [text.replace("\n", " ") + "\n" for text in texts]
    column = {label: at for at, label in enumerate(labels)}
    matrix = np.zeros((len(texts), len(labels)))
    for row, line in zip(matrix, lines, strict=True):
        for share, label in oracle.f.predict(line, -1, 0.0, "strict"):
            row[column[label.removeprefix("__label__")]] = share
    return [oracle.f.predict(line, 1, 0.0, "strict")[0][1].removeprefix("__label__") for line in lines], matrix


def assert_answers_alike(classifier, oracle, texts, their_texts=None):
    labels, expected = library_answers(oracle, their_texts or texts, classifier.labels)
    matrix = classifier.probabilities(texts)
    errors = abs(matrix - expected)
    # A build of the library that fuses its multiplications now and then lands on the next step of its sigmoid table.
    is_stepped = classifier.training.options["loss"] in ("negative", "one-vs-all")
    assert errors.max() < 0.008 and (errors > 1e-4).sum() <= (2 if is_stepped else 0)
    assert classifier.predict(texts) == labels == [classifier.labels[at] for at in matrix.argmax(axis=1)]


@pytest.mark.kernel
@pytest.mark.parametrize("name", NAMES)
def test_it_gives_the_librarys_labels_and_probabilities(name, folder, tmp_path):
    classifier, oracle = lx.load(folder / name), in_the_library(folder / name)
    assert classifier.labels == [label.removeprefix("__label__") for label in oracle.labels]
    assert classifier.task == ("multilabel" if "ova" in name else "classification")
    assert_answers_alike(classifier, oracle, TEXTS)
    classifier.save(tmp_path / "m.loom")
    assert np.array_equal(lx.load(tmp_path / "m.loom").probabilities(TEXTS), classifier.probabilities(TEXTS))


def test_the_language_identifier():
    path = shared("formats/fasttext/lid.176.ftz")
    classifier = lx.load(path)
    assert len(classifier.labels) == 176 and classifier.predict(LANGUAGES.values()) == list(LANGUAGES)
    news = shared("formats/fasttext/lee_background.cor").read_text(encoding="utf-8").split(". ")[:200]
    assert_answers_alike(classifier, in_the_library(path), [*LANGUAGES.values(), *TEXTS, *news])
    assert classifier.predict([" \n", "Bonjour", "\ud800"], report=bool)[:2] == ["", "fr"]


def test_a_batch_of_many_chunks_keeps_its_order(monkeypatch):
    classifier = lx.load(shared("formats/fasttext/lid.176.ftz"))
    monkeypatch.setattr(classifier_module, "_CHUNK_CHARACTERS", 50)
    assert classifier.predict([*LANGUAGES.values()] * 9) == [*LANGUAGES] * 9


@pytest.mark.kernel
def test_a_large_quantized_matrix_is_used_as_it_is(folder, monkeypatch):
    expected = lx.load(folder / "hs.ftz").probabilities(TEXTS)
    monkeypatch.setattr(classifier_module, "_MOST_NUMBERS_TO_UNPACK", 0)
    assert np.array_equal(lx.load(folder / "hs.ftz").probabilities(TEXTS), expected)


@pytest.mark.parametrize("name", ["softmax.bin", "softmax.ftz", "hs.ftz", "plain.ftz"])
def test_a_classifiers_word_vectors_are_the_librarys(name, folder):
    model, oracle = lx.embedder(folder / name), in_the_library(folder / name)
    assert model.words == oracle.words and "classifier" in model.report.notes[0]
    for word in [*model.words, *([] if "plain" in name else ["a1中2é3😀"])]:
        np.testing.assert_allclose(model[word], oracle[word], atol=1e-5)


@pytest.mark.parametrize("name", ["vectors.ftz", "pruned_vectors.ftz"])
def test_a_quantized_file_that_is_no_classifier_opens_as_vectors(name, folder):
    model, oracle = lx.load(folder / name), in_the_library(folder / name)
    assert model.words == oracle.words and not model.report.notes
    for word in [*model.words[::9], "a1中2é3😀"]:
        np.testing.assert_allclose(model[word], oracle[word], atol=1e-5)


def test_conversions(folder, tmp_path):
    (tmp_path / "m.gz").write_bytes(gzip.compress((folder / "ova.ftz").read_bytes()))
    lx.load(tmp_path / "m.gz").save(tmp_path / "m.bin")
    assert_answers_alike(lx.load(tmp_path / "m.bin"), in_the_library(tmp_path / "m.bin"), TEXTS)
    assert lx.load(tmp_path / "m.bin").predict(TEXTS) == lx.load(folder / "ova.ftz").predict(TEXTS)
    for pruned in (lx.load(folder / "hs.ftz"), lx.embedder(folder / "hs.ftz")):
        with pytest.raises(lx.OutputError, match="pruned"):
            pruned.save(tmp_path / "pruned.bin")


def test_a_file_of_the_library_takes_a_tokenizer_and_keeps_it(folder, tmp_path):
    plain, lowering = lx.load(folder / "softmax.bin"), lx.load(folder / "softmax.bin", tokenizer="whitespace | lower")
    for name in ("m.loom", "m.bin"):
        lowering.save(tmp_path / name)
        assert np.array_equal(lx.load(tmp_path / name).probabilities(["A1 É2"]), plain.probabilities(["a1 é2"]))
    assert not np.array_equal(plain.probabilities(["A1 É2"]), plain.probabilities(["a1 é2"]))


@pytest.mark.kernel
@given(st.data())
def test_a_damaged_file_gives_answers_or_our_error(folder, data):
    content = bytearray((folder / data.draw(st.sampled_from(NAMES))).read_bytes())
    labels_end = content.rindex(b"__label__" if b"__label__" in content else b"\1#")
    places = st.integers(0, 100) | st.integers(labels_end, labels_end + 80) | st.integers(0, len(content) - 1)
    for _ in range(data.draw(st.integers(0, 3))):
        content[data.draw(places)] = data.draw(st.sampled_from([0, 1, 127, 128, 255]) | st.integers(0, 255))
    (folder / "damaged").write_bytes(content[: data.draw(st.none() | st.integers(0, len(content)))])
    try:
        opened = lx.load(folder / "damaged")
        if isinstance(opened, lx.Classifier):
            assert (opened.probabilities(ODD_TEXTS, report=bool) <= 1.01).all()
            assert set(opened.predict(ODD_TEXTS, report=bool)) <= {"", *opened.labels}
    except lx.LexiloomError as error:
        assert "damaged" in str(error) and not isinstance(error, lx.PluginError)


@pytest.mark.parametrize("name", ["softmax.bin", "hs.ftz"])
def test_no_field_makes_the_reader_allocate_what_the_file_lacks(name, folder, tmp_path):
    whole = (folder / name).read_bytes()
    lx.load(folder / name)
    shapes = [at for at in range(100, len(whole) - 8) if whole[at : at + 8] == struct.pack("<q", 11)]
    tracemalloc.start()
    try:
        for at in [8, 28, 40, 48, 64, 68, 72, 84, *(at + step for at in shapes[-2:] for step in (-8, 0, 8))]:
            (tmp_path / "m").write_bytes(whole[:at] + struct.pack("<i", 2**31 - 1) + whole[at + 4 :])
            try:
                lx.load(tmp_path / "m").predict(["a1 a2"])
            except lx.InputError as error:
                assert str(tmp_path / "m") in str(error)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()
