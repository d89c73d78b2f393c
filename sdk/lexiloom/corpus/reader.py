"""Reading the user's corpus, whatever its form, as chunks of text or as batches of tokens."""

import os
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any

import regex

from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.base.threads import threaded_map
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader, list_files
from lexiloom.corpus.sampling import LARGE_BYTES, LOOK_AHEAD_CHARACTERS, evenly_spaced, is_one_stream, sample_files
from lexiloom.io.paths import StrPath
from lexiloom.tokens.batch import TextBatch, TokenBatch, row_offsets
from lexiloom.tokens.chunks import CHUNK_CHARACTERS
from lexiloom.tokens.tokenizer import Tokenizer

CorpusInput = StrPath | Iterable[os.PathLike[str] | str | Iterable[str]]

_Chunk = str | list[list[str]]
_STAGE = "Reading"
_ITEMS_TO_CHECK = 100
# Where a line that outgrows a chunk may be divided, best first: before a space, or after a Chinese stop or comma.
_BREAKS = [regex.compile(r"(?r)(?<=\S)\s"), regex.compile(r"(?r)(?<=[。！？；，、])")]


class CorpusReader:
    """A corpus to be read once, as `batches` or as `texts`. Samples may be drawn before that."""

    def __init__(self, corpus: CorpusInput, options: ReadOptions) -> None:
        self.options = options
        self.files: list[Path] = []
        """Known only if the corpus is a path, or a list of them."""
        self._rows = RowReader(options)
        self._items, first = corpus_items(corpus)
        self.starts_with_tokens = not isinstance(first, str | os.PathLike)
        self._total_bytes: int | None = None
        self._characters = 0
        self._unread: Iterator[_Chunk] | None = None  # Set once a sample has made the reading start.
        self._read_ahead: deque[_Chunk] = deque()
        if isinstance(self._items, list):
            self._items = self.files = [Path(file) for path in self._items for file in list_files(path)]
            if all(os.path.isfile(file) for file in self._items):
                self._total_bytes = sum(map(os.path.getsize, self._items))

    def batches(self, tokenizer: Tokenizer, threads: int | None = None) -> Iterator[TokenBatch]:
        """The tokens as they are cut. The last row of each batch is a line that the next one continues."""

        def cut(chunk: _Chunk) -> TokenBatch:
            if isinstance(chunk, str):
                tokens = tokenizer.tokenize_batch(chunk.split("\n"), offsets=False)
            else:
                words = TextBatch(list(chain.from_iterable(chunk)))
                tokens = TokenBatch(words, words.spans, row_offsets([*map(len, chunk), 0]))
            tokens.lexicon  # noqa: B018 (interning is the costly part, so it must happen on this thread)
            return tokens

        return threaded_map(cut, self._chunks(), threads)

    def texts(self) -> Iterator[str]:
        """The lines that are not empty. A very long line comes in parts."""
        for chunk in self._chunks():
            yield from filter(None, chunk.split("\n") if isinstance(chunk, str) else map(" ".join, chunk))

    def sample(self, characters: int) -> list[str]:
        """Lines from all through the corpus, or from the start of a long stream, with so many characters at most."""
        if self._total_bytes and self._total_bytes > LARGE_BYTES and not is_one_stream(self.files, self.options):
            pieces = sample_files(self.files, self.options, characters)
        else:
            pieces = evenly_spaced(self._look_ahead(max(characters, LOOK_AHEAD_CHARACTERS)), characters)
        return [line for piece in pieces for line in piece.split("\n") if line]

    def glimpse(self, characters: int) -> Iterator[str]:
        """A cheaper look than a sample, which holds little in memory: the start, then pieces from all through files."""
        yield from self._look_ahead(characters)
        if self._total_bytes and self._characters >= characters and not is_one_stream(self.files, self.options):
            yield from sample_files(self.files, self.options, characters)

    def report(self) -> Report:
        return self._rows.report()

    def _look_ahead(self, characters: int) -> list[str]:
        """The first chunks, as text. They are kept, to be given again when the corpus is read."""
        self._unread = self._unread or self._read_chunks()
        while self._characters < characters and (chunk := next(self._unread, None)) is not None:
            self._read_ahead.append(chunk)
        return [each if isinstance(each, str) else "\n".join(map(" ".join, each)) for each in self._read_ahead]

    def _chunks(self) -> Iterator[_Chunk]:
        while self._read_ahead:
            yield self._read_ahead.popleft()
        unread, self._unread = self._unread or self._read_chunks(), None
        yield from unread

    def _read_chunks(self) -> Iterator[_Chunk]:
        """Text in pieces of bounded size, in which a newline ends each line; or token lists in groups."""
        self._advance(finished=False)
        runs = groupby(enumerate(self._items), lambda item: isinstance(item[1], str | os.PathLike))
        for is_text, items in runs:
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
                    yield from self._rows.blocks(file)
            elif self.options.column is not None:
                raise OptionError("`column` chooses a column of a file, but the corpus is a list of texts.")
            else:
                for start in range(0, len(item), CHUNK_CHARACTERS):
                    yield item[start : start + CHUNK_CHARACTERS].replace("\r", "\n")
                yield "\n"

    def _advance(self, finished: bool) -> None:
        if self._total_bytes is None:
            advance(Progress(_STAGE, self._characters, self._characters if finished else None, "characters"))
        else:
            done = self._total_bytes if finished else min(self._rows.bytes_read, self._total_bytes - 1)
            advance(Progress(_STAGE, done, self._total_bytes, "bytes"))


def corpus_items(corpus: CorpusInput) -> tuple[Iterable[Any], object]:
    """A list if the corpus is known to be paths alone, or else an iterator; and the first item, or "" if none."""
    if isinstance(corpus, str | os.PathLike):
        return [corpus], corpus
    # Iterating over a mapping or a data frame gives its keys, which is never what was meant.
    if isinstance(corpus, bytes | Mapping) or hasattr(corpus, "columns") or not hasattr(corpus, "__iter__"):
        raise InputError(
            f"A corpus is a path, or an iterable of Paths, texts or token lists; not a {type(corpus).__name__}."
        )
    if isinstance(corpus, list | tuple) and corpus and all(isinstance(item, os.PathLike) for item in corpus):
        return list(corpus), corpus[0]
    items = iter(corpus)
    head = list(islice(items, _ITEMS_TO_CHECK))
    if head and all(isinstance(item, str) and os.path.isfile(item) for item in head):
        raise InputError(
            f"The corpus is a list of file names, such as {head[0]!r}, but strings in a list are taken as texts."
            " To read the files, pass pathlib.Path objects."
        )
    return chain(head, items), head[0] if head else ""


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
