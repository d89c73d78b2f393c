"""What users type for a corpus or a column, in both interfaces."""

from pathlib import Path

import lexiloom as lx


def corpus_paths(names: list[str]) -> list[Path]:
    return [lx.file_or_download(name) for name in names]


def column_choice(typed: str | None) -> str | int | None:
    """A number is a position, and anything else a name."""
    return int(typed) if typed and typed.isdecimal() else typed or None
