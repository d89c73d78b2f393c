"""What users type for a corpus or a column, in both interfaces."""

import os
from pathlib import Path

import lexiloom as lx


def corpus_paths(names: list[str]) -> list[Path]:
    """Files as they are named, and the cached copies of any that are names which `download` knows."""
    return [lx.download(name) if name in lx.downloads() and not os.path.exists(name) else Path(name) for name in names]


def column_choice(typed: str | None) -> str | int | None:
    """A number is a position, and anything else a name."""
    return int(typed) if typed and typed.isdecimal() else typed or None
