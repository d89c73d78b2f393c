"""`lx.evaluate`."""

import threading
from dataclasses import replace
from typing import Any, get_args

from lexiloom.analysis.senses import over_words
from lexiloom.base.arguments import check_k
from lexiloom.base.errors import InputError, OptionError, check_choice
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.corpus.options import ReadOptions
from lexiloom.evaluation.predictions import score_on_file
from lexiloom.evaluation.probes import classification, entities
from lexiloom.evaluation.score import Score
from lexiloom.evaluation.segmentation import segmentation
from lexiloom.evaluation.sets import Task, TestSet
from lexiloom.evaluation.similarity import analogies, sentence_similarity, word_similarity
from lexiloom.io.downloads import file_or_download
from lexiloom.io.paths import StrPath
from lexiloom.plugins.extensions import require
from lexiloom.prediction.predictor import Predictor
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.embedder import Embedder, TextEmbedder
from lexiloom.vectors.model import Model


def evaluate(
    subject: Embedder | Tokenizer | Predictor,
    test_set: StrPath,
    *,
    task: Task | None = None,
    train: StrPath | None = None,
    restrict: int = 300_000,
    column: str | int | None = None,
    pair: str | int | None = None,
    label: str | int | None = None,
    encoding: str | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    **options: Any,
) -> Score:
    """Score a model, a predictor, or a tokenizer's segmentation, on a file or on a name that `download` knows.

    The `task` is detected from the file unless it is given. `train` is what a probe learns from. Analogies and word
    pairs use only the model's first `restrict` words. In a table with further columns, `column`, `pair` and `label`
    name those of the text, the second text, and the label or rating. `options` are `ReadOptions`, or go to the
    embedder's `embed`.
    """
    if task is not None:
        check_choice("task", task, get_args(Task))
    check_k(restrict, "restrict")
    reading = ReadOptions.take(options, "evaluate", column=column, encoding=encoding)

    def read(name: StrPath) -> TestSet:
        return TestSet(file_or_download(name), reading, pair, label)

    with watch(progress, cancel):
        if isinstance(subject, Predictor):
            if given := [
                name for name, value in {"task": task, "train": train, **options}.items() if value is not None
            ]:
                raise OptionError(f"evaluate has no option {given[0]!r} for a predictor.")
            return score_on_file(subject, read(test_set))
        test, training = read(test_set), None if train is None else read(train)
        if task == "segmentation" or isinstance(subject, Tokenizer):
            if task not in (None, "segmentation"):
                raise OptionError(f"A tokenizer can be scored only on segmentation, not on {task}.")
            if options:
                raise OptionError(f"evaluate has no option {min(options)!r} for a tokenizer.")
            return segmentation(require(getattr(subject, "tokenizer", subject), Tokenizer), test)
        embedder = require(subject, Embedder)
        task = task or test.task()
        if task in ("analogy", "similarity", "ner"):
            embedder = _for_words(embedder, options)
        match task:
            case "analogy":
                questions = test.questions()
                if not isinstance(embedder, Model):
                    embedder = over_words(embedder, [word for question in questions for word in question.words])
                    test.notes.append("The model has no word list, so answers were chosen among the set's own words.")
                score = analogies(embedder, questions, restrict)
            case "similarity":
                score = word_similarity(embedder, test.pairs(), restrict)
            case "sts":
                score = sentence_similarity(embedder, test.pairs(), options)
            case "classification":
                score = classification(embedder, test, training, options)
            case _:
                score = entities(embedder, test, training)
    if not score.total:
        raise InputError(f"{test.name} has no items for the task {score.task}.")
    return replace(score, notes=(*score.notes, *test.notes, *(training.notes if training else ())))


def _for_words(embedder: Embedder, options: dict[str, Any]) -> Embedder:
    """The embedder with its `pooling` applied. Word vectors have nothing to pool, but a mistake is still refused."""
    embedder.embed([], **options)
    if isinstance(embedder, TextEmbedder) and options.get("pooling") is not None:
        return embedder.pooled_by(options["pooling"])
    return embedder
