"""Training word2vec with the same options in lexiloom and in gensim, each as a whole command."""

import json
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from gensim.models import KeyedVectors

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, run_process, scratch

_GENSIM_NAMES = {"dim": "vector_size", "lr": "alpha"}


class Run(NamedTuple):
    training_seconds: float
    whole_seconds: float
    vectors: KeyedVectors


def gensim_word2vec(corpus: Path, options: dict[str, Any]) -> Run:
    own = {_GENSIM_NAMES.get(name, name): value for name, value in options.items()}
    if mode := own.pop("mode", None):
        own["sg"] = int(mode == "skipgram")
    if own.pop("loss", None) == "hierarchical":
        own |= {"hs": 1, "negative": 0}
    output = scratch("gensim.kv")
    seconds, printed = run_process([sys.executable, "-m", "benchmarks.gensim_train", corpus, output, json.dumps(own)])
    return Run(float(printed), seconds, KeyedVectors.load(str(output)))


def our_command(corpus: Path, options: dict[str, Any], trainer: str = "word2vec") -> list[object]:
    flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", value)]
    return [LEXILOOM, "train", trainer, corpus, "-o", scratch("ours.loom"), *flags]


def compile_kernels(options: dict[str, Any], trainer: str = "word2vec") -> None:
    """Train on a text that is just long enough for two threads, so that no timed run has to compile."""
    text = scratch("warm_up.txt")
    text.write_bytes((DATA / "formats/fasttext/lee_background.cor").read_bytes() * 3)
    run_process(our_command(text, options | {"epochs": 1, "threads": 2}, trainer))


def our_word2vec(corpus: Path, options: dict[str, Any]) -> Run:
    """The command is run for the whole time, and the SDK's call for the time after the corpus has been read."""
    whole_seconds, _ = run_process(our_command(corpus, options))
    last_heard: dict[str, float] = {}
    model = lx.train(
        "word2vec", corpus, progress=lambda at: last_heard.update({at.stage: time.perf_counter()}), **options
    )
    training_seconds = time.perf_counter() - last_heard["Numbering words"]
    vectors = KeyedVectors(model.dim)
    vectors.add_vectors(model.words, model.vectors)
    return Run(training_seconds, whole_seconds, vectors)
