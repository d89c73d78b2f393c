"""A file's bytes as text, through Python's own text stream."""

import codecs
import io
from collections.abc import Iterable, Iterator
from typing import Any, Literal

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError
from lexiloom.io.encodings import WIDE_MARKS, check_encoding, detect_encoding
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import InputFile, open_input

Errors = Literal["strict", "replace"]

MAX_CHARACTERS = 1 << 28
_BLOCK_BYTES = 1 << 20
# What cannot be decoded becomes NUL at first, so that it is counted apart from a U+FFFD that the file really has.
_TO_NUL = "lexiloom.nul"
codecs.register_error(_TO_NUL, lambda error: ("\0", error.end))


class TextReader:
    """A file's text, with `\\n` line ends and no byte-order mark.

    Once it has been read, `encoding` is known, and so is how many characters were `replaced`. `errors` is None where
    the user has no such option.
    """

    def __init__(self, file: InputFile, encoding: str | None = None, errors: Errors | None = None) -> None:
        self.name = file.name
        self.encoding = encoding and check_encoding(encoding)
        self.replaced = 0
        self._errors = errors
        self._allows_nul = encoding is not None
        self._bytes = _ByteSource(file)

    def blocks(self) -> Iterator[str]:
        """The text in pieces of bounded size."""
        if self.encoding is None:  # Every candidate reads ASCII alike, so the choice waits for something else.
            self._bytes.ascii_only = True
            yield from self._decode("ascii")
            self._bytes.ascii_only = False
            self.encoding = self._detect()
        yield from self._decode(self.encoding)

    def _detect(self) -> str:
        sample = self._bytes.look_ahead()
        if b"\0" in sample and self._errors != "replace" and not sample.startswith(WIDE_MARKS):
            raise self._binary(self._bytes.place(sample, sample.find(0), is_ahead=True))
        encoding = detect_encoding(sample, self.name)
        if encoding is None:
            raise InputError(
                f"{self.name} does not read as UTF-8, UTF-16, GBK, Big5 or cp1252. It is damaged, or has another"
                f" encoding. Name the right one with `encoding`.{self._way_past()}"
            )
        return encoding

    def _decode(self, encoding: str) -> Iterator[str]:
        source: Any = self._bytes
        stream = io.TextIOWrapper(source, encoding, _TO_NUL if self._errors == "replace" else "strict")
        mark = "" if self._bytes.offset else "\ufeff"
        try:
            while text := stream.read(_BLOCK_BYTES // 4):
                if self._errors == "replace":
                    self.replaced += text.count("\0")
                    text = text.replace("\0", "\ufffd")
                elif "\0" in text and not self._allows_nul:
                    raise self._binary(self._bytes.first_nul)
                yield text.removeprefix(mark)
                mark = ""
        except UnicodeError as error:
            place = self._bytes.place(getattr(error, "object", b""), getattr(error, "start", 0))
            raise InputError(
                f"{self.name}, {place}: this byte is not valid {encoding}. Mend the file, or name its encoding with"
                f" `encoding`, such as gb18030 or cp1252.{self._way_past()}"
            ) from None

    def _binary(self, place: str) -> InputError:
        return InputError(
            f"{self.name}, {place}: a NUL byte, so this looks like a binary file. If it is UTF-16 without a byte-order"
            f" mark, name its `encoding` (utf-16-le).{self._way_past()}"
        )

    def _way_past(self) -> str:
        return ' To read on past damage, use errors="replace" (--errors replace).' if self._errors == "strict" else ""


class _ByteSource(io.BufferedIOBase):
    """A file's bytes for a text stream, counted so that a fault can be placed."""

    def __init__(self, file: InputFile) -> None:
        self.ascii_only = False
        """If set, the stream ends before the first block that is not ASCII."""
        self.offset = 0
        self.first_nul = ""
        self._file = file
        self._newlines = 0
        self._ahead = b""

    def read1(self, size: int = -1) -> bytes:
        block, self._ahead = self._ahead or self._file.stream.read(_BLOCK_BYTES), b""
        if self.ascii_only:
            if block.endswith(b"\r") and block.isascii():  # The two halves of a CRLF must go to one text stream.
                block += self._file.stream.readline(_BLOCK_BYTES)
            if not block.isascii():
                self._ahead = block
                return b""
        self.offset += len(block)
        self._newlines += block.count(b"\n")
        self._file.check_growth(self.offset)
        if not self.first_nul and b"\0" in block:
            self.first_nul = self.place(block, block.find(0))
        return block

    def look_ahead(self) -> bytes:
        """The block that is not ASCII, and what follows up to a line's end, where no character is cut in two."""
        if self._ahead:
            self._ahead += self._file.stream.read(_BLOCK_BYTES if self.offset else 0)
            self._ahead += self._file.stream.readline(MAX_CHARACTERS // 4)
        return self._ahead

    def place(self, block: bytes, index: int, is_ahead: bool = False) -> str:
        """Where a byte lies, of the block that was read last or of the one that comes next."""
        offset, newlines = self.offset + index, self._newlines + block.count(b"\n", 0, index)
        if not is_ahead:
            offset, newlines = offset - len(block), newlines - block.count(b"\n")
        return f"line {newlines + 1:,}, byte {offset:,}"

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        """A text stream closes its source, and this one serves two in turn."""


def split_lines(blocks: Iterable[str], name: str) -> Iterator[str]:
    """The lines, without their ends."""
    unfinished: list[str] = []
    number = 1
    for block in blocks:
        *finished, rest = block.split("\n")
        if finished:
            finished[0] = "".join([*unfinished, finished[0]])
            unfinished.clear()
            number += len(finished)
            yield from finished
        unfinished.append(rest)
        if sum(map(len, unfinished)) > MAX_CHARACTERS:
            raise InputError(f"{name}, line {number:,}: a row may have {MAX_CHARACTERS:,} characters.")
    if last := "".join(unfinished):
        yield last


def join_blocks(blocks: Iterable[str], name: str) -> str:
    """All of the text, for a file that cannot be streamed."""
    taken, size = [], 0
    for block in blocks:
        taken.append(block)
        if (size := size + len(block)) > MAX_CHARACTERS:
            raise InputError(f"{name} is read whole, and so may have {MAX_CHARACTERS:,} characters.")
    return "".join(taken)


@checks_keywords
def read_text(path: StrPath, encoding: str | None = None, *, errors: Errors | None = None) -> str:
    """The whole text of a file, which may be compressed, with `\\n` line ends."""
    with open_input(path) as file:
        return join_blocks(TextReader(file, encoding, errors).blocks(), file.name)
