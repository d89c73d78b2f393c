"""Telling a predictor's file from a file of vectors, and opening it."""

import os
from dataclasses import replace

import safetensors

from lexiloom.base.errors import InputError, LexiloomError
from lexiloom.io.loom import Loom, is_safetensors, starts_as_safetensors
from lexiloom.io.paths import STDIN, StrPath
from lexiloom.io.streams import open_input
from lexiloom.plugins.registry import Registry
from lexiloom.plugins.specs import PredictorSpec
from lexiloom.prediction.predictor import Predictor
from lexiloom.prediction.storage import DESCRIPTION, SavedPredictor
from lexiloom.vectors.vector_files import VectorFile


def read_predictor(path: StrPath, plugins: Registry) -> Predictor | None:
    """None for any other file. A pipe is left unread, since it can be read only once."""
    place = os.path.expanduser(path)
    if place == STDIN or (os.path.exists(place) and not os.path.isfile(place)):
        return None
    with open_input(path) as opened:
        file = VectorFile(opened, None, None, plugins)
        if starts_as_safetensors(file.head):
            return _restore(place, plugins) if file.path and _is_saved_predictor(place) else None
        for spec in plugins.specs(PredictorSpec).values():
            if spec.recognise and spec.read and spec.recognise(file.head):
                return spec.read(file)
    return None


def refuse_saved_predictor(path: StrPath) -> None:
    place = os.path.expanduser(path)
    if os.path.isfile(place) and is_safetensors(place) and _is_saved_predictor(place):
        raise InputError(f"{path} is a predictor, and has no vectors. Use it with `lexiloom predict`, or lx.load.")


def _is_saved_predictor(path: str) -> bool:
    try:
        with safetensors.safe_open(path, "numpy") as file:
            return DESCRIPTION in file.keys()  # noqa: SIM118
    except safetensors.SafetensorError, OSError:  # The reader of vectors says what is wrong with it.
        return False


def _restore(path: str, plugins: Registry) -> Predictor:
    loom = Loom.read(path)
    saved = SavedPredictor.of(loom, path, plugins)
    spec = plugins.predictor(saved.training.embedder)
    if spec.restore is None:
        raise InputError(f"{path} names the method {spec.name}, which opens no .loom file.")
    try:
        if spec.needs == "embedder":
            from lexiloom.api.predictor_embedder import EmbedderKeeper, kept_embedder

            embedder = kept_embedder(loom, path, plugins)
            predictor = spec.restore(replace(saved, embedder=embedder))
            predictor._embedder_loom = EmbedderKeeper(embedder, plugins)
        else:
            predictor = spec.restore(saved)
    except LexiloomError:
        raise
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from error
    predictor.training, predictor.report = saved.training, saved.report
    return predictor
