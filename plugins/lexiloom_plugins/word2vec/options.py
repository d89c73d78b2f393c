"""The options that word2vec and fastText share."""

from typing import Annotated, Literal

import lexiloom as lx
from lexiloom.training import VectorOptions


class Word2VecOptions(VectorOptions, frozen=True):
    threads: Annotated[
        int | None, lx.option("By default, one for each core, or one for each run on a small corpus.", ge=1, le=1024)
    ] = None
    mode: Annotated[
        Literal["skipgram", "cbow"] | None,
        lx.option("Predict a word from each neighbour, or from their mean. By default, cbow for a small corpus."),
    ] = None
    loss: Annotated[Literal["negative", "hierarchical"], lx.option("Negative sampling, or hierarchical softmax.")] = (
        "negative"
    )
    negative: Annotated[
        int | None,
        lx.option("Noise words for each true word. By default 5, or 11 for a small Chinese corpus.", ge=1, le=1000),
    ] = None
    sample: Annotated[
        float | None,
        lx.option(
            "Thin out words above this share of the corpus; 0 keeps all. By default, set by its size.", ge=0, le=1
        ),
    ] = None
    start_weight: Annotated[
        float,
        lx.option("With start_from, how much the earlier text counts. At 0, old words move freely.", ge=0, le=10**9),
    ] = 1.0
