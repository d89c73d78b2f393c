"""The gradient step of word2vec and its relatives: logistic regression of some input rows against six output rows.

For an input vector v, and an output vector u with sign s (+1 for "yes", -1 for "no", 0 for an unused place):

    loss = log(1 + exp(-s u.v))        g = rate * s * sigmoid(-s u.v)        v += g u        u += g v

Every input meets every output, so a step is a small matrix product (Ji et al., arXiv 1604.04661). It takes two inputs
at a time, since their twelve dot products, or twelve gradients, are as many as fit in a CPU's sixteen registers.
"""

from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Floats, Ints
from lexiloom.kernels.functions import exp_of_negative
from lexiloom.kernels.jit import helper, int64
from lexiloom.kernels.simd import (
    LANES,
    Vector,
    lane,
    load,
    load_eight,
    splat,
    steps,
    store,
    totals,
    where_negative,
)
from lexiloom.training.matrices import Rows, prefetch_rows

GROUP = 6
"""The outputs in one step."""
STRIDE = 8
"""The places that a group takes up in an array: its six, and two of padding."""


class TargetLists(NamedTuple):
    """Output rows and their signs, in groups of `STRIDE` places."""

    rows: Ints
    signs: Floats


class Group(NamedTuple):
    """Six rows of the output matrix."""

    starts: tuple[int, int, int, int, int, int]
    """Each row's offset."""
    signs: Vector


@helper
def group_at(outputs: Floats, lists: TargetLists, place: int) -> Group:
    rows, width = lists.rows, outputs.shape[1]
    starts = (
        rows[np.uint64(place)] * width,
        rows[np.uint64(place + 1)] * width,
        rows[np.uint64(place + 2)] * width,
        rows[np.uint64(place + 3)] * width,
        rows[np.uint64(place + 4)] * width,
        rows[np.uint64(place + 5)] * width,
    )
    return Group(starts, load_eight(lists.signs, place))


@helper
def logistic_step(inputs: Floats, row: int, outputs: Floats, group: Group, rate: float, dim: int) -> Vector:
    """Step the first `dim` floats of one input row against a group. Returns each output's loss in its lane."""
    starts, signs = group
    at0, at1, at2, at3, at4, at5 = starts
    v_at = row * inputs.shape[1]
    v0 = v1 = v2 = v3 = v4 = v5 = splat(0)
    for d in steps(0, dim, LANES):
        v = load(inputs, v_at + d)
        v0 += v * load(outputs, at0 + d)
        v1 += v * load(outputs, at1 + d)
        v2 += v * load(outputs, at2 + d)
        v3 += v * load(outputs, at3 + d)
        v4 += v * load(outputs, at4 + d)
        v5 += v * load(outputs, at5 + d)
    g, loss = _gradient_and_loss(totals((v0, v1, v2, v3, v4, v5)), signs, rate)
    for d in steps(0, dim, LANES):
        v = new_v = load(inputs, v_at + d)
        for k in range(GROUP):
            new_v += load(outputs, starts[k] + d) * lane(g, k)
        for k in range(GROUP):  # Each row is read again, because a group may name the same one twice.
            store(outputs, starts[k] + d, load(outputs, starts[k] + d) + v * lane(g, k))
        store(inputs, v_at + d, new_v)
    return loss


