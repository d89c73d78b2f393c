"""`lexiloom fit`: one subcommand for each installed method."""

import time
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Command, Output, Reading, TokenizerSpec, takes_reading, with_flags
from lexiloom_tui.display import predictor_facts, visible
from lexiloom_tui.inputs import column_choice
from lexiloom_tui.output import notice, print_json, write


def commands() -> typer.Typer:
    group = typer.Typer(help="Fit a classifier to labelled texts.", no_args_is_help=True, rich_markup_mode=None)
    for name, spec in lx.registry().specs(lx.PredictorSpec).items():
        is_offered = {"tokenizer": spec.needs == "tokenizer", "embedder": spec.needs == "embedder", "pair": spec.pairs}
        unused = [flag for flag, offered in is_offered.items() if not offered]
        group.command(name, help=spec.summary)(takes_reading(with_flags(_command(name), spec.options, name, unused)))
    return group


def _command(name: str) -> Command:
    def fit(
        data: Annotated[str, typer.Argument(metavar="DATA", help="A table, __label__ lines, CoNLL, or SQuAD's JSON.")],
        output: Output,
        label: Annotated[str | None, typer.Option(metavar="NAME", help="The column of the labels or scores.")] = None,
        pair: Annotated[str | None, typer.Option(metavar="NAME", help="The column of a pair's second text.")] = None,
        task: Annotated[
            str | None, typer.Option(metavar="NAME", help="Such as classification. By default it is detected.")
        ] = None,
        tokenizer: TokenizerSpec = None,
        embedder: Annotated[
            str | None, typer.Option(metavar="MODEL", help="A vector file, a checkpoint or an embedder's spec.")
        ] = None,
        held_back: Annotated[
            float | None, typer.Option(metavar="X", help="The share of rows to score on. By default, about a tenth.")
        ] = None,
        *,
        reading: Reading,
        json: AsJson = False,
        **options: Any,
    ) -> None:
        started = time.monotonic()
        columns: dict[str, Any] = {"label": column_choice(label), "pair": column_choice(pair), "task": task, **reading}
        predictor = lx.fit(
            name, data, **columns, tokenizer=tokenizer, embedder=embedder, held_back=held_back, output=output, **options
        )
        seconds = round(time.monotonic() - started, 2)
        if json:
            print_json({"output": output, "seconds": seconds, **predictor_facts(predictor)})
            return
        *notes, scores = predictor.report.lines()
        for note in notes:
            notice(note)
        size = f"{len(predictor.labels):,} labels, " if isinstance(predictor, lx.Classifier) else ""
        write(f"{scores}\nSaved {visible(output)}: {size}fitted in {seconds:.1f} s.\n")

    return fit
