"""What the readers and writers of other tools' vector files share: `limit`, repeated words and encodings."""

import itertools
import re
import tempfile
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import numpy as np

from lexiloom.base.arrays import Bytes, Floats
from lexiloom.base.capacity import check_disk, check_memory
from lexiloom.base.errors import InputError, OutputError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.io.encodings import check_encoding
from lexiloom.io.mapping import read_or_map
from lexiloom.io.matrix import Precision
from lexiloom.io.paths import StrPath
from lexiloom.io.row_buffer import RowBuffer
from lexiloom.io.scratch import ScratchArray
from lexiloom.io.streams import InputFile
from lexiloom.plugins.registry import Registry
from lexiloom.vectors.file_words import FileWords, are_utf8, other_encoding
from lexiloom.vectors.lexicon import SEPARATOR, Lexicon, pack
from lexiloom.vectors.model import Model

MAX_DIM = 1 << 16

_BLOCK_BYTES = 1 << 20
_LONGEST_LINE_BYTES = 1 << 24
_BLOCKS_PAST_LIMIT = 4
_TOO_LARGE = "Read only its first words, with `limit`; or make a .loom file of it, with `lexiloom convert`."

_destination: ContextVar[tuple[Precision, StrPath | None]] = ContextVar("destination", default=("float32", None))


@contextmanager
def reading_for(output: StrPath, precision: Precision) -> Iterator[None]:
    """Within this block, vector files are read into that precision, and a large one waits on the output's disk."""
    token = _destination.set((precision, output))
    try:
        yield
    finally:
        _destination.reset(token)


