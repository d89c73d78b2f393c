"""The command line."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli import (
    catalog,
    concordance,
    context,
    explaining,
    fitting,
    indexes,
    keywords,
    launch,
    predicting,
    queries,
    scaffold,
    scoring,
    shifts,
    tags,
    texts,
    tokens,
    training,
)
from lexiloom_tui.cli.arguments import offers_header
from lexiloom_tui.cli.progress import progress_bars
from lexiloom_tui.output import guard_standard_output, notice
from lexiloom_tui.signals import interrupt, stopping_on_signals


def build() -> typer.Typer:
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback(invoke_without_command=True)(_root)
    app.command("demo")(launch.demo_command())
    app.add_typer(training.commands(), name="train")
    app.add_typer(fitting.commands(), name="fit")
    for command in (launch.tui, texts.embed, indexes.index, texts.plot, catalog.convert, scaffold.new_plugin):
        app.command()(command)
    for command in (
        tokens.tokenize,
        tags.tag,
        tokens.count,
        keywords.command(),
        concordance.concordance,
        tokens.compare,
        tokens.merges,
        queries.similar,
        queries.analogy,
        queries.similarity,
        queries.odd,
        explaining.parts,
        explaining.cooccur,
        context.fill,
        context.senses,
        predicting.predict,
        indexes.search,
        indexes.duplicates,
        shifts.shift,
        catalog.info,
        catalog.plugins,
        catalog.download,
    ):
        app.command()(offers_header(command))
    app.command("next")(offers_header(context.next_sentence))
    app.command("eval")(offers_header(scoring.evaluate))
    return app


def run_command() -> None:
    try:
        guard_standard_output()
        with stopping_on_signals(interrupt), progress_bars():
            build()(prog_name="lexiloom")
    except lx.LexiloomError as error:
        notice(f"Error: {error}", "red")
        sys.exit(1)
    except MemoryError:
        notice("Error: out of memory. Try a smaller dim or a higher min_count.", "red")
        sys.exit(1)


def _root(
    call: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Tokenizers and word vectors for Chinese and English. With no command, open the terminal UI."""
    if show_version:
        print(version("lexiloom"))
        raise typer.Exit
    if call.invoked_subcommand is None:
        launch.tui()
