"""Bytes to text, in blocks, in the encodings that Chinese and English files come in."""

import codecs
import io
import math
from collections.abc import Callable, Iterator
from typing import BinaryIO

from charset_normalizer import CharsetMatch, from_bytes

from lexiloom.errors import InputError, OptionError
from lexiloom.files.paths import StrPath
from lexiloom.files.streams import open_input

MAX_CHARACTERS = 1 << 28
_BLOCK_BYTES = 1 << 20
_SAMPLE_BYTES = 1 << 16
_UNICODE = ["utf_8", "utf_16", "utf_32"]
_CHINESE = ["gb18030", "big5hkscs"]
# Nearly any bytes decode as cp1252, damaged UTF-8 included, so it is never chosen. It stands as a rival, which
# keeps a Western file from being read as Chinese.
_RIVAL = "cp1252"
_EQUALLY_GOOD = 0.01  # Readings whose "chaos", charset_normalizer's measure of mess, is this close are a tie.
_TOO_MESSY = 0.5


class TextReader:
    """A file's text, with `\\n` line ends and no byte-order mark. `encoding` is known once the text has been read."""

    def __init__(
        self, stream: BinaryIO, name: str, encoding: str | None = None, check: Callable[[int], object] = bool
    ) -> None:
        """`check` is told how many bytes have been read."""
        self._check = check
        self.name = name
        self.encoding = encoding and check_encoding(encoding)
        self._stream = stream
        self._detects = encoding is None
        self._line = 1
        self._offset = 0

    def blocks(self) -> Iterator[str]:
        newlines = io.IncrementalNewlineDecoder(None, translate=True)
        decoder = None
        while True:
            data = self._stream.read(_BLOCK_BYTES)
            # All the candidates read ASCII alike, so the choice waits for the first block that is not.
            if self.encoding is None and not data.isascii():
                data += self._stream.read(_SAMPLE_BYTES)
                self.encoding = self._choose_encoding(data)
            if decoder is None and self.encoding:
                decoder = codecs.getincrementaldecoder(self.encoding)()
            try:
                text = decoder.decode(data, final=not data) if decoder else data.decode("ascii")
            except UnicodeError as error:
                raise self._undecodable(data, error, f"is not valid {self.encoding}") from None
            text = newlines.decode(text.removeprefix("\ufeff") if self._offset == 0 else text, final=not data)
            if self._detects and "\0" in text:
                raise self._binary(data)
            self._line += text.count("\n")
            self._offset += len(data)
            self._check(self._offset)
            yield text
            if not data:
                break
        self.encoding = self.encoding or "utf-8"

    def lines(self) -> Iterator[str]:
        """The lines, without their ends."""
        unfinished: list[str] = []
        for block in self.blocks():
            *finished, rest = block.split("\n")
            if finished:
                finished[0] = "".join([*unfinished, finished[0]])
                unfinished.clear()
                yield from finished
            unfinished.append(rest)
            if sum(map(len, unfinished)) > MAX_CHARACTERS:
                raise InputError(f"{self.name}, line {self._line:,}: a row may have {MAX_CHARACTERS:,} characters.")
        if last := "".join(unfinished):
            yield last

    def _choose_encoding(self, data: bytes) -> str:
        first = len(data) - len(data.lstrip(bytes(range(128))))
        start = max(data.rfind(b"\n", 0, first) + 1, first - 64)
        readings = _readings(data[start : start + _SAMPLE_BYTES], cut_short=len(data) > start + _SAMPLE_BYTES)
        if unicode := [name for name in _UNICODE if name in readings]:
            return check_encoding(unicode[0])
        if b"\0" in data:
            raise self._binary(data)
        least = min((reading.chaos for reading in readings.values()), default=0)
        best = [name for name, reading in readings.items() if reading.chaos <= min(least + _EQUALLY_GOOD, _TOO_MESSY)]
        if len(best) > 1:
            shown = "; ".join(f"as {name} it reads {str(readings[name])[:80].strip()!r}" for name in best)
            raise InputError(f"{self.name} fits several encodings: {shown}. Name the right one with `encoding`.")
        if best and best != [_RIVAL]:
            return best[0]
        try:
            codecs.getincrementaldecoder("utf-8")().decode(data, final=len(data) < _BLOCK_BYTES)
        except UnicodeDecodeError as error:
            problem = "is not valid UTF-8, and the file does not read as UTF-16, GBK or Big5"
            raise self._undecodable(data, error, problem) from None
        return "utf-8"

    def _where(self, data: bytes, index: int) -> str:
        line = self._line + data.count(b"\n", 0, max(index, 0))
        return f"{self.name}, line {line:,}, byte {self._offset + index:,}"

    def _binary(self, data: bytes) -> InputError:
        return InputError(
            f"{self._where(data, data.find(0))}: a NUL byte, so this looks like a binary file. If it is text,"
            " such as UTF-16 without a byte-order mark, name its encoding with `encoding` (utf-16-le)."
        )

    def _undecodable(self, data: bytes, error: UnicodeError, problem: str) -> InputError:
        # The decoder's own input starts with the bytes that it held back from the block before.
        index = error.start - len(error.object) + len(data) if isinstance(error, UnicodeDecodeError) else 0
        return InputError(
            f"{self._where(data, index)}: this byte {problem}. Mend the file, or name its encoding with"
            " `encoding` (Windows saves Western text as cp1252)."
        )


def _readings(sample: bytes, cut_short: bool) -> dict[str, CharsetMatch]:
    """Every candidate that decodes the sample. One that was cut short may end up to three bytes into a character."""
    return {
        match.encoding: match
        for spare in range(4 if cut_short else 1)
        for match in from_bytes(
            sample[: len(sample) - spare],
            cp_isolation=[*_UNICODE, *_CHINESE, _RIVAL],
            threshold=math.inf,  # The default rejects valid UTF-8 that is mostly symbols, such as stop-word lists.
            preemptive_behaviour=False,
        )
    }


def check_encoding(name: str) -> str:
    """The codec's standard name."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise OptionError(f"Unknown encoding {name!r}. Common ones are utf-8, utf-16, gb18030 and big5hkscs.") from None


def read_text(path: StrPath, encoding: str | None = None) -> str:
    """The whole text of a file, which may be compressed, with `\\n` line ends."""
    with open_input(path) as file:
        blocks, size = [], 0
        for block in TextReader(file.stream, file.name, encoding, file.check_growth).blocks():
            blocks.append(block)
            if (size := size + len(block)) > MAX_CHARACTERS:
                raise InputError(f"{file.name} is read whole, and so may have {MAX_CHARACTERS:,} characters.")
        return "".join(blocks)


def decode(data: bytes, name: str) -> tuple[str, str]:
    """Bytes that are part of the file `name` as text, and the encoding that they were found to have."""
    reader = TextReader(io.BytesIO(data), name)
    return "".join(reader.blocks()), reader.encoding or "utf-8"
