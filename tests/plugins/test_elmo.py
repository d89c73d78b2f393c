"""ELMo against AllenNLP's expected vectors and a plain numpy reference; its files; and its trainer."""

import json
import random
import shutil
import threading
from typing import ClassVar

import h5py
import numpy as np
import pytest
import torch

import lexiloom as lx
from lexiloom import testing
from lexiloom_plugins.elmo import storage
from lexiloom_plugins.elmo.network import Network, framed
from tests.support import shared

TEXTS = ["the cat sat on the mat .", "北京 是 首都", "a", "x" * 47 + " " + "y" * 48 + " " + "z" * 70, "<S> café"]
OFFICIAL_FILTERS = [[1, 32], [2, 32], [3, 64], [4, 128], [5, 256], [6, 512], [7, 1024]]
TINY = {"dim": 16, "epochs": 1}


def write_model(folder, filters=((1, 3), (2, 4), (5, 6)), embedding=4, highways=2, cells=12, projection=5, **changes):
    """Random weights in AllenNLP's layout, large enough for both clips to act."""
    lstm = {"dim": cells, "projection_dim": projection, "n_layers": 2, "cell_clip": 0.9, "proj_clip": 0.5}
    cnn = {"embedding": {"dim": embedding}, "filters": filters, "n_highway": highways, "max_characters_per_token": 50}
    options = {
        "lstm": lstm | {"use_skip_connections": changes.get("skips", True)},
        "char_cnn": cnn | {"n_characters": 262, "activation": changes.get("activation", "relu")},
    }
    folder.mkdir(exist_ok=True)
    (folder / "options.json").write_text(json.dumps(options))
    chance, features = np.random.default_rng(0), sum(count for _, count in filters)
    with h5py.File(folder / "weights.hdf5", "w") as file:

        def add(name, *shape):
            scale = 3 * shape[-2] ** -0.5 if len(shape) > 1 else 1
            file[name] = (chance.random(shape, np.float32) - 0.5) * (2 if name == "char_embed" else scale)

        add("char_embed", 261, embedding)
        for at, (width, count) in enumerate(filters):
            add(f"CNN/W_cnn_{at}", 1, width, embedding, count), add(f"CNN/b_cnn_{at}", count)
        for group, name in [(f"CNN_high_{at}", name) for at in range(highways) for name in ("carry", "transform")]:
            add(f"{group}/W_{name}", features, features), add(f"{group}/b_{name}", features)
        add("CNN_proj/W_proj", features, projection), add("CNN_proj/b_proj", projection)
        for cell in [f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell" for way in (0, 1) for layer in (0, 1)]:
            add(f"{cell}/W_0", 2 * projection, 4 * cells), add(f"{cell}/B", 4 * cells)
            add(f"{cell}/W_P_0", cells, projection)
    return folder


def reference(folder, words, weights="weights.hdf5"):
    """Every layer, as [layer, word, feature], one word and one step at a time."""
    options = json.loads((folder / "options.json").read_text())
    cnn, lstm, w = options["char_cnn"], options["lstm"], {}
    with h5py.File(folder / weights) as file:
        file.visititems(lambda name, item: w.update({name: item[...]}) if isinstance(item, h5py.Dataset) else None)

    def sigmoid(x):
        return 1 / (1 + np.exp(-x))

    def encode(codes):
        characters, x = w["char_embed"][[258, *codes, 259, *[260] * (48 - len(codes))]], []
        for at, (width, _) in enumerate(cnn["filters"]):
            windows = np.array([characters[start : start + width] for start in range(51 - width)])
            x += list(np.tensordot(windows, w[f"CNN/W_cnn_{at}"][0]).max(0) + w[f"CNN/b_cnn_{at}"])
        x = np.maximum(x, 0) if cnn["activation"] == "relu" else np.tanh(x)
        for group in (f"CNN_high_{at}" for at in range(cnn["n_highway"])):
            carry = sigmoid(x @ w[f"{group}/W_carry"] + w[f"{group}/b_carry"])
            x = carry * np.maximum(x @ w[f"{group}/W_transform"] + w[f"{group}/b_transform"], 0) + (1 - carry) * x
        return x @ w["CNN_proj/W_proj"] + w["CNN_proj/b_proj"]

    def run(inputs, way):
        layers = [inputs]
        for layer in range(lstm["n_layers"]):
            cell, outputs = f"RNN_{way}/RNN/MultiRNNCell/Cell{layer}/LSTMCell", []
            h, c = np.zeros(lstm["projection_dim"], np.float32), 0
            for x in layers[-1]:
                i, j, f, o = np.split(np.concatenate([x, h]) @ w[f"{cell}/W_0"] + w[f"{cell}/B"], 4)
                c = np.clip(sigmoid(f + 1) * c + sigmoid(i) * np.tanh(j), -lstm["cell_clip"], lstm["cell_clip"])
                h = np.clip(sigmoid(o) * np.tanh(c) @ w[f"{cell}/W_P_0"], -lstm["proj_clip"], lstm["proj_clip"])
                outputs.append(h + x if layer and lstm["use_skip_connections"] else h)
            layers.append(outputs)
        return np.array(layers)

    inputs = [encode(codes) for codes in [[256], *(word.encode()[:48] for word in words), [257]]]
    return np.concatenate([run(inputs, 0), run(inputs[::-1], 1)[:, ::-1]], axis=2)[:, 1:-1]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("elmo"))


