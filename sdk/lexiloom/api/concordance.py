"""`lx.concordance`."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from typing import Any

import msgspec

from lexiloom.analysis.concordance import Occurrence, occurrences
from lexiloom.api.source import default_tokenizer
from lexiloom.base.arguments import check_k
from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.reader import CorpusReader, corpus_items
from lexiloom.corpus.rows import PlacedText, RowReader, list_files
from lexiloom.corpus.sampling import LOOK_AHEAD_CHARACTERS
from lexiloom.io.paths import StrPath
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer


def concordance(
    corpus: StrPath | Iterable[os.PathLike[str] | str],
    word: str,
    k: int | None = 20,
    *,
    tokenizer: StrPath | Tokenizer | None = None,
    width: int = 40,
    column: str | int | None = None,
    encoding: str | None = None,
    report: Callable[[Report], object] | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **reading: Any,
) -> list[Occurrence]:
    """The first `k` places where `word` is a token, or all if `k` is None, with `width` characters on either side.

    If the corpus has the word but the tokenizer never cuts it so, the `InputError` says how it is cut. With no
    `tokenizer`, the default one is fitted to the corpus, and `report` is told. `reading` are the other `ReadOptions`.
    """
    options = ReadOptions.parse({"column": column, "encoding": encoding, **reading}, "concordance")
    check_k(1 if k is None else k)
    check_k(width, "width")
    if not isinstance(word, str) or not word.strip():
        raise OptionError(f"Give one word to look for, not {word!r:.60}.")
    items, _ = corpus_items(corpus)
    reader, fitting = RowReader(options), list[Report]()
    with watch(progress, cancel):
        rows = _placed(items, reader)
        if tokenizer is not None:
            pipeline = make_tokenizer(tokenizer)
        elif isinstance(items, list) and all(map(os.path.isfile, CorpusReader(corpus, options).files)):
            pipeline = default_tokenizer(corpus, report=fitting.append, **options.changed())
        else:  # A stream cannot be read twice, so its start serves for the fitting and is then searched.
            head = list(_head(rows))
            pipeline = default_tokenizer(["", *(row.text for row in head)], report=fitting.append)
            rows = chain(head, rows)
        with closing(occurrences(rows, word.strip(), pipeline, width)) as found:
            first = list(islice(found, k))
    if report is not None:
        read = msgspec.structs.replace(reader.report(), skipped_rows=0)
        report(read.with_reading(fitting[0]) if fitting else read)
    return first


def _placed(items: Iterable[Any], reader: RowReader) -> Iterator[PlacedText]:
    """A list holds paths alone. Among other items, a string is a text."""
    for number, item in enumerate(items, 1):
        if isinstance(items, list) or isinstance(item, os.PathLike):
            for file in list_files(item):
                yield from reader.placed_rows(file)
        elif not isinstance(item, str):
            raise InputError(f"A concordance needs texts or files, and item {number - 1} is {item!r:.60}.")
        elif reader.options.column is not None:
            raise OptionError("`column` chooses a column of a file, but the corpus is a list of texts.")
        else:
            yield PlacedText(item, "", number)


def _head(rows: Iterator[PlacedText]) -> Iterator[PlacedText]:
    characters = 0
    for row in rows:
        yield row
        characters += len(row.text) + 1
        if characters >= LOOK_AHEAD_CHARACTERS:
            return
