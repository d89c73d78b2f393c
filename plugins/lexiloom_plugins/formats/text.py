"""Reading GloVe and word2vec text: on each line a word, and then `dim` numbers."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.formats.layout import LARGEST, UTF16_MARKS, Layout, layout_of
from lexiloom_plugins.formats.parsing import parse_rows
from lexiloom_plugins.formats.spaced_words import SpacedWords

_MAX_LINE_BYTES = 1 << 22


def read(file: lx.VectorFile) -> lx.Model:
    return read_with_words(file, layout_of(file.head))


def read_with_words(file: lx.VectorFile, layout: Layout) -> lx.Model:
    spaced = SpacedWords(file.name, layout)
    for block in parsed_blocks(file, layout, has_words=True):
        spaced.add(block.text, block.line, block.words, block.vectors)
        file.add(block.words, block.vectors)
    spaced.check(len(file))
    if layout.format == "word2vec":
        file.check_count(layout.promised)
    return file.model()


class Block(NamedTuple):
    text: bytes
    line: int
    """The number of the text's first line."""
    words: list[bytes]
    vectors: lx.Floats


def parsed_blocks(file: lx.VectorFile, layout: Layout, *, has_words: bool) -> Iterator[Block]:
    """The rows that are wanted. The caller adds each block to the file."""
    file.check_dim(layout.dim)
    blocks: Iterator[bytes] = file.blocks()
    if file.head.startswith(UTF16_MARKS):
        blocks, file.encoding = (text.encode() for text in codecs.iterdecode(blocks, "utf-16", "replace")), None
    first = next(blocks)
    line = 1 + len(first[: layout.start].splitlines()) if layout.format == "word2vec" else 1
    for text, words, vectors, lines, failed_at in lx.threaded_map(
        partial(_parse, layout.dim, has_words), _whole_lines(file, chain([first[layout.start :]], blocks))
    ):
        yield Block(text, line, words[: file.wanted], vectors[: file.wanted])
        line += lines
        if not file.wanted:
            return
        if failed_at >= 0:
            raise _bad_row(f"{file.name}, line {line:,}", text[failed_at:].splitlines()[0], layout.dim, has_words)


def _whole_lines(file: lx.VectorFile, blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        text = rest + block
        end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        rest = text[end:]
        if len(rest) > _MAX_LINE_BYTES:
            raise lx.InputError(
                f"{file.name} has a line of more than {_MAX_LINE_BYTES >> 20} MB, so it is not a vector file."
            )
        yield text[:end]
    if rest.strip() and rest == rest.rstrip():
        file.notes.append("The last line has no line end, so the file may be cut short.")
    yield rest + b"\n"


def _parse(dim: int, has_words: bool, text: bytes) -> tuple[bytes, list[bytes], lx.Floats, int, int]:
    vectors, words, lines, failed_at = parse_rows(np.frombuffer(text, np.uint8), dim, has_words)
    return text, words.tobytes().split(b"\n")[:-1], vectors, lines, failed_at


def _bad_row(place: str, row: bytes, dim: int, has_word: bool) -> lx.InputError:
    fields = [field.decode(errors="replace") for field in row.split()]
    if has_word:
        place += f" (the word {''.join(fields[:1])[:40]!r})"
    numbers = fields[1:] if has_word else fields
    wrong = [field for field in numbers[-dim:] if not _is_finite(field)]
    if wrong and len(numbers) >= dim:
        return lx.InputError(f"{place}: {wrong[0][:40]!r} stands where a finite number should.")
    expected = f"a word and {dim} numbers" if has_word else f"{dim} numbers"
    return lx.InputError(f"{place}: expected {expected}, and found {len(fields)} fields; the file may be cut short.")


def _is_finite(field: str) -> bool:
    try:
        return "_" not in field and field.isascii() and abs(float(field)) <= LARGEST
    except ValueError:
        return False
