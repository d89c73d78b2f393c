"""One step of stochastic gradient descent for each text.

With h the mean of a text's n input rows, and W the output rows, the errors e are the targets less the probabilities:

    softmax        e = t / sum(t) - softmax(W h), where t is 1 for each of the text's labels
    one-vs-all     e = t - sigmoid(W h)
    hierarchical   e = turn - sigmoid(W h), for the nodes on the way to one of the text's labels

Each input row then gains lr * e W / n, and W gains lr * e h. Once a text is learned nearly all its errors are
negligible, and the rows of W that have such an error are left out.
"""

import math
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import (
    LANES,
    exp_of_negative,
    helper,
    int64,
    kernel,
    load,
    prefetch,
    splat,
    steps,
    store,
    total,
    totals,
)
from lexiloom_plugins.word2vec.fasttext.classifier.hidden import average, prefetch_rows
from lexiloom_plugins.word2vec.fasttext.classifier.probabilities import dot

SOFTMAX, ONE_VS_ALL, HIERARCHICAL = range(3)

_NEGLIGIBLE = 0.01  # The errors that a step leaves out add up to less than this.
_LEAST_PROBABILITY = 1e-9


class Layers(NamedTuple):
    """Both matrices have whole vectors in a row, and `outputs` has rows of zeros up to a multiple of `LANES`."""

    inputs: lx.Floats
    outputs: lx.Floats
    loss: int
    labels: int
    parents: lx.Longs
    """For hierarchical softmax, each node's parent as 2 * its output row, plus 1 for a second child. -1 at the root."""


class Dataset(NamedTuple):
    """Text i has the input rows from `offsets[i]` up to `offsets[i + 1]`, and its labels likewise."""

    offsets: lx.Longs
    rows: lx.Ints
    label_offsets: lx.Longs
    labels: lx.Ints


@kernel
def train_texts(layers: Layers, data: Dataset, texts: lx.Longs, first_lr: float, last_lr: float, epoch: int) -> float:
    """Returns the sum of the losses. Threads may share the layers without locks (Hogwild)."""
    hidden = np.zeros((1, layers.inputs.shape[1]), np.float32)
    errors, nodes = np.zeros(len(layers.outputs), np.float32), np.zeros(len(layers.outputs), np.int64)
    loss = 0.0
    for at in range(len(texts)):
        text = texts[at]
        if at + 2 < len(texts):
            prefetch(data.rows, data.offsets[texts[at + 2]])
            prefetch_rows(layers.inputs, data.rows, data.offsets[texts[at + 1]], data.offsets[texts[at + 1] + 1])
        start, end = data.offsets[text], data.offsets[text + 1]
        average(layers.inputs, data.rows, start, end, end - start, hidden, 0)
        first, past = data.label_offsets[text], data.label_offsets[text + 1]
        if layers.loss == HIERARCHICAL:
            label = data.labels[first + (text + epoch) % (past - first)]
            own_loss, count = _path_errors(layers, hidden, label, errors, nodes)
        else:
            _score(layers.outputs, hidden, errors)
            if layers.loss == SOFTMAX:
                own_loss = _softmax_errors(layers.labels, data.labels, first, past, errors)
            else:
                own_loss = _sigmoid_errors(layers.labels, data.labels, first, past, errors)
            count = _keep_large(layers.labels, errors, nodes)
        loss += own_loss
        if count:
            lr = first_lr + (last_lr - first_lr) * at / len(texts)
            _descend(layers, data.rows, start, end, hidden, errors, nodes, count, lr)
    return loss


@helper
def _score(outputs: lx.Floats, hidden: lx.Floats, scores: lx.Floats) -> None:
    width = outputs.shape[1]
    for label in steps(0, len(outputs), 8):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0)
        for d in steps(0, width, LANES):
            h, at = load(hidden, d), label * width + d
            s0, s1 = s0 + load(outputs, at) * h, s1 + load(outputs, at + width) * h
            s2, s3 = s2 + load(outputs, at + 2 * width) * h, s3 + load(outputs, at + 3 * width) * h
            s4, s5 = s4 + load(outputs, at + 4 * width) * h, s5 + load(outputs, at + 5 * width) * h
            s6, s7 = s6 + load(outputs, at + 6 * width) * h, s7 + load(outputs, at + 7 * width) * h
        store(scores, label, totals((s0, s1, s2, s3, s4, s5, s6, s7)))


