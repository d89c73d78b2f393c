"""Scoring a predictor against labelled examples, with the measures that each task's papers use."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import Any

import numpy as np

from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.evaluation.correlation import correlation
from lexiloom.evaluation.labelled import read_examples
from lexiloom.evaluation.score import Score, f1_score
from lexiloom.evaluation.sets import TestSet
from lexiloom.prediction.classifier import Classifier
from lexiloom.prediction.examples import Examples
from lexiloom.prediction.predictor import Predictor

_ANSWER_TOKEN = re.compile(r"[\u3400-\u9fff]|[^\s\u3400-\u9fff]+")
_MOST_LABELS = 50  # To one text.
_ARTICLES = {"a", "an", "the"}


@dataclass(frozen=True)
class LabelScore(Score):
    """A classifier's score. `sections` has each label's F1, and `confusion[right][predicted]` counts the rows."""

    confusion: Mapping[str, Mapping[str, int]] = field(default_factory=dict)


def score_on_file(predictor: Predictor, file: TestSet) -> Score:
    file.prefer_columns(predictor.training.options if predictor.training else {})
    examples = read_examples(file, predictor.task)
    if not examples:
        raise InputError(f"{file.name} has no labelled row.")
    if isinstance(predictor, Classifier):
        examples = _in_own_labels(predictor, examples, file)
    score = score_predictor(predictor, examples)
    return replace(score, notes=(*score.notes, *file.notes))


def score_predictor(predictor: Predictor, examples: Examples) -> Score:
    """A row that gets no prediction counts as wrong, and lowers the coverage."""
    reports: list[Report] = []
    if examples.task == "multilabel":
        assert isinstance(predictor, Classifier)
        score = _label_sets(predictor.top_labels(examples.texts, k=_MOST_LABELS, report=reports.append), examples)
    else:
        found = predictor.predict(examples.texts, examples.pairs, report=reports.append)
        scorers: dict[str, Callable[[list[Any], list[Any]], Score]] = {
            "classification": _labels,
            "regression": _scores,
            "tagging": _entities,
            "answering": _answers,
            "choice": _choices,
        }
        score = scorers[examples.task](found, examples.targets)
    return replace(score, used=len(examples) - len(reports[0].unanswered_rows), notes=tuple(reports[0].lines()))


def _in_own_labels(classifier: Classifier, examples: Examples, file: TestSet) -> Examples:
    """A published checkpoint says POSITIVE where its data set says positive, or 1."""
    own, theirs = classifier.labels, examples.labels
    if examples.task == "classification" and not set(own) & set(theirs):
        names = {label.casefold(): label for label in own}
        if classifier.training is None:
            names = {str(at): label for at, label in enumerate(own)} | names
        if all(label.casefold() in names for label in theirs):
            taken = ", ".join(f"{label} as {names[label.casefold()]}" for label in theirs[:10])
            file.notes.append(f"{file.name}: took the label {taken}.")
            return replace(examples, targets=[names[label.casefold()] for label in examples.targets])
    if unknown := sorted(set(theirs) - set(own)):
        shown = ", ".join(repr(label[:40]) for label in unknown[:5])
        if len(unknown) == len(theirs):
            ours = ", ".join(repr(label[:40]) for label in own[:5])
            raise InputError(f"{file.name} has labels such as {shown}, and the classifier has others, such as {ours}.")
        file.notes.append(f"{file.name} has labels that the classifier never gives, {len(unknown):,} in all: {shown}.")
    return examples


def _per_label(task: str, right: Counter[str], found: Counter[str], expected: Counter[str]) -> dict[str, Score]:
    return {
        label: f1_score(task, right[label], found[label], expected[label], expected[label], expected[label])
        for label in sorted(expected | found)
        if label
    }


def _macro_f1(sections: Mapping[str, Score]) -> float:
    return fmean([section.score or 0.0 for section in sections.values()] or [0.0])


def _labels(predicted: list[str], targets: list[str]) -> Score:
    rows, found, expected = len(targets), Counter(predicted), Counter(targets)
    confusion: dict[str, dict[str, int]] = {label: {} for label in sorted(expected)}
    for (target, label), count in sorted(Counter(zip(targets, predicted, strict=True)).items()):
        confusion[target][label] = count
    right = Counter({label: row.get(label, 0) for label, row in confusion.items()})
    sections = _per_label("classification", right, found, expected)
    # Matthews' correlation, in Gorodkin's form for any number of labels.
    covariance = right.total() * rows - sum(found[label] * count for label, count in expected.items())
    spreads = [rows**2 - sum(count**2 for count in counts.values()) for counts in (found, expected)]
    details = {
        "macro F1": _macro_f1(sections),
        "Matthews": covariance / (spreads[0] * spreads[1]) ** 0.5 if all(spreads) else 0.0,
        "majority": max(expected.values()) / rows,
    }
    return LabelScore("classification", "accuracy", right.total() / rows, rows, rows, sections, details, (), confusion)


def _label_sets(ranked: list[list[tuple[str, float]]], examples: Examples) -> Score:
    """Precision at 1, as fastText reports it, and F1 over the labels that are likelier than not."""
    first_right = sum(bool(row) and row[0][0] in labels for row, labels in zip(ranked, examples.targets, strict=True))
    chosen = [[label for label, share in row if share > 0.5] for row in ranked]
    right = Counter(
        label for row, labels in zip(chosen, examples.targets, strict=True) for label in set(row) & set(labels)
    )
    found, expected = (Counter(label for row in rows for label in row) for rows in (chosen, examples.targets))
    sections, rows = _per_label("multilabel", right, found, expected), len(examples)
    details = {"micro F1": 2 * right.total() / (found.total() + expected.total()), "macro F1": _macro_f1(sections)}
    return Score("multilabel", "precision at 1", first_right / rows, rows, rows, sections, details)


def _scores(predicted: list[float], targets: list[float]) -> Score:
    ours, theirs = np.array(predicted), np.array(targets)
    known = ~np.isnan(ours)
    return correlation("regression", ours[known], theirs[known], len(targets))


def _entities(predicted: list[Any], targets: list[Any]) -> Score:
    """F1 over whole entities: the label and both ends must be right."""
    found, expected = (
        {(row, entity.label, entity.start, entity.end) for row, entities in enumerate(rows) for entity in entities}
        for rows in (predicted, targets)
    )
    counts = [Counter(label for _, label, _, _ in spans) for spans in (found & expected, found, expected)]
    whole = f1_score("tagging", len(found & expected), len(found), len(expected), len(targets), len(targets))
    return replace(whole, sections=_per_label("tagging", *counts))


def _answers(predicted: list[Any], targets: list[Any]) -> Score:
    """SQuAD's measures, against the closest right answer. As in MLQA, each Han character is a token."""
    exact, overlap = [], []
    for answer, right_answers in zip(predicted, targets, strict=True):
        ours = answer_tokens(answer.text if answer else "")
        theirs = [answer_tokens(right.text) for right in right_answers] or [[]]
        exact.append(ours in theirs)
        overlap.append(max(_token_f1(ours, tokens) for tokens in theirs))
    return Score("answering", "F1", fmean(overlap), len(exact), len(exact), details={"exact match": fmean(exact)})


def answer_tokens(text: str) -> list[str]:
    """An answer without its capitals, punctuation and English articles."""
    kept = (char for char in text.lower() if char not in string.punctuation and unicodedata.category(char)[0] != "P")
    return [token for token in _ANSWER_TOKEN.findall("".join(kept)) if token not in _ARTICLES]


def _token_f1(ours: list[str], theirs: list[str]) -> float:
    if not ours or not theirs:
        return float(ours == theirs)
    return 2 * (Counter(ours) & Counter(theirs)).total() / (len(ours) + len(theirs))


def _choices(predicted: list[int | None], targets: list[int]) -> Score:
    right = [ours == theirs for ours, theirs in zip(predicted, targets, strict=True)]
    return Score("choice", "accuracy", fmean(right), len(right), len(right))
