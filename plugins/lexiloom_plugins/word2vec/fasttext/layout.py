"""The parts of Facebook's .bin and .ftz files, for vectors and classifiers alike.

After the header come the entries (a word or a label, NUL, a count and a type), the buckets that pruning kept, the input
matrix (the words' rows and then the buckets'), and the output matrix. Each matrix has a flag for "quantized", its
shape, and its values. Every size is checked against the file before it is used, since kernels check no bounds.
"""

import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext import MAX_N
from lexiloom_plugins.word2vec.fasttext.header import FIELDS, MAGIC, VERSION, Header, is_plausible
from lexiloom_plugins.word2vec.fasttext.ngrams import Rows
from lexiloom_plugins.word2vec.fasttext.quantization import CENTROIDS, Quantized

_WORD_ENTRY, _LABEL_ENTRY = (re.compile(rb"([^\0]*+)\0(.{8})" + kind, re.DOTALL) for kind in (rb"\x00", rb"\x01"))
_NOT_PRUNED = -1
_NUMBERS_AT_ONCE = 1 << 22


@dataclass(frozen=True)
class Contents:
    header: Header
    version: int
    """0 for a file from before 2017."""
    words: list[bytes]
    word_counts: lx.Longs
    labels: list[bytes]
    label_counts: lx.Longs
    kept_buckets: lx.Codes | None
    """In a pruned file, the buckets that have a row, in ascending order, as their rows are."""
    inputs: lx.Floats | Quantized
    outputs: lx.Floats | Quantized
    rest: memoryview
    """What follows the matrices. Facebook's library never reads it."""


def read_contents(file: lx.VectorFile) -> Contents:
    """The words are only those that the file's `limit` wants."""
    reader = _Reader(file.name, file.mapped().data)
    # Files from before 2017 lack the magic number and version, the count of kept buckets, and each matrix's flag.
    is_modern = file.head.startswith(MAGIC)
    version = reader.fields("<4xi")[0] if is_modern else 0
    header = Header(*reader.fields(FIELDS.format))
    if version > VERSION or (is_modern and version < 1) or not is_plausible(header):
        raise lx.InputError(f"{file.name} has a fastText header that is damaged, or of a version after {VERSION}.")
    file.check_dim(header.dim)
    if header.is_supervised and version < VERSION:  # The library ignores the n-gram lengths of such classifiers.
        header = header._replace(max_n=0)
    if max(header.min_n, header.max_n, header.word_ngrams) > MAX_N:
        raise lx.InputError(f"{file.name} is damaged, or has n-grams longer than the {MAX_N} that lexiloom reads.")
    kept = reader.fields("<q")[0] if is_modern else _NOT_PRUNED
    words, word_counts = reader.entries(_WORD_ENTRY, header.words, file.wanted)
    labels, label_counts = reader.entries(_LABEL_ENTRY, header.labels, header.labels)
    buckets, places = reader.array("<u4", 2 * max(kept, 0)).reshape(-1, 2).T

    is_quantized = is_modern and reader.flag()
    inputs = reader.matrix(header.dim, is_quantized)
    if inputs.shape[0] != header.words + (header.buckets if kept < 0 else kept):
        raise lx.InputError(f"{file.name} is damaged: its words do not fit its matrix.")
    outputs = reader.matrix(header.dim, is_modern and reader.flag() and is_quantized)
    kept_buckets = None
    if kept >= 0:
        order = np.argsort(buckets)
        kept_buckets = buckets[order]
        is_distinct = (kept_buckets[1:] > kept_buckets[:-1]).all()
        if not (isinstance(inputs, Quantized) and is_distinct and (buckets < header.buckets).all()):
            raise lx.InputError(f"{file.name} is damaged: its list of pruned n-grams does not fit its matrix.")
        if not np.array_equal(np.sort(places), np.arange(kept)):
            raise lx.InputError(f"{file.name} is damaged: its pruned n-grams do not each have a row.")
        inputs = inputs.take(np.append(np.arange(header.words), places[order].astype(np.int64) + header.words))
    rest = reader.data[reader.at :]
    return Contents(header, version, words, word_counts, labels, label_counts, kept_buckets, inputs, outputs, rest)


