"""Reading GloVe and word2vec text: on each line a word, and then `dim` numbers."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

import numpy as np

import lexiloom as lx
from lexiloom_plugins.formats.layout import LARGEST, UTF16_MARKS, layout_of
from lexiloom_plugins.formats.parsing import parse_rows

_LONGEST_LINE = 1 << 22


def read(file: lx.VectorFile) -> lx.Model:
    layout = layout_of(file.head)
    file.check_dim(layout.dim)
    blocks: Iterator[bytes] = file.blocks()
    if file.head.startswith(UTF16_MARKS):
        blocks, file.encoding = (text.encode() for text in codecs.iterdecode(blocks, "utf-16", "replace")), None
    first = next(blocks)
    line = 1 + len(first[: layout.start].splitlines()) * (layout.format == "word2vec")
    for text, words, vectors, lines, failed_at in lx.threaded_map(
        partial(_parse, layout.dim), _whole_lines(file, chain([first[layout.start :]], blocks))
    ):
        file.add(words[: file.wanted], vectors[: file.wanted])
        line += lines
        if not file.wanted:
            break
        if failed_at >= 0:
            raise _bad_row(file.name, line, text[failed_at:].splitlines()[0], layout.dim)
    if layout.format == "word2vec":
        file.check_count(layout.promised)
    return file.model()


def _whole_lines(file: lx.VectorFile, blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        text = rest + block
        end = text.rfind(b"\n") + 1 or text.rfind(b"\r", 0, -1) + 1
        rest = text[end:]
        if len(rest) > _LONGEST_LINE:
            raise lx.InputError(
                f"{file.name} has a line of more than {_LONGEST_LINE >> 20} MB, so it is not a vector file."
            )
        yield text[:end]
    if rest.strip() and rest == rest.rstrip():
        file.notes.append("The last line has no line end, so the file may be cut short.")
    yield rest + b"\n"


def _parse(dim: int, text: bytes) -> tuple[bytes, list[bytes], lx.Floats, int, int]:
    vectors, words, lines, failed_at = parse_rows(np.frombuffer(text, np.uint8), dim)
    return text, words.tobytes().split(b"\n")[:-1], vectors, lines, failed_at


def _bad_row(name: str, line: int, row: bytes, dim: int) -> lx.InputError:
    fields = [field.decode(errors="replace") for field in row.split()]
    problem = f"expected a word and {dim} numbers, and found {len(fields)} fields; the file may be cut short"
    if len(fields) > dim:
        wrong = next((field for field in fields[-dim:] if not _is_finite(field)), fields[-1])
        problem = f"{wrong[:40]!r} stands where a finite number should"
    return lx.InputError(f"{name}, line {line:,} (the word {''.join(fields[:1])[:40]!r}): {problem}.")


def _is_finite(field: str) -> bool:
    try:
        return "_" not in field and field.isascii() and abs(float(field)) <= LARGEST
    except ValueError:
        return False
