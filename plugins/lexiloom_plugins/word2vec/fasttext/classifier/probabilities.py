"""From hidden vectors to the labels' probabilities, as Facebook's library computes them under each loss.

The library adds 1e-5 to a probability before it takes the logarithm, and reports the exponential of that. Under
softmax this hardly shows, and is left out so that the probabilities add up to 1.
"""

import math

import numpy as np

import lexiloom as lx
from lexiloom.kernels import LANES, helper, int64, kernel, load_some, splat, steps, total

NO_LABEL, NOT_FINITE = -1, -2
MOST_EXAMPLES = 10**15
"""The library's tree takes this for the count of a node that is not made yet, so true counts must add up to less."""

_EPSILON = 1e-5
_SIGMOID_RANGE, _SIGMOID_STEPS = 8, 512
_SIGMOID_TABLE = 1 / (1 + np.exp(-np.linspace(-_SIGMOID_RANGE, _SIGMOID_RANGE, _SIGMOID_STEPS + 1)))
_BELOW_ONE = np.nextafter(np.float32(1), np.float32(0))
_SIGMOIDS = np.minimum(np.concatenate([[0], _SIGMOID_TABLE, [1]]) + _EPSILON, _BELOW_ONE).astype(np.float32)
_TEXTS_AT_ONCE = 64


@kernel
def label_scores(outputs: lx.Floats, hidden: lx.Floats) -> lx.Floats:
    """`outputs @ hidden.T`, summed in the library's order: one bit can move a score to the next step of its sigmoid."""
    (texts, dim), labels = hidden.shape, len(outputs)
    scores = np.empty((labels, texts), np.float32)
    columns, sums = np.zeros((dim, _TEXTS_AT_ONCE), np.float32), np.empty(_TEXTS_AT_ONCE, np.float32)
    for first in range(0, texts, _TEXTS_AT_ONCE):
        count = min(_TEXTS_AT_ONCE, texts - first)
        for text in steps(0, count, 1):
            for d in steps(0, dim, 1):
                columns[np.uint64(d), np.uint64(text)] = hidden[np.uint64(first + text), np.uint64(d)]
        for label in range(labels):
            for text in range(_TEXTS_AT_ONCE):
                sums[text] = 0
            for d in steps(0, dim, 1):
                weight = outputs[label, np.uint64(d)]
                for text in range(_TEXTS_AT_ONCE):
                    sums[text] += weight * columns[np.uint64(d), text]
            for text in range(count):
                scores[label, np.uint64(first + text)] = sums[text]
    return scores


def softmax(scores: lx.Floats) -> lx.Floats:
    """Of each column."""
    with np.errstate(over="ignore"):
        powers: lx.Floats = np.exp(np.maximum(scores - scores.max(axis=0), np.float32(-80)))  # No slow denormals.
    powers /= powers.sum(axis=0)
    return powers


def stepped_sigmoid(scores: lx.Floats) -> lx.Floats:
    """The library reads the sigmoid from a table, which has 512 steps from -8 to 8."""
    within = np.clip(scores, -_SIGMOID_RANGE, _SIGMOID_RANGE)
    places = ((within + np.float32(_SIGMOID_RANGE)) * np.float32(_SIGMOID_STEPS / 2 / _SIGMOID_RANGE)).astype(np.int32)
    shares: lx.Floats = _SIGMOIDS.take(places + (scores >= -_SIGMOID_RANGE) + (scores > _SIGMOID_RANGE))
    return shares


def last_best(columns: lx.Floats) -> lx.Longs:
    """The place of each column's highest value. Of several, the library takes the last."""
    return len(columns) - 1 - columns[::-1].argmax(axis=0)


def huffman_tree(counts: lx.Longs) -> lx.Longs:
    """The two children of each inner node, as the library numbers them: the labels, then the inner nodes, root last."""
    labels = len(counts)
    weights = [*counts.tolist(), *[MOST_EXAMPLES] * (labels - 1)]
    children: list[int] = []
    leaf, node = labels - 1, labels
    for parent in range(labels, 2 * labels - 1):
        for _ in range(2):
            if leaf >= 0 and weights[leaf] < weights[node]:
                children.append(leaf)
                leaf -= 1
            else:
                children.append(node)
                node += 1
        weights[parent] = weights[children[-2]] + weights[children[-1]]
    return np.array(children, np.int64).reshape(-1, 2)


@kernel
def search_tree(outputs: lx.Floats, tree: lx.Longs, hidden: lx.Floats, probabilities: lx.Floats) -> lx.Longs:
    """Hierarchical softmax: each text's likeliest label, or else `NO_LABEL` or `NOT_FINITE`.

    At inner node n, the second child has the probability sigmoid(outputs[n] . hidden). As in the library, a branch is
    left once it falls below 1e-5. The others' labels are written into `probabilities`. If that has no rows, a branch is
    left as soon as it cannot be the likeliest.
    """
    labels = len(tree) + 1
    best = np.empty(len(hidden), np.int64)
    nodes, shares = np.empty(labels, np.int64), np.empty(labels, np.float64)  # The branches that wait, as a stack.
    for text in range(len(hidden)):
        best[text], highest = NO_LABEL, _EPSILON
        nodes[0], shares[0], waiting = 2 * labels - 2, 1, 1
        while waiting:
            waiting -= 1
            node, share = nodes[waiting], shares[waiting]
            if share < (_EPSILON if len(probabilities) else highest):
                continue
            if node < labels:
                if len(probabilities):
                    probabilities[text, node] = share
                if share > highest or (share == highest and node < best[text]):
                    best[text], highest = node, share
                continue
            score = dot(outputs, node - labels, hidden, text)
            if not math.isfinite(score):
                best[text] = NOT_FINITE
                break
            likelier, odds = int64(score > 0), math.exp(-abs(score))
            nodes[waiting], shares[waiting] = tree[node - labels, 1 - likelier], share * (odds / (1 + odds) + _EPSILON)
            nodes[waiting + 1], shares[waiting + 1] = tree[node - labels, likelier], share * (1 / (1 + odds) + _EPSILON)
            waiting += 2
    return best


@helper
def dot(outputs: lx.Floats, row: int, hidden: lx.Floats, text: int) -> float:
    dim = hidden.shape[1]
    sums = splat(0)
    for d in steps(0, dim, LANES):
        weights = load_some(outputs, row * dim + d, dim - d, splat(0))
        sums += weights * load_some(hidden, text * dim + d, dim - d, splat(0))
    return float(total(sums))
