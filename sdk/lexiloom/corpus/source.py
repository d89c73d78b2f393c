"""What a trainer is given: the user's corpus, whatever its form, with the tokenizer to use on it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import regex

from lexiloom.cluster.connection import Client
from lexiloom.corpus.building import Recording, choose_vocabulary
from lexiloom.corpus.corpus import Corpus
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader, list_files
from lexiloom.errors import InputError, OptionError
from lexiloom.files.paths import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.progress import Progress, advance
from lexiloom.report import Report
from lexiloom.room import check_disk, check_memory
from lexiloom.texts.embedder import Embedder
from lexiloom.threads import threaded_map
from lexiloom.tokens.batch import TextBatch, TokenBatch, row_offsets
from lexiloom.tokens.chunks import CHUNK_CHARACTERS
from lexiloom.tokens.resources import Resources
from lexiloom.tokens.stage import Stage
from lexiloom.tokens.syntax import Call
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.model import Model, check_k

CorpusInput = StrPath | Iterable[os.PathLike[str] | str | Iterable[str]]

_Chunk = str | list[list[str]]
_STAGE = "Reading"
_ITEMS_TO_CHECK = 100
# Where a line that outgrows a chunk may be divided, best first: before a space, or after a Chinese stop or comma.
_BREAKS = [regex.compile(r"(?r)(?<=\S)\s"), regex.compile(r"(?r)(?<=[。！？；，、])")]


class Source:
    """A corpus to be read once, as `tokenize` or as `texts`.

    `tokenizer` is the one that the user named, if any. The other attributes are the arguments of `lx.train`.
    """

    start_from: Model | None = None
    start_embedder: Embedder | None = None
    resume = False
    checkpoint = True
    output: StrPath | None = None

    def __init__(
        self,
        corpus: CorpusInput,
        tokenizer: StrPath | Tokenizer | None = None,
        column: str | int | None = None,
        encoding: str | None = None,
        plugins: Registry | None = None,
        *,
        keep_corpus: bool = False,
        client: Client = None,
        **reading: Any,
    ) -> None:
        if keep_corpus and client is not None:
            raise OptionError("keep_corpus is for one machine; on a cluster, the tokens stay with the workers.")
        self._keep, self._client = keep_corpus, client
        self._reading = ReadOptions.parse({"column": column, "encoding": encoding, **reading}, "Source")
        self._plugins = plugins or registry()
        self.tokenizer = None if tokenizer is None else make_tokenizer(tokenizer, plugins=plugins)
        self.when_finished: list[Callable[[], object]] = []
        self._reader = RowReader(self._reading)
        self._items = _items(corpus)
        self._total_bytes: int | None = None
        self._characters = 0
        self.files: list[Path] = []  # Known only if the corpus is a path, or a list of them.
        if isinstance(self._items, list):
            self._items = self.files = [Path(file) for path in self._items for file in list_files(path)]
            if all(os.path.isfile(file) for file in self._items):
                self._total_bytes = sum(map(os.path.getsize, self._items))

    def tokenize(self, min_count: int = 1, threads: int | None = None) -> Corpus:
        """Tokenize on all cores into ids on disk, leaving out words seen fewer than `min_count` times."""
        check_k(min_count, "min_count")
        if self._client is not None:
            from lexiloom.cluster.shards import tokenize_shards

            pipeline = self.tokenizer or make_tokenizer()
            return tokenize_shards(self._client, self.files, pipeline, self._reading, min_count, self.start_from)
        kept = None
        if self._keep:
            from lexiloom.corpus.keeping import KeptCorpus

            settings = self._reading.to_dict(), min_count, self.start_from and self.start_from.fingerprint()
            kept = KeptCorpus(self.files, self.tokenizer or make_tokenizer(), settings)
            if (corpus := kept.read()) is not None:
                return corpus
        recording = Recording(self.batches(threads))
        vocabulary = choose_vocabulary(recording.counts, min_count, self.start_from, self.report())
        corpus = Corpus(vocabulary, recording.ids, recording.finish(vocabulary.words), self._used_tokenizer)
        if kept:
            kept.write(corpus)
        return corpus

    def batches(self, threads: int | None = None) -> Iterator[TokenBatch]:
        """The tokens as they are cut. The last row of each batch is a line that the next one continues."""
        chunks = self._chunks()
        first = list(islice(chunks, 1))
        already_cut = self.tokenizer is None and bool(first) and not isinstance(first[0], str)
        tokenizer = self.tokenizer or make_tokenizer()
        self._used_tokenizer = None if already_cut else tokenizer

        def cut(chunk: _Chunk) -> TokenBatch:
            if isinstance(chunk, str):
                tokens = tokenizer.tokenize_batch(chunk.split("\n"), offsets=False)
            else:
                words = TextBatch(list(chain.from_iterable(chunk)))
                tokens = TokenBatch(words, words.spans, row_offsets([*map(len, chunk), 0]))
            tokens.lexicon  # noqa: B018 (interning is the costly part, so it must happen on this thread)
            return tokens

        return threaded_map(cut, chain(first, chunks), threads)

    def texts(self) -> Iterator[str]:
        """The lines, for trainers that cut text their own way. A very long line comes in parts."""
        for chunk in self._chunks():
            yield from filter(None, chunk.split("\n") if isinstance(chunk, str) else map(" ".join, chunk))

    def check_room(self, memory: float, saved: float = 0, advice: str = "Lower dim, or raise min_count.") -> None:
        """Refuse a run that needs more bytes of `memory`, or whose `saved` result needs more disk, than there is."""
        check_memory(memory, "Training", advice)
        if self.output is not None:
            check_disk(Path(self.output).expanduser().parent, saved, "The model", advice)

    def followed_by(self, name: str, options: Mapping[str, Any], files: dict[str, bytes]) -> Tokenizer:
        """The user's tokenizer, if any, and then a newly trained stage, which finds `files` among its resources."""
        stage = Stage.create(Call(name, options), self._plugins, Resources(files))
        return Tokenizer([*(self.tokenizer.stages if self.tokenizer else ()), stage])

    def report(self) -> Report:
        return self._reader.report()

    def _chunks(self) -> Iterator[_Chunk]:
        """Text in pieces of bounded size, in which a newline ends each line; or token lists in groups."""
        self._advance(finished=False)
        for is_text, items in groupby(enumerate(self._items), lambda item: isinstance(item[1], str | os.PathLike)):
            for chunk in (self._text_chunks if is_text else _token_chunks)(items):
                self._characters += len(chunk) if is_text else sum(map(len, chain.from_iterable(chunk)))
                self._advance(finished=False)
                yield chunk
        self._advance(finished=True)

    def _text_chunks(self, items: Iterable[tuple[int, Any]]) -> Iterator[_Chunk]:
        return _divide(self._blocks(items))

    def _blocks(self, items: Iterable[tuple[int, Any]]) -> Iterator[str]:
        for _, item in items:
            if not isinstance(item, str):
                for file in list_files(item):
                    yield from self._reader.blocks(file)
            elif self._reading.column is not None:
                raise OptionError("`column` chooses a column of a file, but the corpus is a list of texts.")
            else:
                for start in range(0, len(item), CHUNK_CHARACTERS):
                    yield item[start : start + CHUNK_CHARACTERS].replace("\r", "\n")
                yield "\n"

    def _advance(self, finished: bool) -> None:
        if self._total_bytes is None:
            advance(Progress(_STAGE, self._characters, self._characters if finished else None, "characters"))
        else:
            done = self._total_bytes if finished else min(self._reader.bytes_read, self._total_bytes - 1)
            advance(Progress(_STAGE, done, self._total_bytes, "bytes"))


