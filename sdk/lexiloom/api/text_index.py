"""`lx.TextIndex`: texts with their vectors, to search, to grow and to keep."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

import msgspec
import numpy as np

from lexiloom.analysis.index.duplicates import find_leaders
from lexiloom.analysis.index.hits import Hit, hit_at
from lexiloom.analysis.index.rows import ID_COLUMN, Rows, decode_cell, decode_text, given_columns
from lexiloom.analysis.index.storage import Contents, read_index, write_index
from lexiloom.api.loading import embedder as open_embedder
from lexiloom.api.saved_embedder import Advice, SavedEmbedder, describe, option_paths
from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.base.notebook import html_table
from lexiloom.base.progress import Progress, ProgressCallback, advance, watch
from lexiloom.base.report import Report
from lexiloom.base.threads import threaded_map
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.atomic import check_writable
from lexiloom.io.paths import StrPath, is_compressed_name
from lexiloom.plugins.registry import Registry
from lexiloom.tokens.chunks import text_list
from lexiloom.vectors.embedder import Embedder, for_role
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import Neighbours

Reporter = Callable[[Report], object] | None

# Means of word vectors lie close together even for unrelated texts, so their cosine alone cannot tell duplicates.
_STATIC_DUPLICATES, _OTHER_DUPLICATES = (0.9, 0.7), (0.95, 0.0)
_SHOWN_ROWS = 5
_ADVICE = Advice(
    if_absent="Give it, as in TextIndex.load(INDEX, embedder=...) or `lexiloom search MODEL QUERY -i INDEX`.",
    if_different="Use that one, or make the index again.",
)


@checks_keywords
class TextIndex:
    """Texts with their vectors, and with any `ids` and other `columns`. It is immutable.

    `options` go to the embedder's `embed`; a static model pools by SIF unless they say otherwise. With `store`, the
    vectors are kept in the cache under a hash of the texts, the embedder and the options.
    """

    _contents: Contents
    _embedder: Embedder | SavedEmbedder
    _paths: dict[str, str]
    _plugins: Registry | None
    _search: Neighbours | None = None
    _texts: list[str] | None = None
    _read = Report()
    reused = False

    def __init__(
        self,
        embedder: Embedder | StrPath,
        texts: Iterable[str],
        *,
        ids: Iterable[Any] | None = None,
        columns: Mapping[str, Iterable[Any]] | None = None,
        store: bool = False,
        plugins: Registry | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> None:
        listed = text_list(texts)
        with watch(progress, cancel):
            self._start(embedder, listed, Rows.of(listed, given_columns(ids, columns)), store, plugins, options)

    @classmethod
    def from_file(
        cls,
        embedder: Embedder | StrPath,
        source: StrPath,
        *,
        ids: str | int | None = None,
        keep: Iterable[str | int] | None = None,
        store: bool = False,
        plugins: Registry | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
        **options: Any,
    ) -> Self:
        """An index of a file's rows, whose searches give `FileHit`s. `options` may include `ReadOptions`.

        A table's other columns come along, or only those to `keep`. `ids` names the column of ids, if it is not `id`.
        """
        from lexiloom.analysis.index.reading import read_file_rows

        index = object.__new__(cls)
        with watch(progress, cancel):
            texts, rows, index._read = read_file_rows(source, ReadOptions.take(options, "TextIndex"), keep, ids)
            index._start(embedder, texts, rows, store, plugins, options)
        return index

    @classmethod
    @checks_keywords
    def load(
        cls, path: StrPath, embedder: Embedder | StrPath | None = None, *, plugins: Registry | None = None
    ) -> Self:
        """Open a saved index. It finds its own embedder; one that is given must be the same, or it is refused."""
        index = object.__new__(cls)
        index._contents, record, carried = read_index(path)
        saved = SavedEmbedder(os.fspath(path), record, carried, index._contents, plugins, _ADVICE)
        index._embedder, index._paths, index._plugins = saved, {}, plugins
        if embedder is not None:
            saved.check(index._adopt(embedder))
        return index

    def save(self, path: StrPath) -> None:
        """Write one file, which carries a static model or names the embedder. An old file stays whole meanwhile."""
        if is_compressed_name(path):
            raise OptionError(f"An index cannot be compressed as {path}. Leave out {Path(path).suffix}.")
        self._contents.check()  # Or damage would be saved under a new checksum.
        record, model = describe(self.embedder, self._paths, self._contents, Path(path))
        check_writable(path, inputs=[location.absolute for location in record.paths.values()])
        write_index(path, self._contents, record, model)
        if not (model or record.spec or record.paths):
            notice = f"{path} cannot open {record.name} by itself. Give it to TextIndex.load as `embedder`."
            advance(Progress("Saving", 1, 1, notice=notice))

    def with_texts(
        self,
        texts: Iterable[str],
        *,
        ids: Iterable[Any] | None = None,
        columns: Mapping[str, Iterable[Any]] | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> Self:
        """A new index that has these texts too. Only they are embedded. A column that either side lacks is None."""
        listed = text_list(texts)
        with watch(progress, cancel):
            return self._grown(listed, Rows.of(listed, given_columns(ids, columns)), Report())

    def with_file(
        self,
        source: StrPath,
        *,
        ids: str | int | None = None,
        keep: Iterable[str | int] | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
        **reading: Any,
    ) -> Self:
        """`with_texts` for a file's rows, which are read as by `from_file`. By default it keeps the index's columns."""
        from lexiloom.analysis.index.reading import read_file_rows

        with watch(progress, cancel):
            texts, rows, read = read_file_rows(source, ReadOptions.parse(reading, "with_file"), keep, ids)
            wanted = [*self.columns, ID_COLUMN] if ids is not None else self.columns
            # A column that was left out of the index on purpose must not come in with the next file.
            if keep is None and (others := [name for name in rows.columns if name not in wanted]):
                rows = rows._replace(columns={name: rows.columns[name] for name in rows.columns if name in wanted})
                note = (
                    f"Left out the columns {', '.join(others):.200}, which the index lacks. `keep` (--keep) adds them."
                )
                read = msgspec.structs.replace(read, notes=(*read.notes, note))
            return self._grown(texts, rows, read)

    def search(self, query: str, k: int = 10, *, report: Reporter = None) -> list[Hit]:
        """The `k` texts nearest to the query by cosine. `report` hears of query tokens that have no vector."""
        if not isinstance(query, str):
            raise InputError(f"Expected one query as a str, not {type(query).__name__}. For several, use search_batch.")
        return self.search_batch([query], k, report=report)[0]

    def search_batch(
        self,
        queries: Iterable[str],
        k: int = 10,
        *,
        on_empty: Literal["error", "skip"] = "error",
        report: Reporter = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> list[list[Hit]]:
        """`search` for each query, and much faster than a loop. With "skip", one with no known token gets no hits."""
        check_k(k)
        check_choice("on_empty", on_empty, ["error", "skip"])
        listed = text_list(queries)

        def embed() -> Floats:
            return embed_queries(self.embedder, listed, self._contents.options, on_empty, report)

        with watch(progress, cancel):
            if self._search is None:
                # A file's vectors are read and checked without the interpreter lock, while the embedder starts.
                jobs: list[Callable[[], Any]] = [self._neighbours, embed]
                _, vectors = threaded_map(lambda job: job(), jobs)
            else:
                vectors = embed()
            known = np.flatnonzero(vectors.any(axis=1)).tolist()
            hits: list[list[Hit]] = [[] for _ in listed]
            found = self._neighbours().nearest(vectors[known], k, [()] * len(known))
            for position, (places, scores) in zip(known, found, strict=True):
                pairs = zip(self._contents.vector_rows[places].tolist(), scores.tolist(), strict=True)
                hits[position] = [hit_at(self._contents.rows, row, score) for row, score in pairs]
        return hits

    def duplicates(
        self,
        threshold: float | None = None,
        *,
        overlap: float | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> list[list[Hit]]:
        """Groups of texts that are nearly the same. Each has a cosine of at least `threshold` to its group's first.

        They also share the part `overlap` of their wording. The two are 0.9 and 0.7 for a `Model`, or else 0.95 and 0.
        """
        saved = self._embedder
        is_static = saved.record.is_static if isinstance(saved, SavedEmbedder) else isinstance(saved, Model)
        usual_threshold, usual_overlap = _STATIC_DUPLICATES if is_static else _OTHER_DUPLICATES
        threshold = usual_threshold if threshold is None else threshold
        overlap = usual_overlap if overlap is None else overlap
        if not (isinstance(threshold, Real) and 0.001 <= float(threshold) <= 1):
            raise OptionError(f"threshold is a cosine, above 0 and at most 1; not {threshold!r}.")
        if not (isinstance(overlap, Real) and 0 <= float(overlap) <= 1):
            raise OptionError(f"overlap is a share, from 0 to 1; not {overlap!r}.")
        contents = self._contents
        with watch(progress, cancel):
            leaders, cosines = find_leaders(self.texts, contents.vectors, contents.vector_rows, threshold, overlap)
        groups: dict[int, list[Hit]] = {}
        for row in np.flatnonzero(np.bincount(leaders)[leaders] > 1).tolist():
            groups.setdefault(int(leaders[row]), []).append(hit_at(contents.rows, row, float(cosines[row])))
        return list(groups.values())

    @property
    def embedder(self) -> Embedder:
        """A saved index opens it when it is first needed."""
        embedder = self._embedder
        return self._adopt(embedder.open()) if isinstance(embedder, SavedEmbedder) else embedder

    @property
    def dim(self) -> int:
        return int(self._contents.vectors.shape[1])

    @property
    def options(self) -> dict[str, Any]:
        """What the embedder's `embed` is given, for texts and queries alike."""
        return dict(self._contents.options)

    @property
    def texts(self) -> list[str]:
        if self._texts is None:
            self._contents.check()
            self._texts = list(map(decode_text, self._contents.rows.texts.items()))
        return self._texts

    @property
    def columns(self) -> list[str]:
        """The names of the columns that each hit has."""
        return list(self._contents.rows.columns)

    def column(self, name: str) -> list[Any]:
        """A column's value for each text."""
        check_choice("name", name, self.columns)
        self._contents.check()
        return list(map(decode_cell, self._contents.rows.columns[name].items()))

    @property
    def report(self) -> Report:
        left_out = len(self) - len(self._contents.vectors)
        notes = [f"Left out {left_out:,} rows that have no known token."] if left_out else []
        if self.reused:
            notes.append("Reused the stored vectors.")
        return Report(rows=len(self), notes=tuple(notes)).with_reading(self._read)

    def __len__(self) -> int:
        return self._contents.rows.size

    def __repr__(self) -> str:
        return f"<TextIndex: {len(self):,} texts, {self.dim} dimensions>"

    def _repr_html_(self) -> str:
        self._contents.check()
        hits = (hit_at(self._contents.rows, row, 1) for row in range(min(len(self), _SHOWN_ROWS)))
        rows = [(hit.row, hit.text, *hit.columns.values()) for hit in hits]
        return html_table(repr(self).strip("<>"), rows, ["row", "text", *self.columns])

    def __getstate__(self) -> dict[str, Any]:
        """A pickle may outlive the file, so it holds the embedder itself."""
        self._contents.check()
        embedder = self.embedder
        rebuilt = {"_search": None, "_texts": None, "_plugins": None}
        return vars(self) | rebuilt | {"_embedder": embedder, "_contents": self._contents._replace(check=bool)}

    def _start(
        self,
        embedder: Embedder | StrPath,
        texts: list[str],
        rows: Rows,
        store: bool,
        plugins: Registry | None,
        options: dict[str, Any],
    ) -> None:
        if own := options.keys() & {"on_empty", "report"}:
            raise OptionError(
                f"TextIndex has no option {min(own)!r}. Its `report` counts the texts that were left out."
            )
        if not texts:
            raise InputError("There is nothing to search: the list of texts is empty.")
        self._plugins = plugins
        self._contents, self.reused = _embedded(self._adopt(embedder), texts, rows, options, store)
        if not len(self._contents.vectors):
            raise InputError("There is nothing to search: no line has a token that the model knows.")

    def _adopt(self, embedder: Embedder | StrPath) -> Embedder:
        opened: Embedder = open_embedder(embedder, plugins=self._plugins)
        self._paths = option_paths(opened, self._plugins)
        self._embedder = opened
        return opened

    def _grown(self, texts: list[str], rows: Rows, read: Report) -> Self:
        old = self._contents
        if texts and ID_COLUMN in old.rows.columns and ID_COLUMN not in rows.columns:
            raise OptionError("The index's texts have ids, so the new ones need them too. Give `ids` (--ids).")
        new, _ = _embedded(self.embedder, texts, rows, old.options, store=False)
        old.check()
        grown = object.__new__(type(self))
        grown._embedder, grown._paths, grown._plugins, grown._read = self._embedder, self._paths, self._plugins, read
        vector_rows = np.concatenate([old.vector_rows, new.vector_rows + len(self)])
        vectors = np.concatenate([old.vectors, new.vectors])
        grown._contents = Contents(old.rows.joined(rows), vectors, vector_rows, old.options)
        return grown

    def _neighbours(self) -> Neighbours:
        if self._search is None:
            self._contents.check()
            self._search = Neighbours(self._contents.vectors)
        return self._search


