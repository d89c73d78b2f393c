"""The defaults for a corpus of a novel's size."""

import tomllib

import numpy as np
import pytest

import lexiloom as lx
from lexiloom.training import loop
from lexiloom_plugins.word2vec.defaults import with_defaults
from lexiloom_plugins.word2vec.options import Word2VecOptions
from tests.support import ROOT

NAMES = tomllib.loads((ROOT / "benchmarks/main_names.toml").read_text(encoding="utf-8"))["sanguo"]["main"].split()


@pytest.fixture(scope="module")
def sentences(sanguo):
    corpus = lx.Source(sanguo).tokenize()
    return [[corpus.words[word] for word in ids.tolist()] for ids in corpus.sentences()]


@pytest.fixture(scope="module")
def model(sanguo):
    return lx.train("word2vec", sanguo)


def neighbours(model, word):
    return {near for near, _ in model.similar(word)}


def names_among_neighbours(model):
    return np.mean([len(neighbours(model, name).intersection(NAMES)) for name in NAMES])


def test_main_names_are_neighbours_more_often_than_in_gensim(model, sentences):
    from gensim.models import Word2Vec

    peer = lx.from_gensim(Word2Vec(sentences, workers=1).wv)
    assert names_among_neighbours(model) >= max(4.5, names_among_neighbours(peer))


def test_a_novel_repeats_bit_for_bit_on_any_number_of_cores(model, sanguo, monkeypatch):
    monkeypatch.setattr(loop, "available_cores", lambda: 8)
    assert np.array_equal(lx.train("word2vec", sanguo).vectors, model.vectors)


def test_two_seeds_of_five_runs_share_most_neighbours(sentences):
    one, other = (lx.train("word2vec", sentences, runs=5, seed=seed) for seed in (1, 2))
    assert np.mean([len(neighbours(one, name) & neighbours(other, name)) for name in NAMES]) >= 8.5
    assert names_among_neighbours(one) >= 4.5


def test_fasttext_finds_meanings_and_still_knows_spellings(sentences):
    model = lx.train("fasttext", sentences)
    near = neighbours(model, "孔明")
    assert "玄德" in near and not any("明" in word for word in near) and names_among_neighbours(model) >= 4
    parts = lx.require(model, lx.Subwords).parts
    assert "孔" in dict(parts("孔明")).keys() & dict(parts("孔子")).keys()
    assert "钱将军" not in model and any("将" in word for word in neighbours(model, "钱将军"))


def test_fasttext_keeps_facebooks_method_for_english():
    options = lx.train("fasttext", ["the cat sat on the mat"] * 50, dim=8, epochs=1).training.options
    assert (options["mode"], options["negative"], options["ngram_cap"]) == ("skipgram", 5, 0)


@pytest.mark.parametrize(
    ("tokens", "given", "further", "expected"),
    [
        (300_000, {}, False, ("cbow", 11, 7, 0.016)),
        (300_000, {"epochs": 4}, False, ("cbow", 11, 4, 0.028)),
        (300_000, {"epochs": 1}, False, ("cbow", 11, 1, 0.04)),
        (300_000, {"epochs": 50, "negative": 2}, False, ("cbow", 2, 50, 0.016)),
        (200_000, {"mode": "skipgram"}, False, ("skipgram", 5, 10, 0.02)),
        (200_000, {}, True, ("skipgram", 5, 10, 0.02)),
        (2_000_000, {}, False, ("skipgram", 5, 16, 0.05)),
        (15_000_000, {}, False, ("skipgram", 5, 12, 0.08)),
        (15_000_000, {"mode": "cbow"}, False, ("cbow", 5, 12, 0.04)),
    ],
)
def test_defaults_follow_the_size(tokens, given, further, expected):
    chosen = with_defaults(Word2VecOptions(**given), tokens, chinese=True, further=further)
    assert (chosen.mode, chosen.negative, chosen.epochs, chosen.lr) == expected


def test_small_english_text_gets_cbow_on_the_usual_schedule():
    chosen = with_defaults(Word2VecOptions(), 200_000, chinese=False, further=False)
    assert (chosen.mode, chosen.negative, chosen.epochs, chosen.lr) == ("cbow", 5, 10, 0.02)