@pytest.fixture
def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.fixture(scope="module")
def official():
    """The folder, and three streams of sentences with each one's expected top layer."""
    path = shared("formats/elmo")
    streams = []
    for number, sentences in enumerate(json.loads((path / "sentences.json").read_text())):
        with h5py.File(path / f"lm_embeddings_{number}.hdf5") as file:
            streams.append([(text, np.concatenate(file[str(at)][...], axis=1)) for at, text in enumerate(sentences)])
    return path, streams


def test_it_gives_allennlps_vectors(official):
    path, streams = official
    elmo = lx.embedder(path, layers=-1)
    for text, expected in (stream[0] for stream in streams):
        np.testing.assert_allclose(elmo.embed_tokens(text).vectors, expected, atol=1e-5)
        np.testing.assert_allclose(reference(path, text.split(), "lm_weights.hdf5")[2], expected, atol=1e-5)
    for text, _ in (pair for stream in streams for pair in stream):
        assert elmo.tokenizer.words(text) == text.split()


def test_the_network_gives_the_later_vectors_too_when_it_reads_a_stream_as_one(official):
    """AllenNLP carries the state over from each sentence to the next."""
    path, streams = official
    model = storage.read_model(str(path))
    network = Network(model.architecture, {name: torch.from_numpy(array) for name, array in model.weights.items()})
    for stream in streams:
        for way, pairs in enumerate([stream, stream[::-1]]):
            words = [word for text, _ in pairs for word in text.split()]
            ids, _ = framed(np.arange(len(words)), np.array([len(vectors) for _, vectors in pairs]))
            top = network.read(network.encode_words(words)[ids], np.array([len(ids)]), 2)[2]
            expected = np.concatenate([np.split(vectors, 2, axis=1)[way] for _, vectors in pairs])
            np.testing.assert_allclose(top[way][ids > 1], expected, atol=1e-5)


@pytest.mark.parametrize("changes", [{}, {"activation": "tanh", "skips": False, "highways": 0}])
def test_each_layer_and_each_mix_equals_the_reference(tmp_path, changes):
    write_model(tmp_path, **changes)
    expected = [reference(tmp_path, text.split()) for text in TEXTS]
    mixes = [({"layers": at}, np.eye(3)[at]) for at in (0, 1, -1)]
    mixes += [({}, [1 / 3] * 3), ({"weights": [0, 1, 3]}, [0, 0.25, 0.75]), ({"layers": [2, 0]}, [0.5, 0, 0.5])]
    for options, shares in mixes:
        elmo = lx.embedder(tmp_path, tokenizer="whitespace", **options)
        mixed = [np.tensordot(shares, layers, 1) for layers in expected]
        for found, vectors in zip(elmo.embed_tokens_batch(TEXTS), mixed, strict=True):
            np.testing.assert_allclose(found.vectors, vectors, atol=1e-5)
        np.testing.assert_allclose(elmo.embed(TEXTS), [vectors.mean(0) for vectors in mixed], atol=1e-5)
        np.testing.assert_allclose(elmo.embed(TEXTS, pooling="max"), [vectors.max(0) for vectors in mixed], atol=1e-5)


def test_the_smallest_published_size_equals_the_reference(tmp_path):
    write_model(tmp_path, OFFICIAL_FILTERS, embedding=16, highways=1, cells=1024, projection=128)
    found = lx.embedder(tmp_path, layers=-1).embed_tokens("Two words")
    np.testing.assert_allclose(found.vectors, reference(tmp_path, ["Two", "words"])[2], atol=1e-5)


def test_vectors_depend_on_neither_the_batch_nor_earlier_calls(folder):
    elmo = lx.load(folder)
    first = elmo.embed(TEXTS[:1])
    np.testing.assert_allclose(elmo.embed([*TEXTS[1:] * 150, TEXTS[0]])[-1], first[0], atol=1e-6)
    np.testing.assert_array_equal(elmo.embed(TEXTS[:1]), first)


def test_a_long_text_is_read_in_windows(folder):
    elmo = lx.embedder(folder, max_length=3)
    parts = np.concatenate([found.vectors for found in elmo.embed_tokens_batch(["a b", "c d", "e f g"])])
    np.testing.assert_allclose(elmo.embed_tokens("a b c d e f g").vectors, parts, atol=1e-6)
    np.testing.assert_allclose(elmo.embed(["a b c d e f g"])[0], parts.mean(0), atol=1e-6)


