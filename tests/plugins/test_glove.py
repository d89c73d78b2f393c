import json
import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom import training
from lexiloom_plugins.glove.fitting import PAIR, fit_pairs
from lexiloom_plugins.glove.trainer import _Blocks, initial_parameters
from tests.support import TOPICS, run_cli

WEATHER = ["ice solid water"] * 8 + ["steam gas water"] * 8 + ["ice gas", "steam solid", "far away"]


def brute_force(lines, window):
    counts = Counter()
    for line in lines:
        for at, word in enumerate(line):
            for distance, other in enumerate(line[at + 1 : at + 1 + window], 1):
                counts[word, other] += 1 / distance
                counts[other, word] += 1 / distance
    return counts


@st.composite
def corpora(draw):
    chance, words = np.random.default_rng(draw(st.integers(0, 2**32))), draw(st.integers(1, 90))
    lengths = draw(st.lists(st.sampled_from([0, 1, 2, 7, 40, 1500]), max_size=5))
    return [["w0", "w0"], *([f"w{word}" for word in chance.zipf(1.3, length) % words] for length in lengths)]


@pytest.mark.kernel
@given(corpora(), st.integers(1, 12), st.sampled_from([0, 3000, 1 << 30]), st.integers(1, 3))
def test_counts_equal_a_brute_force_count(lines, window, budget, threads):
    corpus = lx.Source(lines).tokenize()
    matrix = training.CountMatrix(corpus, window, budget, threads)
    offsets, cells = matrix.whole()
    rows = np.repeat(corpus.words, np.diff(offsets))
    counted = {(row, corpus.words[column]): count for row, (column, count) in zip(rows, cells.tolist(), strict=True)}
    expected = brute_force(lines, window)
    assert len(counted) == len(matrix) and counted == pytest.approx(dict(expected), rel=1e-5)

    # An epoch fits each pair once, and pairs that run side by side share no row.
    fitted = []
    for pieces in _Blocks(matrix, 10.0, 1, threads).rounds(np.random.default_rng(0), most=3):
        blocks = [matrix.store.read(*piece) for piece in pieces]
        for side in ("word", "context"):
            assert len({row for block in blocks for row in block[side]}) == sum(
                len(set(block[side])) for block in blocks
            )
        fitted += [pair for block in blocks for pair in block.tolist()]
    assert sorted((corpus.words[word], corpus.words[context]) for word, context, _, _ in fitted) == sorted(expected)
    for word, context, log_count, weight in fitted[:50]:
        count = expected[corpus.words[word], corpus.words[context]]
        assert (log_count, weight) == pytest.approx((math.log(count), min(1, count / 10) ** 0.75), abs=1e-4)


@pytest.mark.kernel
@given(st.integers(1, 130), st.integers(0, 2**32))
def test_steps_equal_the_reference(dim, seed):
    chance, lr = np.random.default_rng(seed), 0.05
    words, contexts, rates = initial_parameters(4, dim, lr, seed)
    words[:, :dim], contexts[:, :dim] = chance.normal(0, dim**-0.25, (2, 4, dim))
    pairs = np.array([(*chance.integers(0, 4, 2), chance.normal(), chance.random()) for _ in range(12)], PAIR)
    w, c = words[:, :dim].astype(float), contexts[:, :dim].astype(float)
    w_sums, c_sums = np.ones((2, 4, dim))
    (w_bias, c_bias), (w_bias_sums, c_bias_sums), expected_loss = np.zeros((2, 4)), np.ones((2, 4)), 0
    for i, k, log_count, weight in pairs.tolist():
        error = w[i] @ c[k] + w_bias[i] + c_bias[k] - log_count
        expected_loss += weight * error**2 / 2
        steps = [(w, w_sums, i, lr * weight * error * c[k]), (c, c_sums, k, lr * weight * error * w[i])]
        for values, sums, row, step in [
            *steps,
            (w_bias, w_bias_sums, i, weight * error),
            (c_bias, c_bias_sums, k, weight * error),
        ]:
            values[row] -= step / np.sqrt(sums[row])
            sums[row] += step**2

    assert fit_pairs(pairs, words, contexts, rates) == pytest.approx(expected_loss, rel=1e-4)
    np.testing.assert_allclose(words[:, : dim + 2], np.c_[w, w_bias, np.ones(4)], atol=1e-4)
    np.testing.assert_allclose(contexts[:, : dim + 2], np.c_[c, np.ones(4), c_bias], atol=1e-4)


def test_words_of_a_topic_end_up_together(topic_lines):
    lines = [*topic_lines, *(f"{a} {b}" for a in TOPICS[0] + TOPICS[1] for b in TOPICS[1] + TOPICS[2])]
    model = lx.train("glove", lines, dim=16)
    for topic in TOPICS:
        assert {word for word, _ in model.similar(topic[0], k=4)} == set(topic[1:])
    assert model.training.losses[-1] < model.training.losses[0] / 10


def test_the_number_of_threads_and_spilling_do_not_change_the_vectors(sanguo):
    def train(**options):
        model = lx.train("glove", sanguo, dim=10, epochs=2, window=5, **options)
        return model.vectors.tobytes(), model.training.losses

    assert train(threads=1) == train(threads=2) == train(threads=7) == train(memory=16) != train(seed=2)
    assert train(threads=1, memory=1) == train(threads=3, memory=1)


@pytest.mark.parametrize("lr", [50, 1e9])
def test_a_rate_that_diverges_is_an_error(lr, topic_lines):
    with pytest.raises(lx.TrainingError, match="lr="):
        lx.train("glove", topic_lines, lr=lr, epochs=3)


def test_a_corpus_without_pairs_is_an_error():
    with pytest.raises(lx.TrainingError, match="nothing to learn"):
        lx.train("glove", ["one", "word"] * 9)


def test_probabilities_and_ratios(tmp_path):
    lx.train("glove", WEATHER, min_count=1, dim=4, output=tmp_path / "m.loom")
    for counts in (lx.require(lx.load(tmp_path / "m.loom"), lx.Cooccurrence), lx.cooccurrence(WEATHER, min_count=1)):
        assert counts.count("Ice", "water") == 4
        assert counts.probability("solid", given="ice") == 8 / 13
        ratios = [counts.ratio(probe, "ice", "steam") for probe in ("solid", "gas", "water")]
        assert ratios == pytest.approx([8, 1 / 8, 1]) and math.isnan(counts.ratio("far", "ice", "steam"))
        assert counts.likeliest("ice", k=2) == [("solid", 8 / 13), ("water", 4 / 13)]
    assert lx.find(lx.train("glove", WEATHER, dim=4, keep_counts=False), lx.Cooccurrence) is None


def test_the_command_takes_a_model_or_a_corpus(tmp_path):
    (tmp_path / "weather.txt").write_text("\n".join(WEATHER))
    run_cli("train", "glove", "weather.txt", "-o", "m.loom", "--x-max", 5, cwd=tmp_path)
    assert (
        run_cli("cooccur", "m.loom", "ice", "steam", "-p", "solid", cwd=tmp_path).stdout == "solid\t0.615\t0.0769\t8\n"
    )
    shown = json.loads(run_cli("cooccur", "weather.txt", "ice", "-k", 1, "--json", cwd=tmp_path).stdout)
    assert shown == [{"probe": "solid", "probabilities": [8 / 13], "ratio": None}]
