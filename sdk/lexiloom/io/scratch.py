"""An array in a temporary file that has no name, so that not even a kill leaves it behind."""

import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lexiloom.base.errors import OutputError


class ScratchArray:
    """It is read by copying, so that it takes none of the process's memory. Any thread may use it."""

    def __init__(self, dtype: DTypeLike) -> None:
        self._dtype = np.dtype(dtype)
        self._length = 0
        self._lock = threading.Lock()
        with _scratch_space():
            self._file = tempfile.TemporaryFile(prefix="lexiloom-")  # noqa: SIM115 (it lives as long as we do)
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._length

    def read(self, start: int, stop: int) -> NDArray[Any]:
        values = np.empty(max(0, min(stop, self._length) - start), self._dtype)
        with self._lock:
            self._file.seek(start * self._dtype.itemsize)
            self._file.readinto(values.view(np.uint8).data)
        return values

    def write(self, start: int, values: NDArray[Any]) -> None:
        with self._lock, _scratch_space():
            self._file.seek(start * self._dtype.itemsize)
            self._file.write(values.view(np.uint8).data)
            self._file.flush()
            self._length = max(self._length, start + len(values))

    def truncate(self, length: int) -> None:
        self._length = length
        self._file.truncate(length * self._dtype.itemsize)

    def mapped(self) -> NDArray[Any]:
        """A private view of it all, which may outlive this object."""
        return np.memmap(self._file, self._dtype, "c")


@contextmanager
def _scratch_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write to the temporary folder: {error.strerror}. Set TMPDIR to one with room."
        ) from error
