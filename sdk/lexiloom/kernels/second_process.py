"""Compiling on two cores. numba compiles one kernel at a time in a process, but processes share its cache.

The second process only fills that cache. If it cannot start, fails or hangs, this one compiles as it would have.
"""

import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores

# Unlike multiprocessing's, this program never imports the user's main module. It is waited for, so it tidies nothing.
_PROGRAM = """
import gc, os, pickle, sys
gc.disable()
sys.path[:] = pickle.load(sys.stdin.buffer)
pickle.load(sys.stdin.buffer)()
os._exit(0)
"""
_STAGE = "Compiling for this CPU (first run only)"
_LONGEST_WAIT = 20


class _SecondProcess:
    def __init__(self, work: Callable[[], object]) -> None:
        self._work = work
        self._once = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self) -> None:
        if self._once.acquire(blocking=False) and _is_plain_python() and available_cores() > 1:
            with suppress(OSError):
                self._process = subprocess.Popen(
                    [sys.executable, "-I", "-B", "-c", _PROGRAM],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
                )
                assert self._process.stdin is not None
                with self._process.stdin as pipe:
                    pipe.write(pickle.dumps(sys.path) + pickle.dumps(self._work))

    def wait(self) -> None:
        if self._process:
            deadline = time.monotonic() + _LONGEST_WAIT
            while self._process.poll() is None and time.monotonic() < deadline:
                advance(Progress(_STAGE, first_run=True))
                time.sleep(0.02)
            advance(Progress(_STAGE, 1, 1, first_run=True))

    def stop(self) -> None:
        self._once.acquire(blocking=False)  # A thread that outlives the block must not start it.
        if self._process:
            self._process.kill()
            self._process.wait()


_current: ContextVar[_SecondProcess | None] = ContextVar("precompiling", default=None)


@contextmanager
def precompiling(later_work: Callable[[], object]) -> Iterator[None]:
    """If the block has to compile a kernel, a second process meanwhile compiles those of `later_work` by running it.

    That should call the kernels that follow the block, on tiny arrays. It is pickled. The block's end waits for it.
    """
    second = _SecondProcess(later_work)
    outer = _current.set(second)
    try:
        yield
        second.wait()
    finally:
        _current.reset(outer)
        second.stop()


def start_precompiling() -> None:
    """Called when a kernel is not in the cache, which shows that this is a first run."""
    if second := _current.get():
        second.start()


def _is_plain_python() -> bool:
    """In a frozen or an embedding program, `sys.executable` is that program."""
    return not getattr(sys, "frozen", False) and Path(sys.executable or "").name.lower().startswith("python")
