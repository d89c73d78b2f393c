"""Saving a table of words: as a `.loom` file here, and in other formats through their plugins."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol, get_args, runtime_checkable

import numpy as np

from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.io.loom import Loom
from lexiloom.io.matrix import Matrix, Precision
from lexiloom.io.paths import StrPath, content_suffix, is_compressed_name
from lexiloom.io.row_buffer import converted
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.extensions import find
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.tokens.storage import saved_stages
from lexiloom.vectors.lexicon import SEPARATOR, Lexicon
from lexiloom.vectors.table import PLUGIN_PREFIX, Stored, WordTable

_SCALES_PREFIX = "scales."
_CONTEXT = "context"
_ONE_FOR_EACH_WORD = (_CONTEXT, "estimated_counts")


@runtime_checkable
class Shrinkable(Protocol):
    """A model whose embedder knows which of its arrays a smaller file can do without."""

    def shrink(self, arrays: dict[str, Stored], training_state: bool, prune: bool) -> Mapping[str, Stored]:
        """The arrays to save. Without `training_state`, they need only answer queries.

        With `prune`, they may lack what served only the words that `limit` left out.
        """


def check_format(
    path: StrPath, format: str | None = None, precision: str | None = None, *, plugins: Registry | None = None
) -> None:
    """Raise now, before any work, if no model can be saved under this name in this format and precision."""
    plugins = plugins or registry()
    format = format or format_for(path, plugins)
    if precision is not None:
        check_choice("precision", precision, get_args(Precision))
    if format != "loom":
        _writer(format, plugins)
        if precision not in (None, "float32"):
            raise OptionError(f"The {format} format holds only float32. For {precision}, save the model as .loom.")
    elif is_compressed_name(path):
        raise OptionError(
            f"A .loom file cannot be compressed as {path}. End the name in .loom, or in a suffix such as .vec.gz."
        )


def save(
    model: WordTable, path: StrPath, format: str | None, precision: Precision | None, training_state: bool
) -> None:
    plugins = model._plugins or registry()
    format = format or format_for(path, plugins, model.training.embedder if model.training else None)
    check_format(path, format, precision, plugins=plugins)
    if not isinstance(training_state, bool | np.bool_):
        raise OptionError(f"training_state must be True or False, not {training_state!r}.")
    if format == "loom":
        # A full float32 file answers exactly as the open model does, for unknown words too.
        prune = model._is_cut and (not training_state or (precision or model.precision) != "float32")
        loom_of(model, precision, training_state=training_state, prune=prune, output=path).write(path)
        return
    if not training_state:
        model = model._changed(_arrays={name: array for name, array in model._arrays.items() if name != _CONTEXT})
    _writer(format, plugins)(model, Path(path))


def loom_of(
    model: WordTable,
    precision: Precision | None = None,
    *,
    training_state: bool = True,
    prune: bool = False,
    output: StrPath | None = None,
) -> Loom:
    """The model as a file's contents. A large matrix that changes its precision waits beside the `output`."""
    model._check_all()
    arrays = stored_arrays(model, kept_arrays(model, training_state, prune), precision, output)
    stages = saved_stages(model._own_tokenizer.stages if model._own_tokenizer else ())
    return Loom(stages, arrays, model.training, model.report)


def kept_arrays(model: WordTable, training_state: bool, prune: bool) -> Mapping[str, Stored]:
    """Those of the embedder's own arrays that are to be saved."""
    arrays = {name: array for name, array in model._arrays.items() if training_state or name != _CONTEXT}
    for name in arrays.keys() & _ONE_FOR_EACH_WORD:
        arrays[name] = _first(arrays[name], len(model))
    shrinkable = find(model, Shrinkable) if arrays else None
    return shrinkable.shrink(arrays, training_state, prune) if shrinkable else arrays


def stored_arrays(
    model: WordTable, own: Mapping[str, Stored], precision: Precision | None = None, output: StrPath | None = None
) -> Arrays:
    """The model's arrays, with these as the embedder's `own`, under the names that they have in a file."""
    arrays: Arrays = {"words": np.frombuffer(model._lexicon.packed, np.uint8)}
    if model.counts is not None:
        arrays["counts"] = model.counts
    for name, array in {"vectors": model.matrix(), **{PLUGIN_PREFIX + name: own[name] for name in own}}.items():
        if isinstance(array, Matrix):
            matrix = converted(array, precision, output) if precision else array
            arrays |= {name: matrix.values} | ({} if matrix.scales is None else {_SCALES_PREFIX + name: matrix.scales})
        else:
            arrays[name] = array
    return arrays


def table_arguments(arrays: Arrays, limit: int | None = None) -> dict[str, Any]:
    """The reverse of `stored_arrays`: arguments that make the table again, with only its first `limit` words."""
    words, counts = arrays["words"], arrays.get("counts")
    lexicon = Lexicon(words.tobytes())
    if words.dtype != np.uint8 or not (lexicon.packed.startswith(SEPARATOR) and lexicon.packed.endswith(SEPARATOR)):
        raise InputError("Its words are not bytes between separators.")
    if counts is not None and (counts.dtype != np.int64 or counts.ndim != 1):
        raise InputError("Its counts are not a list of whole numbers.")
    vectors = Matrix(arrays["vectors"], arrays.get(_SCALES_PREFIX + "vectors"))
    own = {
        name.removeprefix(PLUGIN_PREFIX): (
            Matrix(array, arrays[_SCALES_PREFIX + name]) if _SCALES_PREFIX + name in arrays else array
        )
        for name, array in arrays.items()
        if name.startswith(PLUGIN_PREFIX)
    }
    # Rows that do not fit the words are left whole, for the table to refuse.
    if limit is not None and limit < len(lexicon) and vectors.shape[:1] == (len(lexicon),):
        lexicon, vectors = lexicon.first(limit), vectors.take(slice(limit))
        counts = None if counts is None else counts[:limit]
    return {"words": lexicon, "vectors": vectors, "counts": counts, "arrays": own}


def format_for(path: StrPath, plugins: Registry, embedder: str | None = None) -> str:
    """The format that the file's name stands for. Of several, the embedder's own, or else the plainest."""
    named = [name for name, spec in plugins.specs(FormatSpec).items() if content_suffix(path) in spec.suffixes]
    named = [name for name in named if plugins.format(name).write] or named
    if embedder is not None and embedder in named:
        return embedder
    return next((name for name in named if name not in plugins.trainers()), named[0] if named else "loom")


def _first(array: Stored, count: int) -> Stored:
    return array.take(slice(count)) if isinstance(array, Matrix) else np.atleast_1d(array)[:count]


def _writer(format: str, plugins: Registry) -> Callable[[Any, Path], object]:
    if write := plugins.format(format).write:
        return write
    raise OptionError(f"The format {format} can be read but not written. Save the model as .loom.")
