"""Predicting for every row of a file."""

import os
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from lexiloom.api.tables import add_columns
from lexiloom.base.errors import OptionError
from lexiloom.base.progress import ProgressCallback
from lexiloom.base.report import Report
from lexiloom.corpus.rows import read_rows
from lexiloom.io.paths import STDIN, TABLE_SUFFIXES, StrPath, content_suffix
from lexiloom.prediction.predictor import Predictor
from lexiloom.tokens.chunks import text_chunks

Columns = str | int | Sequence[str | int] | None


def add_predictions(
    predictor: Predictor,
    source: StrPath,
    output: StrPath,
    *,
    column: str | int | None = None,
    pair: Columns = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **reading: Any,
) -> Report:
    """Write `source` to .csv, .xlsx, .parquet or .jsonl, with the predictions beside its own columns.

    `pair` names the column of the second texts or the questions, or the columns of the endings. In a table, both
    default to the headings that the predictor was fitted on. `reading` are the other `ReadOptions`.
    """
    rows = _RowPredictions(predictor, source, column, pair, reading)
    watching: dict[str, Any] = {"progress": progress, "cancel": cancel}
    return rows.added_to(add_columns(source, output, rows, column=rows.column, join=", ", **watching, **reading))


def predict_rows(
    predictor: Predictor,
    source: StrPath,
    *,
    column: str | int | None = None,
    pair: Columns = None,
    report: Callable[[Report], object] | None = None,
    **reading: Any,
) -> Iterator[Mapping[str, list[Any]]]:
    """Stream the columns that `add_predictions` would write, a batch of rows at a time. `report` is told at the end."""
    rows = _RowPredictions(predictor, source, column, pair, reading)
    read: list[Report] = []
    texts = read_rows(source, column=rows.column, report=read.append, **reading)
    yield from map(rows, text_chunks(texts, most_texts=predictor.batch_size))
    if report is not None:
        report(rows.added_to(read[0]))


class _RowPredictions:
    """Gives the new columns for each consecutive batch of a file's texts, and reads their pairs beside them."""

    def __init__(
        self, predictor: Predictor, source: StrPath, column: str | int | None, pair: Columns, reading: Mapping[str, Any]
    ) -> None:
        if column is None and predictor.training and content_suffix(source) in TABLE_SUFFIXES:
            fitted = predictor.training.options
            column, pair = fitted.get("column"), fitted.get("pair") if pair is None else pair
        names = [] if pair is None else [pair] if isinstance(pair, str | int) else list(pair)
        if names and os.fspath(source) == STDIN:
            raise OptionError("Pairs are read from a file, and not from standard input.")
        if len(names) > 1 and predictor.task != "choice":
            raise OptionError("Only multiple choice takes several columns as `pair` (--pair).")
        self.column = column
        self._predictor = predictor
        self._unanswered: list[int] = []
        self._done = 0
        columns = [read_rows(source, column=name, **reading) for name in names]
        self._pairs: Iterator[Any] | None = columns[0] if columns else None
        if columns and predictor.task == "choice":
            self._pairs = (list(filter(str.strip, endings)) for endings in zip(*columns, strict=True))

    def __call__(self, texts: list[str]) -> Mapping[str, list[Any]]:
        def note(report: Report) -> None:
            self._unanswered += [self._done + row for row in report.unanswered_rows]

        pairs = None if self._pairs is None else list(islice(self._pairs, len(texts)))
        columns = self._predictor.columns(texts, pairs, report=note)
        self._done += len(texts)
        return columns

    def added_to(self, report: Report) -> Report:
        return msgspec.structs.replace(report, unanswered_rows=tuple(self._unanswered))
