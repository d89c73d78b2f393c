"""Ranking a file's lines against a query. Their vectors are kept in the cache for as long as they stay valid."""

import hashlib
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NamedTuple, Self, cast

import msgspec
import numpy as np

from lexiloom.analysis.embedding import Tally
from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import EmptyTextError, InputError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import PlacedText, RowReader, list_files
from lexiloom.io.cache import cache_folder, keep_newest, read_checked, write_checked
from lexiloom.io.paths import StrPath
from lexiloom.plugins.fingerprint import code_fingerprint
from lexiloom.tokens.chunks import one_text, text_list
from lexiloom.vectors.embedder import Embedder, for_role
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import Neighbours

_STORED_FILES = 8


class Hit(NamedTuple):
    """A text that a search found."""

    row: int
    """Counted from 0."""
    text: str
    score: float


class FileHit(Hit):
    """A hit that also has its `file`, and its `line` there from 1: in a table, the row that a spreadsheet shows."""

    file: str
    line: int


@checks_keywords
class TextIndex:
    """Texts with their vectors, for any number of searches. `options` go to the embedder's `embed`.

    With `store`, the vectors are kept in the cache under a hash of the texts, the embedder and the options.
    """

    def __init__(self, embedder: Embedder, texts: Iterable[str], *, store: bool = False, **options: Any) -> None:
        self.texts = text_list(texts)
        self.reused = False
        self._places: list[PlacedText] | None = None
        self._read = Report()
        self._embedder = for_role(embedder, "document")
        self._query_embedder = for_role(embedder, "query")
        self._options = options
        vectors = self._stored() if store else self._embed()
        self._rows = np.flatnonzero(vectors.any(axis=1))  # A text with no known token is near nothing.
        if not len(self._rows):
            raise InputError("There is nothing to search: no line has a token that the model knows.")
        self._neighbours = Neighbours(vectors if len(self._rows) == len(vectors) else vectors[self._rows])

    @classmethod
    def from_file(cls, embedder: Embedder, source: StrPath, *, store: bool = False, **options: Any) -> Self:
        """An index of a file's rows, whose searches give `FileHit`s. `options` may include `ReadOptions`."""
        reader = RowReader(ReadOptions.take(options, "TextIndex"))
        places = [row for file in list_files(source) for row in reader.placed_rows(file)]
        index = cls(embedder, [row.text for row in places], store=store, **options)
        index._places, index._read = places, msgspec.structs.replace(reader.report(), encodings={}, skipped_rows=0)
        return index

    @property
    def report(self) -> Report:
        left_out = len(self.texts) - len(self._rows)
        notes = [f"Left out {left_out:,} rows that have no known token."] if left_out else []
        if self.reused:
            notes.append("Reused the stored vectors.")
        return Report(rows=len(self.texts), notes=tuple(notes)).with_reading(self._read)

    def search(self, query: str, k: int = 10, *, report: Callable[[Report], object] | None = None) -> list[Hit]:
        """The `k` texts nearest to the query by cosine. `report` hears of query tokens that have no vector."""
        check_k(k)
        vector = _embed_query(self._query_embedder, query, report, self._options)
        found, scores = next(self._neighbours.nearest(vector, k, [()]))
        return list(map(self._hit, self._rows[found].tolist(), scores.tolist()))

    def _hit(self, row: int, score: float) -> Hit:
        if self._places is None:
            return Hit(row, self.texts[row], score)
        hit = FileHit(row, self.texts[row], score)
        _, hit.file, hit.line = self._places[row]
        return hit

    def _embed(self) -> Floats:
        vectors, done = np.empty((len(self.texts), self._embedder.dim), np.float32), 0
        for _, batch in Tally().embed(self._embedder, self.texts, on_empty="zeros", **self._options):
            vectors[done : (done := done + len(batch))] = batch
        return vectors

    def _stored(self) -> Floats:
        digest = hashlib.sha256(
            repr((self._embedder.fingerprint(), _code_of(self._embedder), sorted(self._options.items()))).encode()
        )
        digest.update(np.fromiter(map(len, self.texts), np.int64).data)
        digest.update("".join(self.texts).encode(errors="surrogatepass"))
        path = cache_folder() / "search" / f"{digest.hexdigest()}.safetensors"
        if (stored := read_checked(path)) is not None:
            self.reused = True
            with suppress(OSError):
                path.touch()
            return stored["vectors"]
        vectors = self._embed()
        write_checked(path, {"vectors": vectors})
        keep_newest(path.parent, _STORED_FILES)
        return vectors


def search(
    embedder: Embedder,
    query: str,
    source: StrPath,
    k: int = 10,
    *,
    column: str | int | None = None,
    encoding: str | None = None,
    store: bool = True,
    report: Callable[[Report], object] | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> list[FileHit]:
    """The `k` lines of a file, or cells of its `column`, that are nearest in meaning to `query`.

    `options` are `ReadOptions`, or go to the embedder's `embed`.
    """
    check_k(k)
    reading = ReadOptions.take(options, "search", column=column, encoding=encoding)
    heard: list[Report] = []
    with watch(progress, cancel):
        # A query with no known token fails before the file is read.
        _embed_query(for_role(embedder, "query"), query, heard.append, options)
        index = TextIndex.from_file(embedder, source, store=store, **reading.changed(), **options)
        hits = index.search(query, k)
    if report is not None:
        report(msgspec.structs.replace(index.report, unknown_tokens=heard[0].unknown_tokens if heard else {}))
    return cast(list[FileHit], hits)


def _code_of(embedder: Embedder) -> str:
    stages = embedder.tokenizer.stages if isinstance(embedder, Model) else ()
    return code_fingerprint(embedder, getattr(embedder, "extension", None), *(stage.worker for stage in stages))


def _embed_query(
    embedder: Embedder, query: str, report: Callable[[Report], object] | None, options: dict[str, Any]
) -> Floats:
    try:
        return embedder.embed([one_text(query)], report=report, **options)
    except EmptyTextError:
        raise InputError(f"The model knows no token of the query {query[:60]!r}.") from None
