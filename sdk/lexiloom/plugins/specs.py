"""What a plugin announces. Specs are cheap to make: their factories import heavy code in their bodies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from lexiloom.plugins.options import Options

if TYPE_CHECKING:
    from lexiloom.api.source import Source
    from lexiloom.prediction.examples import PredictionTask
    from lexiloom.prediction.fitting import Fitting
    from lexiloom.prediction.predictor import Predictor
    from lexiloom.prediction.storage import SavedPredictor
    from lexiloom.tokens.protocols import BulkCutter, Cutter, Dropper, Rewriter
    from lexiloom.tokens.resources import Resources
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.embedder import Embedder
    from lexiloom.vectors.model import Model
    from lexiloom.vectors.vector_files import VectorFile


@dataclass(frozen=True)
class Trainer:
    """`train(source, options)` learns a model or a tokenizer from a corpus.

    It `resumes` if it uses `training.Checkpoints`. If it can train a model further, `continues` names the options that
    must then stay as the earlier model had them, and `starts_from` says what that model is: word "vectors", which
    arrive as `source.start_from`, or another "embedder", which arrives as `source.start_embedder`. With `folder`, the
    result is saved as a folder. With `clusters`, the corpus may lie on a cluster. It `keeps_corpus` if its tokens can
    be reused by a later run.
    """

    train: Callable[[Source, Any], Embedder | Tokenizer]
    options: type[Options] = Options
    resumes: bool = False
    continues: tuple[str, ...] | None = None
    folder: bool = False
    clusters: bool = False
    starts_from: Literal["vectors", "embedder"] = "vectors"
    keeps_corpus: bool = True


@dataclass(frozen=True)
class Spec:
    """The base of what a plugin announces."""

    kind: ClassVar[str]

    name: str
    summary: str

    def option_sets(self) -> dict[str, type[Options]]:
        """The spec's own `options` and those for its `training`, where it has them."""
        trainer = getattr(self, "trainer", None)
        sets = {"options": getattr(self, "options", None), "training": trainer and trainer.options}
        return {use: options for use, options in sets.items() if options}


@dataclass(frozen=True)
class TokenizerSpec(Spec):
    """`create(options, resources)` makes the stage. Files read through `resources` are saved with the pipeline.

    `opens(path)` gives the options that load a file or folder of this plugin's own, and None for any other.
    """

    kind = "tokenizer"

    create: Callable[[Any, Resources], Cutter | BulkCutter]
    options: type[Options] = Options
    trainer: Trainer | None = None
    opens: Callable[[str], dict[str, Any] | None] | None = None


@dataclass(frozen=True)
class FilterSpec(Spec):
    """`create(options, resources)` makes the stage."""

    kind = "filter"

    create: Callable[[Any, Resources], Rewriter | Dropper]
    options: type[Options] = Options


@dataclass(frozen=True)
class EmbedderSpec(Spec):
    """A method that has a `trainer`, or whose `create(options)` gives an embedder that is ready, or both.

    `extend(model)` makes the object that gives a trained model its optional abilities. `opens(name)` gives the options
    that load a folder or hub id of this plugin's own, and None for any other.
    """

    kind = "embedder"

    trainer: Trainer | None = None
    extend: Callable[[Any], object] | None = None
    create: Callable[[Any], Embedder] | None = None
    options: type[Options] | None = None
    opens: Callable[[str], dict[str, Any] | None] | None = None


@dataclass(frozen=True)
class FormatSpec(Spec):
    """`recognise(head)` tells from a file's first bytes whether `read(file)` can open it.

    `write(model, path)` should use `lx.open_output`. A name that ends in one of `suffixes` implies this format.
    """

    kind = "format"

    recognise: Callable[[bytes], bool] | None = None
    read: Callable[[VectorFile], Model] | None = None
    write: Callable[[Model, Path], None] | None = None
    suffixes: tuple[str, ...] = ()


@dataclass(frozen=True)
class PredictorSpec(Spec):
    """`fit(fitting, options)` learns a predictor from labelled examples, and `restore(saved)` opens its `.loom` file.

    It can learn the `tasks` that are listed, from `pairs` of texts too if that is set. It `needs` a tokenizer, an
    embedder or neither. Once the held-back rows are scored, `refit(fitting, options, predictor)` learns from all the
    rows, where that is quick. With `folder`, the result is saved as a folder; otherwise its own `save` may take the
    `suffixes` of other formats. `read(file)` opens such a file if `recognise(head)` knows its first bytes, and
    `opens(name)` gives the predictor in a folder or a hub id of this plugin's own, and None for any other.
    """

    kind = "predictor"

    fit: Callable[[Fitting, Any], Predictor]
    options: type[Options] = Options
    restore: Callable[[SavedPredictor], Predictor] | None = None
    tasks: tuple[PredictionTask, ...] = ("classification",)
    pairs: bool = False
    needs: Literal["tokenizer", "embedder"] | None = "tokenizer"
    refit: Callable[[Fitting, Any, Any], Predictor] | None = None
    folder: bool = False
    suffixes: tuple[str, ...] = ()
    recognise: Callable[[bytes], bool] | None = None
    read: Callable[[VectorFile], Predictor] | None = None
    opens: Callable[[str], Predictor | None] | None = None


def lazily(target: str) -> Callable[..., Any]:
    """The function or class at `module:name`, which is imported only when it is called."""
    module, name = target.split(":")
    return lambda *arguments: getattr(import_module(module), name)(*arguments)
