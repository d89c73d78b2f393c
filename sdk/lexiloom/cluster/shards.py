"""A corpus whose ids stay on the workers, a shard to a task. Only word counts come back."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from lexiloom.arrays import Ints, Longs
from lexiloom.cluster.connection import Client, Cluster, Future, shard_paths
from lexiloom.corpus.building import choose_vocabulary, number_batch, renumber, words_digest
from lexiloom.corpus.corpus import Corpus
from lexiloom.corpus.counts import WordCounts, positions_of
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import list_files, read_rows
from lexiloom.corpus.source import Source
from lexiloom.files.paths import StrPath
from lexiloom.report import Report
from lexiloom.tokens.batch import row_offsets
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model


class _Table(NamedTuple):
    words: list[str]
    counts: Longs
    report: Report


class Shards:
    """The stream of ids, as a future for each shard."""

    def __init__(self, cluster: Cluster, futures: list[Future], lengths: Sequence[int]) -> None:
        self.cluster = cluster
        self.futures = futures
        self._starts = row_offsets(lengths)

    def __len__(self) -> int:
        return int(self._starts[-1])

    def part(self, start: int, stop: int) -> list[Future]:
        """Part of the stream, cut out where each shard lies."""
        first, last = np.searchsorted(self._starts, [start, min(stop, len(self)) - 1], "right") - 1
        return [
            self.cluster.submit(_cut, self.futures[shard], max(start - begin, 0), min(stop, end) - begin)
            for shard, (begin, end) in enumerate(pairwise(self._starts[first : last + 2].tolist()), int(first))
        ]

    def read(self, start: int, stop: int) -> Ints:
        return np.concatenate([np.zeros(0, np.int32), *map(self.cluster.result, self.part(start, stop))])


def tokenize_shards(
    client: Client,
    files: Sequence[Path],
    tokenizer: Tokenizer,
    reading: ReadOptions,
    min_count: int,
    earlier: Model | None,
) -> Corpus:
    paths, cluster = shard_paths(files), Cluster(client)
    pipeline = cluster.ship(tokenizer)
    numbered = [cluster.submit(_tokenize, path, pipeline, reading) for path in paths]
    counts, report = WordCounts(), Report()
    for table in cluster.results("Reading", (cluster.submit(_table, shard) for shard in numbered), len(paths)):
        if counts.is_full:
            counts.next_segment()
        counts.add(table.words, table.counts)
        report = report.with_reading(table.report)
    vocabulary = choose_vocabulary(counts, min_count, earlier, report)

    position = cluster.ship(dict(zip(vocabulary.words, range(len(vocabulary.words)), strict=True)))
    futures = [cluster.submit(_final_ids, shard, position) for shard in numbered]
    facts = list(cluster.results("Numbering words", (cluster.submit(_facts, ids) for ids in futures), len(paths)))
    digest = words_digest(vocabulary.words)
    digest.update(repr(facts).encode())
    return Corpus(vocabulary, Shards(cluster, futures, [length for length, _ in facts]), digest.hexdigest(), tokenizer)


def map_shards(
    function: Callable[[Iterator[str]], Any],
    path: StrPath,
    client: Client,
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    **options: Any,
) -> Iterator[Any]:
    """`function` of the rows of each file of a folder, run on the workers and given in the files' order."""
    reading = ReadOptions.parse({"column": column, "encoding": encoding, **options}, "map_shards")
    paths, cluster = shard_paths(list_files(path)), Cluster(client)
    shipped, apply = cluster.ship(function), partial(_apply, **reading.changed())
    return cluster.results("Reading", (cluster.submit(apply, shipped, file) for file in paths), len(paths))


def _apply(function: Callable[[Iterator[str]], Any], path: Path, **reading: Any) -> Any:
    return function(read_rows(path, **reading))


def _tokenize(path: Path, tokenizer: Tokenizer, reading: ReadOptions) -> tuple[_Table, Ints]:
    source, counts = Source(path, tokenizer, **reading.changed()), WordCounts()
    numbers = [number_batch(counts, batch) for batch in source.batches(threads=1)]
    return _Table(*counts.current(), source.report()), np.concatenate([np.zeros(0, np.int32), *numbers])


def _table(shard: tuple[_Table, Ints]) -> _Table:
    return shard[0]


def _final_ids(shard: tuple[_Table, Ints], position: dict[str, int]) -> Ints:
    return renumber(shard[1], positions_of(shard[0].words, position))


def _facts(ids: Ints) -> tuple[int, str]:
    return len(ids), hashlib.sha256(ids.data).hexdigest()


def _cut(ids: Ints, start: int, stop: int) -> Ints:
    return ids[start:stop].copy()
