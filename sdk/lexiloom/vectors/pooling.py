"""One vector for each text, from the vectors of its words."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lexiloom.arrays import Floats, Ints, Longs
from lexiloom.errors import InputError
from lexiloom.kernels.jit import kernel
from lexiloom.report import Report
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.tokenizer import Tokenizer


class _Pooled(NamedTuple):
    vectors: Floats
    empty: dict[int, str]
    unknown: dict[str, int]


def pool_texts(
    texts: Iterable[str], tokenizer: Tokenizer, find: Callable[[list[str]], Ints], vectors: Floats, allow_empty: bool
) -> tuple[Floats, Report]:
    """The mean of each text's known tokens. `find` gives the row of each token, or -1."""

    def pool(tokens: TokenBatch) -> _Pooled:
        row_of = find(tokens.lexicon)
        pooled = np.zeros((len(tokens.rows) - 1, vectors.shape[1]), np.float32)
        known = mean_rows(vectors, row_of, tokens.ids, tokens.rows, pooled)
        counts = np.bincount(tokens.ids, minlength=len(row_of))
        unknown: Counter[str] = Counter()
        for index in np.flatnonzero((row_of < 0) & (counts > 0)).tolist():
            if tokens.lexicon[index].strip():
                unknown[tokens.lexicon[index]] += int(counts[index])
        return _Pooled(pooled, {row: tokens.texts.texts[row] for row in np.flatnonzero(known == 0).tolist()}, unknown)

    parts = [np.zeros((0, vectors.shape[1]), np.float32)]
    empty_rows: list[int] = []
    unknown: Counter[str] = Counter()
    done = 0
    for part in tokenizer.map_batches(pool, texts):
        for row, text in part.empty.items():
            if not allow_empty:
                raise InputError(
                    f"Row {done + row} has no token that the model knows: {text[:60]!r}."
                    ' To give such rows zeros, use on_empty="zeros".'
                )
            empty_rows.append(done + row)
        unknown.update(part.unknown)
        parts.append(part.vectors)
        done += len(part.vectors)
    return np.concatenate(parts), Report(unknown_tokens=dict(unknown), empty_rows=tuple(empty_rows))


@kernel
def mean_rows(vectors: Floats, row_of: Ints, ids: Ints, offsets: Longs, means: Floats) -> Longs:
    """Fill `means`, and return how many tokens went into each."""
    known = np.zeros(len(means), np.int64)
    dim = vectors.shape[1]
    sums = np.empty(dim, np.float64)
    for text in range(len(means)):
        for d in range(dim):
            sums[d] = 0
        for token in range(offsets[text], offsets[text + 1]):
            row = row_of[ids[token]]
            if row >= 0:
                known[text] += 1
                for d in range(dim):
                    sums[d] += vectors[row, d]
        for d in range(dim):
            means[text, d] = sums[d] / max(known[text], 1)
    return known
