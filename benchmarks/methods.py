"""GloVe beside Stanford's tools, fastText beside Facebook's and gensim's, and our three methods beside each other.

Set GLOVE_BUILD to the `build` folder of github.com/stanfordnlp/GloVe. A peer takes minutes, so it runs once; ours
is the mean of three seeds.
"""

import json
import os
import shlex
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import lexiloom as lx
from benchmarks.contenders import compile_kernels, our_command
from benchmarks.harness import DATA, print_table, run_measured, scratch, segmented_wiki, unpacked


class Language(NamedTuple):
    corpus: Callable[[], Path]
    sets: dict[str, str]
    ngrams: dict[str, int]


LANGUAGES = {
    "en": Language(
        lambda: unpacked("corpora/en.txt"),
        {"analogy": "analogy/questions-words.txt", "WordSim-353": "similarity/wordsim353.tsv"},
        {"min_n": 3, "max_n": 6},
    ),
    "zh": Language(
        segmented_wiki,
        {
            "CA8 semantic": "analogy/zh_ca8_semantic.txt",
            **{f"WordSim-{n}": f"similarity/zh_wordsim{n}.txt" for n in (240, 297)},
        },
        {"min_n": 1, "max_n": 2},
    ),
}
MORE_SETS = {
    "en": {"MEN": "similarity/men3000.txt", "rare words": "similarity/rw2034.txt", "STS-B": "sts/stsb-en-dev.csv"},
    "zh": {"CA8 morphological": "analogy/zh_ca8_morphological.txt", "STS-B": "sts/stsb-zh-dev.csv"},
}


def glove(language: str) -> None:
    build, corpus, threads = Path(os.environ["GLOVE_BUILD"]), LANGUAGES[language].corpus(), os.cpu_count()
    tool = {name: shlex.quote(str(build / name)) for name in ("vocab_count", "cooccur", "shuffle", "glove")}
    text = shlex.quote(str(corpus))
    pipeline = f"""set -e; cd {shlex.quote(str(scratch("")))}
        {tool["vocab_count"]} -min-count 5 < {text} > vocab.txt
        {tool["cooccur"]} -memory 4 -vocab-file vocab.txt -window-size 10 < {text} > pairs.bin
        {tool["shuffle"]} -memory 4 < pairs.bin > shuffled.bin
        {tool["glove"]} -save-file stanford -threads {threads} -input-file shuffled.bin -vocab-file vocab.txt \\
            -x-max 10 -iter 15 -vector-size 100
        rm pairs.bin shuffled.bin"""
    peers = {"Stanford's C": (["sh", "-c", pipeline], scratch("stanford.txt"))}
    _compare(language, corpus, "glove", {"dim": 100, "window": 10, "x_max": 10, "epochs": 15}, peers)


def fasttext(language: str, megabytes: int | str = 0, peer_names: Sequence[str] = ("Facebook", "gensim")) -> None:
    """With `megabytes`, every tool gets only so much of the start of the corpus."""
    corpus = LANGUAGES[language].corpus()
    if megabytes:
        start, corpus = corpus.read_bytes()[: int(megabytes) * 10**6], scratch(f"first_{megabytes}_MB_of_{corpus.name}")
        corpus.write_bytes(start[: start.rindex(b"\n") + 1])
    options = {"dim": 100, "epochs": 3, "lr": 0.05, "sample": 1e-4, **LANGUAGES[language].ngrams}
    script, output = [sys.executable, "-m", "benchmarks.fasttext_train"], scratch("peer.bin")
    peers = {name: ([*script, name.lower(), corpus, output, json.dumps(options)], output) for name in peer_names}
    _compare(language, corpus, "fasttext", options | {"mode": "skipgram"}, peers)


def choose() -> None:
    """Each method with its default training options. LSA joins in if examples/lexiloom-lsa is installed."""
    for language, corpus, options in [("en", "en", {}), ("zh", "zh_wiki", {"tokenizer": "simplified | words | lower"})]:
        sets = LANGUAGES[language].sets | MORE_SETS[language]
        rows = []
        for name in ("word2vec", "glove", "fasttext", *lx.registry().trainers().keys() & {"lsa"}):
            seconds, _, *scores = _run(
                our_command(unpacked(f"corpora/{corpus}.txt"), options, name), scratch("ours.loom"), sets
            )
            rows.append([name, f"{seconds:.0f} s", *(f"{score:.3f}" for score in scores)])
        print_table([corpus, "whole command", *sets], rows)


def _compare(
    language: str,
    corpus: Path,
    trainer: str,
    options: dict[str, Any],
    peers: Mapping[str, tuple[Sequence[object], Path]],
) -> None:
    sets = LANGUAGES[language].sets
    options = options | {"tokenizer": "whitespace"}
    compile_kernels(options, trainer)
    runs = [
        _run(our_command(corpus, options | {"seed": seed}, trainer), scratch("ours.loom"), sets) for seed in (1, 2, 3)
    ]
    ours = [mean(column) for column in zip(*runs, strict=True)]

    def row(name: str, figures: list[float]) -> list[str]:
        seconds, megabytes, *scores = figures
        ratio = "" if figures is ours else f" ({seconds / ours[0]:.1f}x ours)"
        return [name, f"{seconds:.1f} s{ratio}", f"{megabytes:,.0f} MB", *(f"{score:.3f}" for score in scores)]

    rows = chain([row("lexiloom", ours)], (row(name, _run(*peer, sets)) for name, peer in peers.items()))
    print_table([f"{trainer}, {corpus.name}", "whole command", "peak memory", *sets], rows)


def _run(command: Sequence[object], output: Path, sets: dict[str, str]) -> list[float]:
    seconds, megabytes = run_measured(command)
    model = lx.load(output)
    scores = [
        lx.evaluate(model, DATA / "eval" / path, restrict=30_000 if "analogy" in path else 300_000)
        for path in sets.values()
    ]
    return [seconds, megabytes, *(score.score or 0.0 for score in scores)]
