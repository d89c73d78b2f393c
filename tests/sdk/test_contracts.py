"""Every built-in passes the contracts, and each deliberately broken plugin fails the one that it should."""

import inspect
import random
import time
from contextlib import suppress
from types import SimpleNamespace
from typing import ClassVar

import numpy as np
import pytest

import lexiloom as lx
from lexiloom import testing
from lexiloom.testing.base import sample_lines
from tests.support import hub_model

TOKENIZERS = {"char": True, "jieba": True, "words": True, "whitespace": True, "ngram": True}
TOKENIZERS |= {"bpe": False, "wordpiece": False, "sentencepiece": False}
FILTERS = ["lower", "nfkc", "simplified", "no_punct", 'stopwords(words=["cat"])']
FILTERS += ["length(min=2)", 'drop(pattern="[0-9]+")', 'aliases(words=["cat, a dog -> pet"])', "clean"]
TRAINERS = {name: {"dim": 8, "epochs": 2} for name in ("word2vec", "glove", "fasttext")}
TRAINERS["bert"] = {"dim": 16, "layers": 1, "epochs": 1, "max_length": 16}
FORMATS = ["word2vec", "word2vec-binary", "glove", "projector"]


def inherit(base, spec, **settings):
    name = f"Test{base.__name__}_{spec.partition('(')[0]}".replace("-", "_")
    globals()[name] = type(name, (base,), {"spec": spec, "examples": 20, **settings})


def trained_once(name):
    made = []
    return lambda self: made[0] if made else made.append(lx.train(name, sample_lines(), vocab_size=300)) or made[0]


for name, slices in TOKENIZERS.items():
    inherit(testing.TokenizerContract, name, slices=slices, **({} if slices else {"make": trained_once(name)}))
for name in FILTERS:
    inherit(testing.FilterContract, name)
for name, options in TRAINERS.items():
    inherit(testing.TrainerContract, name, options=options)
for name in FORMATS:
    inherit(testing.FormatContract, name)


class TestPhrases(testing.TokenizerContract):
    spec = "phrases"
    slices = False
    examples = 20

    def make(self):
        return lx.train("phrases", sample_lines(), min_count=1, threshold=0.01)


class TestPos(testing.FilterContract):
    spec = 'pos(drop="v")'
    examples = 20


class TestFastTextFormat(testing.FormatContract):
    spec = "fasttext"
    tolerance = 1e-6
    examples = 10

    def make(self, words):
        return lx.train("fasttext", [words * 3], min_count=1, dim=5, epochs=1, buckets=50, sample=0, threads=1)


class TestGpt(testing.EmbedderContract):
    spec = "gpt"
    examples = 3

    def make(self):
        return lx.embedder("gpt", model=hub_model("distilbert/distilgpt2"), layers=1)

    def test_threads_can_share_it(self):
        embedder = self.make()
        self.check_threads(lambda texts: embedder.embed(texts[:2]), self._same)


def test_every_built_in_is_covered():
    names = {spec.name for plugin in lx.registry().plugins if plugin.package == "lexiloom" for spec in plugin.specs}
    in_other_files = ["distill", "elmo", "elmo_words", "linear", "probe", "static"]
    covered = [*TOKENIZERS, *FILTERS, *TRAINERS, *FORMATS, "gpt", "phrases", "pos", *in_other_files]
    assert names == {name.partition("(")[0] for name in covered}


class ByteOffsets:
    def tokenize(self, text):
        return [
            lx.Token(text[at], *[min(len(text[:end].encode()), len(text)) for end in (at, at + 1)])
            for at in range(len(text))
        ]


class SharedBuffer:
    def tokenize(self, text):
        self.text = text
        time.sleep(0.0001)
        return [lx.Token(self.text[:1], 0, 1)] if text else []


class Padded(lx.TextEmbedder):
    dim = 2

    def embed_batch(self, texts):
        return np.array([[len(text), bool(text) * max(map(len, texts))] for text in texts])


class Unseeded(lx.TextEmbedder):
    dim = 2

    def __init__(self, options):
        self.row = np.random.default_rng().random(2)

    def embed_batch(self, texts):
        return np.array([self.row] * len(texts))


class Doubles:
    dim = 1
    fingerprint: ClassVar = str

    def embed(self, texts, **_):
        return np.ones((len(texts), 1))


