"""Stopping in good order when the system asks: `kill`, a scheduler's time limit, a closed terminal, or Ctrl-Break."""

import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NoReturn

_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


def interrupt() -> NoReturn:
    raise KeyboardInterrupt


@contextmanager
def stopping_on_signals(stop: Callable[[], object]) -> Iterator[list[int]]:
    """Call `stop` at the first such signal, and exit with its status after the block. Yields the signals so far."""
    received: list[int] = []
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle(number: int, _frame: object) -> None:
        for descriptor in terminals:
            if not os.isatty(descriptor):  # It has hung up, and every write to it would fail.
                os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
        received.append(number)
        if len(received) == 1:  # Shells and `timeout` send theirs twice, which must not cut a checkpoint short.
            stop()

    # One that is ignored, as under `nohup`, stays so.
    heeded = [number for number in _STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    before = {number: signal.signal(number, handle) for number in heeded}
    try:
        yield received
    finally:
        if received:
            sys.exit(128 + received[0])
        for number, handler in before.items():
            signal.signal(number, handler)
