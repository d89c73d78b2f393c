"""TextRank (Mihalcea and Tarau, 2004): PageRank on a graph of the words that stand near each other.

    rank(v) = 1 - d + d Σ_u rank(u) weight(u, v) / Σ_w weight(u, w)

The details are jieba's, so that results can be compared: the window, ten Gauss-Seidel sweeps over the words in
alphabetical order, and the final scaling.
"""

import numpy as np

from lexiloom.base.arrays import Bools, Doubles, Ints, Longs
from lexiloom.kernels.jit import kernel

_WINDOW = 5
_DAMPING = 0.85
_SWEEPS = 10


@kernel
def text_rank(
    ids: Ints,
    offsets: Longs,
    is_candidate: Bools,
    words: Ints,
    entry_offsets: Longs,
    sweep_order: Longs,
    size: int,
    ranks: Doubles,
) -> None:
    """Set `ranks` for each entry of the candidates' `TermCounts`, except for words with no neighbour.

    `sweep_order` lists each text's entries in alphabetical order, and `size` is the vocabulary's.
    """
    node_of = np.empty(size, np.int64)
    for text in range(len(offsets) - 1):
        first, past, base = offsets[text], offsets[text + 1], entry_offsets[text]
        nodes = entry_offsets[text + 1] - base
        for node in range(nodes):
            node_of[words[base + node]] = node
        # Each time that two words meet is one edge, in both directions. The first pass counts, and the second fills.
        degrees, ends = np.zeros(nodes, np.int64), np.zeros(nodes, np.int64)
        neighbours = np.empty(0, np.int32)
        for is_filling in (False, True):
            for token in range(first, past):
                if not is_candidate[token]:
                    continue
                node = node_of[ids[token]]
                for other in range(max(first, token - _WINDOW + 1), min(past, token + _WINDOW)):
                    if other == token or not is_candidate[other]:
                        continue
                    if is_filling:
                        neighbours[ends[node]] = node_of[ids[other]]
                        ends[node] += 1
                    else:
                        degrees[node] += 1
            if not is_filling:
                edges = 0
                for node in range(nodes):
                    ends[node] = edges
                    edges += degrees[node]
                neighbours = np.empty(edges, np.int32)
        connected = 0
        for node in range(nodes):
            if degrees[node]:
                connected += 1
        shares = np.empty(nodes)  # rank(u) / Σ_w weight(u, w)
        for node in range(nodes):
            shares[node] = 1 / connected / degrees[node]
        lowest, highest = np.inf, 0.0
        for sweep in range(_SWEEPS):
            for place in range(nodes):
                node = sweep_order[base + place] - base
                if degrees[node]:
                    received = 0.0
                    for edge in range(ends[node] - degrees[node], ends[node]):
                        received += shares[neighbours[edge]]
                    rank = ranks[base + node] = 1 - _DAMPING + _DAMPING * received
                    shares[node] = rank / degrees[node]
                    if sweep == _SWEEPS - 1:
                        lowest, highest = min(lowest, rank), max(highest, rank)
        for node in range(nodes):
            if degrees[node]:
                ranks[base + node] = (ranks[base + node] - lowest / 10) / (highest - lowest / 10)