@helper
def logistic_batch_step(
    batch: Rows, outputs: Floats, group: Group, rate: float, dim: int, gradients: Floats, upcoming: Rows
) -> Vector:
    """The same for several input rows at once. `gradients` is scratch space: `STRIDE` floats for each, and one more.

    Meanwhile the `upcoming` rows are fetched from memory, a few at a time, since the CPU stalls if asked for many.
    """
    inputs, rows, first, past = batch
    starts, signs = group
    at0, at1, at2, at3, at4, at5 = starts
    width, count = inputs.shape[1], past - first
    turns = count // 2 + dim // LANES + 1
    fetched, few = upcoming.first, int64(np.float32(upcoming.past - upcoming.first - 1) / np.float32(turns)) + 1
    for i in steps(0, count, 2):
        prefetch_rows(upcoming, fetched, few)
        fetched += few
        v_at, w_at = rows[np.uint64(first + i)] * width, rows[np.uint64(min(first + i + 1, past - 1))] * width
        v0 = v1 = v2 = v3 = v4 = v5 = w0 = w1 = w2 = w3 = w4 = w5 = splat(0)
        for d in steps(0, dim, LANES):
            v, w = load(inputs, v_at + d), load(inputs, w_at + d)
            u = load(outputs, at0 + d)
            v0, w0 = v0 + v * u, w0 + w * u
            u = load(outputs, at1 + d)
            v1, w1 = v1 + v * u, w1 + w * u
            u = load(outputs, at2 + d)
            v2, w2 = v2 + v * u, w2 + w * u
            u = load(outputs, at3 + d)
            v3, w3 = v3 + v * u, w3 + w * u
            u = load(outputs, at4 + d)
            v4, w4 = v4 + v * u, w4 + w * u
            u = load(outputs, at5 + d)
            v5, w5 = v5 + v * u, w5 + w * u
        store(gradients, i * STRIDE, totals((v0, v1, v2, v3, v4, v5)))
        store(gradients, (i + 1) * STRIDE, totals((w0, w1, w2, w3, w4, w5)))
    loss = signs * 0
    for i in steps(0, count, 1):
        g, own_loss = _gradient_and_loss(load_eight(gradients, i * STRIDE), signs, rate)
        store(gradients, i * STRIDE, g)
        loss += own_loss
    for d in steps(0, dim, LANES):
        prefetch_rows(upcoming, fetched, few)
        fetched += few
        u0, u1, u2 = load(outputs, at0 + d), load(outputs, at1 + d), load(outputs, at2 + d)
        u3, u4, u5 = load(outputs, at3 + d), load(outputs, at4 + d), load(outputs, at5 + d)
        change0 = change1 = change2 = change3 = change4 = change5 = splat(0)
        for i in steps(0, count, 1):
            at, g = rows[np.uint64(first + i)] * width + d, np.uint64(i * STRIDE)
            g0, g1, g2 = gradients[g], gradients[g + np.uint64(1)], gradients[g + np.uint64(2)]
            g3, g4, g5 = gradients[g + np.uint64(3)], gradients[g + np.uint64(4)], gradients[g + np.uint64(5)]
            v = load(inputs, at)
            store(inputs, at, v + u0 * g0 + u1 * g1 + u2 * g2 + u3 * g3 + u4 * g4 + u5 * g5)
            change0 += v * g0
            change1 += v * g1
            change2 += v * g2
            change3 += v * g3
            change4 += v * g4
            change5 += v * g5
        # Each row is read again, because a group may name the same one twice.
        store(outputs, at0 + d, load(outputs, at0 + d) + change0)
        store(outputs, at1 + d, load(outputs, at1 + d) + change1)
        store(outputs, at2 + d, load(outputs, at2 + d) + change2)
        store(outputs, at3 + d, load(outputs, at3 + d) + change3)
        store(outputs, at4 + d, load(outputs, at4 + d) + change4)
        store(outputs, at5 + d, load(outputs, at5 + d) + change5)
    return loss


@helper
def _gradient_and_loss(dots: Vector, sign: Vector, rate: float) -> tuple[Vector, Vector]:
    margin = dots * sign
    # With e = exp(-|margin|), neither the sigmoid nor the loss can overflow.
    e = exp_of_negative(min(margin, margin * -1))
    log_of_one_plus_e = (((e * -0.057431 + 0.223104) * e - 0.469773) * e + 0.997187) * e  # Within 1e-4.
    return where_negative(margin, 1, e) * (sign * rate) / (e + 1), (log_of_one_plus_e - min(margin, 0)) * (sign * sign)
