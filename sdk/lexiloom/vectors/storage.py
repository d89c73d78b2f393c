"""Saving and loading models: `.loom` files here, and other formats through their plugins."""

import numpy as np

from lexiloom.errors import InputError, OptionError
from lexiloom.files.atomic import replacing
from lexiloom.files.streams import StrPath, open_input
from lexiloom.files.tensors import Arrays
from lexiloom.loom import Loom, is_safetensors
from lexiloom.plugins.registry import registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.lexicon import Lexicon
from lexiloom.vectors.model import Model

_PLUGIN_PREFIX = "plugin."
_HEAD_BYTES = 1 << 16


def load(path: StrPath, *, tokenizer: StrPath | Tokenizer | None = None) -> Model:
    """Open a model, whose format is told by its content. `tokenizer` replaces the one that it has."""
    loom = Loom.read(path) if is_safetensors(path) else to_loom(_read_foreign(path))
    if "vectors" not in loom.arrays:
        raise InputError(f"{path} holds a tokenizer but no vectors. Open it with lx.tokenizer, or `lexiloom tokenize`.")
    if tokenizer is not None:
        loom = Loom(make_tokenizer(tokenizer).stages, loom.arrays, loom.training, loom.report)
    try:
        return from_loom(loom)
    except (InputError, KeyError) as error:
        raise InputError(f"{path} is damaged: {error}") from error


def save(model: Model, path: StrPath, format: str | None) -> None:
    if format in (None, "loom"):
        to_loom(model).write(path)
    elif write := registry().format(format).write:
        with replacing(path) as scratch:
            write(model, scratch)
    else:
        raise OptionError(f"The format {format} can be read but not written.")


def to_loom(model: Model) -> Loom:
    arrays: Arrays = {"words": np.frombuffer(model._lexicon.packed, np.uint8), "vectors": model.vectors}
    if model.counts is not None:
        arrays["counts"] = model.counts
    arrays |= {_PLUGIN_PREFIX + name: array for name, array in model.arrays.items()}
    return Loom(model._own_tokenizer.stages if model._own_tokenizer else (), arrays, model.training, model.report)


def from_loom(loom: Loom) -> Model:
    return Model(
        Lexicon(loom.arrays["words"].tobytes()),
        loom.arrays["vectors"],
        counts=loom.arrays.get("counts"),
        tokenizer=Tokenizer(loom.stages) if loom.stages else None,
        training=loom.training,
        report=loom.report,
        arrays={
            name.removeprefix(_PLUGIN_PREFIX): array
            for name, array in loom.arrays.items()
            if name.startswith(_PLUGIN_PREFIX)
        },
    )


def _read_foreign(path: StrPath) -> Model:
    with open_input(path) as file:
        head = file.stream.read(_HEAD_BYTES)
    formats = registry().specs(FormatSpec)
    for spec in formats.values():
        if spec.recognise and spec.read and spec.recognise(head):
            with open_input(path) as file:
                return spec.read(file.stream)
    raise InputError(f"{path} is not a model in a format that lexiloom knows: {', '.join(['loom', *formats])}.")
