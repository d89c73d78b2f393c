"""Progress and cancellation.

Long work calls `advance`. Whoever wants to watch or stop it wraps it in `watch`, which is what the `progress=`
and `cancel=` arguments do. The watcher travels in a context variable, so it also hears of work that no caller
asked for by name, such as compiling a kernel.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

from lexiloom.errors import Cancelled


@dataclass(frozen=True)
class Progress:
    """How far one stage of the work has come. The stage is over when `done` reaches `total`."""

    stage: str
    done: int = 0
    total: int | None = None
    unit: str = ""
    loss: float | None = None
    first_run: bool = False
    """Set for work whose result is cached, such as compiling a kernel."""
    notice: str = ""
    """Something that the user should be told."""


ProgressCallback = Callable[[Progress], object]

_callback: ContextVar[ProgressCallback | None] = ContextVar("progress", default=None)
_cancel: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


@contextmanager
def watch(progress: ProgressCallback | None = None, cancel: threading.Event | None = None) -> Iterator[None]:
    """Send the progress of all work in the block to `progress`, and stop that work once `cancel` is set.

    `progress` may be called from a worker thread. An argument left out is taken from the enclosing block.
    """
    outer_callback = _callback.set(_callback.get() if progress is None else progress)
    outer_cancel = _cancel.set(_cancel.get() if cancel is None else cancel)
    try:
        yield
    finally:
        _callback.reset(outer_callback)
        _cancel.reset(outer_cancel)


def advance(event: Progress) -> None:
    """Report progress. Raises `Cancelled` if the watcher has asked to stop."""
    if (callback := _callback.get()) is not None:
        callback(event)
    if (cancel := _cancel.get()) is not None and cancel.is_set():
        raise Cancelled("Cancelled.")