def silent_trainer(source, options):
    corpus = source.tokenize()
    return corpus.model(np.eye(len(corpus.words)), "broken", options)


def swallow_cancel(stage="Working"):
    with suppress(Exception):
        lx.advance(lx.Progress(stage))


class DeafTokenizer:
    def tokenize(self, text):
        swallow_cancel()
        return []


class DeafEmbedder(lx.TextEmbedder):
    dim = 1

    def embed_batch(self, texts):
        swallow_cancel("Embedding texts")  # Under the name of the SDK's own stage.
        return np.ones((len(texts), 1))


def deaf_trainer(source, options):
    swallow_cancel()
    return silent_trainer(source, options)


def greedy_format(recognise):
    def read(file):
        raise lx.InputError("Not one of mine after all.")

    return lx.FormatSpec("broken", "Broken.", recognise, read, lossy_writer)


def stage(kind, worker):
    return kind("broken", "Broken.", lambda options, resources: worker())


def salted():
    salt = str(random.random())
    return SimpleNamespace(rewrite=lambda text: text + salt)


def lossy_writer(model, path):
    lx.Model([word.upper() for word in model.words[:2]], model.vectors[:2]).save(path, "glove")


def careless_reader(file):
    return lx.Model(["a", "b"], np.eye(2) * int(file.head[6:]))


BROKEN = [
    (stage(lx.TokenizerSpec, ByteOffsets), "offsets", "Count code points"),
    (stage(lx.TokenizerSpec, SharedBuffer), "threads", "Threads disturb"),
    (stage(lx.FilterSpec, salted), "saving", "A saved copy"),
    (
        stage(lx.FilterSpec, lambda: SimpleNamespace(keep=lambda token: random.random() < 0.5)),
        "answer",
        "changed its answer",
    ),
    (lx.EmbedderSpec("broken", "Broken.", create=lambda options: Padded()), "batch", "Mask any padding"),
    (lx.EmbedderSpec("broken", "Broken.", create=Unseeded), "same_each", "with a seed"),
    (lx.EmbedderSpec("broken", "Broken.", create=Unseeded), "no_token", "row of zeros"),
    (lx.EmbedderSpec("broken", "Broken.", create=lambda options: Doubles()), "float32", "float64"),
    (lx.EmbedderSpec("broken", "Broken.", create=lambda options: Doubles()), "cancelled", "lx.advance"),
    (lx.EmbedderSpec("broken", "Broken.", lx.Trainer(silent_trainer)), "reports_progress", "lx.advance"),
    (stage(lx.TokenizerSpec, DeafTokenizer), "cancelled", "ran on"),
    (stage(lx.FilterSpec, lambda: SimpleNamespace(keep=lambda token: not swallow_cancel())), "cancelled", "ran on"),
    (lx.EmbedderSpec("broken", "Broken.", create=lambda options: DeafEmbedder()), "cancelled", "ran on"),
    (lx.EmbedderSpec("broken", "Broken.", lx.Trainer(deaf_trainer)), "reports_progress", "ran on"),
    (greedy_format(lambda head: True), "other_files", "claims prose"),
    (greedy_format(lambda head: head[:1].isdigit()), "other_files", "claims a word2vec file"),
    (
        lx.FormatSpec("broken", "Broken.", lambda head: False, careless_reader, lossy_writer),
        "come_back",
        "taken for glove",
    ),
    (
        lx.FormatSpec(
            "broken",
            "Broken.",
            lambda head: head.startswith(b"broken"),
            careless_reader,
            lambda model, path: path.write_text("broken1234"),
        ),
        "damage",
        "Raise lx.InputError",
    ),
]


@pytest.mark.parametrize(("spec", "test", "advice"), BROKEN, ids=[test for _, test, _ in BROKEN])
def test_a_broken_plugin_fails_with_advice(spec, test, advice, registered, tmp_path):
    registered(spec)
    kind = "Trainer" if getattr(spec, "trainer", None) else spec.kind.title()
    contract = type("Broken", (getattr(testing, f"{kind}Contract"),), {"spec": "broken"})()
    (method,) = (getattr(contract, name) for name in dir(contract) if name.startswith("test") and test in name)
    with pytest.raises(AssertionError, match=advice):
        method(*[tmp_path] * len(inspect.signature(method).parameters))
