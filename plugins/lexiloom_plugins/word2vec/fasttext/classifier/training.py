"""Fitting the classifier.

Facebook's library starts with random input rows and an output matrix of zeros, and spends its first epochs on leaving
that saddle point. Here the input rows start as zeros, and each output row as a direction of its own, so the first step
already learns. An n-gram that was never seen then keeps a row of zeros, which need not be stored.
"""

from __future__ import annotations

import math
import weakref
from collections import Counter
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, aligned_zeros
from lexiloom.training import diverged, thread_count
from lexiloom_plugins.word2vec.fasttext import ClassifierOptions
from lexiloom_plugins.word2vec.fasttext.classifier import dataset, sgd
from lexiloom_plugins.word2vec.fasttext.classifier.defaults import with_defaults
from lexiloom_plugins.word2vec.fasttext.classifier.features import LABEL_PREFIX, Hashing, bucket_index, find_features
from lexiloom_plugins.word2vec.fasttext.classifier.model import FastTextClassifier
from lexiloom_plugins.word2vec.fasttext.classifier.probabilities import huffman_tree
from lexiloom_plugins.word2vec.fasttext.classifier.weights import Weights
from lexiloom_plugins.word2vec.fasttext.classifier.words import Tokens

_LOSSES = {"softmax": sgd.SOFTMAX, "one-vs-all": sgd.ONE_VS_ALL, "hierarchical": sgd.HIERARCHICAL}
_PRODUCTS_IN_A_PIECE = 1 << 26  # A few hundredths of a second.
_FEATURES_FOR_A_THREAD = 1 << 23  # With fewer, threads lose more by fighting over the common rows than they gain.
_LOWER_RATES_TO_TRY = 4
_WORST_LOSS = 2  # In multiples of the loss before training.
_ADVICE = "Lower word_ngrams, max_n, dim or buckets, or raise min_count."


class _Work(NamedTuple):
    """What a fit leaves for the refit: its examples, already cut, and those that were held back."""

    examples: weakref.ref[lx.Examples]
    tokens: list[Tokens]
    held_back: lx.Examples


_work: dict[int, _Work] = {}
"""By the id of the classifier. An entry goes with the examples, so none outlives `lx.fit`."""


def fit(fitting: lx.Fitting, options: ClassifierOptions) -> FastTextClassifier:
    tokens = _tokenize(fitting, fitting.examples, options)
    classifier = _fit(fitting.examples, tokens, fitting.tokenizer, options)
    if fitting.held_back is not None:
        key = id(classifier)
        _work[key] = _Work(weakref.ref(fitting.examples, lambda _: _work.pop(key, None)), tokens, fitting.held_back)
    return classifier


def refit(fitting: lx.Fitting, options: ClassifierOptions, earlier: FastTextClassifier) -> FastTextClassifier:
    """Only the held-back rows are still to be cut, which saves about half of the time."""
    work = _work.pop(id(earlier), None)
    if work is None or (kept := work.examples()) is None:
        return fit(fitting, options)
    held = work.held_back
    examples = lx.Examples(kept.task, kept.texts + held.texts, kept.targets + held.targets)
    return _fit(examples, work.tokens + _tokenize(fitting, held, options), fitting.tokenizer, options)


def _tokenize(fitting: lx.Fitting, examples: lx.Examples, options: ClassifierOptions) -> list[Tokens]:
    assert fitting.tokenizer is not None
    return list(fitting.tokenizer.map_batches(Tokens.of, examples.texts, options.threads))


