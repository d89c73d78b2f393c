"""The commands that compare words or texts: `similar`, `analogy`, `similarity` and `odd`."""

import sys
from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Count, Pooling, takes_embedder, takes_model
from lexiloom_tui.display import score_bar, visible
from lexiloom_tui.output import notice, print_json, print_table, write

Method = Annotated[Literal["add", "mul"], typer.Option(help="Combine words by 3CosAdd or by 3CosMul.")]
MinCount = Annotated[int | None, typer.Option(min=1, help="Answer only with words seen at least so many times.")]


@takes_model
def similar(
    model: "lx.Model",
    word: Annotated[str, typer.Argument(metavar="WORD", help='A word, or arithmetic such as "king - man + woman".')],
    k: Count = 10,
    method: Method = "add",
    min_count: MinCount = None,
    as_json: AsJson = False,
) -> None:
    """Show the nearest words."""
    print_ranking(str(model.parse_query(word)), model.query(word, k, method=method, min_count=min_count), as_json)


@takes_model
def analogy(
    model: "lx.Model",
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str, typer.Argument(metavar="B")],
    c: Annotated[str, typer.Argument(metavar="C")],
    k: Count = 10,
    method: Method = "add",
    min_count: MinCount = None,
    as_json: AsJson = False,
) -> None:
    """A is to B as C is to what?"""
    print_ranking(f"{a} : {b} = {c} : ?", model.analogy(a, b, c, k, method=method, min_count=min_count), as_json)


@takes_embedder
def similarity(
    model: "lx.Embedder",
    a: Annotated[str, typer.Argument(metavar="A")],
    b: Annotated[str, typer.Argument(metavar="B")],
    pooling: Pooling = None,
    as_json: AsJson = False,
) -> None:
    """Show the cosine of two words or texts."""
    score = lx.similarity(model, a, b, pooling=pooling)
    # The score does not show what it leaves out: unknown tokens, or the end of a long text.
    if texts := [text for text in (a, b) if pooling or not (isinstance(model, lx.Model) and text in model)]:
        reports: list[lx.Report] = []
        model.embed(texts, on_empty="zeros", report=reports.append)
        for line in (line for report in reports for line in report.lines()):
            notice(line)
    if as_json:
        print_json({"score": score})
    else:
        write(f"{score:.3f}\n")


@takes_model
def odd(
    model: "lx.Model", words: Annotated[list[str], typer.Argument(metavar="WORD")], as_json: AsJson = False
) -> None:
    """Which word does not belong?"""
    if as_json:
        print_json({"word": model.odd_one_out(words)})
    else:
        write(f"{visible(model.odd_one_out(words))}\n")


def print_ranking(title: str, ranking: "lx.Ranking", as_json: bool) -> None:
    if as_json:
        print_json([{"word": word, "score": score} for word, score in ranking])
    else:
        cells = 3 if sys.stdout.isatty() else 2
        rows = [(word, f"{score:.3f}", score_bar(score))[:cells] for word, score in ranking]
        print_table(["word", "score", ""], rows, title)
