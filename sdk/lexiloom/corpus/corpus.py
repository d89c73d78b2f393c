"""A tokenized corpus: its vocabulary in memory, and its ids in a temporary file."""

import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Final

import msgspec
import numpy as np

from lexiloom.arrays import Floats, Ints, Longs
from lexiloom.errors import OutputError, TrainingError
from lexiloom.files.tensors import Arrays
from lexiloom.loom import Training
from lexiloom.plugins.options import Options
from lexiloom.progress import Progress, advance
from lexiloom.report import Report
from lexiloom.tokens.batch import TextBatch, TokenBatch
from lexiloom.tokens.interner import Interner
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model

LINE_END: Final = -1
"""The id that follows each line."""

_DROPPED = -2
_BLOCK_IDS = 1 << 18
_ID_BYTES = 4


class Corpus:
    """A stream of int32 ids, with `LINE_END` after each line. Get one from `Source.tokenize`.

    Word `i` is `words[i]` and occurs `counts[i]` times; the commonest comes first. `tokens` is the sum of the
    counts, and `len(corpus)` also counts the line ends.
    """

    def __init__(
        self, batches: Iterable[TokenBatch], min_count: int, tokenizer: Tokenizer | None, report: Callable[[], Report]
    ) -> None:
        """The last row of each batch is a line that the next batch continues."""
        self.tokenizer = tokenizer
        self._lock = threading.Lock()
        self._length = 0
        with _scratch_space():
            self._file = tempfile.TemporaryFile(prefix="lexiloom-")  # noqa: SIM115 (it lives as long as we do)
        weakref.finalize(self, self._file.close)
        seen, counts = self._record(batches)
        counts *= np.fromiter(map(str.strip, seen), np.bool_, len(seen))
        kept = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= min_count)]
        if not counts.any():
            raise TrainingError("The corpus has no words: it is empty, or the tokenizer drops everything in it.")
        if not len(kept):
            raise TrainingError(
                f"No word occurs min_count={min_count} times; the commonest, {seen[counts.argmax()]!r:.40},"
                f" has a count of {counts.max()}. Lower min_count, or give more text."
            )
        self.words = [seen[number] for number in kept.tolist()]
        self.counts: Longs = counts[kept]
        self.tokens = int(self.counts.sum())
        self.report = msgspec.structs.replace(
            report(), rare_words=int(np.count_nonzero(counts)) - len(kept), rare_tokens=int(counts.sum()) - self.tokens
        )
        self._renumber(kept, len(seen))

    def __len__(self) -> int:
        return self._length

    def read(self, start: int, stop: int) -> Ints:
        """Part of the stream. Any thread may call this."""
        ids = np.empty(max(0, min(stop, self._length) - start), np.int32)
        with self._lock:
            self._file.seek(start * _ID_BYTES)
            self._file.readinto(ids.data.cast("B"))
        return ids

    def sentences(self) -> Iterator[Ints]:
        """The ids of each line that has any."""
        unfinished: list[Ints] = []
        for start in range(0, self._length, _BLOCK_IDS):
            ids = self.read(start, start + _BLOCK_IDS)
            begin = 0
            for end in np.flatnonzero(ids == LINE_END).tolist():
                if len(line := np.concatenate([*unfinished, ids[begin:end]])):
                    yield line
                unfinished, begin = [], end + 1
            unfinished.append(ids[begin:])

    def model(
        self,
        vectors: Floats,
        embedder: str,
        options: Options,
        losses: Sequence[float] = (),
        arrays: Arrays | None = None,
    ) -> Model:
        """The model that has one of `vectors` for each word, and remembers this corpus's tokenizer and counts."""
        training = Training(embedder=embedder, options=options.to_dict(), losses=tuple(losses), tokens=self.tokens)
        return Model(
            self.words,
            vectors,
            counts=self.counts,
            tokenizer=self.tokenizer,
            training=training,
            report=self.report,
            arrays=arrays,
        )

    def _record(self, batches: Iterable[TokenBatch]) -> tuple[list[str], Longs]:
        """Write the tokens with numbers in order of appearance, since the counts are not known yet."""
        numbers = Interner()
        counts = np.zeros(0, np.int64)
        for batch in batches:
            lexicon = TextBatch(batch.lexicon)
            number_of = numbers.add(lexicon.codes, lexicon.spans)
            if len(numbers) > len(counts):
                counts = np.pad(counts, (0, len(numbers)))
            np.add.at(counts, number_of, np.bincount(batch.ids, minlength=len(number_of)))
            self._length += self._write(self._length, np.insert(number_of.take(batch.ids), batch.rows[1:-1], LINE_END))
        return numbers.strings(), counts[: len(numbers)]

    def _renumber(self, kept: Longs, seen: int) -> None:
        """Rewrite the file in place with the final ids, closing the gaps that dropped words leave."""
        final = np.full(seen + 1, _DROPPED, np.int32)
        final[kept] = np.arange(len(kept))
        final[LINE_END] = LINE_END
        written = 0
        for start in range(0, self._length, _BLOCK_IDS):
            ids = final.take(self.read(start, start + _BLOCK_IDS))
            written += self._write(written, ids[ids != _DROPPED])
            advance(Progress("Numbering words", min(start + _BLOCK_IDS, self._length), self._length, "tokens"))
        self._length = written
        self._file.truncate(written * _ID_BYTES)

    def _write(self, position: int, ids: Ints) -> int:
        with _scratch_space():
            self._file.seek(position * _ID_BYTES)
            self._file.write(ids.data)
            self._file.flush()
        return len(ids)


@contextmanager
def _scratch_space() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"Cannot write the tokenized corpus to the temporary folder: {error.strerror}."
            " It needs 4 bytes for each token; set TMPDIR to a folder with room."
        ) from error