def search_options(embedder: Embedder, options: dict[str, Any]) -> dict[str, Any]:
    """A static model pools by SIF, unless its trainer chose how it pools, as `distill` does."""
    if not isinstance(embedder, Model) or options.get("pooling") is not None:
        return options
    has_chosen = embedder.training is not None and "pooling" in embedder.training.options
    return options | {"pooling": embedder.pooling if has_chosen else "sif"}


def embed_queries(
    embedder: Embedder, queries: list[str], options: dict[str, Any], on_empty: str, report: Reporter
) -> Floats:
    """With "skip", zeros for a query that has no known token."""
    if not queries:
        return np.zeros((0, embedder.dim), np.float32)
    heard = [Report()]
    vectors = for_role(embedder, "query").embed(queries, on_empty="zeros", report=heard.append, **options)
    outcome = msgspec.structs.replace(heard[-1], empty_rows=())
    if empty := np.flatnonzero(~vectors.any(axis=1)).tolist():
        problem = f"The model knows no token of the query {queries[empty[0]][:60]!r}"
        if on_empty == "error" and len(queries) == 1:
            raise InputError(f"{problem}.")
        if on_empty == "error":
            raise InputError(f'{problem}, number {empty[0]} from 0. To give such queries no hits, use on_empty="skip".')
        note = f"{len(empty):,} queries have no known token and got no hits, such as {queries[empty[0]][:60]!r}."
        outcome = msgspec.structs.replace(outcome, notes=(*outcome.notes, note))
    if report is not None:
        report(outcome)
    return vectors


def _embedded(
    embedder: Embedder, texts: list[str], rows: Rows, options: dict[str, Any], store: bool
) -> tuple[Contents, bool]:
    """The texts with their vectors, and whether those were in the cache."""
    from lexiloom.analysis.index.embedding import embed_all, embed_through_cache

    documents, options = for_role(embedder, "document"), search_options(embedder, options)
    vectors, reused = (
        embed_through_cache(documents, texts, options) if store else (embed_all(documents, texts, options), False)
    )
    known = np.flatnonzero(vectors.any(axis=1))  # A text with no known token is near nothing.
    return Contents(rows, vectors if len(known) == len(vectors) else vectors[known], known, options), reused
