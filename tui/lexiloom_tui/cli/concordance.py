"""The command `concordance`."""

import sys
from collections.abc import Sequence
from typing import Annotated

import typer
from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, FittedTokenizer, Reading, takes_reading
from lexiloom_tui.cli.table_output import tell_reading
from lexiloom_tui.display import hit_place, visible
from lexiloom_tui.output import notice, print_json, print_table

_WIDTH = 40
_LEAST_CELLS = 8


@takes_reading
def concordance(
    corpus: Annotated[str, typer.Argument(metavar="CORPUS", help="A file, a folder, or - for standard input.")],
    word: Annotated[str, typer.Argument(metavar="WORD")],
    k: Annotated[int, typer.Option("-k", min=1, help="How many occurrences to show.")] = 20,
    every: Annotated[bool, typer.Option("--all", help="Show every occurrence.")] = False,
    width: Annotated[
        int | None, typer.Option(min=1, help=f"Characters on each side. By default what fits a terminal, or {_WIDTH}.")
    ] = None,
    tokenizer: FittedTokenizer = None,
    *,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Show a word in its lines, as the tokenizer cuts them."""
    console, source = Console(highlight=False), lx.file_or_download(corpus)
    is_aligned = sys.stdout.isatty() and not as_json
    context = width or (max(console.width // 2, 1) if is_aligned else _WIDTH)
    found = lx.concordance(
        source, word, None if every else k + 1, tokenizer=tokenizer, width=context, report=tell_reading, **reading
    )
    shown = found if every else found[:k]
    places = [str(hit_place(occurrence, str(source))) for occurrence in shown]
    if as_json:
        print_json([occurrence._asdict() for occurrence in shown])
    elif is_aligned:
        for line in aligned_lines(places, shown, None if width else console.width):
            console.print(line, soft_wrap=True)
    else:
        print_table(
            ["line", "before", "word", "after"],
            [(place, *occurrence[:3]) for place, occurrence in zip(places, shown, strict=True)],
        )
    if not found:
        notice(f"{word!r} does not occur in {corpus}.")
    elif len(found) > len(shown):
        notice(f"These are the first {k:,}. -k N or --all shows more.")


def aligned_lines(places: Sequence[str], found: "Sequence[lx.Occurrence]", cells: int | None) -> list[Text]:
    """The words in one column, in lines that take at most so many cells. A Chinese character takes two."""
    rows = [[visible(part) for part in (place, *each[:3])] for place, each in zip(places, found, strict=True)]
    place_cells, left_cells, word_cells, right_cells = (
        max((cell_len(row[column]) for row in rows), default=0) for column in range(4)
    )
    if cells is not None:
        room = max(cells - place_cells - word_cells - 4, 2 * _LEAST_CELLS)
        left_cells = min(left_cells, room // 2)
        right_cells = room - left_cells
    return [
        Text.assemble(
            (_right_aligned(place, place_cells), "dim"),
            f"  {_right_aligned(left.strip(), left_cells)} ",
            (word, "bold cyan"),
            " " * (word_cells - cell_len(word) + 1),
            _cropped(right.strip(), right_cells),
        )
        for place, left, word, right in rows
    ]


def _right_aligned(text: str, cells: int) -> str:
    while cell_len(text) > cells:
        text = text[1:]
    return " " * (cells - cell_len(text)) + text


def _cropped(text: str, cells: int) -> str:
    while cell_len(text) > cells:
        text = text[:-1]
    return text