@helper
def _softmax_errors(size: int, labels: lx.Ints, first: int, past: int, values: lx.Floats) -> float:
    """Turns the scores into errors, and returns the loss."""
    highest, target = values[0], 0.0
    for label in steps(1, size, 1):
        highest = max(highest, values[np.uint64(label)])
    for label in steps(size, len(values), 1):
        values[np.uint64(label)] = -np.inf
    share = 1 / (past - first)
    for at in steps(first, past, 1):
        target += share * values[labels[at]]
    sums = splat(0)
    for label in steps(0, len(values), LANES):
        powers = exp_of_negative(load(values, label) - highest)
        store(values, label, powers)
        sums += powers
    whole = total(sums)
    for label in steps(0, len(values), LANES):
        store(values, label, load(values, label) * (-1 / whole))
    for at in steps(first, past, 1):
        values[labels[at]] += share
    return float(highest - target + math.log(whole))


@helper
def _sigmoid_errors(size: int, labels: lx.Ints, first: int, past: int, values: lx.Floats) -> float:
    """Turns the scores into errors, and returns the loss.

    With a label's score negated, its error is sigmoid(score), and any other's is -sigmoid(score).
    """
    for label in steps(size, len(values), 1):
        values[np.uint64(label)] = -np.inf
    for at in steps(first, past, 1):
        values[labels[at]] *= -1
    # The loss is the sum of max(score, 0) + log(1 + exp(-|score|)). A polynomial gives that logarithm within 1e-3.
    losses = splat(0)
    for label in steps(0, len(values), LANES):
        scores = load(values, label)
        positive, negative = exp_of_negative(min(splat(0) - scores, 0)), exp_of_negative(min(scores, 0))
        store(values, label, negative * -1 / (positive + negative))
        odds = positive * negative
        losses += max(scores, 0) + ((odds * 0.1147 - 0.4091) * odds + 0.9875) * odds
    for at in steps(first, past, 1):
        values[labels[at]] *= -1
    return float(total(losses))


@helper
def _keep_large(size: int, errors: lx.Floats, nodes: lx.Longs) -> int:
    """Moves the errors that matter to the front, lists their output rows, and returns their count."""
    count, least = 0, np.float32(_NEGLIGIBLE / size)
    for label in steps(0, size, 1):
        error = errors[np.uint64(label)]
        errors[np.uint64(count)], nodes[np.uint64(count)] = error, label
        count += abs(error) > least
    return count


@helper
def _path_errors(
    layers: Layers, hidden: lx.Floats, label: int, errors: lx.Floats, nodes: lx.Longs
) -> tuple[float, int]:
    """Lists the errors and the output rows from a label up to the root. Returns the loss, and their count."""
    count, probability, link = 0, 1.0, layers.parents[label]
    while link >= 0:
        node, turn = link >> 1, link & 1
        error = turn - 1 / (1 + math.exp(-dot(layers.outputs, node, hidden, 0)))
        errors[count], nodes[count] = error, node
        probability *= 1 - abs(error)
        count, link = count + 1, layers.parents[layers.labels + node]
    return -math.log(probability + _LEAST_PROBABILITY), count


@helper
def _descend(
    layers: Layers,
    rows: lx.Ints,
    start: int,
    end: int,
    hidden: lx.Floats,
    errors: lx.Floats,
    nodes: lx.Longs,
    count: int,
    lr: float,
) -> None:
    inputs, outputs = layers.inputs, layers.outputs
    width = inputs.shape[1]
    for d in steps(0, width, LANES):
        gradient, scaled = splat(0), load(hidden, d) * lr
        for at in steps(0, count, 1):
            place, error = nodes[np.uint64(at)] * width + d, errors[np.uint64(at)]
            weights = load(outputs, place)
            gradient += weights * error
            store(outputs, place, weights + scaled * error)
        gradient = gradient * (lr / (end - start))
        for at in steps(start, end, 1):
            place = int64(rows[np.uint64(at)]) * width + d
            store(inputs, place, load(inputs, place) + gradient)
