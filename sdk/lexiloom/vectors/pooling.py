"""One vector for each text, from the vectors of its words."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.base.errors import EmptyTextError, InputError
from lexiloom.base.report import Report
from lexiloom.kernels.jit import kernel
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.tokenizer import Tokenizer

SIF_SMOOTHING = 1e-3


class TokenRows(NamedTuple):
    """Token `i` has the vector `matrix[rows[i]]` and the weight `weights[i]`, or none if `rows[i]` is -1."""

    matrix: Floats
    rows: Ints
    weights: Floats


def sif_weights(rows: Ints, counts: Longs | None, size: int) -> Floats:
    """a / (a + p(word)), from Arora et al. (2017). Without counts, p follows from a word's rank by Zipf's law.

    A token with no row counts as very rare.
    """
    probabilities = (
        counts[rows] / max(int(counts.sum()), 1)
        if counts is not None
        else 1 / (np.abs(rows) + 1) / (np.log(size) + np.euler_gamma)
    )
    weights: Floats = (SIF_SMOOTHING / (SIF_SMOOTHING + np.where(rows >= 0, probabilities, 0))).astype(np.float32)
    return weights


def pool_texts(
    texts: Iterable[str],
    tokenizer: Tokenizer,
    look_up: Callable[[list[str]], TokenRows],
    dim: int,
    allow_empty: bool,
) -> tuple[Floats, Report]:
    """For each text, the sum of its known tokens' weighted vectors, divided by their number."""

    def pool(tokens: TokenBatch) -> tuple[Floats, dict[int, str], Counter[str]]:
        found = look_up(tokens.lexicon)
        pooled = np.empty((len(tokens.rows) - 1, dim), np.float32)
        known = mean_rows(*found, tokens.ids, tokens.rows, pooled)
        if not np.isfinite(pooled).all():
            raise InputError("The model is damaged: some of its vectors hold NaN or infinity.")
        counts = np.bincount(tokens.ids, minlength=len(found.rows))
        unknown: Counter[str] = Counter()
        for index in np.flatnonzero((found.rows < 0) & (counts > 0)).tolist():
            if tokens.lexicon[index].strip():
                unknown[tokens.lexicon[index]] += int(counts[index])
        return pooled, {row: tokens.texts.texts[row] for row in np.flatnonzero(known == 0).tolist()}, unknown

    parts = [np.zeros((0, dim), np.float32)]
    empty_rows: list[int] = []
    all_unknown: Counter[str] = Counter()
    done = 0
    for vectors, empty, unknown in tokenizer.map_batches(pool, texts):
        for row, text in empty.items():
            if not allow_empty:
                raise EmptyTextError(done + row, text)
            empty_rows.append(done + row)
        all_unknown.update(unknown)
        parts.append(vectors)
        done += len(vectors)
    return np.concatenate(parts), Report(unknown_tokens=dict(all_unknown), empty_rows=tuple(empty_rows))


@kernel
def mean_rows(vectors: Floats, row_of: Ints, weights: Floats, ids: Ints, offsets: Longs, means: Floats) -> Longs:
    """Fill `means`, and return how many tokens went into each."""
    known = np.zeros(len(means), np.int64)
    dim = vectors.shape[1]
    sums = np.empty(dim, np.float64)  # float32 would drift over a long text.
    for text in range(len(means)):
        for d in range(dim):
            sums[d] = 0
        for token in range(offsets[text], offsets[text + 1]):
            row, weight = row_of[ids[token]], weights[ids[token]]
            if row >= 0:
                known[text] += 1
                for d in range(dim):
                    sums[d] += weight * vectors[row, d]
        for d in range(dim):
            means[text, d] = sums[d] / max(known[text], 1)
    return known