def _items(corpus: CorpusInput) -> Iterable[Any]:
    """A list if the corpus is known to be paths alone, or else an iterator."""
    if isinstance(corpus, str | os.PathLike):
        return [corpus]
    # Iterating over a mapping or a data frame gives its keys, which is never what was meant.
    if isinstance(corpus, bytes | Mapping) or hasattr(corpus, "columns") or not hasattr(corpus, "__iter__"):
        raise InputError(
            f"A corpus is a path, or an iterable of Paths, texts or token lists; not a {type(corpus).__name__}."
        )
    if isinstance(corpus, list | tuple) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list(corpus)
    items = iter(corpus)
    head = list(islice(items, _ITEMS_TO_CHECK))
    if head and all(isinstance(item, str) and os.path.isfile(item) for item in head):
        raise InputError(
            f"The corpus is a list of file names, such as {head[0]!r}, but strings in a list are taken as texts."
            " To read the files, pass pathlib.Path objects."
        )
    return chain(head, items)


def _divide(blocks: Iterable[str]) -> Iterator[str]:
    parts: list[str] = []
    size = 0
    for block in blocks:
        parts.append(block)
        size += len(block)
        if size >= CHUNK_CHARACTERS:
            text = "".join(parts)
            cut = text.rfind("\n") + 1 or _last_break(text)
            yield text[:cut]
            parts, size = [text[cut:]], len(text) - cut
    if size:
        yield "".join(parts)


def _last_break(text: str) -> int:
    return next((found.start() for pattern in _BREAKS if (found := pattern.search(text))), len(text))


def _token_chunks(items: Iterable[tuple[int, Any]]) -> Iterator[list[list[str]]]:
    chunk: list[list[str]] = []
    size = 0
    for row, item in items:
        try:
            chunk.append(list(item))
            size += len("".join(chunk[-1])) + len(chunk[-1]) + 1
        except TypeError:
            raise InputError(f"Item {row} of the corpus is not a Path, a text or a list of str: {item!r:.60}") from None
        if size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
