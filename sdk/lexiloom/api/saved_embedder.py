"""How the file of an index or a predictor gets its embedder back, and knows it from any other.

A static model travels inside the file, unless it is large and has a file of its own. Any other embedder is recorded as
its spec, which is parsed and never run. Paths are recorded twice, so that they hold when either file moves.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from lexiloom.analysis.index.rows import decode_text
from lexiloom.analysis.index.storage import Contents, EmbedderRecord, Location, is_index
from lexiloom.api.creating import create_embedder
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import InputError, LexiloomError
from lexiloom.io.loom import Loom
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import EmbedderSpec
from lexiloom.tokens.storage import saved_stages
from lexiloom.tokens.syntax import Call, parse_spec, spec_of
from lexiloom.vectors.embedder import Embedder, TextEmbedder, for_role
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import unit
from lexiloom.vectors.reading import model_of, read_model
from lexiloom.vectors.storage import loom_of

CARRIED_UP_TO_BYTES = 1 << 28

_MODEL = "model"
_SECRET_OPTION = re.compile(
    r"(?:^|_)(?:key|apikey|secret|password|auth|credentials)$|^(?:(?:api|access|auth|hf)_)?token$"
)
_PROBE_CHARACTERS = 200
_RECHECKED_TEXTS = 16
_LEAST_COSINE = 0.999  # One checkpoint in another precision, or on another device, stays above this.


class Advice(NamedTuple):
    """What a user can do about a file's embedder, which depends on the kind of file."""

    if_absent: str
    if_different: str


def option_paths(embedder: Embedder, plugins: Registry | None) -> dict[str, str]:
    """The options of its spec that name a file or a folder, as absolute paths. The working folder may change later."""
    call = _call_of(getattr(embedder, "spec", ""))
    spec = (plugins or registry()).specs(EmbedderSpec).get(call.name) if call else None
    if call is None or spec is None or spec.options is None:
        return {}
    free = {field.name for field in spec.options.fields() if not field.choices}
    texts = {name: os.path.expanduser(value) for name, value in call.options.items() if isinstance(value, str)}
    return {name: os.path.abspath(text) for name, text in texts.items() if name in free and os.path.exists(text)}


def describe(
    embedder: Embedder, paths: dict[str, str], contents: Contents, output: Path
) -> tuple[EmbedderRecord, Loom | None]:
    """The record to save at `output`, and the model if the file is to carry it."""
    if _is_plain_model(embedder):
        assert isinstance(embedder, Model)
        record = EmbedderRecord(name=repr(embedder), is_static=True)
        if (file := _large_file_of(embedder)) is None:
            return record, loom_of(embedder, training_state=False)
        found_by = {"paths": {_MODEL: _location(file, output)}, "stamp": _stamp(file)}
        return msgspec.structs.replace(record, fingerprint=embedder.fingerprint(), **found_by), None
    call, spec = _call_of(getattr(embedder, "spec", "")), ""
    is_unsaved = getattr(embedder, "training", None) and call and not call.options  # It has only just been trained.
    if call and not is_unsaved:  # People pass such files on, so they hold no secret.
        spec = spec_of(
            call.name, {name: value for name, value in call.options.items() if not _SECRET_OPTION.search(name)}
        )
    record = EmbedderRecord(
        name=spec or type(embedder).__name__,
        is_static=isinstance(embedder, Model),
        fingerprint=embedder.fingerprint(),
        spec=spec,
        paths={name: _location(path, output) for name, path in paths.items()},
        probe=_probe(embedder, contents).tolist(),
    )
    return record, None


