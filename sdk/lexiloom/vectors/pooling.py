"""One vector for each text, from the vectors of its words."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from lexiloom.base.arrays import Floats, Ints, Longs
from lexiloom.base.errors import EmptyTextError, InputError
from lexiloom.base.report import Report
from lexiloom.kernels.sums import add_rows
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.tokenizer import Tokenizer

SIF_SMOOTHING = 1e-3


class TokenRows(NamedTuple):
    """Token `i` has the weight `weights[i]`, and the vector `matrix[rows[i]]` of the table where that is not -1."""

    tables: list[tuple[Floats, Ints]]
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
        pooled = np.zeros((len(tokens.rows) - 1, dim), np.float32)
        known, is_unknown = np.zeros(len(pooled), np.int64), np.ones(len(tokens.lexicon), np.bool_)
        for matrix, rows in found.tables:
            matrix.flags.writeable = False  # A writable one would need a kernel of its own.
            known += add_rows(matrix, rows, found.weights, tokens.ids, tokens.rows, pooled)
            is_unknown &= rows < 0
        pooled /= np.maximum(known, 1)[:, None].astype(np.float32)
        if not np.isfinite(pooled).all():
            raise InputError("The model is damaged: some of its vectors hold NaN or infinity.")
        counts = np.bincount(tokens.ids, minlength=len(is_unknown))
        unknown: Counter[str] = Counter()
        for index in np.flatnonzero(is_unknown & (counts > 0)).tolist():
            if tokens.lexicon[index].strip():
                unknown[tokens.lexicon[index]] += int(counts[index])
        return pooled, {row: tokens.texts.texts[row] for row in np.flatnonzero(known == 0).tolist()}, unknown

    parts: list[Floats] = []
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
    joined = parts[0] if len(parts) == 1 else np.concatenate([np.zeros((0, dim), np.float32), *parts])
    return joined, Report(unknown_tokens=dict(all_unknown), empty_rows=tuple(empty_rows))
