"""The `.loom` file: one safetensors file that holds a tokenizer pipeline, a model, or both. See docs/loom.md."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal, NamedTuple, Self

import msgspec
import numpy as np

from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import reading
from lexiloom.io.tensors import Arrays, Tensors, write_tensors

FORMAT_VERSION = 2

_METADATA_KEY = "lexiloom"
_CHECKED_AT_ONCE_BYTES = 1 << 26


class Training(msgspec.Struct, frozen=True, kw_only=True):
    """How a model was made."""

    embedder: str
    options: dict[str, Any] = {}
    """Every option, with the values that were chosen for those left to the trainer."""
    losses: tuple[float, ...] = ()
    """The mean loss of each epoch."""
    tokens: int = 0
    """The tokens in one pass over the corpus."""
    measures: dict[str, list[float]] = {}
    """Whatever else the trainer measured, such as accuracy on held-out text."""


class SavedStage(NamedTuple):
    """A stage of a pipeline as plain data."""

    kind: str
    name: str
    package: str
    text: str
    options: dict[str, Any]
    resources: dict[str, bytes]


class _StageEntry(msgspec.Struct):
    kind: Literal["tokenizer", "filter"]
    name: str
    package: str
    text: str
    options: dict[str, Any]
    resources: dict[str, str]  # The key that the stage asks for, and the name of the array that holds its bytes.


class _Version(msgspec.Struct):
    version: Annotated[int, msgspec.Meta(ge=1)]


class _Metadata(_Version):
    stages: list[_StageEntry]
    training: Training | None
    report: Report


@dataclass(frozen=True)
class Loom:
    """A file's contents."""

    stages: Sequence[SavedStage] = ()
    arrays: Arrays = field(default_factory=dict)
    training: Training | None = None
    report: Report = field(default_factory=Report)
    check: Callable[..., object] | None = None
    """`Tensors.check`, for the named array. A large one waits for this, so that its file opens at once."""
    version: int = FORMAT_VERSION

    def write(self, path: StrPath) -> None:
        arrays = dict(self.arrays)
        entries = []
        for position, stage in enumerate(self.stages):
            names = {key: f"tokenizer.{position}.{number}" for number, key in enumerate(stage.resources)}
            arrays |= {names[key]: np.frombuffer(data, np.uint8) for key, data in stage.resources.items()}
            kind: Literal["tokenizer", "filter"] = "filter" if stage.kind == "filter" else "tokenizer"
            entries.append(_StageEntry(kind, stage.name, stage.package, stage.text, stage.options, names))
        metadata = _Metadata(self.version, entries, self.training, self.report)
        write_tensors(path, arrays, {_METADATA_KEY: msgspec.json.encode(metadata).decode()})

    @classmethod
    def read(cls, path: StrPath) -> Self:
        path = os.path.expanduser(path)
        if not is_safetensors(path):
            raise InputError(f"{path} is not a .loom file.")
        tensors = Tensors(path)
        arrays, texts = dict(tensors.unchecked), tensors.metadata
        if _METADATA_KEY not in texts:
            raise InputError(f"{path} is a safetensors file, but not a .loom file.")
        try:
            version = msgspec.json.decode(texts[_METADATA_KEY], type=_Version).version
            if version > FORMAT_VERSION:
                raise InputError(f"{path} has format version {version}, from a later lexiloom. Upgrade to open it.")
            tensors.check_header()
            arrays |= {name: tensors[name] for name, array in arrays.items() if array.nbytes <= _CHECKED_AT_ONCE_BYTES}
            metadata = msgspec.json.decode(texts[_METADATA_KEY], type=_Metadata)
            stages = []
            for entry in metadata.stages:
                resources = {key: tensors[name].tobytes() for key, name in entry.resources.items()}
                arrays = {name: array for name, array in arrays.items() if name not in entry.resources.values()}
                stages.append(SavedStage(entry.kind, entry.name, entry.package, entry.text, entry.options, resources))
        except (msgspec.MsgspecError, KeyError, RecursionError) as error:
            raise InputError(f"{path} is damaged: {error}") from error
        return cls(stages, arrays, metadata.training, metadata.report, tensors.check, version)


def starts_as_safetensors(head: bytes) -> bool:
    """Such a file starts with the length of a JSON header, in eight bytes, and then that header."""
    return head[4:9] == b"\0\0\0\0{"


def is_safetensors(path: StrPath) -> bool:
    with reading(os.fspath(path)), open(os.path.expanduser(path), "rb") as file:
        return starts_as_safetensors(file.read(9))
