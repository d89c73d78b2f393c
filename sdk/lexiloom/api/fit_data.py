"""The examples that `lx.fit` is given: making them from lists, and checking that a method can learn from them."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from numbers import Integral
from typing import Any

from lexiloom.base.errors import InputError, OptionError
from lexiloom.evaluation.labelled import with_labels
from lexiloom.plugins.registry import Registry
from lexiloom.plugins.specs import PredictorSpec
from lexiloom.prediction.examples import Answer, Entity, Examples, PredictionTask
from lexiloom.tokens.chunks import text_list

_TASK_NAMES = {
    "classification": "one label for each text",
    "multilabel": "several labels to a text",
    "regression": "scores",
    "tagging": "tagged tokens",
    "answering": "questions and answers",
    "choice": "multiple choice",
}
_FEWEST_ROWS_TO_DOUBT_LABELS = 50


def examples_from_lists(
    data: Iterable[Any], labels: Iterable[Any] | None, pairs: Iterable[Any] | None, task: PredictionTask | None
) -> tuple[Examples, list[str]]:
    """The examples, and notes. None, NaN and "" are missing labels, and None and NaN are empty texts."""
    if isinstance(labels, str | Mapping) or not isinstance(labels, Iterable):
        raise OptionError("With a list of texts, give `labels`: a list with one for each text.")
    is_column = (isinstance(data, Iterable) and not hasattr(data, "keys")) or hasattr(data, "dtype")
    texts = text_list(["" if _is_missing(text) else text for text in data] if is_column else data)
    targets = [_plain(label) for label in labels]
    seconds = None if pairs is None else [_plain(pair) for pair in pairs]
    for name, values in {"labels": targets, "pairs": texts if seconds is None else seconds}.items():
        if len(values) != len(texts):
            raise InputError(f"There are {len(texts):,} texts and {len(values):,} {name}. Give one for each text.")
    task = task or _task_of(targets, seconds)
    may_be_none = task in ("tagging", "answering")
    rows = [row for row, label in enumerate(targets) if not _is_missing(label) and (may_be_none or label != ())]
    notes = (
        [f"Left out the texts that have no label, {len(texts) - len(rows):,} in all."] if len(rows) < len(texts) else []
    )
    kept = Examples(task or "classification", texts, targets, seconds).take(rows)
    if kept.pairs is not None:
        text_list([text for endings in kept.pairs for text in text_list(endings)] if task == "choice" else kept.pairs)
    if task in ("tagging", "answering", "choice"):
        _check_targets(kept, rows)
        return kept, notes
    _check_labels(kept.targets, rows)
    return with_labels(kept.texts, kept.targets, kept.pairs, task), notes


def checked_examples(examples: Examples, spec: PredictorSpec, plugins: Registry, notes: list[str]) -> Examples:
    """The rows that have a text. Raises if the method cannot learn their task, or there is nothing to learn."""
    if not _can_learn(spec, examples):
        able = [name for name, other in plugins.specs(PredictorSpec).items() if _can_learn(other, examples)]
        kind = "pairs of texts" if examples.task in spec.tasks else _TASK_NAMES[examples.task]
        advice = f" Use {' or '.join(able)}." if able else ""
        if examples.task == "regression":
            advice += ' To take each number as a label, pass task="classification" (--task).'
        raise OptionError(f"{spec.name} cannot learn from {kind}.{advice}")
    if not all(map(str.strip, examples.texts)):
        filled = examples.take(row for row, text in enumerate(examples.texts) if text.strip())
        notes.append(f"Left out the rows that have no text, {len(examples) - len(filled):,} in all.")
        examples = filled
    if not examples:
        raise InputError("There is no row with both a text and a label.")
    labels = examples.labels
    if examples.task in ("classification", "multilabel") and len(labels) < 2:
        raise InputError(f"Every row has the label {labels[0][:60]!r}. A classifier needs examples of at least two.")
    if examples.task == "regression" and len(set(examples.targets)) < 2:
        raise InputError(f"Every row has the score {examples.targets[0]}, so there is nothing to learn.")
    if examples.task in ("tagging", "answering") and not any(examples.targets):
        raise InputError("No row has an entity or an answer, so there is nothing to learn.")
    if examples.task == "classification" and len(labels) > max(0.9 * len(examples), _FEWEST_ROWS_TO_DOUBT_LABELS):
        raise InputError(
            f"Nearly every row has a label of its own, such as {labels[0][:60]!r}. Is `label` the right column?"
        )
    if broken := [label for label in labels if label.encode(errors="ignore").decode() != label]:
        raise InputError(f"The label {broken[0][:60]!a} is not valid Unicode. Check how its file was decoded.")
    notes += _case_notes(labels)
    return examples


def _can_learn(spec: PredictorSpec, examples: Examples) -> bool:
    return examples.task in spec.tasks and (spec.pairs or examples.pairs is None)


def _case_notes(labels: list[str]) -> list[str]:
    spellings = defaultdict(list)
    for label in labels:
        spellings[label.casefold()].append(repr(label[:40]))
    alike = [" and ".join(names) for names in spellings.values() if len(names) > 1]
    return [f"The labels {names} differ only in case, and are kept apart." for names in alike[:3]]


def _task_of(targets: list[Any], pairs: list[Any] | None) -> PredictionTask | None:
    first = next((target[0] for target in targets if isinstance(target, tuple) and target), None)
    if isinstance(first, Entity):
        return "tagging"
    if isinstance(first, Answer):
        return "answering"
    return "choice" if pairs and isinstance(pairs[0], tuple) else None


def _check_labels(labels: list[Any], rows: list[int]) -> None:
    """Each is a name or a number, or a tuple of those."""
    if all(issubclass(kind, str | int | float) for kind in set(map(type, labels))):
        return
    for row, label in zip(rows, labels, strict=True):
        for name in label if isinstance(label, tuple) else (label,):
            if isinstance(name, tuple) or not isinstance(name, Hashable) or _is_missing(name):
                raise InputError(f"Label {row} must be a name, a number or a list of those, not {label!r:.60}.")
    widths = {len(label) if isinstance(label, tuple) else 1 for label in labels}
    if len(widths) == 1 and widths != {1} and {name for label in labels for name in label} <= {0, 1}:
        raise InputError("The labels are one-hot rows of 0 and 1. Give each text its label's name, or a list of names.")


def _check_targets(examples: Examples, rows: list[int]) -> None:
    if (examples.pairs is None) != (examples.task == "tagging"):
        raise OptionError(f"The task {examples.task} takes {'no ' if examples.pairs else ''}`pairs`.")
    kind = Entity if examples.task == "tagging" else Answer
    for at, (text, target) in enumerate(zip(examples.texts, examples.targets, strict=True)):
        if examples.task == "choice":
            assert examples.pairs is not None
            if not isinstance(target, Integral) or int(target) not in range(len(examples.pairs[at])):
                raise InputError(f"Label {rows[at]} must be the position of one of its endings, not {target!r:.60}.")
        elif not isinstance(target, tuple) or not all(
            isinstance(span, kind) and span.text and text[span.start : span.end] == span.text for span in target
        ):
            raise InputError(f"Label {rows[at]} must be a list of lx.{kind.__name__}, each a span of its text.")


def _plain(value: Any) -> Any:
    """numpy's values as Python's, and a list as a tuple."""
    if isinstance(value, Entity | Answer):
        return (value,)
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, set):
        return tuple(sorted(value))
    return tuple(value) if isinstance(value, list) else value


def _is_missing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (value != value) is not False  # NaN, or pandas' NA, whose comparisons give NA.
