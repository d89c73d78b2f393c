"""Reading word2vec's binary form: a word, a space, `dim` little-endian floats, and perhaps a newline."""

import os
from itertools import chain

import numpy as np

import lexiloom as lx
from lexiloom_plugins.formats.layout import LARGEST, layout_of

_MAX_WORD_BYTES = 1 << 16
_SPACE_ADVICE = "This format cannot hold such a word; export the vectors as text."


def read(file: lx.VectorFile) -> lx.Model:
    _, dim, count, start = layout_of(file.head)
    file.check_dim(dim)
    if file.path and min(count, file.wanted) * (4 * dim + 1) > os.path.getsize(file.path) - start:
        raise lx.InputError(
            f"{file.name}, line 1: the header says {count:,} words of {dim:,} numbers, which is more than the"
            f" file's {os.path.getsize(file.path):,} bytes can hold. It is cut short."
        )
    if file.path:
        file.reserve(min(count, file.wanted), dim)
    blocks = file.blocks()
    offset, rest = start, b""
    for block in chain([next(blocks)[start:]], blocks):
        data = rest + block
        words, vectors = _records(data, dim, file.wanted)
        if not np.abs(vectors).max(initial=0) <= LARGEST:
            row = int((np.abs(vectors).max(axis=1) <= LARGEST).argmin())
            place = offset + sum(map(len, words[: row + 1])) + row * (4 * dim + 1) + 1
            raise lx.InputError(
                f"{file.name}, byte {place:,}: {words[row].strip()!r:.40} has NaN or a number beyond {LARGEST:g}."
                f" The file is damaged, or that word goes on after a space. {_SPACE_ADVICE}"
            )
        _check_for_spaces(file.name, words, vectors)
        used = sum(map(len, words)) + len(words) * (4 * dim + 1)
        file.add([word.lstrip(b"\r\n") for word in words], vectors)
        offset, rest = offset + used, data[used:]
        if not file.wanted or len(rest) > _MAX_WORD_BYTES + 4 * dim + 1:
            break
    if file.wanted and rest.strip():
        raise lx.InputError(
            f"{file.name}, byte {offset:,}: expected a word and {dim:,} numbers after {len(file):,} words."
            " The file is cut short, or its header is wrong."
        )
    file.check_count(count)
    return file.model()


def _check_for_spaces(name: str, words: list[bytes], vectors: lx.Floats) -> None:
    """gensim writes a word such as `new day` as it is, and its end is then read as the start of its vector.

    Most such ends shift the bytes into huge numbers. Three bytes and a space make a number near 1e-19 instead.
    """
    for row in np.flatnonzero(vectors.view(np.uint8)[:, 3] == ord(" ")).tolist():
        start = vectors[row, :1].tobytes()
        text = start.decode(errors="ignore")
        if text.encode() == start and text.isprintable() and np.abs(vectors[row]).max() > 1e-6:
            word = (words[row] + b" " + start).strip().decode(errors="replace")
            raise lx.InputError(f"{name}: the word {word!r:.60} holds a space. {_SPACE_ADVICE}")


def _records(data: bytes, dim: int, most: int) -> tuple[list[bytes], lx.Floats]:
    """The whole records that `data` starts with. A word keeps the newline that may stand before it."""
    words: list[bytes] = []
    starts: list[int] = []
    at, size = 0, 4 * dim
    while 0 <= (space := data.find(b" ", at)) < len(data) - size and len(words) < most:
        words.append(data[at:space])
        starts.append(space + 1)
        at = space + 1 + size
    at_every_byte = np.ndarray((max(len(data) - size + 1, 0), size), np.uint8, data, strides=(1, 1))
    return words, at_every_byte[starts].view("<f4")
