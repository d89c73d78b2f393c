"""A tokenized corpus: its vocabulary in memory, and its ids in a temporary file."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Final

import msgspec
import numpy as np

from lexiloom.arrays import Floats, Ints, Longs
from lexiloom.errors import TrainingError
from lexiloom.files.scratch import ScratchArray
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


class Corpus:
    """A stream of int32 ids, with `LINE_END` after each line. Get one from `Source.tokenize`.

    Word `i` is `words[i]` and occurs `counts[i]` times; the commonest comes first. `tokens` is how many words the
    stream has, and `len(corpus)` also counts the line ends. In further training, the words and counts include the
    earlier model's, whose word `j` is now word `earlier_rows[j]`.
    """

    def __init__(
        self,
        batches: Iterable[TokenBatch],
        min_count: int,
        tokenizer: Tokenizer | None,
        report: Callable[[], Report],
        earlier: Model | None = None,
    ) -> None:
        """The last row of each batch is a line that the next batch continues."""
        self.tokenizer = tokenizer
        self._ids = ScratchArray(np.int32)
        known = earlier.words if earlier else []
        seen, counts = self._record(batches, known)
        counts *= np.fromiter(map(str.strip, seen), np.bool_, len(seen))
        wanted, overall = counts >= min_count, counts.copy()
        if earlier:
            wanted[: len(known)] = True
            overall[: len(known)] += 1 if earlier.counts is None else np.maximum(earlier.counts, 1)
        self.tokens = int(counts[wanted].sum())
        if not counts.any():
            raise TrainingError("The corpus has no words: it is empty, or the tokenizer drops everything in it.")
        if not self.tokens:
            raise TrainingError(
                f"No word occurs min_count={min_count} times; the commonest, {seen[counts.argmax()]!r:.40},"
                f" has a count of {counts.max()}. Lower min_count, or give more text."
            )
        kept = np.flatnonzero(wanted)[np.argsort(-overall[wanted], kind="stable")]
        self.words = [seen[number] for number in kept.tolist()]
        self.counts: Longs = overall[kept]
        self.report = msgspec.structs.replace(
            report(), rare_words=int(np.count_nonzero(counts[~wanted])), rare_tokens=int(counts[~wanted].sum())
        )
        final = np.full(len(seen) + 1, _DROPPED, np.int32)
        final[kept], final[LINE_END] = np.arange(len(kept)), LINE_END
        self.earlier_rows: Ints = final[: len(known)]
        self.fingerprint = self._renumber(final)

    def __len__(self) -> int:
        return len(self._ids)

    def read(self, start: int, stop: int) -> Ints:
        """Part of the stream. Any thread may call this."""
        return self._ids.read(start, stop)

    def sentences(self) -> Iterator[Ints]:
        """The ids of each line that has any."""
        unfinished: list[Ints] = []
        for start in range(0, len(self), _BLOCK_IDS):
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

    def _record(self, batches: Iterable[TokenBatch], known: list[str]) -> tuple[list[str], Longs]:
        """Write the tokens with numbers in order of appearance, since the counts are not known yet."""
        numbers = Interner()

        def number(words: list[str]) -> Ints:
            texts = TextBatch(words)
            return numbers.add(texts.codes, texts.spans)

        counts = np.zeros(len(number(known)), np.int64)
        for batch in batches:
            number_of = number(batch.lexicon)
            if len(numbers) > len(counts):
                counts = np.pad(counts, (0, len(numbers)))
            np.add.at(counts, number_of, np.bincount(batch.ids, minlength=len(number_of)))
            self._ids.write(len(self), np.insert(number_of.take(batch.ids), batch.rows[1:-1], LINE_END))
        return numbers.strings(), counts[: len(numbers)]

    def _renumber(self, final: Ints) -> str:
        """Rewrite the file in place with the final ids, closing the gaps that dropped words leave. Returns a hash."""
        digest = hashlib.sha256("\0".join(self.words).encode(errors="surrogatepass"))
        written, length = 0, len(self)
        for start in range(0, length, _BLOCK_IDS):
            ids = final.take(self.read(start, start + _BLOCK_IDS))
            ids = ids[ids != _DROPPED]
            self._ids.write(written, ids)
            digest.update(ids.data)
            written += len(ids)
            advance(Progress("Numbering words", min(start + _BLOCK_IDS, length), length, "tokens"))
        self._ids.truncate(written)
        return digest.hexdigest()
