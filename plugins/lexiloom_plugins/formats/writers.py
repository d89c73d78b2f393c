"""Writing the formats. A word that a format cannot hold is refused before anything is written."""

import re
from collections.abc import Iterable
from pathlib import Path

import lexiloom as lx
from lexiloom_plugins.formats.layout import metadata_path

_ROWS_AT_ONCE = 4096


def write_word2vec(model: lx.Model, path: Path) -> None:
    _write(path, _header(model), _spaced_words(model, "word2vec"), lx.format_rows(model.vectors, " "))


def write_glove(model: lx.Model, path: Path) -> None:
    _write(path, b"", _spaced_words(model, "glove"), lx.format_rows(model.vectors, " "))


def write_binary(model: lx.Model, path: Path) -> None:
    vectors = model.vectors.astype("<f4", copy=False)
    _write(path, _header(model), _spaced_words(model, "word2vec-binary"), (row.tobytes() for row in vectors))


def write_projector(model: lx.Model, path: Path) -> None:
    """The vectors go to `path`, and the words to NAME.metadata.tsv beside it."""
    words = lx.encode_words(model, "projector", re.compile(r"[\t\r\n]|\A\s*\Z"))  # The projector skips blank lines.
    with lx.open_output(metadata_path(path)) as labels:
        labels.write(b"".join(word + b"\n" for word in words))
        _write(path, b"", [b""] * len(words), lx.format_rows(model.vectors, "\t"))


def _header(model: lx.Model) -> bytes:
    return f"{len(model)} {model.dim}\n".encode()


def _spaced_words(model: lx.Model, format: str) -> list[bytes]:
    return [word + b" " for word in lx.encode_words(model, format, re.compile(r"[ \t\r\n]|\A\Z"))]


def _write(path: Path, header: bytes, starts: list[bytes], rows: Iterable[bytes]) -> None:
    with lx.open_output(path) as file:
        file.write(header)
        for done, (start, row) in enumerate(zip(starts, rows, strict=True), 1):
            file.write(b"%b%b\n" % (start, row))
            if done % _ROWS_AT_ONCE == 0 or done == len(starts):
                lx.advance(lx.Progress("Writing", done, len(starts), "words"))
