"""Embedding a file of any size into another file, row for row."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import Any, BinaryIO

import msgspec
import numpy as np

from lexiloom.base.arrays import Floats
from lexiloom.base.errors import EmptyTextError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader
from lexiloom.io.atomic import check_writable, open_output
from lexiloom.io.paths import StrPath
from lexiloom.io.tables.columns import Columns, RowBatch
from lexiloom.io.tables.writer import OUTPUT_SUFFIXES, SPREADSHEET_SUFFIXES, output_suffix, write_table
from lexiloom.tokens.chunks import CHUNK_CHARACTERS, text_chunks
from lexiloom.vectors.embedder import Embedder

_NUMBERS_AT_ONCE = 1 << 24
_UNKNOWN_TOKENS_KEPT = 100_000  # Beyond these, only the commonest are remembered, so memory stays bounded.

_Batches = Iterator[tuple[list[str], Floats]]


def write_vectors(
    embedder: Embedder,
    files: Sequence[StrPath],
    output: StrPath,
    reading: ReadOptions,
    own_columns: bool = True,
    **options: Any,
) -> Report:
    """`options` go to the embedder's `embed`."""
    suffix = output_suffix(output, (".npy", *OUTPUT_SUFFIXES))
    check_writable(output, inputs=files)
    reader, tally, notes = RowReader(reading), Tally(), list[str]()
    # Programs that read Parquet or JSON Lines find these two names, whatever the input's columns are called.
    reserved = () if suffix in SPREADSHEET_SUFFIXES else ("text", "vector")

    def results(texts: Iterator[str]) -> Iterator[Columns]:
        no_rows = list[str](), np.zeros((0, embedder.dim), np.float32)  # Even an empty input gets a header.
        for chunk, vectors in chain([no_rows], tally.embed(embedder, texts, **options)):
            yield {"text": chunk, "vector": vectors} if reserved else {"vector": vectors}

    texts = (row for path in files for row in reader.rows(path))
    if suffix == ".npy":
        with open_output(output) as file:
            _write_npy(file, tally.embed(embedder, texts, **options), embedder.dim)
    else:
        batches = (batch for path in files for batch in reader.batches(path))
        if not own_columns:
            batches = (RowBatch(batch.texts, {}, "text") for batch in batches)
        _, notes = write_table(output, batches, results, reserved=reserved)
    read = reader.report()  # An empty row gets a vector too, so none is skipped.
    return tally.report().with_reading(msgspec.structs.replace(read, skipped_rows=0, notes=(*read.notes, *notes)))


class Tally:
    """Embeds a stream of texts in batches, and adds up their reports."""

    def __init__(self) -> None:
        self._rows = 0
        self._empty: list[int] = []
        self._unknown: Counter[str] = Counter()
        self._notes: dict[str, None] = {}

    def embed(self, embedder: Embedder, texts: Iterable[str], **options: Any) -> _Batches:
        step = max(1, _NUMBERS_AT_ONCE // embedder.dim)
        for chunk in text_chunks(texts, 8 * CHUNK_CHARACTERS, most_texts=step):
            try:
                vectors = embedder.embed(chunk, report=self.add, **options)
            except EmptyTextError as error:
                raise EmptyTextError(self._rows + error.row, error.text) from None
            self._rows += len(chunk)
            yield chunk, vectors
            advance(Progress("Embedding", self._rows, None, "texts"))
        advance(Progress("Embedding", self._rows, self._rows, "texts"))

    def report(self) -> Report:
        return Report(
            rows=self._rows, unknown_tokens=dict(self._unknown), empty_rows=tuple(self._empty), notes=tuple(self._notes)
        )

    def add(self, report: Report, rows: int = 0) -> None:
        self._empty += (self._rows + row for row in report.empty_rows)
        self._rows += rows
        self._unknown.update(report.unknown_tokens)
        self._notes |= dict.fromkeys(report.notes)
        if len(self._unknown) > 2 * _UNKNOWN_TOKENS_KEPT:
            self._unknown = Counter(dict(self._unknown.most_common(_UNKNOWN_TOKENS_KEPT)))
            self._notes["Only the commonest unknown tokens are counted."] = None


def _write_npy(file: BinaryIO, batches: _Batches, dim: int) -> None:
    def write_header(rows: int) -> None:
        # numpy leaves room in a header for the first dimension to grow.
        np.lib.format.write_array_header_1_0(file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)})

    rows = 0
    write_header(rows)
    for _, vectors in batches:
        file.write(np.ascontiguousarray(vectors, "<f4").data)
        rows += len(vectors)
    file.seek(0)
    write_header(rows)
