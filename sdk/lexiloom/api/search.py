"""`lx.search`: one query against a file."""

import os
import threading
from typing import Any

import msgspec

from lexiloom.analysis.index.hits import FileHit, Hit
from lexiloom.analysis.index.storage import is_index
from lexiloom.api.loading import embedder as open_embedder
from lexiloom.api.text_index import Reporter, TextIndex, embed_queries, search_options
from lexiloom.base.arguments import check_k
from lexiloom.base.errors import OptionError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.paths import StrPath
from lexiloom.tokens.chunks import one_text
from lexiloom.vectors.embedder import Embedder


def search(
    embedder: Embedder | StrPath,
    query: str,
    source: StrPath,
    k: int = 10,
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    store: bool = True,
    report: Reporter = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> list[FileHit]:
    """The `k` lines of a file, cells of its `column` or texts of a saved index that are nearest in meaning to `query`.

    `options` are `ReadOptions`, or go to the embedder's `embed`.
    """
    check_k(k)
    reading = ReadOptions.take(options, "search", column=column, encoding=encoding).changed()
    heard: list[Report] = []
    with watch(progress, cancel):
        if is_index(source):
            index = TextIndex.load(source, embedder)
            if idle := [name for name, value in (reading | options).items() if index.options.get(name) != value]:
                raise OptionError(f"{source} is an index, so {idle[0]} was settled when it was made. Leave it out.")
        else:
            opened = open_embedder(embedder)
            # A query with no known token fails before the file is read.
            embed_queries(opened, [one_text(query)], search_options(opened, options), "error", None)
            index = TextIndex.from_file(opened, source, keep=(), store=store, **reading, **options)
        hits = index.search(query, k, report=heard.append)
    if report is not None:
        report(msgspec.structs.replace(index.report, unknown_tokens=heard[0].unknown_tokens))
    return [_placed(hit, os.fspath(source)) for hit in hits]


def _placed(hit: Hit, index: str) -> FileHit:
    """A text that came from no file has its place in the index."""
    if isinstance(hit, FileHit):
        return hit
    placed = FileHit(*hit)
    placed.columns, placed.file, placed.line = hit.columns, index, hit.row + 1
    return placed
