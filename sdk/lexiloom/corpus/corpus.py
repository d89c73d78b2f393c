"""A tokenized corpus: its vocabulary in memory, and its ids in a temporary file or on a cluster."""

from collections.abc import Iterator, Sequence
from typing import Final, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike

from lexiloom.base.arrays import Ints, Longs
from lexiloom.base.report import Report
from lexiloom.io.loom import Training
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.options import Options
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model

LINE_END: Final = -1
"""The id that follows each line."""

BLOCK_IDS = 1 << 18


class Vocabulary(NamedTuple):
    words: list[str]
    counts: Longs
    tokens: int
    earlier_rows: Ints
    report: Report


class Stream(Protocol):
    def __len__(self) -> int: ...

    def read(self, start: int, stop: int) -> Ints: ...


class Corpus:
    """A stream of int32 ids, with `LINE_END` after each line. Get one from `Source.tokenize`.

    Word `i` is `words[i]` and occurs `counts[i]` times; the commonest comes first. `tokens` is how many words the
    stream has, and `len(corpus)` also counts the line ends. In further training, the words and counts include the
    earlier model's, whose word `j` is now word `earlier_rows[j]`.
    """

    def __init__(self, vocabulary: Vocabulary, ids: Stream, fingerprint: str, tokenizer: Tokenizer | None) -> None:
        self.words, self.counts, self.tokens, self.earlier_rows, self.report = vocabulary
        self.ids = ids
        self.fingerprint = fingerprint
        self.tokenizer = tokenizer

    def __len__(self) -> int:
        return len(self.ids)

    def read(self, start: int, stop: int) -> Ints:
        """Part of the stream. Any thread may call this."""
        return self.ids.read(start, stop)

    def sentences(self) -> Iterator[Ints]:
        """The ids of each line that has any."""
        unfinished: list[Ints] = []
        for start in range(0, len(self), BLOCK_IDS):
            ids = self.read(start, start + BLOCK_IDS)
            begin = 0
            for end in np.flatnonzero(ids == LINE_END).tolist():
                if len(line := np.concatenate([*unfinished, ids[begin:end]])):
                    yield line
                unfinished, begin = [], end + 1
            unfinished.append(ids[begin:])

    def model(
        self,
        vectors: ArrayLike,
        embedder: str,
        options: Options,
        losses: Sequence[float] = (),
        arrays: Arrays | None = None,
        measures: dict[str, list[float]] | None = None,
    ) -> Model:
        """The model that has one of `vectors` for each word, and remembers this corpus's tokenizer and counts."""
        training = Training(
            embedder=embedder,
            options=options.to_dict(),
            losses=tuple(losses),
            tokens=self.tokens,
            measures=measures or {},
        )
        return Model(
            self.words,
            vectors,
            counts=self.counts,
            tokenizer=self.tokenizer,
            training=training,
            report=self.report,
            arrays=arrays,
        )
