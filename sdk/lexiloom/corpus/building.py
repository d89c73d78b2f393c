"""From batches of tokens to a vocabulary and a stream of its ids."""

import hashlib
from collections.abc import Iterable
from itertools import pairwise

import msgspec
import numpy as np

from lexiloom.base.arrays import Ints
from lexiloom.base.errors import InputError, TrainingError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.corpus.corpus import BLOCK_IDS, LINE_END, Vocabulary
from lexiloom.corpus.counts import DROPPED, WordCounts
from lexiloom.io.scratch import ScratchArray
from lexiloom.tokens.batch import TokenBatch
from lexiloom.vectors.model import Model

MAX_WORD_CHARACTERS = 100_000


def number_batch(counts: WordCounts, batch: TokenBatch) -> Ints:
    """Count a batch, and give its tokens numbers for now. Its last row is a line that the next batch continues."""
    number_of = counts.add(batch.lexicon, np.bincount(batch.ids, minlength=len(batch.lexicon)))
    return np.insert(number_of.take(batch.ids), batch.rows[1:-1], LINE_END)


def renumber(numbers: Ints, positions: Ints) -> Ints:
    """The final ids, without the words that were left out."""
    ids = np.append(positions, np.int32(LINE_END)).take(numbers)
    return np.compress(ids != DROPPED, ids)


def choose_vocabulary(counts: WordCounts, min_count: int, earlier: Model | None, report: Report) -> Vocabulary:
    known = earlier.words if earlier else []
    row_of = dict(zip(known, range(len(known)), strict=True))
    found = counts.frequent(min_count, row_of)
    if not found.commonest[0]:
        raise TrainingError("The corpus has no words: it is empty, or the tokenizer drops everything in it.")
    if not found.counts.any():
        raise TrainingError(
            f"No word occurs min_count={min_count} times; the commonest, {found.commonest[1]!r:.40},"
            f" has a count of {found.commonest[0]}. Lower min_count, or give more text."
        )
    if len(longest := max(found.words, key=len)) > MAX_WORD_CHARACTERS:
        raise InputError(
            f"A word may have {MAX_WORD_CHARACTERS:,} characters, and {longest[:30]!r}… has {len(longest):,}."
            " Use a tokenizer that cuts this text."
        )
    rows = [row_of.setdefault(word, len(row_of)) for word in found.words]
    words, overall = list(row_of), np.zeros(len(row_of), np.int64)
    overall[rows] = found.counts
    if earlier:
        overall[: len(known)] += 1 if earlier.counts is None else np.maximum(earlier.counts, 1)
    order = np.argsort(-overall, kind="stable")
    return Vocabulary(
        [words[row] for row in order.tolist()],
        overall[order],
        int(found.counts.sum()),
        np.argsort(order)[: len(known)].astype(np.int32),
        msgspec.structs.replace(report, rare_words=found.rare_words, rare_tokens=found.rare_tokens),
    )


class Recording:
    """A corpus's tokens on disk, under numbers that serve until the counts are known."""

    def __init__(self, batches: Iterable[TokenBatch]) -> None:
        self.counts = WordCounts()
        self.ids = ScratchArray(np.int32)
        self._segment_starts = [0]
        for batch in batches:
            if self.counts.is_full:
                self.counts.next_segment()
                self._segment_starts.append(len(self.ids))
            self.ids.write(len(self.ids), number_batch(self.counts, batch))

    def finish(self, words: list[str]) -> str:
        """Rewrite the file in place with the final ids, closing the gaps that dropped words leave. Returns a hash."""
        digest, written, length = words_digest(words), 0, len(self.ids)
        extents = pairwise([*self._segment_starts, length])
        for (first, past), positions in zip(extents, self.counts.positions(words), strict=True):
            step = max(BLOCK_IDS, len(positions))
            for start in range(first, past, step):
                ids = renumber(self.ids.read(start, min(start + step, past)), positions)
                self.ids.write(written, ids)
                digest.update(ids.data)
                written += len(ids)
                advance(Progress("Numbering words", min(start + step, past), length, "tokens"))
        self.ids.truncate(written)
        return digest.hexdigest()


def words_digest(words: list[str]) -> "hashlib._Hash":
    """A corpus's fingerprint is this, continued with its ids."""
    return hashlib.sha256("\0".join(words).encode(errors="surrogatepass"))