def test_pairs_other_words_and_inputs(folder):
    elmo = lx.load(folder)
    found = elmo.embed_tokens("It's red.", "北京大学生")
    assert list(zip(found.tokens, found.segments, strict=True))[2:5] == [("red", 0), (".", 0), ("北京", 1)]
    np.testing.assert_allclose(found.vectors[4:], elmo.embed_tokens("北京大学生").vectors, atol=1e-6)
    grouped = elmo.embed_tokens("It's red.", words="whitespace")
    np.testing.assert_allclose(grouped.vectors[0], found.vectors[:2].mean(0), atol=1e-6)
    parts = elmo.input_parts("red")
    assert parts.tokens == ["<S>", "red", "</S>"]
    np.testing.assert_allclose((parts.token + parts.position)[1], reference(folder, ["red"])[0, 0], atol=1e-5)
    assert [len(found) for found in elmo.embed_tokens_batch(["", "a", " "])] == [0, 1, 0]
    assert elmo.embed_tokens_batch([]) == []


def test_raw_english_is_cut_as_the_published_models_read_it():
    text = "Dr. Lee's U.S.-made car (a 4x4) cost $1,200.50, didn't it... No."
    cut = "Dr. Lee 's U.S.-made car ( a 4x4 ) cost $ 1,200.50 , didn 't it ... No ."
    assert lx.tokenizer("elmo_words").words(text) == lx.tokenizer("elmo_words").words(cut) == cut.split()


def test_a_token_that_is_cut_short_is_reported(folder):
    reports = []
    lx.load(folder).embed(TEXTS, report=reports.append)
    assert "first 48 bytes; 1 have more, such as 'zzz" in reports[0].notes[0]


def test_it_serves_senses_and_evaluation(folder, tmp_path):
    elmo = lx.load(folder)
    cosines = lx.senses(elmo, "bank", ["the bank lends", "a river bank", "the bank lends"])
    assert cosines[0, 2] == pytest.approx(1) and cosines[0, 1] < 0.9999
    (tmp_path / "tags.conll").write_text("cat\tB-animal\nred\tO\n\n" * 9)
    assert lx.evaluate(elmo, tmp_path / "tags.conll").score == 1


def test_the_fingerprint_follows_the_weights_and_the_options(folder, copied):
    prints = [lx.embedder(folder, **options).fingerprint() for options in ({}, {"layers": 1}, {"tokenizer": "char"})]
    assert lx.load(copied).fingerprint() == prints[0]
    with h5py.File(copied / "weights.hdf5", "r+") as file:
        file["char_embed"][0, 0] += 1
    assert len({*prints, lx.load(copied).fingerprint()}) == 4


@pytest.mark.parametrize("options", [{"layers": 3}, {"weights": [1, 2]}, {"weights": [0, 0, 0]}, {"pooling": "cls"}])
def test_bad_options_are_refused(folder, options):
    with pytest.raises(lx.OptionError):
        lx.embedder(folder, **options)


def test_files_may_keep_their_published_names(folder, tmp_path):
    for name in ("elmo_a", "elmo_b"):
        shutil.copy(folder / "options.json", tmp_path / f"{name}_options.json")
        shutil.copy(folder / "weights.hdf5", tmp_path / f"{name}_weights.hdf5")
    with pytest.raises(lx.InputError, match="several models"):
        lx.load(tmp_path)
    assert lx.embedder("elmo", model=tmp_path / "elmo_b_weights.hdf5").fingerprint() == lx.load(folder).fingerprint()


@pytest.mark.parametrize("way", ["link", "linked group", "soft link", "storage", "virtual"])
def test_nothing_outside_the_file_is_read(folder, copied, tmp_path, way):
    other, name = str(folder / "weights.hdf5"), "CNN_proj/b_proj"
    (tmp_path / "raw").write_bytes(bytes(20))
    with h5py.File(copied / "weights.hdf5", "r+") as file:
        del file["CNN_proj" if way == "linked group" else name]
        if way == "link":
            file[name] = h5py.ExternalLink(other, name)
        elif way == "linked group":
            file["CNN_proj"] = h5py.ExternalLink(other, "CNN_proj")
        elif way == "soft link":
            file["outside"], file[name] = h5py.ExternalLink(other, "/"), h5py.SoftLink(f"/outside/{name}")
        elif way == "storage":
            file.create_dataset(name, (5,), "f4", external=[(tmp_path / "raw", 0, 20)])
        else:
            layout = h5py.VirtualLayout((5,), "f4")
            layout[:] = h5py.VirtualSource(other, name, (5,))
            file.create_virtual_dataset(name, layout)
    with pytest.raises(lx.InputError, match=r"follows no link|in another file"):
        lx.load(copied)


