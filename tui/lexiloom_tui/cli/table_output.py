"""`-o FILE`, for the commands that give one result for each row."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import Reading
from lexiloom_tui.display import visible
from lexiloom_tui.output import notice, print_json, write

TableOutput = Annotated[
    str | None,
    typer.Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Write the results beside the input's own columns, as .csv, .xlsx, .parquet or .jsonl.",
    ),
]


def save_columns(
    compute: Callable[[list[str]], Mapping[str, Iterable[Any]]],
    text: str | None,
    file: str | None,
    output: str,
    reading: Reading,
    as_json: bool,
    **options: Any,
) -> None:
    """`lx.add_columns` on `file`, or else on standard input. `text` is the command's TEXT, which has no rows."""
    if text is not None or (file is None and sys.stdin.isatty()):
        raise lx.OptionError("-o writes a result for each row of a file. Give -i FILE or pipe text in, and no TEXT.")
    tell_saved(output, lx.add_columns(file or "-", output, compute, **reading, **options), as_json)


def tell_saved(output: str, report: "lx.Report", as_json: bool) -> None:
    tell_reading(report)
    if as_json:
        print_json({"output": output, "rows": report.rows})
    else:
        write(f"Saved {visible(output)}: {report.rows:,} rows.\n")


def tell_reading(report: "lx.Report") -> None:
    """Say what was assumed or replaced while a file was read, and how many rows got no prediction."""
    told = {field: getattr(report, field) for field in ("replaced_characters", "unanswered_rows", "notes")}
    for line in lx.Report(**told).lines():
        notice(line)