class SavedEmbedder:
    """The embedder of the file at `path`. `contents` has some texts with the vectors that it gave them."""

    def __init__(
        self,
        path: str,
        record: EmbedderRecord,
        carried: Loom | None,
        contents: Contents,
        plugins: Registry | None,
        advice: Advice,
    ) -> None:
        self.record, self._advice = record, advice
        self._name, self._folder = path, Path(path).expanduser().resolve().parent
        self._carried, self._contents, self._plugins = carried, contents, plugins or registry()

    def open(self) -> Embedder:
        record = self.record
        if self._carried is not None:
            embedder: Embedder = model_of(self._carried, self._name, self._plugins)
            self._check_dim(embedder)
            return embedder
        paths = {name: self._find(location) for name, location in record.paths.items()}
        if call := _call_of(record.spec):
            if call.name not in self._plugins.specs(EmbedderSpec):
                raise InputError(f"{self._name} needs the embedder {call.name!r}. Install the plugin that has it.")
            embedder = create_embedder(Call(call.name, {**call.options, **paths}), self._plugins)
        elif record.is_static and _MODEL in paths:
            embedder = read_model(paths[_MODEL], plugins=self._plugins)
        else:
            problem = f"{self._name} was made with {record.name:.200}, which it cannot open by itself."
            raise InputError(f"{problem} {self._advice.if_absent}")
        self.check(embedder)
        return embedder

    def check(self, embedder: Embedder) -> None:
        """Refuse any other embedder, since a cosine between two spaces means nothing."""
        self._check_dim(embedder)
        if not self._is_same(embedder):
            raise self._refusal(f"{embedder!r:.200} gives other vectors")

    def _is_same(self, embedder: Embedder) -> bool:
        record, contents = self.record, self._contents
        if self._carried is not None:
            return embedder.fingerprint() == self.open().fingerprint()
        if not record.probe:
            origin = getattr(embedder, "_origin", None)
            is_untouched = origin and origin.stamp[1:] == record.stamp and _large_file_of(embedder)
            return bool(is_untouched) or embedder.fingerprint() == record.fingerprint
        # A checkpoint's fingerprint changes with its path and the CPU, and a plugin's may not change with its code.
        # So its vectors decide.
        is_recognised = embedder.fingerprint() == record.fingerprint
        if not (is_recognised or isinstance(embedder, TextEmbedder)):
            return False
        if not _are_alike(_probe(embedder, contents), np.array(record.probe, np.float32)):
            return False
        if is_recognised:
            return True
        rows, texts = contents.vector_rows, contents.rows.texts
        longest = np.diff(texts.offsets)[rows].argmax()  # Only a long text shows whether the embedder cuts it short.
        sample = np.unique([*np.linspace(0, len(rows) - 1, _RECHECKED_TEXTS).astype(np.int64), longest])
        again = _embed(embedder, "document", [decode_text(texts.at(row)) for row in rows[sample]], contents.options)
        return _are_alike(again, contents.vectors[sample])

    def _check_dim(self, embedder: Embedder) -> None:
        if embedder.dim != (dim := self._contents.vectors.shape[1]):
            raise self._refusal(f"this one has {embedder.dim} dimensions, not {dim}")

    def _refusal(self, problem: str) -> InputError:
        return InputError(
            f"{self._name} was made with another embedder, {self.record.name:.200}: {problem}."
            f" {self._advice.if_different}"
        )

    def _find(self, location: Location) -> str:
        for place in self._places(location):
            # Windows would log in to any share that a file names.
            is_elsewhere = Path(place).drive.startswith("\\\\") and Path(place).drive != self._folder.drive
            if not is_elsewhere and (os.path.isfile(place) or os.path.isdir(place)):
                return place
        raise InputError(
            f"{self._name} needs its embedder, which was at {location.absolute:.300} and is not there now. It is also"
            f" looked for in {self._folder}. {self._advice.if_absent}"
        )

    def _places(self, location: Location) -> Iterator[str]:
        yield os.path.normpath(self._folder / location.relative)
        yield os.path.abspath(location.absolute)
        yield str(self._folder / Path(location.relative).name)


def _is_plain_model(embedder: Embedder) -> bool:
    """A subclass that embeds in its own way would not come back from a file."""
    return isinstance(embedder, Model) and type(embedder).embed is Model.embed


def _large_file_of(model: Any) -> Path | None:
    """The file that opens as exactly this model, if it is too large to copy into another."""
    origin = model._origin
    if origin is None or origin.stamp[1] <= CARRIED_UP_TO_BYTES or origin.limit or origin.encoding:
        return None
    if not origin.is_current or is_index(origin.path):
        return None
    stages = [
        each._own_tokenizer and saved_stages(each._own_tokenizer.stages) for each in (model, read_model(origin.path))
    ]
    return origin.path if stages[0] == stages[1] else None


def _stamp(file: Path) -> tuple[int, int]:
    return file.stat().st_size, file.stat().st_mtime_ns


def _location(path: str | Path, output: Path) -> Location:
    relative = Path(path).name
    with suppress(ValueError):  # On Windows, no relative path leads to another drive.
        relative = Path(os.path.relpath(os.path.realpath(path), output.expanduser().resolve().parent)).as_posix()
    return Location(os.fspath(path), relative)


def _call_of(spec: object) -> Call | None:
    with suppress(LexiloomError):
        match parse_spec(spec) if isinstance(spec, str) else None:
            case [Call() as call]:
                return call
    return None


def _probe(embedder: Embedder, contents: Contents) -> Floats:
    text = decode_text(contents.rows.texts.at(contents.vector_rows[0]))[:_PROBE_CHARACTERS]
    return np.concatenate([_embed(embedder, role, [text], contents.options) for role in ("document", "query")])


def _embed(embedder: Embedder, role: Any, texts: list[str], options: dict[str, Any]) -> Floats:
    return for_role(embedder, role).embed(texts, on_empty="zeros", **options)


def _are_alike(ours: Floats, theirs: Floats) -> bool:
    """By distance, which unlike a cosine also holds for two vectors of zeros."""
    if ours.shape != theirs.shape:
        return False
    return bool((((unit(ours) - unit(theirs)) ** 2).sum(axis=1) <= 2 * (1 - _LEAST_COSINE)).all())
