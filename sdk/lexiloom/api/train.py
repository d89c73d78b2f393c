"""`lx.train`."""

from __future__ import annotations

import threading
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

from lexiloom.base.errors import OptionError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.atomic import check_writable, replacing_folder
from lexiloom.io.paths import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import TokenizerSpec, Trainer

if TYPE_CHECKING:
    from lexiloom.corpus.reader import CorpusInput
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.embedder import Embedder
    from lexiloom.vectors.model import Model

# These suit the earlier run's corpus or machine, and are chosen afresh when a model is trained further.
_NOT_INHERITED = {"epochs", "lr", "sample", "threads", "seed", "start_weight"}


def train(
    name: str,
    /,
    corpus: CorpusInput,
    *,
    tokenizer: StrPath | Tokenizer | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    start_from: Embedder | StrPath | None = None,
    resume: bool = False,
    checkpoint: bool = True,
    output: StrPath | None = None,
    keep_corpus: bool = False,
    client: Any = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    plugins: Registry | None = None,
    **options: Any,
) -> Any:
    """Train the embedder or tokenizer called `name`, and return a `Model`, another embedder or a `Tokenizer`.

    `corpus` is a path (a file, a compressed file, a folder, or `-` for standard input), or an iterable of `Path`s,
    of texts or of token lists. `column` reads one column of a table. `options` are the other `ReadOptions`, and the
    trainer's own. Narrow the result for a type checker with `lx.require(result, lx.Model)`.

    `start_from` trains a copy of a model further. `resume` goes on from the last checkpoint of the same call. With
    `output`, the result is also saved, and a path that cannot take it is refused before training. If the save fails
    all the same, the error says where the result was kept. `keep_corpus` keeps the tokens in the cache for later runs.
    `client` is a `distributed.Client` to do the work.
    """
    plugins = plugins or registry()
    reading = ReadOptions.take(options, "train", column=column, encoding=encoding)
    trainer = plugins.trainer(name)
    trainer.options.parse(options, name)
    if resume and not trainer.resumes:
        raise OptionError(f"{name} writes no checkpoints, so it cannot resume.")
    if client is not None and not trainer.clusters:
        raise OptionError(f"{name} trains on one machine, so it takes no cluster.")
    if start_from is not None and trainer.continues is None:
        raise OptionError(f"{name} cannot train a model further, so it takes no start_from.")
    if output is not None and trainer.folder:
        with replacing_folder(output):
            pass
    elif output is not None:
        check_writable(output)

    from lexiloom.api.loading import embedder
    from lexiloom.api.output import check_tokenizer_name, check_words, foreign_format, save_or_rescue
    from lexiloom.api.source import Source
    from lexiloom.training.context import RunContext
    from lexiloom.vectors.model import Model
    from lexiloom.vectors.storage import check_format

    output_format = None
    if output is not None and isinstance(plugins.trainers()[name], TokenizerSpec):
        check_tokenizer_name(output, is_pipeline=tokenizer is not None)
    elif output is not None and not trainer.folder:
        output_format = foreign_format(output, name, plugins)
        check_format(output, output_format.name if output_format else None, plugins=plugins)

    with watch(progress, cancel):
        start = None if start_from is None else embedder(start_from, plugins=plugins)
        earlier = start if isinstance(start, Model) else None
        if start is not None and (trainer.starts_from == "vectors") != (earlier is not None):
            raise OptionError(f"{name} cannot train {start!r} further.")
        if earlier is not None:
            options = _inherit(name, trainer, earlier, options)
            tokenizer = earlier._own_tokenizer if tokenizer is None else tokenizer
        source = Source(corpus, tokenizer, plugins=plugins, keep_corpus=keep_corpus, client=client, **reading.changed())
        if output is not None and not trainer.folder:
            check_writable(output, inputs=source.files)
        check = None if output_format is None else partial(check_words, output_format)
        context = RunContext(start, resume, checkpoint, output, check)
        result: Any = trainer.train(source.with_context(context), trainer.options.parse(options, name))
        if isinstance(result, Model):
            result = result._with_plugins(plugins)
        if output is not None:
            save_or_rescue(result, output)
    for tidy in context.cleanups:
        with suppress(OSError):
            tidy()
    return result


def _inherit(name: str, trainer: Trainer, earlier: Model, options: dict[str, Any]) -> dict[str, Any]:
    if earlier.training and earlier.training.embedder != name:
        raise OptionError(f"start_from is a {earlier.training.embedder} model, which {name} cannot train further.")
    theirs = {**(earlier.training.options if earlier.training else {}), "dim": earlier.dim}
    for option in trainer.continues or ():
        if option in options and option in theirs and options[option] not in (None, theirs[option]):
            raise OptionError(f"{option} cannot change in further training: the model has {theirs[option]!r}.")
    known = {field.name for field in trainer.options.fields()} - _NOT_INHERITED
    given = {option: value for option, value in options.items() if value is not None}
    return {option: value for option, value in theirs.items() if option in known} | given
