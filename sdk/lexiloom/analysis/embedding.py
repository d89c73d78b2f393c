"""Embedding a file of any size into another file, row for row."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec
import numpy as np

from lexiloom.base.arrays import Floats
from lexiloom.base.errors import EmptyTextError, OutputError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader
from lexiloom.io.atomic import check_writable, open_output
from lexiloom.io.number_text import format_rows
from lexiloom.io.paths import StrPath, content_suffix
from lexiloom.tokens.chunks import CHUNK_CHARACTERS, text_chunks
from lexiloom.vectors.embedder import Embedder

_NUMBERS_AT_ONCE = 1 << 24
_UNKNOWN_TOKENS_KEPT = 100_000  # Beyond these, only the commonest are remembered, so memory stays bounded.

_Batches = Iterator[tuple[list[str], Floats]]


def write_vectors(
    embedder: Embedder, files: Sequence[StrPath], output: StrPath, reading: ReadOptions, **options: Any
) -> Report:
    """`options` go to the embedder's `embed`."""
    write = _WRITERS.get(".jsonl" if content_suffix(output) == ".jsonl" else Path(output).suffix.lower())
    if write is None:
        raise OutputError(f"Cannot tell what to write to {output}. Give a name that ends in {', '.join(_WRITERS)}.")
    reader = RowReader(reading)
    check_writable(output, inputs=files)
    tally = Tally()
    with open_output(output) as file:
        rows = (row for path in files for row in reader.rows(path))
        write(file, tally.embed(embedder, rows, **options), embedder.dim)
    return tally.report().with_reading(msgspec.structs.replace(reader.report(), skipped_rows=0))  # None is skipped.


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


def _write_parquet(file: BinaryIO, batches: _Batches, dim: int) -> None:
    import pyarrow
    import pyarrow.parquet

    schema = pyarrow.schema({"text": pyarrow.large_string(), "vector": pyarrow.list_(pyarrow.float32(), dim)})
    with pyarrow.parquet.ParquetWriter(file, schema, use_dictionary=False) as writer:
        for texts, vectors in batches:
            column = pyarrow.FixedSizeListArray.from_arrays(pyarrow.array(vectors.ravel()), dim)
            writer.write_table(pyarrow.table([list(map(_encoded, texts)), column], schema=schema))


def _write_json_lines(file: BinaryIO, batches: _Batches, dim: int) -> None:
    for texts, vectors in batches:
        for text, numbers in zip(texts, format_rows(vectors, ","), strict=True):
            file.write(b'{"text":%s,"vector":[%s]}\n' % (msgspec.json.encode(_encoded(text)), numbers))


def _encoded(text: str) -> str:
    """JSON input can hold a lone surrogate, which no output can."""
    return text.encode(errors="replace").decode()


_WRITERS: dict[str, Callable[[BinaryIO, _Batches, int], None]] = {
    ".npy": _write_npy,
    ".parquet": _write_parquet,
    ".jsonl": _write_json_lines,
}
