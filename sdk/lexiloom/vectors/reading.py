"""Reading a model from a file: a `.loom` file here, and other formats through their plugins."""

from typing import Any

import msgspec

from lexiloom.base.arguments import check_k
from lexiloom.base.errors import InputError
from lexiloom.io.loom import Loom, starts_as_safetensors
from lexiloom.io.mapping import release
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import open_input
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.tokens.storage import restored_stages
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.model import Model
from lexiloom.vectors.sharing import Origin, share
from lexiloom.vectors.storage import table_arguments
from lexiloom.vectors.table import LazyVectors
from lexiloom.vectors.vector_files import VectorFile

_PICKLE_STARTS = tuple(bytes([0x80, protocol]) for protocol in range(2, 6))


def read_model(
    path: StrPath,
    tokenizer: StrPath | Tokenizer | None = None,
    limit: int | None = None,
    encoding: str | None = None,
    plugins: Registry | None = None,
) -> Model:
    plugins = plugins or registry()
    if limit is not None:
        check_k(limit, "limit")
    with open_input(path) as opened:
        pipeline = None if tokenizer is None else make_tokenizer(tokenizer, plugins=plugins)
        file = VectorFile(opened, limit, encoding, plugins)
        origin = file.path and Origin.of(file.path, limit, encoding, read_model)
        is_loom = starts_as_safetensors(file.head)
        name, model = ("loom", _read_loom(file, plugins)) if is_loom else _read_other_format(file, plugins)
    model._report = msgspec.structs.replace(model.report, format=name)
    model._is_cut = limit is not None and limit <= len(model) + model.report.repeated_words
    if origin and plugins is registry() and (is_loom or isinstance(model._vectors, LazyVectors)):
        share(model, origin)
    return model if pipeline is None else model.with_tokenizer(pipeline)


def _read_loom(file: VectorFile, plugins: Registry) -> Model:
    if file.path is None:
        raise InputError(f"{file.name} is a .loom file that is packed or piped. Unpack it to a file first.")
    loom = Loom.read(file.path)
    if "index.about" in loom.arrays and "vectors" not in loom.arrays:
        raise InputError(f"{file.name} is an index of texts. Open it with lx.TextIndex.load, or `lexiloom search`.")
    return model_of(loom, file.name, plugins, file.limit)


def model_of(loom: Loom, name: str, plugins: Registry, limit: int | None = None) -> Model:
    """The model in a file's contents, which may have further arrays. `name` is the file's."""
    if "vectors" not in loom.arrays:
        raise InputError(f"{name} holds a tokenizer but no vectors. Open it with lx.tokenizer, or `lexiloom tokenize`.")
    for array in loom.arrays:
        if loom.check and array.partition(".")[0] in ("words", "counts", "scales"):  # Even one look-up needs these.
            loom.check(array)
    stages = restored_stages(loom, name, plugins)
    described: dict[str, Any] = {"training": loom.training, "report": loom.report, "plugins": plugins}
    try:
        model = Model(
            **table_arguments(loom.arrays, limit), tokenizer=Tokenizer(stages) if stages else None, **described
        )
    except (InputError, KeyError, IndexError) as error:
        raise InputError(f"{name} is damaged: {error}") from error
    release(loom.arrays["words"])  # The words were copied, and the scales read only to be checked.
    model._check = loom.check or model._check
    return model


def _read_other_format(file: VectorFile, plugins: Registry) -> tuple[str, Model]:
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
