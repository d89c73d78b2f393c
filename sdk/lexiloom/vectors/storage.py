"""Saving and loading models: `.loom` files here, and other formats through their plugins."""

import threading
import uuid
from collections.abc import Callable
from numbers import Integral
from pathlib import Path
from typing import Any, cast

import msgspec
import numpy as np

from lexiloom.errors import InputError, OptionError
from lexiloom.files.paths import StrPath, content_suffix, is_compressed_name
from lexiloom.files.streams import open_input
from lexiloom.files.tensors import Arrays
from lexiloom.loom import Loom, starts_as_safetensors
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.progress import ProgressCallback, watch
from lexiloom.texts.opening import open_checkpoint
from lexiloom.tokens.stage import _PICKLED_REGISTRIES
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.foreign import VectorFile
from lexiloom.vectors.lexicon import Lexicon
from lexiloom.vectors.model import Model
from lexiloom.vectors.sharing import Origin, share
from lexiloom.vectors.table import PLUGIN_PREFIX, LazyVectors

_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


def load(
    path: StrPath,
    *,
    tokenizer: StrPath | Tokenizer | None = None,
    limit: int | None = None,
    encoding: str | None = None,
    plugins: Registry | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
) -> Model:
    """Open a model, whose format is told by its content. It may be compressed, or inside a zip.

    `limit` reads only so many words, from the first. `tokenizer` replaces the model's own. A checkpoint's folder or
    hub id gives its embedder, which has no words; typed code should open those with `lx.embedder`.
    """
    plugins = plugins or registry()
    file_options = {"tokenizer": tokenizer, "limit": limit, "encoding": encoding}
    with watch(progress, cancel):
        if checkpoint := open_checkpoint(path, file_options, plugins):
            return cast(Model, checkpoint)
    if limit is not None and not (isinstance(limit, Integral) and limit >= 1):
        raise OptionError(f"limit must be a whole number, at least 1, not {limit!r}.")
    with watch(progress, cancel), open_input(path) as opened:
        pipeline = None if tokenizer is None else make_tokenizer(tokenizer, plugins=plugins)
        file = VectorFile(opened, limit, encoding, plugins)
        origin = file.path and Origin.of(file.path, limit, encoding)
        is_loom = starts_as_safetensors(file.head)
        name, model = ("loom", _read_loom(file, plugins)) if is_loom else _read_foreign(file, plugins)
    model._report = msgspec.structs.replace(model.report, format=name)
    if origin and plugins is registry() and (is_loom or isinstance(model._vectors, LazyVectors)):
        share(model, origin)
    return model if pipeline is None else model.with_tokenizer(pipeline)


def check_format(path: StrPath, format: str | None = None, *, plugins: Registry | None = None) -> None:
    """Raise now, before any work, if no model can be saved under this name in this format."""
    plugins = plugins or registry()
    format = format or _format_for(path, plugins)
    if format != "loom":
        _writer(format, plugins)
    elif is_compressed_name(path):
        raise OptionError(
            f"A .loom file cannot be compressed as {path}. End the name in .loom, or in a suffix such as .vec.gz."
        )


def save(model: Model, path: StrPath, format: str | None) -> None:
    plugins = model._plugins or registry()
    format = format or _format_for(path, plugins, model.training.embedder if model.training else None)
    check_format(path, format, plugins=plugins)
    if format == "loom":
        to_loom(model).write(path)
    else:
        _writer(format, plugins)(model, Path(path))


def to_loom(model: Model) -> Loom:
    arrays: Arrays = {"words": np.frombuffer(model._lexicon.packed, np.uint8), "vectors": model.vectors}
    if model.counts is not None:
        arrays["counts"] = model.counts
    arrays |= {PLUGIN_PREFIX + name: array for name, array in model.arrays.items()}
    return Loom(model._own_tokenizer.stages if model._own_tokenizer else (), arrays, model.training, model.report)


def from_loom(loom: Loom, limit: int | None = None, plugins: Registry | None = None) -> Model:
    lexicon, counts = Lexicon(loom.arrays["words"].tobytes()), loom.arrays.get("counts")
    vectors = loom.arrays["vectors"]
    if limit is not None and limit < len(lexicon):
        lexicon, vectors, counts = lexicon.first(limit), vectors[:limit], None if counts is None else counts[:limit]
    model = Model(
        lexicon,
        vectors,
        counts=counts,
        tokenizer=Tokenizer(loom.stages) if loom.stages else None,
        training=loom.training,
        report=loom.report,
        plugins=plugins,
        arrays={
            name.removeprefix(PLUGIN_PREFIX): array
            for name, array in loom.arrays.items()
            if name.startswith(PLUGIN_PREFIX)
        },
    )
    model._check = loom.check or model._check
    return model


def pickled(model: Model) -> tuple[Any, ...]:
    """A registry cannot be pickled. A copy keeps it within this process, and elsewhere uses the installed one."""
    key = None if model._plugins is None else _PICKLED_REGISTRIES.setdefault(model._plugins, uuid.uuid4().hex)
    return _unpickled, (to_loom(model), key)


def _unpickled(loom: Loom, key: str | None) -> Model:
    return from_loom(loom, plugins=next((known for known, its in _PICKLED_REGISTRIES.items() if its == key), None))


def _format_for(path: StrPath, plugins: Registry, embedder: str | None = None) -> str:
    """The format that the file's name stands for. Of several, the embedder's own, or else the plainest."""
    named = [name for name, spec in plugins.specs(FormatSpec).items() if content_suffix(path) in spec.suffixes]
    named = [name for name in named if plugins.format(name).write] or named
    if embedder is not None and embedder in named:
        return embedder
    return next((name for name in named if name not in plugins.trainers()), named[0] if named else "loom")


def _writer(format: str, plugins: Registry) -> Callable[[Model, Path], object]:
    if write := plugins.format(format).write:
        return write
    raise OptionError(f"The format {format} can be read but not written. Save the model as .loom.")


def _read_loom(file: VectorFile, plugins: Registry) -> Model:
    if file.path is None:
        raise InputError(f"{file.name} is a .loom file that is packed or piped. Unpack it to a file first.")
    loom = Loom.read(file.path, plugins)
    if "vectors" not in loom.arrays:
        raise InputError(
            f"{file.name} holds a tokenizer but no vectors. Open it with lx.tokenizer, or `lexiloom tokenize`."
        )
    try:
        return from_loom(loom, file.limit, plugins)
    except (InputError, KeyError, IndexError) as error:
        raise InputError(f"{file.name} is damaged: {error}") from error


def _read_foreign(file: VectorFile, plugins: Registry) -> tuple[str, Model]:
    if file.head.startswith(_PICKLE_STARTS):
        raise InputError(
            f"{file.name} is a Python pickle, as gensim's own files are. Opening one can run any code, so lexiloom"
            " never does. If you trust it, load it in gensim and export it: vectors.save_word2vec_format('out.vec')."
        )
    formats = plugins.specs(FormatSpec)
    for name, spec in formats.items():
        if spec.recognise and spec.read and spec.recognise(file.head):
            model = spec.read(file)
            file.check_end()
            return name, model._with_plugins(plugins)
    readable = ", ".join(["loom", *(name for name, spec in formats.items() if spec.read)])
    problem = f"is not a model in a format that lexiloom reads: {readable}" if file.head.strip() else "is empty"
    raise InputError(f"{file.name} {problem}.")
