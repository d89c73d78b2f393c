"""Results go to standard output, as a table, tab-separated lines or JSON. Everything else goes to standard error."""

import io
import json
import sys
from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from functools import cache
from typing import Any

from rich.console import Console

import lexiloom as lx
from lexiloom_tui.display import UNSAFE, plain, visible

wants_header = ContextVar("header", default=False)


class _StandardOutput(io.FileIO):
    """Reports its first failure. Python flushes again at exit, which must not complain a second time."""

    _has_failed = False

    def write(self, data: Any) -> int:
        if self._has_failed:
            return len(data)
        try:
            return super().write(data)
        except OSError as error:
            self._has_failed = True
            if isinstance(error, BrokenPipeError):  # The reader has all that it wants, as with `| head`.
                raise SystemExit(1) from None
            raise lx.OutputError(f"Cannot write to standard output: {error.strerror}.") from error


def guard_standard_output() -> None:
    """Make a failure to write to a file or a pipe an `OutputError`, whichever library does the writing."""
    if isinstance(sys.stderr, io.TextIOWrapper) and not sys.stderr.isatty():  # Windows would use its code page.
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace")
    if sys.stdout is None:
        raise lx.OutputError("Cannot write to standard output: it is closed.")
    is_the_real_one = sys.stdout is sys.__stdout__
    if is_the_real_one and not sys.stdout.isatty():
        raw = _StandardOutput(sys.stdout.fileno(), "w", closefd=False)
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", "backslashreplace", line_buffering=True)


@cache
def errors() -> Console:
    return Console(stderr=True, highlight=False)


def notice(message: str, style: str = "dim") -> None:
    errors().print(plain(message, style), soft_wrap=True)


def write(text: str) -> None:
    """Pipes and files get UTF-8, whatever the locale."""
    sys.stdout.buffer.write(text.encode(sys.stdout.encoding if sys.stdout.isatty() else "utf-8", "backslashreplace"))
    sys.stdout.buffer.flush()


def to_json(value: object) -> str:
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", json.dumps(value, ensure_ascii=False))


def print_json(value: object) -> None:
    write(to_json(value) + "\n")


def print_header(columns: Sequence[str]) -> None:
    """The line of names above tab-separated rows, if --header asks for it."""
    if wants_header.get() and any(columns):
        write(_tab_separated(columns).replace("\t\n", "\n"))  # A last column without a name holds only bars.


def _tab_separated(cells: Sequence[object]) -> str:
    return "\t".join(visible(str(cell)) for cell in cells) + "\n"


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """A table on a terminal, and otherwise one line of tab-separated cells for each row."""
    if not sys.stdout.isatty():
        print_header(columns)
        write("".join(map(_tab_separated, rows)))
        return
    from rich import box
    from rich.table import Column, Table

    table = Table(
        *(Column(plain(name), overflow="fold") for name in columns),
        title=plain(title, "bold") if title else None,
        title_justify="left",
        box=box.SIMPLE_HEAD,
        show_header=any(columns),
        show_edge=False,
        pad_edge=False,
    )
    for row in rows:
        table.add_row(*(plain(str(cell)) for cell in row))
    Console(highlight=False).print(table)
