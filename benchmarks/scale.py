"""Ten times the text on one machine, a long tail of rare words, and replicas on a cluster."""

import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

import lexiloom as lx
from benchmarks.contenders import our_command
from benchmarks.harness import DATA, LEXILOOM, lines_of, print_table, scratch, unpacked
from benchmarks.word2vec import OPTIONS

_RENAMED_BELOW = 10
_REPLICA_CASES = {
    "skip-gram": ("word2vec", {"mode": "skipgram"}),
    "CBOW": ("word2vec", {"mode": "cbow"}),
    "hierarchical": ("word2vec", {"mode": "skipgram", "loss": "hierarchical"}),
    "fastText": ("fasttext", {"mode": "skipgram"}),
}


def ten_times() -> None:
    one, ten = unpacked("corpora/en.txt"), _ten_copies()
    rows = []
    for name, epochs in [("word2vec", 3), ("fasttext", 2), ("glove", 3)]:
        options = {"epochs": epochs, **({} if name == "glove" else {"lr": 0.05, "sample": 1e-4})}
        _private_peak(our_command(DATA / "corpora/sanguo.txt", options | {"min_count": 1}, name))  # Compiles.
        figures = []
        for corpus in (one, ten):
            seconds, megabytes = _private_peak(our_command(corpus, options, name))
            figures.append((seconds, f"{len(lx.load(scratch('ours.loom'))):,}", f"{megabytes:,.0f} MB"))
        (before, *small), (after, *large) = figures
        times = f"{before:.1f} s → {after:.0f} s ({after / before:.1f}x)"
        rows.append([f"{name}, {epochs} epochs", times, *map(" → ".join, zip(small, large, strict=True))])
    print_table(["en.txt → ten times as much", "whole command", "words", "peak private memory"], rows)
    print_table(["`count --min-count 2`", "whole command", "peak private memory"], map(_long_tail, [10, 40]))


def replicas(workers: Sequence[int] = (2, 4), cases: Sequence[str] = tuple(_REPLICA_CASES), every: int = 2) -> None:
    """Two threads beside one-thread workers, on one line of en.txt in `every`. Starting the workers is not timed."""
    lines = lines_of("corpora/en.txt")[::every]
    folder, few = _shards("shards", lines), _shards("few-shards", lines[:200])
    print(f"One line in {every} of en.txt, {sum(len(line.split()) for line in lines):,} words, with {OPTIONS}\n")

    def row(case: str, count: int, client: object) -> list[str]:
        name, options = _REPLICA_CASES[case]
        options = OPTIONS | options | {"threads": None if count else 2}
        lx.train(name, few, client=client, **options | {"epochs": 1})  # Imports and compiles.
        started = time.perf_counter()
        model = lx.train(name, folder, client=client, **options)
        seconds = time.perf_counter() - started
        analogy = lx.evaluate(model, DATA / "eval/analogy/questions-words.txt", restrict=30_000)
        similarity = lx.evaluate(model, DATA / "eval/similarity/wordsim353.tsv")
        measures = model.training.measures
        merges = f"{measures['merges'][0]:.0f}" if count else ""
        traffic = " and ".join(f"{size:.1f} MB" for size in measures.get("megabytes_up_and_down", []))
        where = f"{count} workers" if count else "2 threads"
        scores = [f"{result.score:.3f}" for result in (analogy, similarity)]
        return [f"{case}, {where}", *scores, f"{seconds:.1f} s", merges, traffic]

    def rows() -> Iterator[list[str]]:
        for count in (0, *workers):
            with lx.connect(f"local:{count}" if count else None) as client:
                yield from (row(case, count, client) for case in cases)

    print_table(["", "analogy", "WordSim-353", "time", "merges", "a replica sends and fetches in a merge"], rows())


def _shards(name: str, lines: Sequence[str]) -> Path:
    folder = scratch(name)
    folder.mkdir(exist_ok=True)
    for shard in range(8):
        (folder / f"{shard}.txt").write_text("\n".join(lines[len(lines) * shard // 8 : len(lines) * (shard + 1) // 8]))
    return folder


def _ten_copies() -> Path:
    """Each copy spells its rare words in a way of its own, so the vocabulary grows as a real corpus's would."""
    folder, lines = scratch("ten-times"), [line.split() for line in lines_of("corpora/en.txt")]
    corpus = lx.Source(lines).tokenize()
    rare = corpus.words[int((corpus.counts >= _RENAMED_BELOW).sum()) :]
    folder.mkdir(exist_ok=True)
    for mark in "abcdefghij":
        if not (folder / f"{mark}.txt").exists():
            renamed = {word: f"{word}q{mark}" for word in rare}
            with lx.open_output(folder / f"{mark}.txt") as file:
                file.writelines(
                    (" ".join(map(renamed.get, line, line, strict=False)) + "\n").encode() for line in lines
                )
    return folder


def _long_tail(millions: int) -> list[str]:
    with lx.open_output(path := scratch("tail.txt")) as file:
        for start in range(0, millions * 10**6, 1000):
            file.write(f"the {' w'.join(map(str, range(start, start + 1000)))}\n".encode())
    seconds, megabytes = _private_peak([LEXILOOM, "count", path, "--min-count", 2, "--tokenizer", "whitespace"])
    return [f"{millions} million words that occur once", f"{seconds:.0f} s", f"{megabytes:,.0f} MB"]


def _private_peak(command: Sequence[object]) -> tuple[float, float]:
    started, peak = time.perf_counter(), 0
    process = psutil.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            memory = process.memory_info()
            peak = max(peak, memory.rss - memory.shared)
        time.sleep(0.05)
    if process.returncode:
        raise RuntimeError(f"{command} failed.")
    return time.perf_counter() - started, peak / 1e6
