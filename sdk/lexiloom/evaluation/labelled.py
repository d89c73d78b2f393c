"""Reading labelled examples: a table, fastText's `__label__` lines, CoNLL, or SQuAD's JSON."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, compress, pairwise
from typing import Any

from lexiloom.base.errors import InputError
from lexiloom.evaluation.columns import SAMPLE_ROWS, Line, Nested, is_number, mostly, parse_rating
from lexiloom.evaluation.sets import TestSet
from lexiloom.evaluation.squad import read_squad
from lexiloom.evaluation.tags import entity_spans, is_chunk_tag
from lexiloom.prediction.examples import Entity, Examples, PredictionTask

LABEL_PREFIX = "__label__"

_MOST_NUMBERED_CLASSES = 10  # Half stars from 0.5 to 5 are still classes.
_LETTERS = {letter: at for at, letter in enumerate(string.ascii_uppercase)}
_WHOLE = re.compile(r"(-?\d+)\.0+")
_UNSPACED = re.compile("[\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff]")


def read_examples(file: TestSet, task: PredictionTask | None = None) -> Examples:
    """The task is detected from the file, unless it is given. Rows that lack a label are left out, with a note."""
    head = [line for line in file.lines[:SAMPLE_ROWS] if line.strip()]
    if file.squad_json is not None:
        examples = read_squad(file)
    elif not any(line.strip() for line in file.lines):
        raise InputError(f"{file.name} is empty.")
    elif not file.has_chosen_columns and mostly([LABEL_PREFIX in line for line in head]):
        examples = _label_lines(file, task)
    elif task == "tagging" or (task is None and not file.has_chosen_columns and file.has_tags()):
        examples = _tagged_sentences(file, may_be_plain=task == "tagging")
    else:
        examples = _table_rows(file, task)
    if task not in (None, examples.task) and (task, examples.task) != ("classification", "multilabel"):
        raise InputError(f"{file.name} holds examples of {examples.task}, and not of {task}.")
    return examples


def with_labels(
    texts: list[str], labels: Sequence[Any], pairs: list[Any] | None, task: PredictionTask | None
) -> Examples:
    """Labels as people give them: names, numbers, or lists of names. Numbers that vary freely are scores."""
    distinct = set(labels)
    if task == "multilabel" or any(isinstance(label, tuple) for label in distinct):
        sets = [label if isinstance(label, tuple) else (label,) for label in labels]
        names = _label_names({label for some in sets for label in some})
        targets = [tuple(dict.fromkeys(map(names.__getitem__, some))) for some in sets]
        if task == "multilabel" or any(len(some) > 1 for some in targets):
            return Examples("multilabel", texts, targets, pairs)
        return Examples("classification", texts, [some[0] for some in targets], pairs)
    numbers = {label: parse_rating(str(label)) for label in distinct}
    if task == "regression" or (task is None and _are_scores(list(numbers.values()))):
        if wrong := [label for label, number in numbers.items() if number is None]:
            raise InputError(f"A score must be a number, and {min(wrong, key=str)!r:.60} is not.")
        return Examples("regression", texts, list(map(numbers.__getitem__, labels)), pairs)
    return Examples("classification", texts, list(map(_label_names(distinct).__getitem__, labels)), pairs)


def _are_scores(numbers: list[float | None]) -> bool:
    known = [number for number in numbers if number is not None]
    return len(known) > max(_MOST_NUMBERED_CLASSES, 0.9 * len(numbers)) and not all(map(float.is_integer, known))


def _label_names(labels: set[Any]) -> dict[Any, str]:
    """pandas writes 1 as 1.0 in a column that has a gap, and the two must be one label."""
    names = {label: str(label).strip() for label in labels}
    if all(_WHOLE.fullmatch(name) or name.lstrip("-").isdecimal() for name in names.values()):
        return {label: unicodedata.normalize("NFKC", name.partition(".")[0]) for label, name in names.items()}
    return names


def _note_unlabelled(file: TestSet, numbers: list[int]) -> None:
    if numbers:
        file.notes.append(
            f"{file.name}: left out the rows that have no label, {len(numbers):,} in all. The first is on line"
            f" {numbers[0]:,}."
        )


def _table_rows(file: TestSet, task: PredictionTask | None) -> Examples:
    table = file.table
    endings = table.ending_columns() if task in (None, "choice") else None
    if task == "choice" and endings is None:
        raise InputError(f"{file.name} should have a prompt, two or more endings, and the right ending's number.")
    text, others, label = endings or table.example_columns()
    rows = _rows_under_headings(file, label)
    if rows and (header := table.header_above(rows[0])):
        second = [header.cell(at) for at in others] if endings else next(map(header.cell, others), None)
        named = {"column": header.cell(text), "pair": second, "label": header.cell(label)}
        file.headings = {role: heading for role, heading in named.items() if heading}
    if wide := next((line for line in rows if len(line.cells) > table.width and any(line.cells[table.width :])), None):
        raise file.error(wide.number, "expected a text and a label; `column` and `label` choose among more")
    file.check_texts(rows, [text, *others])
    labels = [_label_of(file, line, label, task) for line in rows]
    _note_unlabelled(file, [line.number for line, own in zip(rows, labels, strict=True) if not own])
    rows, labels = list(compress(rows, labels)), list(filter(None, labels))
    texts = [line.cell(text) for line in rows]
    if endings:
        return _choices(file, rows, texts, others, labels)
    examples = with_labels(texts, labels, [line.cell(others[0]) for line in rows] if others else None, task)
    if examples.task == "classification":
        counts = Counter(examples.targets)
        lone = [(line, name) for line, name in zip(rows, examples.targets, strict=True) if counts[name] == 1]
        for line, name in lone[:3]:
            file.notes.append(f"{file.name}, line {line.number:,}: no other row has the label {name[:40]!r}.")
    return examples


def _rows_under_headings(file: TestSet, label: int) -> list[Line]:
    """Where no heading is known, the data start at the first label that looks like the others."""
    table = file.table
    if (rows := table.below_header()) is not None:
        return rows
    if mostly([is_number(line.cell(label)) for line in table.rows[:SAMPLE_ROWS]]):
        return file.data_rows(lambda line: is_number(line.cell(label)))
    counts = Counter(filter(None, (line.cell(label) for line in table.rows)))
    return file.data_rows(lambda line: counts[line.cell(label)] > 1)


def _label_of(file: TestSet, line: Line, at: int, task: PredictionTask | None) -> str | tuple[str, ...]:
    """A row's label, or its several labels. It is empty if the row has none."""
    cell = line.cell(at)
    if isinstance(cell, Nested):
        if not isinstance(cell.value, list) or not all(isinstance(name, str | int | float) for name in cell.value):
            raise file.error(line.number, "expected a label or a list of labels")
        return tuple(filter(str.strip, map(str, cell.value)))
    if cell and task == "multilabel":
        return tuple(filter(str.strip, re.split("[,;|，；、]", cell))) or (cell,)
    return cell


