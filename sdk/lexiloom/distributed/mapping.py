"""`lx.map_shards`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import list_files, read_rows
from lexiloom.corpus.shards import shard_paths
from lexiloom.distributed.dask import Client, DaskExecutor
from lexiloom.io.paths import StrPath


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
    paths, executor = shard_paths(list_files(path)), DaskExecutor(client)
    shipped, apply = executor.ship(function), partial(_apply, **reading.changed())
    return executor.results("Reading", (executor.submit(apply, shipped, file) for file in paths), len(paths))


def _apply(function: Callable[[Iterator[str]], Any], path: Path, **reading: Any) -> Any:
    return function(read_rows(path, **reading))
