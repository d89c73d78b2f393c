"""The device and the threads that torch runs on."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from lexiloom.base.capacity import check_disk, check_memory
from lexiloom.base.errors import OptionError
from lexiloom.base.threads import available_cores

Tensor = Any

_FIRST_PROCESS = os.getpid()


def choose_device(name: str | None) -> Any:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise OptionError(f"The device {name!r} cannot be used: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def check_room(device: Any, memory: float, saved: float, what: str, advice: str) -> None:
    """Refuse a run that needs more `memory` than its device has, or whose `saved` bytes do not fit in TMPDIR."""
    if device.type != "cuda":  # Apple's GPU shares the machine's memory.
        check_memory(memory, what, advice)
    elif memory > (own := torch.cuda.get_device_properties(device).total_memory):
        raise OptionError(
            f"{what} would need about {memory / 1e9:,.1f} GB of memory, and {device} has {own / 1e9:,.1f} GB. {advice}"
        )
    check_disk(Path(tempfile.gettempdir()), saved, what, "Set TMPDIR to a folder with more room.")


def cpu_has_bfloat16() -> bool:
    """Other CPUs only emulate it, more slowly than float32."""
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported())


def survive_fork() -> None:
    """A forked process would wait for ever for its parent's OpenMP threads, which it does not have."""
    if os.getpid() != _FIRST_PROCESS:
        torch.set_num_threads(1)


def torch_threads() -> int:
    """torch counts the machine's cores, even where a container's quota allows fewer."""
    return min(int(torch.get_num_threads()), available_cores())


@contextmanager
def limited_threads(count: int | None = None) -> Iterator[None]:
    """Hold the calling thread's operations to `count` threads, or to `torch_threads`, until the block ends."""
    most = torch_threads()  # torch sets a new thread's count at first use, and would otherwise undo our limit.
    with _openmp().limit(limits=count or most):
        yield


@cache
def _openmp() -> Any:
    """OpenMP's count of threads is each calling thread's own, unlike the one that torch sets."""
    return ThreadpoolController().select(user_api="openmp")
