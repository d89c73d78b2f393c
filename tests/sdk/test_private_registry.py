"""A registry that is passed as `plugins=` is the only one that models and embedders consult."""

import json
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

import lexiloom as lx


class Extra:
    def __init__(self, model):
        self.words = model.words


class Ones(lx.TextEmbedder):
    dim = 2

    def embed_batch(self, texts):
        return np.ones((len(texts), 2), np.float32)


class Whole:
    def tokenize(self, text):
        return [lx.Token(text, 0, len(text))]


def read(file):
    words = json.loads(file.head[5:])
    return lx.Model(words, np.eye(len(words)), training=lx.Training(embedder="extended"))


def write(model, path):
    path.write_text("WORDS" + json.dumps(model.words))


@pytest.fixture
def plugins():
    embedders = [
        lx.EmbedderSpec("extended", "", extend=Extra),
        lx.EmbedderSpec("a_folder", "", create=lambda options: Ones(), opens=lambda path: {}),
    ]
    formats = [lx.FormatSpec("listed", "", lambda head: head.startswith(b"WORDS"), read, write, (".listed",))]
    private = lx.Registry()
    private.discover()
    hooks = {"lexiloom_embedders": lx.hookimpl(lambda: embedders), "lexiloom_formats": lx.hookimpl(lambda: formats)}
    hooks["lexiloom_tokenizers"] = lx.hookimpl(lambda: [lx.TokenizerSpec("whole", "", lambda *_: Whole())])
    private.register(SimpleNamespace(**hooks), "private")
    return private


@pytest.mark.parametrize(("name", "format"), [("m.loom", "loom"), ("m.listed", "listed")])
@pytest.mark.parametrize("open_model", [lx.load, lx.embedder])
def test_abilities_and_formats(name, format, open_model, plugins, tmp_path):
    model = lx.Model(["a", "b"], np.eye(2), training=lx.Training(embedder="extended"), plugins=plugins)
    assert lx.require(model, Extra).words == ["a", "b"]
    model.save(tmp_path / name)
    opened = open_model(tmp_path / name, plugins=plugins)
    assert opened.report.format == format and lx.find(opened.with_tokenizer("char"), Extra)
    assert lx.find(pickle.loads(pickle.dumps(opened)), Extra)
    lx.over_words(opened, ["b"]).save(tmp_path / "again.listed")
    assert (tmp_path / "again.listed").read_text() == 'WORDS["b"]'


def test_a_saved_models_tokenizer(plugins, tmp_path):
    lx.Model(["a b"], [[1, 2]], tokenizer="whole", plugins=plugins).save(tmp_path / "m.loom")
    assert lx.load(tmp_path / "m.loom", plugins=plugins).embed(["a b"]).tolist() == [[1, 2]]
    with pytest.raises(lx.PluginError, match="whole"):
        lx.load(tmp_path / "m.loom").embed(["a b"])


def test_checkpoints(plugins, tmp_path):
    assert isinstance(lx.load(tmp_path, plugins=plugins), Ones)
    assert isinstance(lx.embedder(tmp_path, plugins=plugins), Ones)


def test_what_a_registry_lacks_is_not_taken_from_the_installed_one(tmp_path):
    (tmp_path / "v.txt").write_text("a 1 2\n")
    with pytest.raises(lx.InputError, match=r"reads: loom\.$"):
        lx.load(tmp_path / "v.txt", plugins=lx.Registry())
    with pytest.raises(lx.SpecError, match="no format named"):
        lx.Model(["a"], [[1]], plugins=lx.Registry()).save(tmp_path / "v.vec", "word2vec")


def test_a_trained_model_keeps_the_registry(plugins, topic_lines, tmp_path):
    lx.train("word2vec", topic_lines[:50], dim=4, epochs=1, output=tmp_path / "m.listed", plugins=plugins)
    assert (tmp_path / "m.listed").read_bytes().startswith(b"WORDS")
