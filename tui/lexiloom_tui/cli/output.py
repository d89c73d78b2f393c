"""Results go to standard output, as a table, tab-separated lines or JSON. Everything else goes to standard error."""

import json
import sys
from collections.abc import Iterable, Sequence
from functools import cache

from rich.console import Console

from lexiloom_tui.display import UNSAFE, plain, visible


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


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], title: str = "") -> None:
    """A table on a terminal, and otherwise one line of tab-separated cells for each row."""
    if not sys.stdout.isatty():
        write("".join("\t".join(visible(str(cell)) for cell in row) + "\n" for row in rows))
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
