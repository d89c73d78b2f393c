"""A sample of bounded size from all parts of a corpus. The same corpus always gives the same sample."""

import math
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

from lexiloom.base.progress import Progress, advance
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.rows import RowReader
from lexiloom.io.paths import is_compressed_name
from lexiloom.io.streams import open_inputs
from lexiloom.io.tables.opening import TextOrTable

LOOK_AHEAD_CHARACTERS = 1 << 24
"""So much of a stream is held in memory to draw a sample from."""

LARGE_BYTES = 3 * LOOK_AHEAD_CHARACTERS
"""Files that are larger than this together are sampled where they lie."""

_WINDOW_CHARACTERS = 1 << 14  # Long enough to hold a passage's repeats, and short enough for hundreds to fit.
_BYTES_PER_CHARACTER = 3  # Chinese, in UTF-8.
_WINDOW_BYTES = _BYTES_PER_CHARACTER * _WINDOW_CHARACTERS
_HEAD_FACTOR = 4  # Of a file that must be read from its start, so many times its share is read.


def evenly_spaced(texts: Sequence[str], characters: int) -> list[str]:
    """The texts if they hold no more than `characters`, or else evenly spaced windows of them that do."""
    total = sum(map(len, texts))
    if total <= characters:
        return list(texts)
    size = max(1, min(characters, _WINDOW_CHARACTERS))
    count = characters // size
    starts = [number * total // count for number in reversed(range(count))]
    windows, base = [], 0
    for text in texts:
        while starts and starts[-1] < base + len(text):
            windows.append(text[max(starts[-1] - base, 0) : starts[-1] + size - base])
            if starts[-1] + size > base + len(text):  # The window goes on in the next text.
                break
            starts.pop()
        base += len(text)
    return windows


def is_one_stream(files: Sequence[Path], options: ReadOptions) -> bool:
    """Whether the corpus can be read only from its start, so that opening it again would show nothing new."""
    return len(files) == 1 and _is_sequential(files[0], options)


def _is_sequential(path: Path, options: ReadOptions) -> bool:
    return options.column is not None or is_compressed_name(path) or path.suffix.lower() == ".tgz"


def sample_files(files: Sequence[Path], options: ReadOptions, characters: int) -> list[str]:
    """Systematic sampling: each file earns a share in proportion to its size, and is read once that is worth it."""
    sizes = [os.path.getsize(file) for file in files]
    budget = min(sum(sizes), characters * _BYTES_PER_CHARACTER)
    share = budget / sum(sizes)
    pieces: list[str] = []
    earned = 0.0
    for number, (file, size) in enumerate(zip(files, sizes, strict=True), 1):
        earned += size * share
        if size and earned >= min(size, _WINDOW_BYTES):
            spent = min(size, int(earned) // _WINDOW_BYTES * _WINDOW_BYTES or size)
            earned -= spent
            wanted = math.ceil(characters * spent / budget)
            found = _windows(file, options, size, spent) or _head(file, options, _HEAD_FACTOR * wanted)
            pieces += evenly_spaced(found, wanted)
            advance(Progress("Sampling", number, len(files), "files"))
    advance(Progress("Sampling", len(files), len(files), "files"))
    return evenly_spaced(pieces, characters)


def _windows(path: Path, options: ReadOptions, size: int, wanted_bytes: int) -> list[str]:
    """Windows from all through a file of plain text. There are none if the file must be read from its start."""
    if _is_sequential(path, options) or wanted_bytes >= size:
        return []
    with open_inputs(path) as files:
        file = next(files)
        opened = TextOrTable(file, options.encoding, options.errors)
        encoding = opened.text.encoding or "utf-8"  # Until a file has more than ASCII, its encoding is not chosen.
        is_wide = b"\0" in "\n".encode(encoding)  # UTF-16 cannot be entered at just any byte.
        if not file.plain_path or opened.format != "text" or is_wide:
            return []
        windows, count = [], wanted_bytes // _WINDOW_BYTES
        for number in range(count):
            file.stream.seek(number * size // count)
            window = file.stream.read(_WINDOW_BYTES)
            # A line's start is a character's start, even in GBK. Real damage is reported when the corpus is read.
            start = window.find(b"\n", 0, _WINDOW_BYTES // 2) + 1
            windows.append(window[start:].decode(encoding, "replace")[:_WINDOW_CHARACTERS].replace("\r", "\n"))
        return windows


def _head(path: Path, options: ReadOptions, characters: int) -> list[str]:
    with closing(RowReader(options).blocks(path)) as blocks:
        return ["".join(_up_to(blocks, characters))]


def _up_to(blocks: Iterable[str], characters: int) -> Iterator[str]:
    for block in blocks:
        yield block
        if (characters := characters - len(block)) <= 0:
            return
