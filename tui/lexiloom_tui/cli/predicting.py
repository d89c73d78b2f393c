"""`lexiloom predict`."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, InputFile, Reading, takes_reading
from lexiloom_tui.cli.table_output import TableOutput, tell_reading, tell_saved
from lexiloom_tui.cli.tokens import json_array
from lexiloom_tui.display import score_bar, token_label, visible
from lexiloom_tui.inputs import column_choice
from lexiloom_tui.output import print_header, print_json, print_table, to_json, write


@takes_reading
def predict(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A result of `fit`, a fastText classifier, or a tuned checkpoint.")
    ],
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="By default, standard input.")] = None,
    file: InputFile = None,
    output: TableOutput = None,
    pair: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEXT", help="The second text or the question; with -i, its column. Repeat it for each ending."
        ),
    ] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="For one TEXT, how many labels or features to show.")] = 5,
    explain: Annotated[bool, typer.Option("--explain", help="Show what lies behind the answer for TEXT.")] = False,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="SPEC", help="For a fastText file, the pipeline that cut its training text.")
    ] = None,
    *,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Give each text its label, score, entities or answer.

    TEXT gives a table. A file gives one line for each of its rows.
    """
    if text is not None and (file is not None or output is not None):
        raise lx.OptionError("Give either a TEXT, or -i FILE and perhaps -o.")
    if text is None and (explain or (file is None and sys.stdin.isatty())):
        raise lx.OptionError("--explain takes one TEXT." if explain else "Give a text or -i FILE, or pipe text in.")
    if output is not None:
        lx.check_table_output(output, file or "-", [model])
    if (predictor := lx.find_predictor(model, tokenizer=tokenizer)) is None:
        problem = "is not a predictor" if os.path.exists(os.path.expanduser(model)) else "names no file or predictor"
        raise lx.InputError(f"{model} {problem}. Give a result of `fit`, a fastText classifier or a tuned checkpoint.")
    if text is not None and explain:
        _explain(predictor, text, k, as_json)
    elif text is not None:
        _answer(predictor, text, pair, k, as_json)
    else:
        columns: dict[str, Any] = {"pair": [column_choice(name) for name in pair] if pair else None, **reading}
        if output is not None:
            tell_saved(output, lx.add_predictions(predictor, file or "-", output, **columns), as_json)
        else:
            _print_rows(lx.predict_rows(predictor, file or "-", report=tell_reading, **columns), as_json)


def _answer(predictor: "lx.Predictor", text: str, pair: list[str] | None, k: int, as_json: bool) -> None:
    if pair and len(pair) > 1 and predictor.task != "choice":
        raise lx.OptionError("Only multiple choice takes --pair more than once.")
    pairs: Any = ([pair] if predictor.task == "choice" else pair) or None

    def refuse_empty(report: "lx.Report") -> None:
        if report.unanswered_rows:
            raise lx.InputError(f"The model finds nothing to go on in {text[:60]!r}.")

    records: list[dict[str, Any]]
    if isinstance(predictor, lx.Classifier):
        [ranked] = predictor.top_labels([text], pairs, k=k, report=refuse_empty)
        records = [{"label": label, "probability": share} for label, share in ranked]
    elif predictor.task == "tagging":
        records = [entity._asdict() for entity in predictor.predict([text], pairs, report=refuse_empty)[0]]
    else:
        records = list(_records(predictor.columns([text], pairs, report=refuse_empty)))
    if as_json:
        print_json(records)
    elif isinstance(predictor, lx.Classifier) and sys.stdout.isatty():
        print_table(["label", "probability", ""], [(label, _cell(share), score_bar(share)) for label, share in ranked])
    elif records:
        print_table(list(records[0]), [list(map(_cell, record.values())) for record in records])


def _explain(predictor: "lx.Predictor", text: str, k: int, as_json: bool) -> None:
    if (explainer := lx.find(predictor, lx.Explainer)) is None:
        raise lx.OptionError("This kind of predictor cannot explain its answers. One from `fit linear` can.")
    features = explainer.explain(text, k=k)
    [label] = predictor.predict([text])
    if as_json:
        print_json({"label": label, "features": [{"feature": name, "weight": weight} for name, weight in features]})
    else:
        rows = [(token_label(name), f"{weight:+.3f}") for name, weight in features]
        print_table(["feature", f"weight for {label}"], rows)


def _print_rows(batches: Iterator[Mapping[str, list[Any]]], as_json: bool) -> None:
    def as_lines(columns: Mapping[str, list[Any]]) -> str:
        cells = ([visible(_cell(value)) for value in values] for values in columns.values())
        return "".join("\t".join(row) + "\n" for row in zip(*cells, strict=True))

    # A bar would tangle with results that scroll by on the same terminal.
    with lx.watch(lambda event: None) if sys.stdout.isatty() else nullcontext():
        if as_json:
            for part in json_array(",\n".join(map(to_json, _records(columns))) for columns in batches):
                write(part)
            return
        for number, columns in enumerate(batches):
            if number == 0:
                print_header(list(columns))
            write(as_lines(columns))


def _records(columns: Mapping[str, list[Any]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _cell(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_cell, value))
    return "" if value is None else f"{value:.4f}" if isinstance(value, float) else str(value)
