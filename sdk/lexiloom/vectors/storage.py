"""Saving a table of words: as a `.loom` file here, and in other formats through their plugins."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from lexiloom.base.errors import OptionError
from lexiloom.io.loom import Loom
from lexiloom.io.paths import StrPath, content_suffix, is_compressed_name
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.tokens.storage import saved_stages
from lexiloom.vectors.lexicon import Lexicon
from lexiloom.vectors.table import PLUGIN_PREFIX, WordTable


def check_format(path: StrPath, format: str | None = None, *, plugins: Registry | None = None) -> None:
    """Raise now, before any work, if no model can be saved under this name in this format."""
    plugins = plugins or registry()
    format = format or format_for(path, plugins)
    if format != "loom":
        _writer(format, plugins)
    elif is_compressed_name(path):
        raise OptionError(
            f"A .loom file cannot be compressed as {path}. End the name in .loom, or in a suffix such as .vec.gz."
        )


def save(model: WordTable, path: StrPath, format: str | None) -> None:
    plugins = model._plugins or registry()
    format = format or format_for(path, plugins, model.training.embedder if model.training else None)
    check_format(path, format, plugins=plugins)
    if format == "loom":
        stages = saved_stages(model._own_tokenizer.stages if model._own_tokenizer else ())
        Loom(stages, stored_arrays(model), model.training, model.report).write(path)
    else:
        _writer(format, plugins)(model, Path(path))


def stored_arrays(model: WordTable) -> Arrays:
    arrays: Arrays = {"words": np.frombuffer(model._lexicon.packed, np.uint8), "vectors": model.vectors}
    if model.counts is not None:
        arrays["counts"] = model.counts
    return arrays | {PLUGIN_PREFIX + name: array for name, array in model.arrays.items()}


def table_arguments(arrays: Arrays, limit: int | None = None) -> dict[str, Any]:
    """The reverse of `stored_arrays`: arguments that make the table again, with only its first `limit` words."""
    lexicon, vectors, counts = Lexicon(arrays["words"].tobytes()), arrays["vectors"], arrays.get("counts")
    if limit is not None and limit < len(lexicon):
        lexicon, vectors, counts = lexicon.first(limit), vectors[:limit], None if counts is None else counts[:limit]
    own = {name.removeprefix(PLUGIN_PREFIX): array for name, array in arrays.items() if name.startswith(PLUGIN_PREFIX)}
    return {"words": lexicon, "vectors": vectors, "counts": counts, "arrays": own}


def format_for(path: StrPath, plugins: Registry, embedder: str | None = None) -> str:
    """The format that the file's name stands for. Of several, the embedder's own, or else the plainest."""
    named = [name for name, spec in plugins.specs(FormatSpec).items() if content_suffix(path) in spec.suffixes]
    named = [name for name in named if plugins.format(name).write] or named
    if embedder is not None and embedder in named:
        return embedder
    return next((name for name in named if name not in plugins.trainers()), named[0] if named else "loom")


def _writer(format: str, plugins: Registry) -> Callable[[Any, Path], object]:
    if write := plugins.format(format).write:
        return write
    raise OptionError(f"The format {format} can be read but not written. Save the model as .loom.")