class _Reader:
    """Takes one part after another from a file's bytes. Arrays are views of them."""

    def __init__(self, name: str, data: memoryview) -> None:
        self.name, self.data, self.at = name, data, 0

    def fields(self, format: str) -> tuple[Any, ...]:
        return struct.unpack(format, self._take(struct.calcsize(format)))

    def array(self, dtype: str, count: int) -> NDArray[Any]:
        return np.frombuffer(self._take(count * np.dtype(dtype).itemsize), dtype)

    def flag(self) -> bool:
        (value,) = self.fields("B")
        if value > 1:
            raise self._damaged("a flag is neither 0 nor 1")
        return bool(value)

    def entries(self, pattern: re.Pattern[bytes], count: int, wanted: int) -> tuple[list[bytes], lx.Longs]:
        """The first `wanted` of so many entries, and their counts."""
        names: list[bytes] = []
        counts = bytearray()
        for number in range(count):
            entry = pattern.match(self.data, self.at)
            if entry is None:
                raise self._damaged(f"entry {number + 1:,} of {count:,} cannot be read")
            if number < wanted:
                names.append(entry[1])
                counts += entry[2]
            self.at = entry.end()
        return names, np.frombuffer(counts, "<i8")

    def matrix(self, dim: int, is_quantized: bool) -> lx.Floats | Quantized:
        has_norms = is_quantized and self.flag()
        rows, columns = self.fields("<2q")
        if columns != dim or not 0 <= rows < 2**31:
            raise self._damaged(f"a matrix of {rows:,} x {columns:,} does not fit the header")
        if not is_quantized:
            return self.array("<f4", rows * dim).reshape(rows, dim)
        codes = self.array("u1", self.fields("<i")[0])
        centroids, run, runs = self._quantizer(dim)
        if len(codes) != rows * runs:
            raise self._damaged(f"{len(codes):,} codes do not fit a matrix of {rows:,} rows")
        norms = np.ones(rows, np.float32)
        if has_norms:
            norm_codes = self.array("u1", rows)
            norms = self._quantizer(1)[0][norm_codes]
        return Quantized(codes.reshape(rows, runs), centroids, run, norms)

    def _quantizer(self, dim: int) -> tuple[lx.Floats, int, int]:
        """The centroids, the columns in a run, and the number of runs."""
        own_dim, runs, run, last_run = self.fields("<4i")
        if own_dim != dim or not (runs > 0 and 0 < last_run <= run and (runs - 1) * run + last_run == dim):
            raise self._damaged(f"a quantizer does not fit vectors of {dim:,} numbers")
        return self.array("<f4", dim * CENTROIDS).copy(), run, runs

    def _take(self, size: int) -> memoryview:
        if not 0 <= size <= len(self.data) - self.at:
            raise self._damaged(f"{size:,} bytes are promised, and {len(self.data) - self.at:,} are left")
        self.at += size
        return self.data[self.at - size : self.at]

    def _damaged(self, problem: str) -> lx.InputError:
        return lx.InputError(f"{self.name}, byte {self.at:,}: {problem}. The file is damaged or cut short.")


def write_entries(file: BinaryIO, header: Header, names: Iterable[bytes], counts: Iterable[int]) -> None:
    """All that comes before the matrices. `names` are the words and then the labels."""
    try:
        fields = FIELDS.pack(*header)
    except struct.error as error:
        raise lx.OutputError(f"Facebook's .bin cannot hold the model's options: {error}. Save it as .loom.") from None
    file.write(MAGIC + struct.pack("<i", VERSION) + fields + struct.pack("<q", _NOT_PRUNED))
    entries = enumerate(zip(names, counts, strict=True))
    file.write(b"".join(name + struct.pack("<xq?", count, at >= header.words) for at, (name, count) in entries))


def write_shape(file: BinaryIO, rows: int, dim: int) -> None:
    """The start of a matrix that is not quantized."""
    file.write(struct.pack("<?2q", False, rows, dim))


def write_rows(file: BinaryIO, rows: Rows, places: lx.Codes | None, count: int, dim: int | None = None) -> None:
    """`count` rows: the given ones in their ascending `places`, and zeros in all others. Zeros widen them to `dim`."""
    width = rows.shape[1]
    step = max(1, _NUMBERS_AT_ONCE // (dim or width))
    for start in range(0, count, step):
        block = np.zeros((min(step, count - start), dim or width), "<f4")
        if places is None:
            block[:, :width] = rows[start : start + len(block)]
        else:
            first, past = np.searchsorted(places, np.array([start, start + len(block)], np.uint32)).tolist()
            block[places[first:past] - start, :width] = rows[first:past]
        file.write(block.data)
        lx.advance(lx.Progress("Writing", start + len(block), count, "rows"))
