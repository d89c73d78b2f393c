"""Arrays that stay in memory up to a budget, and go to temporary files beyond it."""

import threading
from typing import Any

from numpy.typing import NDArray

from lexiloom.io.scratch import ScratchArray


class SpillStore:
    """Threads may use it at once, each with keys of its own."""

    def __init__(self, budget_bytes: int) -> None:
        self._free_bytes = budget_bytes
        self._lock = threading.Lock()
        self._held: dict[object, NDArray[Any]] = {}
        self._spilled: dict[object, ScratchArray] = {}

    def put(self, key: object, array: NDArray[Any]) -> None:
        with self._lock:
            if array.nbytes <= self._free_bytes:
                self._free_bytes -= array.nbytes
                self._held[key] = array
                return
        self._spilled[key] = ScratchArray(array.dtype)
        self._spilled[key].write(0, array)

    def read(self, key: object, start: int = 0, stop: int | None = None) -> NDArray[Any]:
        if key in self._held:
            return self._held[key][start:stop]
        return self._spilled[key].read(start, len(self._spilled[key]) if stop is None else stop)

    def take(self, key: object) -> NDArray[Any]:
        """Read an array and free its memory."""
        array = self.read(key)
        with self._lock:
            if self._held.pop(key, None) is not None:
                self._free_bytes += array.nbytes
            self._spilled.pop(key, None)
        return array
