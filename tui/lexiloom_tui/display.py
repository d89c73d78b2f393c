"""Showing users' text, in both interfaces. It is never read as markup, and never reaches the terminal as a command."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping

from rich.text import Text

import lexiloom as lx

Confusion = Mapping[str, Mapping[str, int]]

# Control characters, the marks that reorder a line, and surrogates, which UTF-8 cannot carry.
UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    """The text on one line, with unsafe characters spelt out as escapes."""
    return UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def plain(text: str, style: str = "") -> Text:
    return Text(visible(text), style)


def token_label(token: str) -> str:
    """A token as it is shown in a table, where a blank one needs a sign."""
    return visible(token) if token.strip() else visible(token).replace(" ", "␣").replace("\u3000", "␣")


def hit_place(hit: lx.FileHit | lx.Occurrence, source: str) -> str | int:
    """A line's number, after its file's name if a folder or an archive was searched."""
    inside = hit.file.removeprefix(os.path.normpath(os.path.expanduser(source)))
    return f"{inside[1:]}:{hit.line}" if inside != hit.file and inside else hit.line


def score_bar(score: float, width: int = 20) -> str:
    whole, rest = divmod(round(max(0.0, min(score, 1.0)) * width * 2), 2)
    return "━" * whole + "╸" * rest


def model_facts(model: lx.Model | lx.TextEmbedder) -> dict[str, object]:
    """What `lexiloom info` and the app say of a model."""
    facts: dict[str, object] = {"words": len(model)} if isinstance(model, lx.Model) else {"spec": model.spec}
    facts["dim"] = model.dim
    if tokenizer := getattr(model, "tokenizer", None):
        facts["tokenizer"] = tokenizer.spec
    if training := model.training:
        facts |= {"embedder": training.embedder, "options": training.options, "tokens": training.tokens}
        for name, values in {"losses": training.losses, **training.measures}.items():
            facts[name] = [round(value, 4) for value in values]
    return facts | {"notes": model.report.lines()}


def predictor_facts(predictor: lx.Predictor) -> dict[str, object]:
    """What `lexiloom info` and `fit` say of a predictor."""
    facts: dict[str, object] = {"task": predictor.task}
    if labels := getattr(predictor, "labels", None):
        facts["labels"] = labels
    if predictor.tokenizer:
        facts["tokenizer"] = predictor.tokenizer.spec
    if training := predictor.training:
        facts |= {"method": training.embedder, "options": training.options, "rows": predictor.report.rows}
        facts["held_back"] = {name: round(values[-1], 4) for name, values in training.measures.items() if values}
    return facts | {"notes": predictor.report.lines()}


def confusion_matrix(confusion: Confusion) -> tuple[list[str], list[list[str | int]]]:
    """The predicted labels, and a row for each right label. Rows that got no prediction are counted under -."""
    labels = sorted(set(confusion).union(*confusion.values()))
    rows: list[list[str | int]] = [
        [right, *(row.get(label, 0) for label in labels)] for right, row in confusion.items()
    ]
    return [label or "-" for label in labels], rows


def commonest_confusions(confusion: Confusion) -> list[tuple[str, str, int]]:
    cells = [(right, label or "-", count) for right, row in confusion.items() for label, count in row.items()]
    return sorted((cell for cell in cells if cell[0] != cell[1]), key=lambda cell: -cell[2])


def example_words(model: lx.Model, count: int) -> list[str]:
    """Words to try first: common enough to be well learned, and past the function words at the very top."""
    words = model.completions("", 2000)
    telling = [word for word in words if word.isalpha() and len(word.encode()) > 5] or words
    return telling[:count]


def error_message(error: Exception) -> str:
    return visible(str(error) if isinstance(error, lx.LexiloomError) else f"{type(error).__name__}: {error}")
