"""`lexiloom tag`: words with their parts of speech."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from functools import partial
from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, InputFile, Reading, takes_reading
from lexiloom_tui.cli.table_output import TableOutput, save_columns
from lexiloom_tui.cli.tokens import Spec, input_texts, json_array
from lexiloom_tui.display import token_label, visible
from lexiloom_tui.output import print_json, print_table, to_json, write

_Tagged = list[tuple[str, str]]


@takes_reading
def tag(
    spec: Spec,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="By default, standard input.")] = None,
    file: InputFile = None,
    output: TableOutput = None,
    *,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Cut text into words, and give each its part of speech.

    TEXT gives a table. A file gives one line for each of its lines, as WORD/TAG with spaces between.
    """
    tokenizer = lx.tokenizer(spec)
    tokenizer.tag_batch([])  # A pipeline that cannot tag is refused before any input is awaited.
    if output is not None:
        lx.check_writable(output, inputs=[spec])
        save_columns(partial(_tag_columns, tokenizer), text, file, output, reading, as_json)
        return
    rows = input_texts(text, file, reading)
    if text is not None and as_json:
        print_json(_records(tokenizer.tag(text)))
    elif text is not None:
        print_table(["word", "tag"], [(token_label(word), tag) for word, tag in tokenizer.tag(text)])
    else:
        render = _json_rows if as_json else partial(_spaced_rows, sys.stdout.isatty())
        # A bar would tangle with results that scroll by on the same terminal.
        with lx.watch(lambda event: None) if sys.stdout.isatty() else nullcontext():
            parts: Iterable[str] = tokenizer.map_tagged(render, rows)
            for part in json_array(parts) if as_json else parts:
                write(part)


def _tag_columns(tokenizer: "lx.Tokenizer", texts: list[str]) -> dict[str, list[list[str]]]:
    rows = [[pair for pair in row if pair[0].strip()] for row in tokenizer.tag_batch(texts)]
    return {"tokens": [[word for word, _ in row] for row in rows], "tags": [[tag for _, tag in row] for row in rows]}


def _records(tagged: _Tagged) -> list[dict[str, str]]:
    return [{"word": word, "tag": tag} for word, tag in tagged]


def _json_rows(rows: list[_Tagged]) -> str:
    return ",\n".join(to_json(_records(row)) for row in rows)


def _spaced_rows(escape: bool, rows: list[_Tagged]) -> str:
    lines = (" ".join([f"{word}/{tag}" for word, tag in row if not word.isspace()]) for row in rows)
    return "".join(f"{line}\n" for line in (map(visible, lines) if escape else lines))
