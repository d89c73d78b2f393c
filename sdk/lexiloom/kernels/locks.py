"""A lock that is safe across a fork."""

import os
import threading
from typing import Any


class ForkSafeLock:
    """A forked child starts with it free, since the thread that held it does not exist there.

    Make one at a module's top level: it lives as long as the process.
    """

    def __init__(self, reentrant: bool = False) -> None:
        self._reentrant = reentrant
        self._held: list[Any] = []  # A thread that forks inside its block must release the lock that it took.
        self._renew()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._renew)

    def __enter__(self) -> None:
        self._lock.acquire()
        self._held.append(self._lock)

    def __exit__(self, *_: object) -> None:
        self._held.pop().release()

    def locked(self) -> bool:
        return self._lock in self._held

    def _renew(self) -> None:
        self._lock = threading.RLock() if self._reentrant else threading.Lock()
