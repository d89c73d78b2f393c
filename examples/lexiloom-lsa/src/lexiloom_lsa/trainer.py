"""A truncated SVD of the matrix of words by lines, under log-entropy weights."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds

import lexiloom as lx
from lexiloom_lsa import LsaOptions


def train(source: lx.Source, options: LsaOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count)
    matrix = weighted(count_matrix(corpus), corpus.counts)
    if options.dim >= min(matrix.shape):
        raise lx.TrainingError(f"dim must be below {min(matrix.shape)}, the number of words or of lines.")
    _, values, right = lx.run_watched("Factorising", lambda: svds(matrix, options.dim, rng=options.seed))
    return corpus.model((right.T * values**options.power)[:, ::-1], "lsa", options)


def count_matrix(corpus: lx.Corpus) -> Any:
    """A row for each line, and a column for each word."""
    lines = list(corpus.sentences())
    ids, offsets = np.concatenate(lines), lx.row_offsets(map(len, lines))
    counts = csr_array((np.ones(len(ids), np.float32), ids, offsets), (len(lines), len(corpus.words)))
    counts.sum_duplicates()
    return counts


def weighted(counts: Any, totals: lx.Longs) -> Any:
    """log(1 + count) * (1 - entropy / log lines): a word that is spread evenly over the lines tells nothing."""
    shares = counts.data / totals[counts.indices]
    entropy = np.bincount(counts.indices, -shares * np.log(shares), len(totals))
    weights = 1 - entropy / np.log(counts.shape[0] + 1)
    return csr_array(
        ((np.log1p(counts.data) * weights[counts.indices]).astype(np.float32), counts.indices, counts.indptr),
        counts.shape,
    )
