"""`lx.load`, `lx.embedder` and `lx.find_predictor`."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, Any, cast

from lexiloom.api.creating import create_embedder
from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError, OptionError, SpecError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.io.paths import StrPath, is_hub_id, is_local
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import EmbedderSpec, PredictorSpec
from lexiloom.tokens.syntax import Call, parse_spec
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.vectors.embedder import Embedder

if TYPE_CHECKING:
    from lexiloom.prediction.predictor import Predictor
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.model import Model


def embedder(
    spec: StrPath | Embedder,
    *,
    plugins: Registry | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Any:
    """The embedder that a spec such as `bert(pooling="cls")` describes, or whatever `lx.load` opens.

    `options` add to a spec's or a checkpoint's, or go to `lx.load` for a file. Narrow the result for a type checker
    with `lx.require(result, lx.Embedder)`, or with another ability.
    """
    if isinstance(spec, Embedder) and not options:
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise OptionError(f"An embedder is a spec such as 'bert', a model's path or a hub id; not {spec!r:.60}.")
    plugins = plugins or registry()
    with watch(progress, cancel):
        if call := _call(spec, plugins) or _checkpoint_call(spec, plugins):
            return create_embedder(Call(call.name, {**call.options, **options}), plugins)
        if unknown := options.keys() - {"tokenizer", "limit", "encoding"}:
            raise OptionError(f"{min(unknown)} is not an option of a vector file, which {spec} is taken to be.")
        from lexiloom.api.predictor_files import refuse_saved_predictor
        from lexiloom.vectors.reading import read_model

        refuse_saved_predictor(spec)
        return read_model(spec, plugins=plugins, **options)


@checks_keywords
def find_predictor(
    path: StrPath, *, tokenizer: StrPath | Tokenizer | None = None, plugins: Registry | None = None
) -> Predictor | None:
    """The predictor that `lx.load` would give, or None if the name stands for anything else."""
    plugins = plugins or registry()
    if not isinstance(path, str | os.PathLike):
        return None
    found = None
    if _is_checkpoint(path):
        opened = (spec.opens(os.fspath(path)) for spec in plugins.specs(PredictorSpec).values() if spec.opens)
        found = next((each for each in opened if each is not None), None)
    elif is_local(path):
        from lexiloom.api.predictor_files import read_predictor

        found = read_predictor(path, plugins)
    if found is None or tokenizer is None:
        return found
    return found.with_tokenizer(make_tokenizer(tokenizer, plugins=plugins))


@checks_keywords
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
    """Open a model, whose format is detected from its content. It may be compressed, or inside an archive.

    `limit` reads only so many words, from the first. `tokenizer` replaces the model's own. A checkpoint's folder or
    hub id gives its embedder, which has no words. A file or checkpoint that was fitted to a task gives its predictor.
    Typed code should open those with `lx.embedder` and `lx.find_predictor`.
    """
    plugins = plugins or registry()
    with watch(progress, cancel):
        if (found := find_predictor(path, tokenizer=tokenizer, plugins=plugins)) is not None:
            if limit is not None or encoding is not None:
                raise OptionError(f"limit and encoding apply to vectors, and {path} is a predictor. Use lx.embedder.")
            return cast("Model", found)
        if call := _checkpoint_call(path, plugins):
            file_options = {"tokenizer": tokenizer, "limit": limit, "encoding": encoding}
            if given := [name for name, value in file_options.items() if value is not None]:
                raise OptionError(f"{given[0]} applies to a vector file, and {path} is a checkpoint.")
            return cast("Model", create_embedder(call, plugins))
        from lexiloom.vectors.reading import read_model

        return read_model(path, tokenizer, limit, encoding, plugins)


def _call(spec: StrPath, plugins: Registry) -> Call | None:
    """A file that happens to be named like an embedder is taken as the file."""
    name = spec.partition("(")[0].strip() if isinstance(spec, str) else ""
    is_call = name in plugins.specs(EmbedderSpec) or (name.isidentifier() and os.fspath(spec).rstrip().endswith(")"))
    if not is_call or os.path.isfile(spec) or _is_checkpoint_folder(spec, plugins):
        return None
    first, *others = parse_spec(os.fspath(spec))
    if others or isinstance(first, str):
        raise SpecError(f'An embedder\'s spec is a single call, such as bert(pooling="cls"); not {spec!r:.200}.')
    return first


def _is_checkpoint_folder(path: StrPath, plugins: Registry) -> bool:
    specs = plugins.specs(EmbedderSpec).values()
    return os.path.isdir(path) and any(spec.opens and spec.opens(os.fspath(path)) is not None for spec in specs)


def _is_checkpoint(path: StrPath) -> bool:
    # A name without a slash is far likelier a mistyped file, and a stranger may own it on the hub.
    return os.path.isdir(os.path.expanduser(path)) or (isinstance(path, str) and "/" in path and is_hub_id(path))


def _checkpoint_call(path: StrPath, plugins: Registry) -> Call | None:
    if not isinstance(path, str | os.PathLike) or not _is_checkpoint(path):
        return None
    name = os.fspath(path)
    for spec in plugins.specs(EmbedderSpec).values():
        if spec.opens and (options := spec.opens(name)) is not None:
            return Call(spec.name, options)
    raise InputError(
        f"{name} is not a checkpoint that any embedder opens. A checkpoint's folder has a config.json, a modules.json"
        " or an options.json."
    )