def _choices(file: TestSet, rows: list[Line], prompts: list[str], endings: list[int], labels: list[Any]) -> Examples:
    pairs = [tuple(filter(None, map(line.cell, endings))) for line in rows]
    numbers = [parse_rating(str(label)) for label in labels]
    first = 1 if 0 not in numbers and len(endings) in numbers else 0  # Some sets count from 1.
    if all(number is None for number in numbers):
        numbers = [_LETTERS.get(str(label).upper()) for label in labels]
    targets = []
    for line, number, choices in zip(rows, numbers, pairs, strict=True):
        has_gap = not all(map(line.cell, endings[: len(choices)]))
        if number is None or number - first not in range(len(choices)) or has_gap:
            raise file.error(line.number, "expected a prompt, its endings, and the right ending's number or letter")
        targets.append(int(number) - first)
    return Examples("choice", prompts, targets, pairs)


def _label_lines(file: TestSet, task: PredictionTask | None) -> Examples:
    texts: list[str] = []
    labels: list[Any] = []
    unlabelled = []
    for number, line in enumerate(file.lines, 1):
        parts = line.split(None, 1)
        if len(parts) == 2 and parts[0].startswith(LABEL_PREFIX) and LABEL_PREFIX not in parts[1]:  # The usual line.
            texts.append(parts[1].rstrip())
            labels.append(parts[0].removeprefix(LABEL_PREFIX))
        elif own := [word.removeprefix(LABEL_PREFIX) for word in line.split() if word.startswith(LABEL_PREFIX)]:
            texts.append(" ".join(word for word in line.split() if not word.startswith(LABEL_PREFIX)))
            labels.append(tuple(own))
        elif line.strip():
            unlabelled.append(number)
    _note_unlabelled(file, unlabelled)
    return with_labels(texts, labels, None, task)


def _tagged_sentences(file: TestSet, may_be_plain: bool) -> Examples:
    """Tokens are joined by spaces, except beside Chinese. A plain tag, such as a part of speech, marks one token."""
    sentences = file.tagged(any_tags=True) if may_be_plain else []
    is_chunked = not may_be_plain or mostly([is_chunk_tag(tag) for sentence in sentences for _, tag in sentence])
    texts, targets = [], []
    for sentence in file.tagged() if is_chunked else sentences:
        words = [word for word, _ in sentence]
        tags = [tag if is_chunked else f"S-{tag}" for _, tag in sentence]
        gaps = ["" if _UNSPACED.search(left[-1] + right[0]) else " " for left, right in pairwise(words)]
        spaced = [word + gap for word, gap in zip(words, [*gaps, ""], strict=True)]
        text, starts = "".join(spaced), [0, *accumulate(map(len, spaced))]
        entities = []
        for label, first, last in entity_spans(tags, [0] * len(tags)):
            start, end = starts[first], starts[last - 1] + len(words[last - 1])
            entities.append(Entity(text[start:end], label, start, end))
        texts.append(text)
        targets.append(entities)
    return Examples("tagging", texts, targets)
