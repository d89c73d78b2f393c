"""Progress and cancellation.

Long work calls `advance`. Whoever wants to watch or stop it wraps it in `watch`, which is what the `progress=`
and `cancel=` arguments do. The watcher travels in a context variable, so it also hears of work that no caller
asked for by name, such as compiling a kernel.
"""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import Cancelled, OptionError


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


ProgressCallback = Callable[[Progress], object] | bool
"""A function that receives the events, True to draw bars, or False for no progress."""


def _log_notice(event: Progress) -> None:
    if event.notice:
        import logging

        logging.getLogger("lexiloom").warning(event.notice)


_callback: ContextVar[Callable[[Progress], object]] = ContextVar("progress", default=_log_notice)
_cancel: ContextVar[threading.Event | None] = ContextVar("cancel", default=None)


@checks_keywords
@contextmanager
def watch(progress: ProgressCallback | None = None, cancel: threading.Event | None = None) -> Iterator[None]:
    """Send the progress of all work in the block to `progress`, and stop that work once `cancel` is set.

    `progress=True` draws bars, in a terminal or a notebook. A function may be called from a worker thread. An argument
    left out is taken from the enclosing block. When nobody watches, notices go to the logger `lexiloom`.
    """
    if not (progress is None or isinstance(progress, bool) or callable(progress)):
        raise OptionError(f"progress must be True, False or a function that takes an event, not {progress!r:.60}.")
    if not (cancel is None or hasattr(cancel, "is_set")):
        raise OptionError(f"cancel must be a threading.Event, not {cancel!r:.60}.")
    bars = None
    if progress is True:
        progress = bars = _Bars()
    elif progress is False:
        progress = _log_notice
    outer_callback = _callback.set(_callback.get() if progress is None else progress)
    outer_cancel = _cancel.set(_cancel.get() if cancel is None else cancel)
    try:
        yield
    finally:
        _callback.reset(outer_callback)
        _cancel.reset(outer_cancel)
        if bars is not None:
            bars.close()


def advance(event: Progress) -> None:
    """Report progress. Raises `Cancelled` if the watcher has asked to stop."""
    _callback.get()(event)
    if (cancel := _cancel.get()) is not None and cancel.is_set():
        raise Cancelled("Cancelled.")


class _Bars:
    """The bars of `progress=True`, one for each stage. Those that count something stay when they end."""

    def __init__(self) -> None:
        with warnings.catch_warnings(action="ignore"):  # In a notebook without ipywidgets it warns, and draws text.
            from tqdm.auto import tqdm

        self._tqdm = tqdm
        self._lock = threading.Lock()
        self._bars: dict[str, Any] = {}

    def __call__(self, event: Progress) -> None:
        with self._lock:
            if event.notice:
                self._tqdm.write(event.notice, file=sys.stderr)
            is_over = event.done == event.total
            if event.stage not in self._bars:
                if is_over and not event.unit:
                    return
                self._bars[event.stage] = self._new_bar(event)
            bar = self._bars[event.stage]
            bar.total = event.total
            if event.loss is not None:
                bar.set_postfix_str(f"loss {event.loss:.3f}", refresh=False)
            bar.update(event.done - bar.n)
            if is_over:
                self._bars.pop(event.stage).close()

    def close(self) -> None:
        with self._lock:
            while self._bars:
                self._bars.popitem()[1].close()

    def _new_bar(self, event: Progress) -> Any:
        if not event.unit:
            return self._tqdm(desc=event.stage, bar_format="{desc}: {elapsed}", leave=False)
        return self._tqdm(
            desc=event.stage, total=event.total, initial=event.done, unit=f" {event.unit}", unit_scale=True
        )