class VectorFile:
    """An open vector file. A reader takes `blocks` or `lines`, calls `add` as it goes, and ends with `model`.

    `head` is the file's first megabyte. `path` is set if the file lies on disk unpacked. `plugins` is the caller's
    registry.
    """

    def __init__(self, file: InputFile, limit: int | None, encoding: str | None, plugins: Registry) -> None:
        self.name = file.name
        self.path = file.plain_path
        self.head = file.stream.read(_BLOCK_BYTES)
        self.limit = limit
        self.notes: list[str] = []
        self.encoding = encoding and check_encoding(encoding)
        self._file = file
        self.plugins = plugins
        self._numbers_checked = 1 << 26
        self._precision, self._output = _destination.get()
        self._words = FileWords()
        self._rows = RowBuffer(0)

    def __len__(self) -> int:
        """The rows added so far."""
        return len(self._rows)

    @property
    def wanted(self) -> int:
        """How many more rows to read."""
        return (self.limit or 2**62) - len(self)

    def blocks(self) -> Iterator[bytes]:
        """The file's bytes from its start, unpacked."""
        unpacked = 0
        for block in self._blocks():
            self._file.check_growth(unpacked := unpacked + len(block))
            yield block

    def lines(self) -> Iterator[tuple[int, bytes]]:
        """Each line that is not blank, with its number, for as long as rows are `wanted`."""
        number, rest = 0, b""
        for block in itertools.chain(self.blocks(), [b"\n"]):
            *lines, rest = (rest + block).split(b"\n")
            if len(rest) > _LONGEST_LINE_BYTES:
                raise InputError(f"{self.name}, line {number + 1:,}: a line may have {_LONGEST_LINE_BYTES:,} bytes.")
            for line in lines:
                number += 1
                if number == 1:
                    line = line.removeprefix(BOM_UTF8)
                if self.wanted and line.strip():
                    yield number, line.rstrip(b"\r")
            if not self.wanted:
                return

    def _blocks(self) -> Iterator[bytes]:
        block, size = self.head, self._file.size
        while block:
            yield block
            advance(Progress("Loading", min(self._file.position(), (size or 1) - 1), size, "bytes"))
            block = self._file.stream.read(_BLOCK_BYTES)

    def mapped(self) -> Bytes:
        """All the bytes, mapped if they are many. A change stays private. A compressed file is unpacked first."""
        if self.path:
            return read_or_map(self.path, writable=True)
        unpacked = ScratchArray(np.uint8)
        for block in self._blocks():  # Rows of zeros pack very well, so only the disk sets a limit.
            check_disk(Path(tempfile.gettempdir()), len(block), f"Unpacking {self.name}", "Set TMPDIR.")
            unpacked.write(len(unpacked), np.frombuffer(block, np.uint8))
        return np.asarray(unpacked.mapped())

    def reserve(self, rows: int, dim: int) -> None:
        """Allocate at once, which is quicker than growing. Only for rows that the file is large enough to hold."""
        self._rows = RowBuffer(dim, self._precision, self._output)
        self._rows.reserve(rows)

    def add(self, words: Sequence[bytes], vectors: Floats) -> None:
        """The matrix grows with what is really there, so no header can make us allocate more."""
        start = len(self)
        if start and words and vectors.shape[1:] != (self._rows.dim,):
            raise InputError(f"{self.name}: word {start + 1:,} does not have {self._rows.dim} numbers.")
        if vectors.ndim != 2 or (words and len(vectors) != len(words)):
            raise InputError(f"{self.name}: word {start + 1:,} has no list of numbers.")
        if not words:
            return
        if vectors.shape[1] != self._rows.dim:
            self._rows = RowBuffer(vectors.shape[1], self._precision, self._output)
        if self._output is None and (numbers := (start + len(words)) * self._rows.dim) > self._numbers_checked:
            self._numbers_checked = numbers + (1 << 26)
            check_memory(4 * self._numbers_checked, self.name, _TOO_LARGE)
        self._rows.append(vectors.astype(np.float32, copy=False))
        self._words.add(words)

    def check_end(self) -> None:
        """Read on to a compressed file's checksum, which is at its end. After a `limit`, only if the end is near."""
        if self.path is None and self._file.size:
            for read in itertools.count(1):
                if not self._file.stream.read(_BLOCK_BYTES) or (self.limit and read == _BLOCKS_PAST_LIMIT):
                    return
                self._file.check_growth(read * _BLOCK_BYTES)

    def check_dim(self, dim: int) -> None:
        if not 1 <= dim <= MAX_DIM:
            raise InputError(f"{self.name} has vectors of {dim:,} numbers; lexiloom reads from 1 to {MAX_DIM:,}.")

    def check_count(self, promised: int) -> None:
        """Compare the header with what was read, unless the limit ended the reading early."""
        if len(self) > promised or (len(self) < promised and self.wanted):
            problem = "It is cut short." if len(self) < promised else "Correct the header, or remove it."
            raise InputError(
                f"{self.name}, line 1: the header says {promised:,} words, but {len(self):,} follow. {problem}"
            )

    def model(self) -> Model:
        """The rows that were added. Of a repeated word, the first is kept."""
        if not len(self):
            raise InputError(f"{self.name} holds no vectors.")
        packed = self._words.packed_utf8() if self.encoding is None else None
        packed = packed or b"".join([SEPARATOR, *map(pack, self._decode(self._words.batches))])
        self._words = FileWords()
        lexicon, repeats = Lexicon(packed).without_repeats()
        return self.finish(lexicon, self._rows.finish(without=repeats), repeated_words=len(repeats))

    def finish(self, words: Sequence[str] | Lexicon, vectors: Any, repeated_words: int = 0, **parts: Any) -> Model:
        """For a reader that builds its own arrays, of distinct words. `parts` are further arguments of `Model`."""
        if self.limit == len(words) + repeated_words:
            self.notes.append(f"Read only the first {self.limit:,} words.")
        advance(Progress("Loading", 1, 1, "bytes"))
        report = Report(encodings={self.encoding or "utf-8": 1}, repeated_words=repeated_words, notes=tuple(self.notes))
        lexicon = words if isinstance(words, Lexicon) else Lexicon.of_distinct(words)
        return Model(lexicon, vectors, report=report, plugins=self.plugins, **parts)

    def decode(self, words: Sequence[bytes]) -> list[str]:
        """A byte that cannot be decoded becomes a lone surrogate, so its word stays distinct and exports as it came."""
        (decoded,) = self._decode(lambda: [words])
        return decoded

    def _decode(self, batches: Callable[[], Iterable[Sequence[bytes]]]) -> Iterator[list[str]]:
        """The words' encoding is settled from all of them, before the first is decoded."""
        if self.encoding is None and not all(map(are_utf8, batches())):
            self.encoding = other_encoding(itertools.chain.from_iterable(batches()), self.name)
        damaged = 0
        for decoded in map(self._decoded, batches()):
            try:
                "".join(decoded).encode()
            except UnicodeEncodeError:
                damaged += sum(text.encode(errors="ignore").decode() != text for text in decoded)
            yield decoded
        if damaged:
            self.notes.append(f"{damaged:,} words are not valid {self.encoding or 'UTF-8'}; `encoding` names another.")

    def _decoded(self, words: Sequence[bytes]) -> list[str]:
        encoding = self.encoding or "utf-8"
        try:
            together = b"\0".join(words).decode(encoding, "surrogateescape").split("\0")
            return (
                together
                if len(together) == len(words)
                else [word.decode(encoding, "surrogateescape") for word in words]
            )
        except UnicodeError:
            raise InputError(f"The words of {self.name} are not {encoding}.") from None


def encode_words(model: Model, format: str, unfit: re.Pattern[str], encoding: str = "utf-8") -> list[bytes]:
    """The words for a writer. One in which `unfit` is found is refused, before anything has been written."""
    if refused := list(filter(unfit.search, model)):
        raise OutputError(
            f"The {format} format cannot hold the word {refused[0]!r:.60}, as other tools would find a separator in"
            f" it; the model has {len(refused):,} such words. Save it as .loom."
        )
    try:
        return [word.encode(encoding, "surrogateescape") for word in model]
    except UnicodeEncodeError as error:
        raise OutputError(f"The word {error.object!r:.60} is not Unicode text. Save the model as .loom.") from None
