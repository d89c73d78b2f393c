"""`lexiloom tokenize`."""

import sys
from contextlib import nullcontext
from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Column, Encoding
from lexiloom_tui.cli.output import print_json, print_table, to_json, write
from lexiloom_tui.display import token_label, visible
from lexiloom_tui.inputs import column_choice


def tokenize(
    spec: Annotated[str, typer.Argument(metavar="SPEC", help='A pipeline such as "jieba | no_punct", or a saved one.')],
    text: Annotated[str | None, typer.Argument(metavar="[TEXT]", help="By default, standard input.")] = None,
    file: Annotated[str | None, typer.Option("--input", "-i", metavar="FILE", help="A file or folder to read.")] = None,
    column: Column = None,
    encoding: Encoding = None,
    as_json: AsJson = False,
) -> None:
    """Cut text into tokens.

    TEXT gives a table with offsets. A file gives one line for each of its lines, with spaces between the tokens.
    """
    if text is not None and file is not None:
        raise lx.OptionError("Give either TEXT or -i FILE, not both.")
    if text is None and file is None and sys.stdin.isatty():
        raise lx.OptionError("Give TEXT or -i FILE, or pipe text in.")
    tokenizer = lx.tokenizer(spec)
    if text is not None:
        tokens = tokenizer.tokenize(text)
        if as_json:
            print_json([token._asdict() for token in tokens])
        else:
            print_table(["token", "start", "end"], [(token_label(word), start, end) for word, start, end in tokens])
        return
    rows = lx.read_rows(file or "-", column=column_choice(column), encoding=encoding)
    # A bar would tangle with results that scroll by on the same terminal.
    with lx.watch(lambda event: None) if sys.stdout.isatty() else nullcontext():
        if as_json:
            opening = "["
            for part in tokenizer.map_batches(_json_rows, rows, offsets=True):
                write(opening + part)
                opening = ",\n"
            write("[]\n" if opening == "[" else "]\n")
        else:
            for part in tokenizer.map_batches(_spaced_rows, rows):
                write(part)


def _json_rows(tokens: "lx.TokenBatch") -> str:
    return ",\n".join(to_json([token._asdict() for token in row]) for row in tokens.tokens_by_row())


def _spaced_rows(tokens: "lx.TokenBatch") -> str:
    shown = tokens.select(str.strip)
    if sys.stdout.isatty():
        shown = shown.rewrite(visible)
    return "".join(" ".join(row) + "\n" for row in shown.words_by_row())
