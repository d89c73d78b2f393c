"""Running the kernel on several threads at once.

Threads share the rows without locks (Hogwild), as in the original word2vec, but each has copies of the busy rows.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.training import OutputLayer, Targets, negative_sampling, zero_matrix
from lexiloom_plugins.word2vec.busy_rows import NOT_BUSY, Busy, Copies
from lexiloom_plugins.word2vec.inputs import InputLayer
from lexiloom_plugins.word2vec.ring import Ring, new_ring
from lexiloom_plugins.word2vec.windows import Windows, train_windows

_PARTS_TO_RENUMBER = 1 << 19  # Those of the commonest words. Rarer words use the shared rows.


class Sharing(NamedTuple):
    """What threads must know of the rows that they share."""

    outputs: Busy = NOT_BUSY
    inputs: Busy = NOT_BUSY
    """Only for words that have parts. The input matrix must end with room for every thread's copies."""
    frequencies: lx.Doubles | float = 0.0
    """For a wide window: what share of the words that subsampling keeps each input row is a part of."""


_UNSHARED = Sharing()


class _Workspace(NamedTuple):
    """What one thread needs for itself."""

    inputs: InputLayer
    outputs: OutputLayer
    ring: Ring
    copies: tuple[Copies, Copies]


class WindowTrainer:
    """Trains `inputs` in place, against `outputs` of its own. Up to `threads` threads may call it at once."""

    def __init__(
        self, inputs: InputLayer, targets: Targets, windows: Windows, threads: int = 1, sharing: Sharing = _UNSHARED
    ) -> None:
        sharing = sharing if threads > 1 else _UNSHARED
        self._parts, self._windows, self._threads, self._places = inputs.parts, windows, threads, targets.places
        busy_inputs, busy_outputs = len(sharing.inputs.rows), len(sharing.outputs.rows)
        rows, words = len(inputs.matrix) - threads * busy_inputs, len(windows.keep)
        outputs = zero_matrix(words + threads * busy_outputs, inputs.matrix.shape[1])
        self.inputs, self.outputs = inputs.matrix[:rows], outputs[:words]
        targets, span = targets._replace(busy=busy_outputs), 2 * windows.window + 1
        elsewhere = sharing.frequencies * ((threads - 1) * span)

        def workspace(thread: int) -> _Workspace:
            of_inputs = Copies(inputs.matrix, sharing.inputs, rows + thread * busy_inputs)
            of_outputs = Copies(outputs, sharing.outputs, words + thread * busy_outputs)
            own = inputs
            if busy_inputs:
                own = inputs._replace(private_rows=of_inputs.renumbered(inputs.parts.rows[:_PARTS_TO_RENUMBER]))
            output_layer = OutputLayer(outputs, of_outputs.start, targets, self._places, lag=span)
            ring = new_ring(windows.window, windows.cbow, inputs, elsewhere)
            return _Workspace(own, output_layer, ring, (of_inputs, of_outputs))

        self._free = [workspace(thread) for thread in range(threads)]

    @property
    def token_work(self) -> int:
        """About how many multiplications a token takes."""
        window, width = self._windows.window, int(self.outputs.shape[1])
        on_parts = 8 * len(self._parts.rows) // len(self.outputs)
        predictors = 1 if self._windows.cbow else window + 1
        return width * (2 * window + on_parts + 3 * self._places * predictors)

    def __call__(self, ids: lx.Ints, first_rate: float, last_rate: float, seed: int) -> tuple[float, int]:
        """Returns the summed loss, and the number of examples that it is summed over."""
        inputs, outputs, ring, all_copies = workspace = self._free.pop()
        if not self._windows.reuse_noise:
            outputs = outputs._replace(lag=len(ids))
        try:
            for copies in all_copies:
                copies.fetch()
            result = train_windows(inputs, outputs, self._windows, ring, ids, (first_rate, last_rate), seed)
            for copies in all_copies:
                copies.merge(len(ids) * (first_rate + last_rate) / 2, self._threads)
            return result
        finally:
            self._free.append(workspace)


def compile_kernel(cbow: bool) -> None:
    """Train on no text. The kernel's types depend on no other option."""
    windows, targets = Windows(np.ones(1, np.uint32), 1, cbow), negative_sampling(np.ones(1), 1)
    WindowTrainer(InputLayer(zero_matrix(1, 1)), targets, windows)(np.zeros(0, np.int32), 0.0, 0.0, 0)
