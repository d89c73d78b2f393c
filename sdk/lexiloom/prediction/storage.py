"""A predictor in a `.loom` file. See docs/loom.md."""

from dataclasses import dataclass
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

DESCRIPTION = "predictor"
"""The name of the array that marks the file as a predictor's. It holds the task and the labels, as JSON."""
_OWN = "predictor."


class _Description(msgspec.Struct):
    task: PredictionTask
    labels: list[str]


@dataclass(frozen=True)
class SavedPredictor:
    """What a spec's `restore` is given. `training.options` are the options that it was fitted with."""

    task: PredictionTask
    labels: list[str]
    arrays: Arrays
    tokenizer: Tokenizer | None
    training: Training
    report: Report

    def write(self, path: StrPath) -> None:
        check_loom_name(path)
        description = np.frombuffer(msgspec.json.encode(_Description(self.task, self.labels)), np.uint8)
        arrays = {DESCRIPTION: description} | {_OWN + name: array for name, array in self.arrays.items()}
        stages = saved_stages(self.tokenizer.stages if self.tokenizer else ())
        Loom(stages, arrays, self.training, self.report).write(path)

    @classmethod
    def read(cls, path: str, plugins: Registry) -> Self:
        loom = Loom.read(path)
        try:
            description = msgspec.json.decode(loom.arrays[DESCRIPTION].tobytes(), type=_Description)
        except msgspec.MsgspecError as error:
            raise InputError(f"{path} is damaged: {error}") from error
        if loom.training is None:
            raise InputError(f"{path} is damaged: it does not name the method that fitted it.")
        for name in loom.arrays if loom.check else ():
            assert loom.check is not None
            loom.check(name)
        arrays = {name.removeprefix(_OWN): array for name, array in loom.arrays.items() if name.startswith(_OWN)}
        stages = restored_stages(loom, path, plugins)
        tokenizer = Tokenizer(stages) if stages else None
        return cls(description.task, description.labels, arrays, tokenizer, loom.training, loom.report)


def check_loom_name(path: StrPath) -> None:
    """A name that promises another format would mislead whoever opens the file."""
    if is_compressed_name(path) or content_suffix(path) in KNOWN_SUFFIXES - {".loom", ".model"}:
        raise OutputError(f"This predictor is saved as a .loom file, and {path} names another format. End it in .loom.")
