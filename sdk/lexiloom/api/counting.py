"""`lx.count` and `lx.cooccurrence`."""

import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from lexiloom.api.source import Source
from lexiloom.base.errors import TrainingError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.reader import CorpusInput
from lexiloom.io.paths import StrPath
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.training.count_matrix import CountMatrix
from lexiloom.training.options import VectorOptions
from lexiloom.vectors.cooccurrence import Cooccurrence
from lexiloom.vectors.table import WordTable

_BUDGET_BYTES = 1 << 31


def count(
    corpus: CorpusInput,
    tokenizer: StrPath | Tokenizer | None = None,
    *,
    min_count: int = 1,
    column: str | int | None = None,
    encoding: str | None = None,
    client: Any = None,
    report: Callable[[Report], object] | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **reading: Any,
) -> Counter[str]:
    """How often each word occurs, commonest first. `reading` are the other `ReadOptions`.

    With no `tokenizer`, the default one is fitted to the corpus, and `report` is told.
    """
    with watch(progress, cancel):
        source = Source(corpus, tokenizer, column, encoding, client=client, **reading)
        try:
            read = source.tokenize(min_count)
            counts, told = Counter(dict(zip(read.words, read.counts.tolist(), strict=True))), read.report
        except TrainingError:  # No word reaches `min_count`, which stops training but is a valid count.
            counts, told = Counter(), source.report()
    if report is not None:
        report(told)
    return counts


def cooccurrence(
    corpus: CorpusInput,
    *,
    window: int = 10,
    min_count: int = 5,
    tokenizer: StrPath | Tokenizer | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    client: Any = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **reading: Any,
) -> Cooccurrence:
    """Count a corpus as GloVe does, without training. `reading` are the other `ReadOptions`."""

    VectorOptions.parse({"window": window, "min_count": min_count}, "cooccurrence")
    with watch(progress, cancel):
        read = Source(corpus, tokenizer, column, encoding, client=client, **reading).tokenize(min_count)
        offsets, cells = CountMatrix(read, window, _BUDGET_BYTES, None).whole()
    vocabulary = WordTable(read.words, read.counts[:, None], tokenizer=read.tokenizer)
    return Cooccurrence(vocabulary, offsets, cells["column"], cells["count"])
