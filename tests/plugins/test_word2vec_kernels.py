"""The kernels against plain numpy versions of the same steps."""

import heapq
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom import training
from lexiloom.kernels import kernel, next_state
from lexiloom.training import draw_noise
from lexiloom.training.step import GROUP, STRIDE
from lexiloom_plugins.word2vec import hogwild
from lexiloom_plugins.word2vec.busy_rows import Busy
from lexiloom_plugins.word2vec.hogwild import Sharing, WindowTrainer
from lexiloom_plugins.word2vec.inputs import InputLayer, Parts
from lexiloom_plugins.word2vec.ring import CBOW_PROGRESS, SKIPGRAM_PROGRESS, WIDEST_NARROW_WINDOW
from lexiloom_plugins.word2vec.windows import MAX_INPUTS, Windows, keep_thresholds

pytestmark = pytest.mark.kernel

descending_counts = st.lists(st.integers(1, 10_000), min_size=2, max_size=60).map(lambda x: np.sort(x)[::-1].copy())


@kernel
def noise_words(table, count, state):
    words = np.empty(count, np.int32)
    return words, draw_noise(table, words, state)


def reference_step(inputs, rows, outputs, targets, signs, rate):
    """One gradient step on the sum of log(1 + exp(-s u.v)) over every input v and output u."""
    v, u = inputs[rows], outputs[targets]
    margins = v @ u.T * signs
    gradient = rate * signs / (1 + np.exp(margins))
    inputs[rows] += gradient @ u
    np.add.at(outputs, targets, gradient.T @ v)
    return (np.logaddexp(0, -margins) * abs(signs)).sum()


def reference_pass(inputs, outputs, targets, ids, window, cbow, rates, seed, reuse_noise=True):
    """Each position works on a copy of its word's vector while it is in the window, and then adds its change back.

    Only the random draws are taken from the kernel's own helpers.
    """
    state = np.uint64(seed)
    for _ in ids:  # Subsampling draws once for each id.
        state = np.uint64(next_state.py_func(state))
    lag = 2 * window + 1 if reuse_noise else len(ids)
    group_count = targets.places // STRIDE if targets.negatives else 0
    noise, state = noise_words(targets.noise, (len(ids) + GROUP * lag) * group_count, state)
    reach = int(next_state.py_func(np.uint64(state)) >> np.uint64(32)) * window >> 32
    line_of = np.cumsum(ids == lx.LINE_END)
    loss = 0
    is_word = set(np.flatnonzero(ids != lx.LINE_END).tolist())
    copies, on_entry = np.zeros((2, len(ids), inputs.shape[1]))
    for centre in range(-window, len(ids) + window + 1):
        rate = np.interp(centre, [0, len(ids)], rates)
        if (leaving := centre - window - 1) in is_word:
            others = np.sum(ids[leaving + 1 : centre + window] == ids[leaving]) if window > WIDEST_NARROW_WINDOW else 0
            progress = min((CBOW_PROGRESS if cbow else SKIPGRAM_PROGRESS) * window * rate, 1)
            inputs[ids[leaving]] += (copies[leaving] - on_entry[leaving]) / (1 + others * progress)
        if (entering := centre + window) in is_word:
            copies[entering] = on_entry[entering] = inputs[ids[entering]]
        if centre not in is_word:
            continue
        word, reach = ids[centre], reach % window + 1
        around = range(max(0, centre - reach), min(len(ids), centre + reach + 1))
        context = [at for at in around if at != centre and at in is_word and line_of[at] == line_of[centre]]
        if targets.negatives:
            drawn = noise.reshape(-1, group_count)[centre::lag][:GROUP].T.ravel()[1 : targets.negatives + 1]
            rows, signs = np.r_[word, drawn], np.r_[1, np.where(drawn == word, 0, -1)]
        else:
            steps = targets.path_steps[targets.path_offsets[word] : targets.path_offsets[word + 1]]
            rows, signs = steps // 2, np.where(steps % 2, -1, 1)
        groups = [slice(start, start + GROUP) for start in range(0, len(rows), GROUP)]
        if cbow and context:
            mean = copies[context].mean(axis=0, keepdims=True)
            stepped = mean.copy()
            loss += sum(reference_step(stepped, [0], outputs, rows[group], signs[group], rate) for group in groups)
            copies[context] += stepped - mean
        for start in range(0, 0 if cbow else len(context), MAX_INPUTS):
            batch = context[start : start + MAX_INPUTS]
            loss += sum(reference_step(copies, batch, outputs, rows[group], signs[group], rate) for group in groups)
    return loss


@pytest.mark.parametrize("cbow", [False, True])
@pytest.mark.parametrize("hierarchical", [False, True])
@given(
    counts=descending_counts,
    dim=st.integers(1, 130),
    window=st.integers(1, 14),
    negatives=st.integers(1, 20),
    reuse=st.booleans(),
    seed=st.integers(0, 2**32),
)
def test_a_pass_equals_the_reference(cbow, hierarchical, counts, dim, window, negatives, reuse, seed):
    chance = np.random.default_rng(seed)
    ids = chance.choice(len(counts), 50, p=counts / counts.sum()).astype(np.int32)
    ids[20] = ids[21]  # Words repeat within a window, and side by side too.
    ids = np.insert(ids, chance.integers(0, len(ids), 2), lx.LINE_END)
    targets = training.hierarchical_softmax(counts) if hierarchical else training.negative_sampling(counts, negatives)
    inputs = training.zero_matrix(len(counts), dim)
    trainer = WindowTrainer(InputLayer(inputs), targets, Windows(keep_thresholds(counts, 0), window, cbow, dim, reuse))
    for matrix in (inputs, trainer.outputs):
        matrix[:, :dim] = chance.normal(0, 1.5 / dim**0.25, (len(counts), dim))
    expected_inputs, expected_outputs = inputs.astype(float), trainer.outputs.astype(float)
    with np.errstate(over="ignore"):
        expected = reference_pass(
            expected_inputs, expected_outputs, targets, ids, window, cbow, (0.01, 0.005), seed, reuse
        )

    loss, examples = trainer(ids.copy(), 0.01, 0.005, seed)

    np.testing.assert_allclose(inputs, expected_inputs, atol=2e-5)
    np.testing.assert_allclose(trainer.outputs, expected_outputs, atol=2e-5)
    assert loss == pytest.approx(expected, rel=1e-4, abs=2e-4 * examples)  # The kernel approximates the logarithm.


