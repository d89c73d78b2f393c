"""`lexiloom eval`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Limit, Pooling, Reading, embed_options, takes_reading
from lexiloom_tui.display import commonest_confusions, confusion_matrix
from lexiloom_tui.inputs import column_choice, open_subject
from lexiloom_tui.output import notice, print_json, print_table, write

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]

_ALSO_SHOWN = ("macro F1", "micro F1", "Matthews", "pearson", "exact match")
_MOST_LABELS_IN_A_MATRIX = 12


@takes_reading
def evaluate(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A model, a predictor or, for segmentation, a tokenizer.")
    ],
    sets: Annotated[list[str], typer.Argument(metavar="SET", help="Files, or names that `download` knows.")],
    others: Annotated[
        list[str] | None, typer.Option("--model", "-m", metavar="MODEL", help="Another model, to show beside it.")
    ] = None,
    task: Annotated[Task | None, typer.Option(help="By default it is detected from the file.")] = None,
    train: Annotated[
        str | None, typer.Option(metavar="SET", help="What a probe learns from. By default it is cross-validated.")
    ] = None,
    restrict: Annotated[int, typer.Option(min=1, help="For words, use only so many of the model's first.")] = 300_000,
    sections: Annotated[bool, typer.Option("--sections", help="Show each section too.")] = False,
    pooling: Pooling = None,
    limit: Limit = None,
    pair: Annotated[str | None, typer.Option(metavar="NAME", help="The column of a pair's second text.")] = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="The column of the labels or ratings.")] = None,
    *,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Score models on test sets, with the share of each set covered."""
    names = [model, *(others or [])]
    results = []
    is_predictor = True
    for name in names:
        subject = open_subject(name, limit)
        is_predictor &= isinstance(subject, lx.Predictor)
        settings = {
            "task": task,
            "train": train,
            "restrict": restrict,
            "pair": column_choice(pair),
            "label": column_choice(label),
            **reading,
            **embed_options(pooling),
        }
        results.append([lx.evaluate(subject, test_set, **settings) for test_set in sets])
    for note in dict.fromkeys(note for scores in results for score in scores for note in score.notes):
        notice(note)
    if as_json:
        pairs = (
            (name, *pair)
            for name, scores in zip(names, results, strict=True)
            for pair in zip(sets, scores, strict=True)
        )
        print_json([{"model": name, "set": test_set, **_facts(score)} for name, test_set, score in pairs])
        return
    rows = []
    for test_set, scores in zip(sets, zip(*results, strict=True), strict=True):
        rows.append([Path(test_set).name, scores[0].metric, *map(_cell, scores)])
        for measure in (name for name in _ALSO_SHOWN if is_predictor and name in scores[0].details):
            rows.append(["", measure, *(_figure(score.details.get(measure)) for score in scores)])
        for section in scores[0].sections if sections else ():
            rows.append([f"  {section}", "", *(_cell(score.sections.get(section)) for score in scores)])
    print_table(["set", "measure", *names], rows, "score (coverage)")
    if is_predictor and len(results) == len(sets) == 1 and not sections:
        _print_labels(results[0][0])


def _print_labels(score: "lx.Score") -> None:
    """Each label's scores, and the confusion matrix. With many labels, its largest cells stand for it."""
    if not score.sections:
        return
    write("\n")
    rows = [
        (label, *map(_figure, (own.details["precision"], own.details["recall"], own.score)), own.total)
        for label, own in score.sections.items()
    ]
    print_table(["label", "precision", "recall", "F1", "count"], rows, "Each label")
    if not isinstance(score, lx.LabelScore):
        return
    write("\n")
    if len(score.sections) <= _MOST_LABELS_IN_A_MATRIX:
        labels, matrix = confusion_matrix(score.confusion)
        print_table(["right ↓ predicted →", *labels], matrix, "Confusion matrix")
    else:
        mistakes = commonest_confusions(score.confusion)[:15]
        print_table(["right", "predicted", "rows"], mistakes, "Commonest confusions (--json has them all)")


def _cell(score: "lx.Score | None") -> str:
    return "-" if score is None else f"{_figure(score.score)} ({score.coverage:.0%})"


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def _facts(score: "lx.Score") -> dict[str, object]:
    sections = {name: _facts(section) for name, section in score.sections.items()}
    return {**vars(score), "coverage": score.coverage, "sections": sections}
