"""A corpus whose ids stay on the workers, a shard to a task. Only word counts come back."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexiloom.base.arrays import Ints, Longs
from lexiloom.base.errors import OptionError
from lexiloom.base.executor import Executor, Future
from lexiloom.base.report import Report
from lexiloom.corpus.building import choose_vocabulary, number_batch, renumber, words_digest
from lexiloom.corpus.corpus import LINE_END, Corpus
from lexiloom.corpus.counts import WordCounts, positions_of
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.reader import CorpusReader
from lexiloom.tokens.batch import row_offsets
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model

_BLOCKS_IN_A_SHARE, _SHORTEST_BLOCK, _LONGEST_BLOCK = 16, 5000, 1 << 26


class _Table(NamedTuple):
    words: list[str]
    counts: Longs
    report: Report


class Shards:
    """The stream of ids, as a future for each shard."""

    def __init__(self, executor: Executor, futures: list[Future], lengths: Sequence[int]) -> None:
        self.executor = executor
        self.futures = futures
        self._starts = row_offsets(lengths)
        self._shares: dict[tuple[int, int, str], Shards] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def spans(self, start: int, stop: int) -> list[tuple[int, int, int]]:
        """Where part of the stream lies: the number of each shard, and the start and stop within it."""
        first, last = np.searchsorted(self._starts, [start, min(stop, len(self)) - 1], "right") - 1
        return [
            (shard, max(start - begin, 0), min(stop, end) - begin)
            for shard, (begin, end) in enumerate(pairwise(self._starts[first : last + 2].tolist()), int(first))
        ]

    def part(self, start: int, stop: int) -> list[Future]:
        """Part of the stream, cut out where each shard lies."""
        return [self.executor.submit(_cut, self.futures[shard], *span) for shard, *span in self.spans(start, stop)]

    def share(self, number: int, count: int, near: str) -> "Shards":
        """One of `count` equally long shares, moved to a worker. Each has blocks from all through the stream."""
        if (number, count, near) not in self._shares:
            length = -(-len(self) // count)
            blocks = max(min(length // _SHORTEST_BLOCK, _BLOCKS_IN_A_SHARE), -(-length // _LONGEST_BLOCK))
            size = -(-length // blocks)
            # Dealt in a fixed turn, shards that alternate between two kinds of text could give each share one kind.
            turns = (np.random.default_rng(0).integers(count, size=blocks) + number) % count
            starts = ((np.arange(blocks) * count + turns) * size).tolist()
            futures = [self.executor.submit(_block, size, *self.part(at, at + size), near=near) for at in starts]
            self._shares[number, count, near] = Shards(self.executor, futures, [size] * blocks)
        return self._shares[number, count, near]

    def read(self, start: int, stop: int) -> Ints:
        return np.concatenate([np.zeros(0, np.int32), *map(self.executor.result, self.part(start, stop))])


def shard_paths(files: Sequence[Any]) -> list[Path]:
    """Workers have other working folders than ours."""
    if not files or "-" in map(str, files):
        raise OptionError("On a cluster, the text must be files or a folder that every worker can read.")
    return [Path(file).absolute() for file in files]


def tokenize_shards(
    executor: Executor, reader: CorpusReader, tokenizer: Tokenizer, min_count: int, earlier: Model | None
) -> Corpus:
    paths, reading = shard_paths(reader.files), reader.options
    pipeline = executor.ship(tokenizer)
    numbered = [executor.submit(_tokenize, path, pipeline, reading) for path in paths]
    counts, report = WordCounts(), Report()
    for table in executor.results("Reading", (executor.submit(_table, shard) for shard in numbered), len(paths)):
        if counts.is_full:
            counts.next_segment()
        counts.add(table.words, table.counts)
        report = report.with_reading(table.report)
    vocabulary = choose_vocabulary(counts, min_count, earlier, report)

    # Dask would move a bare dict between workers an item at a time, which is many times slower.
    position = dict(zip(vocabulary.words, range(len(vocabulary.words)), strict=True))
    look_up = executor.ship(partial(positions_of, position=position))
    futures = [executor.submit(_final_ids, shard, look_up) for shard in numbered]
    facts = list(executor.results("Numbering words", (executor.submit(_facts, ids) for ids in futures), len(paths)))
    digest = words_digest(vocabulary.words)
    digest.update(repr(facts).encode())
    return Corpus(vocabulary, Shards(executor, futures, [length for length, _ in facts]), digest.hexdigest(), tokenizer)


def _tokenize(path: Path, tokenizer: Tokenizer, reading: ReadOptions) -> tuple[_Table, Ints]:
    reader, counts = CorpusReader(path, reading), WordCounts()
    numbers = [number_batch(counts, batch) for batch in reader.batches(tokenizer, threads=1)]
    return _Table(*counts.current(), reader.report()), np.concatenate([np.zeros(0, np.int32), *numbers])


def _table(shard: tuple[_Table, Ints]) -> _Table:
    return shard[0]


def _final_ids(shard: tuple[_Table, Ints], look_up: Callable[[list[str]], Ints]) -> Ints:
    return renumber(shard[1], look_up(shard[0].words))


def _facts(ids: Ints) -> tuple[int, str]:
    return len(ids), hashlib.sha256(ids.data).hexdigest()


def _block(size: int, *parts: Ints) -> Ints:
    return np.concatenate([*parts, np.full(size - sum(map(len, parts)), LINE_END, np.int32)])


def _cut(ids: Ints, start: int, stop: int) -> Ints:
    return ids[start:stop].copy()
