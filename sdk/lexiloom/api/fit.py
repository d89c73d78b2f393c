"""`lx.fit`."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, get_args

import msgspec
import numpy as np

from lexiloom.api.fit_data import checked_examples, examples_from_lists
from lexiloom.api.loading import embedder as open_embedder
from lexiloom.api.output import save_or_rescue
from lexiloom.base.errors import OptionError, PluginError, check_choice
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.evaluation.labelled import read_examples
from lexiloom.evaluation.predictions import LabelScore, score_predictor
from lexiloom.evaluation.sets import TestSet
from lexiloom.io.atomic import check_writable, replacing_folder
from lexiloom.io.downloads import file_or_download
from lexiloom.io.loom import Training
from lexiloom.io.paths import StrPath, content_suffix
from lexiloom.plugins.options import Options
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import PredictorSpec
from lexiloom.prediction.classifier import Classifier
from lexiloom.prediction.examples import PredictionTask
from lexiloom.prediction.fitting import FEWEST_ROWS_TO_SPLIT, Fitting, default_share, held_back_rows
from lexiloom.prediction.predictor import Predictor
from lexiloom.prediction.storage import check_loom_name
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer

if TYPE_CHECKING:
    from lexiloom.vectors.embedder import Embedder

_WORTH_A_REFIT = 0.02  # A smaller share of held-back rows would add next to nothing.


def fit(
    name: str,
    /,
    data: StrPath | Iterable[str],
    *,
    labels: Iterable[Any] | None = None,
    pairs: Iterable[Any] | None = None,
    column: str | int | None = None,
    pair: str | int | None = None,
    label: str | int | None = None,
    task: PredictionTask | None = None,
    tokenizer: StrPath | Tokenizer | None = None,
    embedder: StrPath | Embedder | None = None,
    held_back: float | None = None,
    output: StrPath | None = None,
    encoding: str | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    plugins: Registry | None = None,
    **options: Any,
) -> Any:
    """Fit the method called `name` to labelled texts, and return its `Classifier` or other `Predictor`.

    `data` is a file, in whose table `column`, `pair` and `label` name the columns; or it is texts, with their `labels`
    and perhaps `pairs`. The `task` is detected unless it is given. `held_back` is the share of rows that are scored and
    not learned from, by default a tenth. The scores are in the result's `report`, and quick methods then learn from
    those rows too. With `output`, the result is also saved. `options` are the other `ReadOptions`, and the method's.
    """
    plugins = plugins or registry()
    spec = plugins.predictor(name)
    reading = ReadOptions.take(options, "fit", column=column, encoding=encoding)
    settings = spec.options.parse(options, name)
    _check_arguments(spec, task, tokenizer, embedder, held_back)
    is_file = isinstance(data, str | os.PathLike)
    if is_file and (labels is not None or pairs is not None):
        raise OptionError(
            "`labels` and `pairs` go with a list of texts. For a file, name the columns `label` and `pair`."
        )
    if not is_file and (reading.changed() or pair is not None or label is not None):
        raise OptionError("`column`, `pair` and `label` apply to a file. With a list of texts, give `labels`.")
    if output is not None:
        _check_output(spec, output, (data, tokenizer, embedder))

    headings: dict[str, Any] = {}
    with watch(progress, cancel):
        if isinstance(data, str | os.PathLike):
            file = TestSet(file_or_download(data), reading, pair, label)
            examples, notes, headings = read_examples(file, task), file.notes, file.headings
        else:
            examples, notes = examples_from_lists(data, labels, pairs, task)
        examples = checked_examples(examples, spec, plugins, notes)
        order = np.random.default_rng(getattr(settings, "seed", 0)).permutation(len(examples))
        whole = Fitting(examples.take(order.tolist()), None, plugins)
        if spec.needs == "tokenizer":
            whole = replace(whole, tokenizer=_pipeline(tokenizer, whole.examples.texts, plugins, notes))
        elif embedder is not None:
            whole = replace(whole, embedder=open_embedder(embedder, plugins=plugins))
        predictor, measures, summary = _fit_and_score(spec, whole, settings, held_back)
        if whole.embedder is not None:
            from lexiloom.api.predictor_embedder import EmbedderKeeper

            predictor._embedder_loom = EmbedderKeeper(whole.embedder, plugins)

        own = predictor.training or Training(embedder=name, options=settings.to_dict())
        predictor.training = msgspec.structs.replace(
            own, options=own.options | headings, measures=own.measures | measures
        )
        predictor.report = Report(rows=len(examples), notes=(*notes, *predictor.report.notes, summary))
        if output is not None:
            save_or_rescue(predictor, output)
    return predictor


def _fit_and_score(
    spec: PredictorSpec, whole: Fitting, settings: Options, share: float | None
) -> tuple[Predictor, dict[str, list[float]], str]:
    """The predictor, its scores on held-back rows, and a note that gives those or says why there are none."""
    examples = whole.examples
    held = held_back_rows(examples, default_share(len(examples)) if share is None else share)
    if not held.any():
        reason = "No rows were held back" if share == 0 else "There are too few distinct texts to hold any back"
        advice = f" It takes about {FEWEST_ROWS_TO_SPLIT}." if share is None else ""
        return _checked(spec.fit(whole, settings), spec), {}, f"{reason}, so there is no score.{advice}"
    kept, scored = (examples.take(np.flatnonzero(rows).tolist()) for rows in (~held, held))
    predictor = _checked(spec.fit(replace(whole, examples=kept, held_back=scored), settings), spec)
    score = score_predictor(predictor, scored)
    figures = {score.metric: score.score, **score.details}
    measures = {name: float(value) for name, value in figures.items() if value is not None and name != "Matthews"}
    summary = ", ".join(f"{name} {value:.3f}" for name, value in measures.items() if name != "majority")
    if "majority" in measures:
        summary += f"; always giving the commonest label scores {measures.pop('majority'):.3f}"
    note = f"On {len(scored):,} held-back rows: {summary or 'no score'}."
    if spec.refit and len(scored) > _WORTH_A_REFIT * len(examples):
        predictor = _checked(spec.refit(whole, settings, predictor), spec)
        note += f" It was then fitted to all {len(examples):,} rows."
    if isinstance(predictor, Classifier) and isinstance(score, LabelScore):
        predictor.confusion = score.confusion
    return predictor, {name: [value] for name, value in measures.items()}, note


def _checked(made: object, spec: PredictorSpec) -> Predictor:
    if not isinstance(made, Predictor):
        raise PluginError(f"The method {spec.name} must give an lx.Predictor, not {made!r:.60}.")
    return made


def _pipeline(given: StrPath | Tokenizer | None, texts: list[str], plugins: Registry, notes: list[str]) -> Tokenizer:
    if given is not None:
        return make_tokenizer(given, plugins=plugins)
    from lexiloom.api.source import default_tokenizer

    return default_tokenizer(texts, plugins=plugins, report=lambda report: notes.extend(report.notes))


def _check_arguments(
    spec: PredictorSpec, task: str | None, tokenizer: object, embedder: object, held_back: float | None
) -> None:
    if task is not None:
        check_choice("task", task, get_args(PredictionTask))
    for role, given in {"tokenizer": tokenizer, "embedder": embedder}.items():
        if given is not None and spec.needs != role:
            raise OptionError(f"{spec.name} takes no {role}.")
    if spec.needs == "embedder" and embedder is None:
        raise OptionError(f"{spec.name} needs an `embedder` (--embedder): a vector file, a checkpoint or a spec.")
    if held_back is not None and not (isinstance(held_back, int | float) and 0 <= held_back <= 0.5):
        raise OptionError(f"held_back is a share of the rows, from 0 to 0.5; not {held_back!r}.")


def _check_output(spec: PredictorSpec, output: StrPath, inputs: Iterable[object]) -> None:
    if spec.folder:
        with replacing_folder(output):
            return
    if content_suffix(output) not in spec.suffixes:
        check_loom_name(output)
    check_writable(output, inputs=[each for each in inputs if isinstance(each, str | os.PathLike)])