def _fit(
    examples: lx.Examples, tokens: list[Tokens], tokenizer: lx.Tokenizer | None, given: ClassifierOptions
) -> FastTextClassifier:
    lines = Tokens.joined(tokens).lines()
    counts = Counter(chain.from_iterable(examples.targets) if examples.task == "multilabel" else examples.targets)
    options = with_defaults(given, examples, len(counts), np.diff(lines.offsets))
    assert options.dim and options.lr and options.loss and options.max_n is not None
    labels = sorted(counts)
    if options.loss == "hierarchical":  # The library builds its tree from labels in this order.
        labels.sort(key=counts.__getitem__, reverse=True)
    label_counts = np.array([counts[label] for label in labels], np.int64)

    vocabulary = dataset.choose_vocabulary(lines, options.min_count)
    words, has_ngrams = len(vocabulary.words), options.word_ngrams > 1 or options.max_n > 0
    buckets = (options.buckets or dataset.MOST_BUCKETS) if has_ngrams else 0
    hashing = Hashing(words, options.word_ngrams, options.min_n or 0, options.max_n, buckets, bucket_index(None))
    lx.check_memory(8 * dataset.most_features(lines, hashing), "Fitting", _ADVICE)
    features = find_features(lines, vocabulary.rows, hashing)
    if not features.is_known.any():
        raise _nothing_to_learn(options.min_count)
    rows, used, buckets = dataset.compact_rows(features.rows, words, buckets, options.buckets is None)
    data = sgd.Dataset(features.offsets, rows, *dataset.label_ids(examples, labels))
    del features
    # The scores of n labels have n dimensions, so further columns would stay zeros.
    shape = words + len(used), min(options.dim, len(labels))
    lx.check_memory(10 * shape[0] * _padded(shape[1]), "Fitting", _ADVICE)
    threads = options.threads or thread_count(None, len(rows) // _FEATURES_FOR_A_THREAD)
    lr, loss, retries = options.lr, options.loss, 0 if given.lr else _LOWER_RATES_TO_TRY
    options = options.replace(buckets=buckets, threads=threads)

    while (learned := _train(data, shape, label_counts, options.replace(lr=lr))) is None:
        if not retries:
            raise diverged(lr)
        lr, retries = lr / 4, retries - 1
    inputs, outputs, losses = learned
    entries = [*vocabulary.words, *(_entry(label) for label in labels)]
    all_counts = np.concatenate([vocabulary.counts, label_counts])
    weights = Weights(entries, all_counts, inputs, outputs, used, False, loss, *hashing[1:4], buckets)
    classifier = FastTextClassifier(weights, labels, examples.task, tokenizer, "The classifier")
    chosen = options.replace(lr=lr).to_dict() | weights.options()
    classifier.training = lx.Training(embedder="fasttext", options=chosen, losses=tuple(losses), tokens=len(lines.ids))
    return classifier


def _nothing_to_learn(min_count: int) -> lx.InputError:
    if min_count > 1:
        return lx.InputError(f"No word is seen min_count={min_count:,} times, so there is nothing to learn. Lower it.")
    return lx.InputError("The tokenizer leaves no word of these texts, so there is nothing to learn. Give another.")


def _entry(label: str) -> bytes:
    if "\0" in label:
        raise lx.InputError(f"The label {label[:60]!r} holds a NUL, which ends a label in fastText's files.")
    return (LABEL_PREFIX + label).encode("utf-8", "surrogatepass")


def _train(
    data: sgd.Dataset, shape: tuple[int, int], label_counts: lx.Longs, options: ClassifierOptions
) -> tuple[lx.Floats, lx.Floats, list[float]] | None:
    """The input rows, the output rows and each epoch's mean loss. None if training diverged."""
    assert options.epochs and options.lr and options.loss
    texts, labels, dim, epochs, lr = len(data.offsets) - 1, len(label_counts), shape[1], options.epochs, options.lr
    chance = np.random.default_rng(options.seed)
    layers = _first_layers(shape, label_counts, _LOSSES[options.loss], chance)
    output_rows = math.log2(labels) if layers.loss == sgd.HIERARCHICAL else labels
    products = (len(data.rows) / texts + output_rows) * max(dim, 32)
    step = max(1, min(int(_PRODUCTS_IN_A_PIECE / products), -(-texts // (options.threads or 1))))

    def work(piece: tuple[int, int, lx.Longs]) -> tuple[int, int, float]:
        epoch, start, some = piece
        first, last = (lr * (1 - (epoch + at / texts) / epochs) for at in (start, start + len(some)))
        return epoch, len(some), sgd.train_texts(layers, data, some, first, last, epoch)

    orders = (chance.permutation(texts) for _ in range(epochs))
    pieces = ((epoch, at, order[at : at + step]) for epoch, order in enumerate(orders) for at in range(0, texts, step))
    losses, done = [0.0] * epochs, 0
    with closing(lx.threaded_map(work, pieces, options.threads)) as outcomes:
        for epoch, size, loss in outcomes:
            if not math.isfinite(loss):
                return None
            losses[epoch], done = losses[epoch] + loss / texts, done + size
            lx.advance(lx.Progress("Training", done, epochs * texts, "texts", loss / size))
    with np.errstate(over="ignore"):  # Half the room in a file, and the same answers before saving as after.
        inputs = layers.inputs[:, :dim].astype(np.float16).astype(np.float32)
    outputs = layers.outputs[:labels, :dim].copy()
    untrained_loss = math.log(2) * (labels if layers.loss == sgd.ONE_VS_ALL else math.log2(labels) + 1)
    is_sound = losses[-1] < _WORST_LOSS * untrained_loss and np.isfinite(inputs).all() and np.isfinite(outputs).all()
    return (inputs, outputs, losses) if is_sound else None


def _first_layers(shape: tuple[int, int], label_counts: lx.Longs, loss: int, chance: np.random.Generator) -> sgd.Layers:
    (rows, dim), labels = shape, len(label_counts)
    outputs = aligned_zeros(_padded(labels), _padded(dim))
    directions = np.eye(dim) if labels == dim else chance.standard_normal((labels, dim))
    outputs[:labels, :dim] = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    parents = np.full(2 * labels - 1, -1, np.int64)
    if loss == sgd.HIERARCHICAL:
        parents[huffman_tree(label_counts).ravel()] = np.arange(2 * labels - 2)
    return sgd.Layers(aligned_zeros(rows, _padded(dim)), outputs, loss, labels, parents)


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES
