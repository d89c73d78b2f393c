"""The gradient step of word2vec and its relatives: logistic regression of some input rows against six output rows.

For an input vector v, and an output vector u with sign s (+1 for "yes", -1 for "no", 0 for an unused place):

    loss = log(1 + exp(-s u.v))        g = rate * s * sigmoid(-s u.v)        v += g u        u += g v

Every input meets every output, so a step is a small matrix product. Six outputs and their six gradients are as
many as fit in the registers of a CPU that has sixteen (Ji et al., arXiv 1604.04661).
"""

from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Floats, Ints
from lexiloom.kernels.functions import exp_of_negative
from lexiloom.kernels.jit import helper
from lexiloom.kernels.simd import (
    LANES,
    Vector,
    load,
    load_eight,
    splat,
    steps,
    store,
    totals,
    where_negative,
)

GROUP = 6
"""The outputs in one step."""
STRIDE = 8
"""The places that a group takes up in an array: its six, and two of padding."""


class TargetLists(NamedTuple):
    """Output rows and their signs, in groups of `STRIDE` places."""

    rows: Ints
    signs: Floats


@helper
def logistic_step(
    inputs: Floats,
    input_rows: Ints,
    outputs: Floats,
    lists: TargetLists,
    group: int,
    rate: float,
    gradients: Floats,
) -> Vector:
    """Step `inputs[input_rows]` against the group of outputs that starts at place `group`.

    `gradients` is scratch space of `STRIDE` floats for each input. Returns the loss so far as each output's lane.
    """
    width, input_count = inputs.shape[1], len(input_rows)
    output_rows, signs = lists
    at0, at1, at2 = output_rows[group] * width, output_rows[group + 1] * width, output_rows[group + 2] * width
    at3, at4, at5 = output_rows[group + 3] * width, output_rows[group + 4] * width, output_rows[group + 5] * width
    sign = load_eight(signs, group)
    loss = sign * 0
    for i in steps(0, input_count, 1):
        at = input_rows[i] * width
        dot0 = dot1 = dot2 = dot3 = dot4 = dot5 = splat(0)
        for d in steps(0, width, LANES):
            v = load(inputs, at + d)
            dot0 += v * load(outputs, at0 + d)
            dot1 += v * load(outputs, at1 + d)
            dot2 += v * load(outputs, at2 + d)
            dot3 += v * load(outputs, at3 + d)
            dot4 += v * load(outputs, at4 + d)
            dot5 += v * load(outputs, at5 + d)
        store(gradients, i * STRIDE, totals((dot0, dot1, dot2, dot3, dot4, dot5)))
    for i in steps(0, input_count, 1):
        margin = load_eight(gradients, i * STRIDE) * sign
        # With e = exp(-|margin|), neither the sigmoid nor the loss can overflow.
        e = exp_of_negative(min(margin, margin * -1))
        store(gradients, i * STRIDE, where_negative(margin, 1, e) / (e + 1) * (sign * rate))
        loss += _log_of_one_plus(e) - min(margin, 0)
    for d in steps(0, width, LANES):
        u0, u1, u2 = load(outputs, at0 + d), load(outputs, at1 + d), load(outputs, at2 + d)
        u3, u4, u5 = load(outputs, at3 + d), load(outputs, at4 + d), load(outputs, at5 + d)
        change0 = change1 = change2 = change3 = change4 = change5 = splat(0)
        for i in steps(0, input_count, 1):
            at, g = input_rows[i] * width + d, np.uint64(i * STRIDE)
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
    return loss * sign * sign


@helper
def _log_of_one_plus(x: Vector) -> Vector:
    """log(1 + x) for x from 0 to 1, within 1e-4. It serves only to report the loss."""
    return (((x * -0.057431 + 0.223104) * x - 0.469773) * x + 0.997187) * x
