"""Writing the formats. A word that a format cannot hold is refused before anything is written."""

import re
from collections.abc import Iterable
from pathlib import Path

import lexiloom as lx
from lexiloom_plugins.formats.layout import metadata_path

_ROWS_AT_ONCE = 4096


def write_word2vec(model: lx.Model, path: Path) -> None:
    _write(path, _header(model), _words(model, "word2vec"), b" ", lx.format_rows(model.matrix(), " "))


def write_glove(model: lx.Model, path: Path) -> None:
    _write(path, b"", _words(model, "glove"), b" ", lx.format_rows(model.matrix(), " "))


def write_binary(model: lx.Model, path: Path) -> None:
    rows = (row.tobytes() for block in model.matrix().blocks() for row in block.astype("<f4", copy=False))
    _write(path, _header(model), _words(model, "word2vec-binary"), b" ", rows)


def write_projector(model: lx.Model, path: Path) -> None:
    """The vectors go to `path`, and the words to NAME.metadata.tsv beside it."""
    words = lx.encode_words(model, "projector", re.compile(r"[\t\r\n]|\A\s*\Z"))  # The projector skips blank lines.
    with lx.open_output(metadata_path(path)) as labels:
        labels.writelines(word + b"\n" for word in words)
        _write(path, b"", [b""] * len(words), b"", lx.format_rows(model.matrix(), "\t"))


def _header(model: lx.Model) -> bytes:
    return f"{len(model)} {model.dim}\n".encode()


def _words(model: lx.Model, format: str) -> list[bytes]:
    return lx.encode_words(model, format, re.compile(r"[ \t\r\n]|\A\Z"))


def _write(path: Path, header: bytes, words: list[bytes], gap: bytes, rows: Iterable[bytes]) -> None:
    with lx.open_output(path) as file:
        file.write(header)
        for done, (word, row) in enumerate(zip(words, rows, strict=True), 1):
            file.write(b"%b%b%b\n" % (word, gap, row))
            if done % _ROWS_AT_ONCE == 0 or done == len(words):
                lx.advance(lx.Progress("Writing", done, len(words), "words"))
