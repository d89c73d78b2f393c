"""A predictor in a `.loom` file. See docs/loom.md."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import msgspec
import numpy as np

from lexiloom.base.errors import InputError, OutputError
from lexiloom.base.report import Report
from lexiloom.io.loom import Loom, Training
from lexiloom.io.paths import KNOWN_SUFFIXES, StrPath, content_suffix, is_compressed_name
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.registry import Registry
from lexiloom.prediction.examples import PredictionTask
from lexiloom.tokens.storage import restored_stages, saved_stages
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.embedder import Embedder

DESCRIPTION = "predictor"
"""The name of the array that marks the file as a predictor's. It holds a `_Description`, as JSON."""
_OWN = "predictor."


class _Description(msgspec.Struct):
    """The file's own `training` and `report` are those of the model that it may carry."""

    task: PredictionTask
    labels: list[str]
    training: Training
    report: Report


@dataclass(frozen=True)
class SavedPredictor:
    """What a spec's `restore` is given. `training.options` are the options that it was fitted with."""

    task: PredictionTask
    labels: list[str]
    arrays: Arrays
    tokenizer: Tokenizer | None
    training: Training
    report: Report
    embedder: Embedder | None = None
    """Set for a method that `needs` one."""

    def write(self, path: StrPath, embedder_loom: Callable[[StrPath], Loom] | None = None) -> None:
        """`embedder_loom` gives what stands for the embedder in a file at that path."""
        check_loom_name(path)
        description = msgspec.json.encode(_Description(self.task, self.labels, self.training, self.report))
        arrays = {_OWN + name: array for name, array in self.arrays.items()}
        stages = saved_stages(self.tokenizer.stages if self.tokenizer else ())
        loom = embedder_loom(path) if embedder_loom else Loom(stages)
        replace(loom, arrays=loom.arrays | arrays | {DESCRIPTION: np.frombuffer(description, np.uint8)}).write(path)

    @classmethod
    def of(cls, loom: Loom, name: str, plugins: Registry) -> Self:
        own = [array for array in loom.arrays if array.startswith(_OWN)]
        if loom.check:
            for array in own:
                loom.check(array)
        try:
            about = msgspec.json.decode(loom.arrays[DESCRIPTION].tobytes(), type=_Description)
        except (msgspec.MsgspecError, RecursionError) as error:
            raise InputError(f"{name} is damaged: {error}") from error
        arrays = {array.removeprefix(_OWN): loom.arrays[array] for array in own}
        stages = restored_stages(loom, name, plugins)
        return cls(
            about.task, about.labels, arrays, Tokenizer(stages) if stages else None, about.training, about.report
        )


def check_loom_name(path: StrPath) -> None:
    """A name that promises another format would mislead whoever opens the file."""
    if is_compressed_name(path) or content_suffix(path) in KNOWN_SUFFIXES - {".loom", ".model"}:
        raise OutputError(f"This predictor is saved as a .loom file, and {path} names another format. End it in .loom.")
