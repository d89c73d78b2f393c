"""word2vec beside gensim: time, and quality as gensim scores it.

gensim takes minutes, so it runs once. Our figures are means over the seeds.
"""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import mean
from typing import Any

from gensim.models import KeyedVectors

from benchmarks.contenders import Run, compile_kernels, gensim_word2vec, our_word2vec
from benchmarks.harness import DATA, print_table, segmented_wiki, unpacked

SEEDS = range(1, 1 + int(os.environ.get("BENCHMARK_SEEDS", 3)))
OPTIONS = {"dim": 100, "window": 5, "min_count": 5, "negative": 5, "sample": 1e-3, "lr": 0.025, "epochs": 3}

Scorer = Callable[[KeyedVectors], float]


def _similarity(name: str) -> Scorer:
    return lambda vectors: float(vectors.evaluate_word_pairs(DATA / "eval/similarity" / name)[1][0])


def _analogy(vectors: KeyedVectors) -> float:
    return float(vectors.evaluate_word_analogies(DATA / "eval/analogy/questions-words.txt", restrict_vocab=30_000)[0])


ENGLISH = {"analogy": _analogy, "WordSim-353": _similarity("wordsim353.tsv")}
CHINESE = {f"WordSim-{size}": _similarity(f"zh_wordsim{size}.txt") for size in (240, 297)}


def skipgram() -> None:
    _compare(unpacked("corpora/en.txt"), {"skip-gram": OPTIONS | {"mode": "skipgram"}}, ENGLISH)


def cbow() -> None:
    _compare(unpacked("corpora/en.txt"), {"CBOW": OPTIONS | {"mode": "cbow"}}, ENGLISH)


def hierarchical() -> None:
    cases = {f"{mode}, hierarchical": OPTIONS | {"mode": mode, "loss": "hierarchical"} for mode in ("skipgram", "cbow")}
    _compare(unpacked("corpora/en.txt"), cases, ENGLISH, SEEDS[:2])


def defaults() -> None:
    _compare(unpacked("corpora/en.txt"), {"each tool's defaults": {}}, ENGLISH)


def chinese() -> None:
    _compare(segmented_wiki(), {"skip-gram": OPTIONS | {"mode": "skipgram"}}, CHINESE, ours={"tokenizer": "whitespace"})


def _compare(
    corpus: Path,
    cases: dict[str, dict[str, Any]],
    scorers: dict[str, Scorer],
    seeds: Sequence[int] = SEEDS,
    ours: dict[str, Any] | None = None,
) -> None:
    def figures(run: Run) -> list[float]:
        return [run.training_seconds, run.whole_seconds, *(score(run.vectors) for score in scorers.values())]

    rows = []
    for case, options in cases.items():
        compile_kernels({"mode": "skipgram"} | options | (ours or {}))
        peer = figures(gensim_word2vec(corpus, options | {"seed": seeds[0]}))
        runs = [figures(our_word2vec(corpus, options | (ours or {}) | {"seed": seed})) for seed in seeds]
        own = [mean(column) for column in zip(*runs, strict=True)]
        times = [f"{mine:.1f} s ({theirs / mine:.1f}x)" for theirs, mine in zip(peer[:2], own[:2], strict=True)]
        rows.append([case, "gensim", *(f"{taken:.1f} s" for taken in peer[:2]), *(f"{x:.3f}" for x in peer[2:])])
        rows.append(["", "lexiloom", *times, *(f"{x:.3f}" for x in own[2:])])
    print_table([f"{len(seeds)} seeds", "tool", "training", "whole command", *scorers], rows)
