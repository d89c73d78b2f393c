"""Slow work off the UI's thread. An error becomes a message, and the result of a replaced job is dropped."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from typing import Any
from weakref import WeakSet

from textual.message_pump import MessagePump

import lexiloom as lx
from lexiloom_tui.display import visible

_SECONDS_BETWEEN_UPDATES = 0.1
_BACKGROUND_NICENESS = 19
_THREAD_NAME = "workbench job"

_trainings: WeakSet[threading.Thread] = WeakSet()
"""The threads of jobs that write a checkpoint when they are stopped."""


class Job:
    """A slot for one piece of work at a time. The callbacks run on the UI's thread.

    Work in the `background` gives way to typing and to other jobs.
    """

    def __init__(
        self,
        owner: MessagePump,
        failed: Callable[[Exception], object],
        progress: Callable[[lx.Progress], object],
        background: bool = False,
    ) -> None:
        self._owner = owner
        self._failed = failed
        self._progress = progress
        self._background = background
        self._cancel = threading.Event()
        self._turn = threading.Lock()
        self.running = False

    def start[Result](self, work: Callable[[], Result], done: Callable[[Result], object], patience: float = 0) -> None:
        """An answer that comes within `patience` seconds is drawn in the same frame as the key that asked for it."""
        if self.running:
            patience = 0
        self.cancel()
        cancel = self._cancel = threading.Event()
        self.running = True
        last_update = time.monotonic()

        outcome: list[tuple[Callable[[Any], object], object]] = []

        def show(event: lx.Progress) -> None:
            if self.running and not cancel.is_set():
                self._progress(event)

        def report(event: lx.Progress) -> None:
            nonlocal last_update
            if event.loss is not None:
                _trainings.add(thread)
            if event.notice:
                self._owner.app.notify(visible(event.notice), severity="warning", markup=False)
            elif event.first_run or time.monotonic() - last_update > _SECONDS_BETWEEN_UPDATES:
                last_update = time.monotonic()
                self._owner.call_later(show, event)

        def run() -> None:
            if self._background and sys.platform == "linux":  # Only there is niceness a thread's own.
                with suppress(OSError):
                    os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), _BACKGROUND_NICENESS)
            try:
                # Taking turns lets a stopped run write its checkpoint first, and skips keystrokes that are out of date.
                with self._turn, lx.watch(report, cancel):
                    outcome.append((done, None if cancel.is_set() else work()))
            except (Exception, SystemExit) as error:  # A plugin can raise anything, and must not take the app down.
                outcome.append((self._failed, error))
            self._owner.call_later(finish)

        def finish() -> None:
            if outcome and not cancel.is_set():
                self.running = False
                callback, value = outcome.pop()
                callback(value)

        # Textual waits for its own workers when it exits; quitting must not wait for a kernel to compile.
        thread = threading.Thread(target=copy_context().run, args=(run,), name=_THREAD_NAME, daemon=True)
        thread.start()
        if patience:
            thread.join(patience)
            finish()

    def cancel(self) -> None:
        self._cancel.set()
        self.running = False


def jobs_end_within(seconds: float) -> bool:
    """Wait for cancelled jobs to end. A training run has no time limit, since it is writing its checkpoint."""
    for thread in list(_trainings):
        thread.join()
    deadline, threads = time.monotonic() + seconds, [at for at in threading.enumerate() if at.name == _THREAD_NAME]
    for thread in threads:
        thread.join(max(deadline - time.monotonic(), 0))
    return not any(thread.is_alive() for thread in threads)
