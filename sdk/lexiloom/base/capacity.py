"""Refusing, before the work starts, what the machine has no room for."""

import shutil
import sys
from pathlib import Path

from lexiloom.base.errors import OptionError


def check_memory(needed: float, what: str, advice: str) -> None:
    """Raise if the work needs more memory than the machine has, or than its container or batch job allows."""
    import psutil

    memory = psutil.virtual_memory().total
    if sys.platform == "linux":  # Containers are Linux, and under Wine the library fails on import.
        import proclimits

        if budget := proclimits.get_memory_budget():
            memory = min(memory, budget.limit)
    if needed > memory:
        raise OptionError(
            f"{what} would need about {_size(needed)} of memory, and this machine has {_size(memory)}. {advice}"
        )


def check_disk(path: Path, needed: float, what: str, advice: str) -> None:
    """Raise if the disk that holds a path is too full. The path need not exist yet."""
    place = next(place for place in [path.absolute(), *path.absolute().parents] if place.exists())
    free = shutil.disk_usage(place).free
    if needed > free:
        raise OptionError(
            f"{what} would need about {_size(needed)} of disk in {place}, which has {_size(free)} free. {advice}"
        )


def _size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"
