import threading

import numpy as np
import pytest

import lexiloom as lx
from tests.support import ROOT, TOPICS

METHODS = [{"mode": mode, "loss": loss} for mode in ("skipgram", "cbow") for loss in ("negative", "hierarchical")]


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("threads", [1, 4])
def test_words_of_a_topic_end_up_together(method, threads, topic_lines):
    model = lx.train("word2vec", topic_lines * 12, dim=24, epochs=3, threads=threads, **method)
    for topic in TOPICS:
        assert {word for word, _ in model.similar(topic[0], k=4)} == set(topic[1:])
    losses = model.training.losses
    assert len(losses) == 3 and losses[-1] < losses[0] < np.log(2)
    assert model.arrays["context"].shape == model.vectors.shape


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_seed_repeats_bit_for_bit_on_one_thread(method, topic_lines, tmp_path):
    def saved(corpus, seed):
        lx.train("word2vec", corpus, dim=10, epochs=2, threads=1, seed=seed, **method).save(tmp_path / "m.loom")
        return (tmp_path / "m.loom").read_bytes()

    assert saved(topic_lines, 7) == saved(map(str, topic_lines), 7) != saved(topic_lines, 8)


def test_windows_never_cross_lines():
    alone = lx.train("word2vec", ["a b", "alone"] * 50, dim=8, epochs=1, sample=0, threads=1)
    longer = lx.train("word2vec", ["a b", "alone"] * 50, dim=8, epochs=9, sample=0, threads=1)
    assert np.array_equal(alone["alone"], longer["alone"]) and not np.array_equal(alone["a"], longer["a"])


def test_every_token_of_one_long_line_is_trained():
    line = "cat dog " * 400_000 + "red green blue " * 300
    model = lx.train("word2vec", [line], dim=8, epochs=1, sample=0)
    assert model.training.tokens == 800_900
    assert {word for word, _ in model.similar("red", k=2)} == {"green", "blue"}


@pytest.mark.parametrize(
    "options",
    [
        {"dim": 0},
        {"dim": 2.5},
        {"dim": True},
        {"epochs": 0},
        {"negative": 0},
        {"lr": float("nan")},
        {"lr": -1},
        {"sample": 2},
        {"threads": 0},
        {"mode": "sg"},
        {"windows": 3},
        {"tokenizer": "jeiba"},
        {"encoding": "klingon"},
    ],
    ids=str,
)
def test_a_bad_option_is_refused_before_any_work(options):
    def corpus():
        pytest.fail("the corpus was read")
        yield

    with pytest.raises(lx.LexiloomError, match=next(iter(options))):
        lx.train("word2vec", corpus(), **options)


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize("lr", [5, 1000, 1e9])
def test_a_rate_that_diverges_is_an_error(method, lr, topic_lines):
    with pytest.raises(lx.TrainingError, match="lr="):
        lx.train("word2vec", topic_lines, lr=lr, epochs=2, sample=0, **method)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_default_rates_are_stable_at_extreme_options(method, sanguo):
    text = lx.read_text(sanguo)[:20_000]
    model = lx.train("word2vec", [text], tokenizer="char", window=50, negative=30, dim=300, epochs=1, **method)
    assert model.training.losses[0] < np.log(2)


@pytest.mark.parametrize("method", METHODS, ids=str)
@pytest.mark.parametrize(("trainer", "window"), [("word2vec", 200), ("fasttext", 200), ("word2vec", 1000)])
def test_wide_windows_learn_topics_at_the_default_rate(method, trainer, window):
    """Each of 30 lines has words of one topic, among common words that stand dozens of times in a window."""
    chance, zipf = np.random.default_rng(0), 1 / np.arange(1, 31)
    topics = [[letter * 2 + chr(0x3B1 + number) for number in range(10)] for letter in "abcde"]
    words = [[*(f"w{number}" for number in range(20)), *topic] for topic in topics]
    corpus = [chance.choice(words[line % 5], 400, p=zipf / zipf.sum()).tolist() for line in range(30)]
    model = lx.train(trainer, corpus, window=window, dim=16, epochs=4, sample=0, **method)
    assert model.training.losses[-1] < np.log(2)
    found = 0
    for topic in topics:
        near = [word for word, _ in model.similar(topic[0], k=69) if not word.startswith("w")]
        found += len(set(near[:9]).intersection(topic))
    # Chance finds 8 of the 45. CBOW learns slowly from a mean of hundreds of words, as it does in gensim.
    assert found >= (36 if method["mode"] == "skipgram" and window == 200 else 13)


@pytest.mark.parametrize("method", METHODS, ids=str)
def test_a_corpus_without_pairs_is_an_error(method):
    with pytest.raises(lx.TrainingError, match="nothing to learn"):
        lx.train("word2vec", ["one", "word"] * 9, **method)


def test_progress_runs_to_the_end_and_cancel_stops(topic_file):
    events = []
    lx.train("word2vec", topic_file, epochs=4, progress=events.append)
    steps = [event for event in events if event.stage == "Training"]
    assert [event.done for event in steps] == sorted(event.done for event in steps)
    assert steps[-1].done == steps[-1].total == 4 * 16_000 and steps[-1].loss < 0.7

    cancel = threading.Event()
    with pytest.raises(lx.Cancelled):
        lx.train("word2vec", topic_file, epochs=100_000, cancel=cancel, progress=lambda at: at.loss and cancel.set())


@pytest.mark.parametrize(
    ("options", "at_least"),
    [({"dim": 20, "window": 2, "min_count": 3, "epochs": 7, "negative": 10}, 12), ({}, 7)],
    ids=["example", "defaults"],
)
def test_kongmings_neighbours_are_people(options, at_least, sanguo):
    people = set((ROOT / "benchmarks/sanguo_people.txt").read_text(encoding="utf-8").split())
    model = lx.train("word2vec", sanguo, tokenizer="jieba | no_punct", threads=1, **options)
    assert sum(word in people for word, _ in model.similar("孔明", k=20)) >= at_least
