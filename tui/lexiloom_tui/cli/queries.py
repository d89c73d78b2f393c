"""`lexiloom similar` and `lexiloom analogy`."""

import sys
from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Count, ModelPath
from lexiloom_tui.cli.output import print_json, print_table
from lexiloom_tui.display import score_bar


def similar(
    model: ModelPath,
    word: Annotated[str, typer.Argument(metavar="WORD", help='A word, or arithmetic such as "king - man + woman".')],
    k: Count = 10,
    as_json: AsJson = False,
) -> None:
    """Show the nearest words."""
    loaded = lx.load(model)
    print_ranking(str(loaded.parse_query(word)), loaded.query(word, k), as_json)


def analogy(
    model: ModelPath,
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str, typer.Argument(metavar="B")],
    c: Annotated[str, typer.Argument(metavar="C")],
    k: Count = 10,
    as_json: AsJson = False,
) -> None:
    """A is to B as C is to what?"""
    print_ranking(f"{a} : {b} = {c} : ?", lx.load(model).analogy(a, b, c, k), as_json)


def print_ranking(title: str, ranking: "lx.Ranking", as_json: bool) -> None:
    if as_json:
        print_json([{"word": word, "score": score} for word, score in ranking])
    else:
        cells = 3 if sys.stdout.isatty() else 2
        rows = [(word, f"{score:.3f}", score_bar(score))[:cells] for word, score in ranking]
        print_table(["word", "cosine", ""], rows, title)
