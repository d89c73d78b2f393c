"""The commands that open the app: `tui` and `demo`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    Command,
    Reading,
    TokenizerSpec,
    takes_reading,
    with_flags,
)
from lexiloom_tui.display import example_words
from lexiloom_tui.inputs import DEFAULT_TRAINER, corpus_paths
from lexiloom_tui.output import notice, print_json, print_table
from lexiloom_tui.terminal import has_terminal, run_app


def tui(
    files: Annotated[list[str] | None, typer.Argument(metavar="FILE", help="Models to open.")] = None,
    language: Annotated[
        Literal["en", "zh"] | None, typer.Option(help="By default, your last choice or your locale's.")
    ] = None,
) -> None:
    """Open the terminal UI."""
    if not has_terminal():
        raise lx.InputError("The UI needs a terminal. See `lexiloom --help` for the commands that do not.")
    run_app(files or [], language=language)


def demo_command() -> Command:
    spec = lx.registry().trainers().get(DEFAULT_TRAINER)
    return takes_reading(
        with_flags(_demo, spec.trainer.options if spec and spec.trainer else lx.Options, DEFAULT_TRAINER)
    )


def _demo(
    file: Annotated[
        str | None, typer.Argument(metavar="[FILE]", help="By default, Python's own documentation.")
    ] = None,
    tokenizer: TokenizerSpec = None,
    *,
    reading: Reading,
    json: AsJson = False,
    **options: Any,
) -> None:
    """Train word vectors on a text and explore them."""
    from lexiloom_tui import demo

    title = demo.TITLE if file is None else Path(file).name
    notice(f"Training on {title}…")
    corpus = demo.paragraphs() if file is None else corpus_paths([file])
    model = lx.train(DEFAULT_TRAINER, corpus, tokenizer=tokenizer, **reading, **options)
    queries = [word for word in demo.QUERIES if file is None and word in model] or example_words(model, 4)
    if json:
        print_json({word: [near for near, _ in model.similar(word, 8)] for word in queries})
    elif has_terminal():
        run_app([], (title, model), queries[0])
    else:
        print_table(["", ""], [(word, ", ".join(near for near, _ in model.similar(word, 8))) for word in queries])
