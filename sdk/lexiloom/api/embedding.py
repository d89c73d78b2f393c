"""`lx.embed_file`."""

import threading
from functools import partial
from typing import Any, Literal

from lexiloom.analysis.embedding import write_vectors
from lexiloom.analysis.sharded_embedding import write_parts
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import list_files
from lexiloom.distributed.dask import DaskExecutor
from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder


def embed_file(
    embedder: Embedder,
    source: StrPath,
    output: StrPath,
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    on_empty: Literal["error", "zeros"] = "error",
    client: Any = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Report:
    """Write a vector for each line of `source`, or each cell of its `column`, to .npy or to a table.

    A table (.csv, .xlsx, .parquet or .jsonl) keeps the input's own columns.
    `options` are `ReadOptions`, or go to the embedder's `embed`. With a `distributed.Client`, `output` is a new folder,
    which gets a Parquet part for each file of `source`.
    """
    reading = ReadOptions.take(options, "embed_file", column=column, encoding=encoding)
    with watch(progress, cancel):
        write = write_vectors if client is None else partial(write_parts, DaskExecutor(client))
        return write(embedder, list_files(source), output, reading, on_empty=on_empty, **options)
