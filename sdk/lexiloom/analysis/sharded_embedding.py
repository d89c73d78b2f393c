"""Embedding each shard into a Parquet file of its own."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lexiloom.analysis.embedding import Tally, write_vectors
from lexiloom.base.errors import EmptyTextError, InputError, OutputError
from lexiloom.base.executor import Executor
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.shards import shard_paths
from lexiloom.io.atomic import FOLDER_MARK, replacing_folder
from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder


def write_parts(
    executor: Executor,
    embedder: Embedder,
    files: Sequence[StrPath],
    output: StrPath,
    reading: ReadOptions,
    **options: Any,
) -> Report:
    """A part replaces itself whole if its task runs twice, and the folder gets its parts only when all are done.

    Parts hold only `text` and `vector`: shards may differ in their other columns, and the folder needs one schema.
    """
    folder = Path(output).expanduser()
    if folder.suffix.lower() in (".npy", ".jsonl", ".csv", ".xlsx") or (folder / FOLDER_MARK).exists():
        raise OutputError(f"On a cluster, the output is a new folder of Parquet parts, and cannot be {output}.")
    paths, tally, read = shard_paths(files), Tally(), Report()
    with replacing_folder(output) as scratch:
        shipped, embed = executor.ship(embedder), partial(_embed, reading=reading, **options)
        parts = (scratch / f"part-{number:06}.parquet" for number in range(len(paths)))
        futures = (executor.submit(embed, shipped, path, part) for path, part in zip(paths, parts, strict=True))
        for report in executor.results("Embedding", futures, len(paths)):
            tally.add(report, report.rows)
            read = read.with_reading(report)
    return tally.report().with_reading(read)


def _embed(embedder: Embedder, path: Path, part: Path, reading: ReadOptions, **options: Any) -> Report:
    try:
        return write_vectors(embedder, [path], part, reading, own_columns=False, **options)
    except EmptyTextError as error:
        raise InputError(f"{path}: {error}") from None
