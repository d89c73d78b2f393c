"""Fine-tuning all-MiniLM-L6-v2 beside a plain loop over transformers, and three published checkpoints."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers

import lexiloom as lx
from benchmarks import plain_tuning
from benchmarks.harness import DATA, print_table
from lexiloom.evaluation.labelled import read_examples
from lexiloom.evaluation.predictions import score_predictor
from lexiloom.evaluation.sets import TestSet
from lexiloom_plugins.bert.checkpoint import Checkpoint

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_SETTINGS: dict[str, Any] = {"lr": 1e-4, "batch_size": 16}
_OPTIONS = """\
Both sides: {checkpoint} on {device}, {settings}, ten times that rate for the head, fused AdamW,
the same batches and the same first head. lexiloom: held_back=0. Figures are means over the seeds {seeds}.
Tuning includes reading the checkpoint and cutting the texts, and for lexiloom also saving the result and opening it.
The peer predicts in float32, in batches of 32.
"""
_FILES = {
    "SST-2": ("classification/sst2_train.tsv", "classification/sst2_dev.tsv"),
    "RTE": ("pairs/rte_train.tsv", "pairs/rte_dev.tsv"),
    "STS-B": ("sts/stsb-en-train.csv", "sts/stsb-en-dev.csv"),
    "WNUT-17": ("ner/wnut17_train.conll", "ner/wnut17_dev.conll"),
    "XQuAD": ("qa/xquad.en.json", "qa/xquad.en.json"),
    "CODAH": ("choice/codah_train.tsv", "choice/codah_test.tsv"),
}
_XQUAD_TEST_ROWS = 200
_PUBLISHED = {
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": ("SST-2", 200),
    "dslim/bert-base-NER": ("WNUT-17", 100),
    "distilbert/distilbert-base-cased-distilled-squad": ("XQuAD", 40),
}


class Size(NamedTuple):
    rows: int | None
    """How many are learned from. None stands for all."""
    epochs: int


FULL = dict.fromkeys(_FILES, Size(None, 3))
SMALL = {
    "SST-2": Size(1600, 1),
    "RTE": Size(400, 1),
    "STS-B": Size(800, 1),
    "WNUT-17": Size(1600, 1),
    "XQuAD": Size(112, 1),
    "CODAH": Size(320, 1),
}


def run(
    device: str = "cpu", checkpoint: str = MINILM, sizes: Mapping[str, Size] = SMALL, seeds: Sequence[int] = (1,)
) -> None:
    """The defaults suit two cores. With a GPU: run("cuda", sizes=FULL, seeds=(1, 2, 3))."""
    named = torch.cuda.get_device_name(device) if device.startswith("cuda") else device
    print(_OPTIONS.format(checkpoint=checkpoint, device=named, settings=_SETTINGS, seeds=list(seeds)))
    _silence_transformers()
    sides = [f"{what}: {side}" for what in ("score", "tuning", "predicting") for side in ("plain", "lexiloom")]
    rows = (_compare(name, size, _folder(checkpoint), device, seeds) for name, size in sizes.items())
    print_table(["task", "rows learned and scored", "epochs", *sides], rows)


def published(device: str = "cpu") -> None:
    _silence_transformers()
    print_table(["checkpoint", "the same answer", "transformers", "lexiloom"], _published_rows(device))


def _compare(name: str, size: Size, folder: str, device: str, seeds: Sequence[int]) -> list[object]:
    train, test = _examples(name, size.rows)
    warm_up, figures = train.take(range(len(train))[:16]), []
    sides: list[Callable[..., Any]] = [
        partial(tune, folder, device=device, **_SETTINGS) for tune in (plain_tuning.tune, _fit)
    ]
    for tune in sides:  # Imports and kernels are charged to neither side.
        tune(warm_up, epochs=1, seed=0).predict(warm_up.texts, warm_up.pairs)
    for seed in seeds:
        for tune in sides:
            predictor, tuning = _timed(partial(tune, train, epochs=size.epochs, seed=seed))
            score, predicting = _timed(partial(score_predictor, predictor, test))
            figures.append([score.score or 0.0, tuning, predicting])
    scores, *seconds = np.reshape(figures, (len(seeds), len(sides), -1)).T
    shown = [f"{own.mean():.3f}" + (f" ± {own.std(ddof=1):.3f}" if len(own) > 1 else "") for own in scores]
    times = [cell for both in seconds for cell in _times(*both.mean(axis=1))]
    return [f"{name}, {score.metric}", f"{len(train):,} and {len(test):,}", size.epochs, *shown, *times]


def _fit(checkpoint: str, examples: lx.Examples, **settings: Any) -> Any:
    given: dict[str, Any] = {"labels": examples.targets, "pairs": examples.pairs, "task": examples.task}
    return lx.fit("bert", examples.texts, **given, start_from=checkpoint, held_back=0, **settings)


def _published_rows(device: str) -> Iterator[list[str]]:
    for name, (task, count) in _PUBLISHED.items():
        test = _examples(task, 0)[1]
        test = test.take(range(0, len(test), len(test) // count)[:count])
        ours: Any = lx.load(name)
        answers, seconds = [], []
        for side in (plain_tuning.PlainPredictor(_folder(name), test.task, device), ours.with_options(device=device)):
            side.predict(test.texts[:2], test.pairs and test.pairs[:2])
            found, taken = _timed(partial(side.predict, test.texts, test.pairs))
            answers.append(list(map(_without_scores, found)))
            seconds.append(taken)
        same = sum(theirs == ours for theirs, ours in zip(*answers, strict=True))
        yield [f"{name.split('/')[1]}, on {task}", f"{same} of {len(test)}", *_times(*seconds)]


def _examples(name: str, count: int | None) -> tuple[lx.Examples, lx.Examples]:
    """Rows are drawn at random. XQuAD is one file, so its last questions, on other paragraphs, are the test."""
    train, test = (read_examples(TestSet(DATA / "eval" / file, lx.ReadOptions())) for file in _FILES[name])
    rows = np.random.default_rng(0).permutation(len(train)).tolist()
    if name == "XQuAD":
        test = test.take(range(len(test))[-_XQUAD_TEST_ROWS:])
        rows = [row for row in rows if train.texts[row] not in test.texts]
    return train.take(rows[:count]), test


def _folder(name: str) -> str:
    """The checkpoint's files are fetched first, so that neither side is timed on the network."""
    checkpoint = Checkpoint(name)
    checkpoint.tokenizer()
    return str(checkpoint.weight_files[0].parent)


def _silence_transformers() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def _timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def _times(theirs: float, ours: float) -> list[str]:
    return [f"{theirs:.2f} s", f"{ours:.2f} s ({theirs / ours:.1f}x)"]


def _without_scores(answer: Any) -> Any:
    if isinstance(answer, list):
        return list(map(_without_scores, answer))
    return answer if isinstance(answer, str) else answer[:-1]
