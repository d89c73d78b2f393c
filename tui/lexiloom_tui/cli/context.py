"""The commands for models that read words in context: `fill`, `next` and `senses`."""

from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Count, takes_embedder
from lexiloom_tui.output import print_json, print_table, write


@takes_embedder
def fill(
    model: "lx.Embedder",
    text: Annotated[str, typer.Argument(metavar="TEXT", help="A text with [MASK] in it.")],
    k: Count = 5,
    as_json: AsJson = False,
) -> None:
    """Show the likeliest tokens for each [MASK]."""
    rankings = lx.require(model, lx.MaskFiller).fill_masks(text, k)
    rows = [(mask, token, chance) for mask, ranking in enumerate(rankings, 1) for token, chance in ranking]
    if as_json:
        print_json([{"mask": mask, "token": token, "probability": chance} for mask, token, chance in rows])
    else:
        first = int(len(rankings) == 1)
        print_table(
            ["mask", "token", "probability"][first:], [(mask, token, f"{p:.3f}")[first:] for mask, token, p in rows]
        )


@takes_embedder
def next_sentence(
    model: "lx.Embedder",
    first: Annotated[str, typer.Argument(metavar="FIRST")],
    second: Annotated[str, typer.Argument(metavar="SECOND")],
    as_json: AsJson = False,
) -> None:
    """How likely is SECOND to follow FIRST?"""
    chance = lx.require(model, lx.NextSentence).next_sentence(first, second)
    if as_json:
        print_json({"probability": chance})
    else:
        write(f"{chance:.3f}\n")


@takes_embedder
def senses(
    model: "lx.Embedder",
    word: Annotated[str, typer.Argument(metavar="WORD")],
    sentences: Annotated[list[str], typer.Argument(metavar="SENTENCE", help="Two or more that have the word.")],
    as_json: AsJson = False,
) -> None:
    """Compare one word's vectors across sentences."""
    cosines = lx.senses(model, word, sentences).tolist()
    if as_json:
        print_json({"word": word, "sentences": sentences, "cosines": cosines})
    else:
        rows = [
            (number, *(f"{cosine:.2f}" for cosine in row), sentence)
            for number, (row, sentence) in enumerate(zip(cosines, sentences, strict=True), 1)
        ]
        print_table(["", *(str(row[0]) for row in rows), "sentence"], rows, word)
