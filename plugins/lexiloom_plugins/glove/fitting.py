"""GloVe's weighted least squares, by AdaGrad.

For word i and context word k, counted x times together:

    error = w_i . c_k + b_i + b_k - log x        loss = f(x) error^2 / 2        f(x) = min(1, x / x_max) ^ 0.75

The biases ride inside the vectors, as w = [vector, b, 1] and c = [vector, 1, b], so one dot product gives all three
terms. Each place has a rate of its own, which is 0 where it holds the constant 1. A parameter with gradient g and
a running sum S, which starts at 1, steps as in Stanford's code:

    parameter -= rate g / sqrt(S)        S += (rate g)^2

A row of a matrix holds the parameters and then their sums, side by side.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import (
    LANES,
    int64,
    inverse_sqrt,
    kernel,
    load,
    next_state,
    random_below,
    splat,
    steps,
    store,
    total,
)
from lexiloom.training import STRIPES, prefetch_row

ALPHA = 0.75
PAIR = np.dtype(
    [("word", np.int32), ("context", np.int32), ("log_count", np.float32), ("weight", np.float32)], align=True
)

_AHEAD = 2


@kernel
def fit_pairs(pairs: NDArray[Any], words: lx.Floats, contexts: lx.Floats, rates: lx.Floats) -> float:
    """One step for each pair. `rates` has a row for words and one for contexts. Returns the summed loss."""
    width = rates.shape[1]
    loss = 0.0
    for index in range(len(pairs)):
        pair, coming = pairs[index], pairs[min(index + _AHEAD, len(pairs) - 1)]
        prefetch_row(words, int64(coming["word"]))
        prefetch_row(contexts, int64(coming["context"]))
        word, context = pair["word"] * 2 * width, pair["context"] * 2 * width
        dot = splat(0)
        for d in steps(0, width, LANES):
            dot += load(words, word + d) * load(contexts, context + d)
        error = total(dot) - pair["log_count"]
        weighted = pair["weight"] * error
        loss += weighted * error / 2
        for d in steps(0, width, LANES):
            w, c = load(words, word + d), load(contexts, context + d)
            w_sum, c_sum = load(words, word + width + d), load(contexts, context + width + d)
            w_step, c_step = c * load(rates, d) * weighted, w * load(rates, width + d) * weighted
            store(words, word + d, w - w_step * inverse_sqrt(w_sum))
            store(contexts, context + d, c - c_step * inverse_sqrt(c_sum))
            store(words, word + width + d, w_sum + w_step * w_step)
            store(contexts, context + width + d, c_sum + c_step * c_step)
    return loss


@kernel
def make_blocks(
    stripe: int,
    offsets: lx.Longs,
    cells: NDArray[Any],
    logs: lx.Floats,
    weights: lx.Floats,
    state: np.uint64,
    pairs: NDArray[Any],
) -> lx.Longs:
    """Fill `pairs` with a stripe's cells, in shuffled blocks by the context's stripe. Returns the blocks' offsets."""
    starts = np.zeros(STRIPES + 1, np.int64)
    for cell in range(len(cells)):
        starts[cells[cell]["column"] % STRIPES + 1] += 1
    for block in range(STRIPES):
        starts[block + 1] += starts[block]
    filled = np.zeros(STRIPES, np.int64)
    for row in range(len(offsets) - 1):
        for cell in range(offsets[row], offsets[row + 1]):
            block = cells[cell]["column"] % STRIPES
            # The inside-out form of Fisher and Yates's shuffle: the newcomer takes a random place in its block.
            state = next_state(state)
            place = starts[block] + random_below(state, filled[block] + 1)
            pairs[starts[block] + filled[block]] = pairs[place]
            filled[block] += 1
            pair = pairs[place]
            pair["word"], pair["context"] = stripe + row * STRIPES, cells[cell]["column"]
            pair["log_count"], pair["weight"] = logs[cell], weights[cell]
    return starts
