"""Embedding each shard into a Parquet file of its own."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lexiloom.cluster.connection import Client, Cluster, shard_paths
from lexiloom.errors import EmptyTextError, InputError, OutputError
from lexiloom.files.atomic import FOLDER_MARK, replacing_folder
from lexiloom.files.paths import StrPath
from lexiloom.report import Report
from lexiloom.texts.bulk import Tally, embed_file
from lexiloom.texts.embedder import Embedder


def embed_parts(
    client: Client, embedder: Embedder, files: Sequence[StrPath], output: StrPath, **options: Any
) -> Report:
    """A part replaces itself whole if its task runs twice, and the folder gets its parts only when all are done."""
    folder = Path(output).expanduser()
    if folder.suffix.lower() in (".npy", ".jsonl") or (folder / FOLDER_MARK).exists():
        raise OutputError(f"On a cluster, the output is a new folder of Parquet parts, and cannot be {output}.")
    paths, tally, read = shard_paths(files), Tally(), Report()
    with replacing_folder(output) as scratch:
        cluster = Cluster(client)
        shipped, embed = cluster.ship(embedder), partial(_embed, **options)
        parts = (scratch / f"part-{number:06}.parquet" for number in range(len(paths)))
        futures = (cluster.submit(embed, shipped, path, part) for path, part in zip(paths, parts, strict=True))
        for report in cluster.results("Embedding", futures, len(paths)):
            tally.add(report, report.rows)
            read = read.with_reading(report)
    return tally.report().with_reading(read)


def _embed(embedder: Embedder, path: Path, part: Path, **options: Any) -> Report:
    try:
        return embed_file(embedder, path, part, **options)
    except EmptyTextError as error:
        raise InputError(f"{path}: {error}") from None
