"""What lexiloom adds to a classifier's .bin, which has no place for a tokenizer.

Facebook's library stops reading after the output matrix, so the appendix follows there: a checksum and MessagePack.
The library drops it when it saves or quantizes the model, but keeps the header. So the header has a mark, which tells
that a tokenizer belongs to the file.
"""

import tempfile
import zlib
from pathlib import Path
from typing import Literal

import msgspec

import lexiloom as lx

MARKED_SAMPLE = 1.0108e-4
"""The mark is this value for the sampling threshold, which a classifier never uses."""

_CHECKSUM_BYTES = 4


class Appendix(msgspec.Struct):
    task: Literal["classification", "multilabel"]
    labels: list[str]
    training: lx.Training
    report: lx.Report
    used: bytes | None
    """The buckets that were trained, as uint32."""
    tokenizer: bytes
    """A `.loom` file."""

    def packed(self) -> bytes:
        content = msgspec.msgpack.encode(self)
        return _checksum(content) + content


def read_appendix(data: memoryview, name: str) -> Appendix:
    problem = f"{name} is damaged or cut short after its matrices, where lexiloom keeps a classifier's tokenizer."
    if _checksum(data[_CHECKSUM_BYTES:]) != data[:_CHECKSUM_BYTES]:
        raise lx.InputError(problem)
    try:
        return msgspec.msgpack.decode(data[_CHECKSUM_BYTES:], type=Appendix)
    except (msgspec.MsgspecError, UnicodeError, RecursionError) as error:
        raise lx.InputError(problem) from error


def pack_tokenizer(tokenizer: lx.Tokenizer) -> bytes:
    with tempfile.TemporaryDirectory(prefix="lexiloom-") as folder:
        tokenizer.save(path := Path(folder, "tokenizer.loom"))
        return path.read_bytes()


def unpack_tokenizer(packed: bytes, plugins: lx.Registry) -> lx.Tokenizer:
    with tempfile.TemporaryDirectory(prefix="lexiloom-") as folder:
        with lx.writing(path := Path(folder, "tokenizer.loom")):
            path.write_bytes(packed)
        return lx.tokenizer(path, plugins=plugins)


def _checksum(content: bytes | memoryview) -> bytes:
    return zlib.crc32(content).to_bytes(_CHECKSUM_BYTES, "little")
