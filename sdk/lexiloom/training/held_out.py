"""The end of a corpus, which a trainer keeps back to score its model on."""

import numpy as np

from lexiloom.corpus.corpus import LINE_END, Corpus


def held_out_start(corpus: Corpus, tokens: int) -> int:
    """Where the corpus's last `tokens` start. Counting only tokens keeps blank lines from emptying either part."""
    wanted, start = min(tokens, corpus.tokens), len(corpus)
    while wanted:
        stop, start = start, max(start - wanted, 0)
        wanted -= int(np.count_nonzero(corpus.read(start, stop) != LINE_END))
    return start