@pytest.mark.parametrize(
    ("dataset", "message"),
    [
        (None, "lacks CNN_proj/b_proj"),
        ({"data": np.zeros(6)}, "does not fit options.json"),
        ({"data": np.full(5, np.nan)}, "NaN"),
        ({"shape": (5,), "dtype": "f4"}, "does not hold"),
    ],
)
def test_damaged_weights_are_refused(copied, dataset, message):
    with h5py.File(copied / "weights.hdf5", "r+") as file:
        del file["CNN_proj/b_proj"]
        if dataset:
            file.create_dataset("CNN_proj/b_proj", **dataset)
    with pytest.raises(lx.InputError, match=message):
        lx.load(copied)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("weights.hdf5", lambda data: data[: len(data) // 2], "cut short"),
        ("options.json", lambda data: data[:-5], "options.json is damaged"),
        ("options.json", lambda data: data.replace(b'"dim": 12', b'"dim": 1000000'), "does not fit"),
        ("options.json", lambda data: data.replace(b'"n_highway": 2', b'"n_highway": 1'), "more highway layers"),
    ],
)
def test_damaged_or_mismatched_files_are_refused(copied, file, damage, message):
    (copied / file).write_bytes(damage((copied / file).read_bytes()))
    with pytest.raises(lx.InputError, match=message):
        lx.load(copied)


def test_without_the_extra_the_error_says_what_to_install(folder, monkeypatch):
    monkeypatch.setattr("lexiloom.training.extras.find_spec", lambda name: None)
    for call in (lambda: lx.load(folder), lambda: lx.train("elmo", ["a b"])):
        with pytest.raises(lx.PluginError, match=r'pip install "\.\[elmo\]"'):
            call()


def test_training_beats_a_unigram_model_and_writes_the_same_format(tmp_path):
    chance = random.Random(0)
    lines = [chance.choice(["我们喜欢北京", "他们离开上海", "老师正在上课", "学生已经回家"]) * 2 for _ in range(400)]
    elmo = lx.train("elmo", lines, tokenizer="words", output=tmp_path / "elmo", dim=32, epochs=4, batch_size=8)
    measures = elmo.training.measures
    assert measures["unigram_perplexity"][0] == pytest.approx(12, rel=0.1) and min(measures["perplexity"]) < 3
    assert "a unigram model's is" in elmo.report.notes[-1]
    again = lx.embedder(tmp_path / "elmo", layers=-1)
    assert (again.training, again.tokenizer.spec) == (elmo.training, "words")
    expected = reference(tmp_path / "elmo", ["我们", "喜欢", "上海"])[2]
    np.testing.assert_allclose(again.embed_tokens("我们喜欢上海").vectors, expected, atol=1e-5)


def test_random_words_cannot_be_predicted():
    """A direction that saw the word that it predicts would do far better than chance."""
    chance = random.Random(0)
    lines = [" ".join(chance.choices("abcdefgh", k=10)) for _ in range(300)]
    measures = lx.train("elmo", lines, dim=16, epochs=2, batch_size=8).training.measures
    assert min(measures["perplexity"]) == pytest.approx(8, rel=0.05)


def test_a_stopped_run_resumes_to_the_same_model(topic_lines):
    stop, options = threading.Event(), TINY | {"epochs": 2}

    def stop_late(event):
        if event.stage == "Training" and event.done > 0.6 * event.total:
            stop.set()

    with pytest.raises(lx.Cancelled):
        lx.train("elmo", topic_lines[:500], progress=stop_late, cancel=stop, **options)
    resumed, whole = (lx.train("elmo", topic_lines[:500], resume=resume, **options) for resume in (True, False))
    assert (resumed.fingerprint(), resumed.training) == (whole.fingerprint(), whole.training)


def test_bad_runs_are_refused(topic_lines, tmp_path):
    with pytest.raises(lx.TrainingError, match="200 tokens"):
        lx.train("elmo", topic_lines[:3])
    with pytest.raises(lx.TrainingError, match="diverged"):
        lx.train("elmo", topic_lines[:200], lr=1e6, **TINY)
    with pytest.raises(lx.OptionError, match="even"):
        lx.train("elmo", topic_lines, dim=15)
    (tmp_path / lx.FOLDER_MARK).touch(), (tmp_path / "config.json").touch()
    with pytest.raises(lx.OutputError, match="another kind of model"):
        lx.train("elmo", topic_lines, output=tmp_path)


class TestTrainer(testing.TrainerContract):
    spec = "elmo"
    examples = 10
    options: ClassVar = TINY | {"max_length": 8, "batch_size": 256}


class TestWords(testing.TokenizerContract):
    spec = "elmo_words"
    examples = 20
