"""Running the kernel on several threads at once.

Threads share the rows without locks (Hogwild), as in the original word2vec, except for the few busy output rows, such
as a Huffman tree's root. Passing those between cores can take three times as long as all the rest, so each thread works
on a copy, and after a slice the shared rows move by the threads' average change.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

import lexiloom as lx
from lexiloom.training import OutputLayer, Targets, zero_matrix
from lexiloom_plugins.word2vec.inputs import InputLayer
from lexiloom_plugins.word2vec.ring import Ring, new_ring
from lexiloom_plugins.word2vec.windows import Windows, train_windows


class WindowTrainer:
    """Trains `inputs` in place, against `outputs` of its own. Up to `threads` threads may call it at once.

    `frequencies` says what share of the words that subsampling keeps each input row is a part of.
    """

    def __init__(
        self,
        inputs: InputLayer,
        targets: Targets,
        windows: Windows,
        threads: int = 1,
        frequencies: lx.Doubles | float = 0.0,
    ) -> None:
        self._inputs, self._windows, self._threads = inputs, windows, threads
        self._targets = targets if threads > 1 else targets._replace(busy=0)
        self._places = targets.places
        words, busy = len(windows.keep), self._targets.busy
        self._outputs = zero_matrix(words + threads * busy, inputs.matrix.shape[1])
        self.inputs, self.outputs = inputs.matrix, self._outputs[:words]
        elsewhere = frequencies * ((threads - 1) * (2 * windows.window + 1))
        # What a thread needs for itself: the start of its copy of the busy rows, and a ring.
        rings = [new_ring(windows.window, windows.cbow, inputs, elsewhere) for _ in range(threads)]
        self._free = [(words + thread * busy, ring) for thread, ring in enumerate(rings)]
        self._merging = threading.Lock()

    @property
    def token_work(self) -> int:
        """About how many multiplications a token takes."""
        window, width = self._windows.window, int(self.outputs.shape[1])
        on_parts = 8 * len(self._inputs.parts.rows) // len(self.outputs)
        predictors = 1 if self._windows.cbow else window + 1
        return width * (2 * window + on_parts + 3 * self._places * predictors)

    def __call__(self, ids: lx.Ints, first_rate: float, last_rate: float, seed: int) -> tuple[float, int]:
        """Returns the summed loss, and the number of examples that it is summed over."""
        with self._private_rows() as (outputs, ring):
            return train_windows(self._inputs, outputs, self._windows, ring, ids, (first_rate, last_rate), seed)

    @contextmanager
    def _private_rows(self) -> Iterator[tuple[OutputLayer, Ring]]:
        shared = self._outputs[: self._targets.busy]
        with self._merging:
            (start, ring), before = self._free.pop(), shared.copy()
        private = self._outputs[start : start + len(shared)]
        private[:] = before
        try:
            yield OutputLayer(self._outputs, start, self._targets, self._places, 2 * self._windows.window + 1), ring
        finally:
            with self._merging, np.errstate(all="ignore"):  # The loop reports a run that diverged.
                shared += (private - before) / self._threads
                self._free.append((start, ring))