@pytest.mark.parametrize("hierarchical", [False, True])
def test_two_threads_add_small_changes_to_busy_rows_and_average_large_ones(hierarchical, monkeypatch):
    """The second thread's whole slice runs after the first one's kernel and before its merge."""
    counts, chance = 10**6 // np.arange(1, 401), np.random.default_rng(0)
    targets = training.hierarchical_softmax(counts) if hierarchical else training.negative_sampling(counts, 1)
    inputs, busy, strengths = training.zero_matrix(len(counts), 16), 30, np.geomspace(100, 1e-4, 30)
    sharing = Sharing(Busy(np.arange(busy, dtype=np.int32), strengths))
    trainer = WindowTrainer(InputLayer(inputs), targets, Windows(keep_thresholds(counts, 0), 3, False), 2, sharing)
    inputs[:], trainer.outputs[:] = chance.normal(0, 0.5, (2, *inputs.shape))
    first, second = chance.choice(len(counts), (2, 200), p=counts / counts.sum()).astype(np.int32)
    expected_inputs, expected_outputs = inputs.astype(float), trainer.outputs.astype(float)
    before, ends = expected_outputs[:busy].copy(), []
    with np.errstate(over="ignore"):
        for seed, ids in enumerate((first, second)):
            expected_outputs[:busy] = before
            reference_pass(expected_inputs, expected_outputs, targets, ids, 3, False, (0.01, 0.01), seed)
            ends.append(expected_outputs[:busy].copy())
    progress = 1 - np.exp(-0.01 * 200 * strengths)
    expected_outputs[:busy] = before + (ends[0] + ends[1] - 2 * before) / (1 + progress[:, None])

    def interrupted(*arguments):
        monkeypatch.undo()
        result = hogwild.train_windows(*arguments)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(trainer, second, 0.01, 0.01, 1).result()
        return result

    monkeypatch.setattr(hogwild, "train_windows", interrupted)
    trainer(first, 0.01, 0.01, 0)

    assert abs(ends[0] - ends[1]).max() > 0.01
    np.testing.assert_allclose(inputs, expected_inputs, atol=2e-5)
    np.testing.assert_allclose(trainer.outputs, expected_outputs, atol=2e-5)


def test_copies_of_busy_input_rows_learn_what_the_rows_would():
    chance, counts = np.random.default_rng(0), np.arange(20, 0, -1)
    parts = Parts(np.arange(0, 81, 4), chance.integers(0, 50, 80, np.int32))
    busy, ids = Busy(np.arange(3, 50, 5, dtype=np.int32), np.zeros(10)), chance.integers(0, 20, 300, np.int32)
    targets, windows = training.negative_sampling(counts, 5), Windows(keep_thresholds(counts, 0), 3, False)
    results = []
    for threads, spare_rows in ((1, 0), (2, 20)):
        inputs = InputLayer(training.random_matrix(50, 20, 1, spare_rows), parts)
        trainer = WindowTrainer(inputs, targets, windows, threads, Sharing(inputs=busy))
        for seed in range(2):
            trainer(ids.copy(), 0.1, 0.1, seed)
        results.append(trainer.inputs)
    assert abs(results[0] - training.random_matrix(50, 20, 1))[busy.rows].max() > 0.01 and inputs.matrix[50:].any()
    np.testing.assert_allclose(*results, atol=1e-5)


def test_noise_follows_counts_to_the_power_three_quarters():
    counts = (100_000 / np.arange(1, 301)).astype(np.int64)
    words, _ = noise_words(training.negative_sampling(counts, 5).noise, 3_000_000, np.uint64(1))
    expected = counts**0.75 / (counts**0.75).sum() * len(words)
    assert (abs(np.bincount(words) - expected) < 5 * np.sqrt(expected)).all()


@given(descending_counts)
def test_huffman_codes_are_optimal_and_name_one_word_each(counts):
    targets = training.hierarchical_softmax(counts)
    paths = np.split(targets.path_steps, targets.path_offsets[1:-1])
    heap, optimal_cost = sorted(counts.tolist()), 0
    while len(heap) > 1:
        optimal_cost += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    assert sum(len(path) * count for path, count in zip(paths, counts, strict=True)) == optimal_cost
    # Under any weights, the probabilities of all the words add up to one.
    right = np.random.default_rng(0).random(len(counts))
    assert sum(np.where(path % 2, right[path // 2], 1 - right[path // 2]).prod() for path in paths) == pytest.approx(1)


def test_subsampling_keeps_words_as_gensim_does(topic_lines):
    from gensim.models import Word2Vec

    lines = [[*line.split()[: 1 + number % 8], "the", "the", "of"] for number, line in enumerate(topic_lines)]
    oracle = Word2Vec(sample=0.02)
    oracle.build_vocab(lines)
    corpus = lx.Source(lines).tokenize()
    expected = [oracle.wv.get_vecattr(word, "sample_int") for word in corpus.words]
    np.testing.assert_allclose(keep_thresholds(corpus.counts, 0.02), expected, rtol=1e-6)
