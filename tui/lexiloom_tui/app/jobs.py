"""Slow work off the UI's thread. An error becomes a message, and a job that was replaced is never heard from."""

import threading
import time
from collections.abc import Callable
from typing import Any, TypeVar

from textual.widget import Widget

import lexiloom as lx

Result = TypeVar("Result")

_SECONDS_BETWEEN_UPDATES = 0.05


class Job:
    """A slot for one piece of work at a time. The callbacks run on the UI's thread."""

    def __init__(
        self, owner: Widget, failed: Callable[[Exception], object], progress: Callable[[lx.Progress], object]
    ) -> None:
        self._owner = owner
        self._failed = failed
        self._progress = progress
        self._cancel = threading.Event()
        self.running = False

    def start(self, work: Callable[[], Result], done: Callable[[Result], object]) -> None:
        self.cancel()
        cancel = self._cancel = threading.Event()
        self.running = True
        last_update = 0.0

        def deliver(callback: Callable[[Any], object], value: object, final: bool) -> None:
            if not cancel.is_set():
                self.running = not final
                callback(value)

        def report(event: lx.Progress) -> None:
            nonlocal last_update
            if event.first_run or event.notice or time.monotonic() - last_update > _SECONDS_BETWEEN_UPDATES:
                last_update = time.monotonic()
                self._owner.call_later(deliver, self._progress, event, False)

        def run() -> None:
            try:
                with lx.watch(report, cancel):
                    self._owner.call_later(deliver, done, work(), True)
            except Exception as error:  # A plugin can raise anything, and must not take the app down.
                self._owner.call_later(deliver, self._failed, error, True)

        # Textual waits for its own workers when it exits; quitting must not wait for a kernel to compile.
        threading.Thread(target=run, daemon=True).start()

    def cancel(self) -> None:
        self._cancel.set()
        self.running = False
