"""Keywords beside jieba.analyse: speed on one thread in MB of UTF-8 a second, and F1 at 5 on CSL."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import mean
from typing import Any

import lexiloom as lx
from benchmarks.harness import DATA, best_seconds, lines_of, print_table

AS_JIEBA: dict[str, dict[str, Any]] = {
    "tfidf": {"tokenizer": "jieba", "all_words": True, "idf": "tokenizer"},
    "textrank": {"tokenizer": "jieba", "all_words": True, "pos": ["ns", "n", "vn", "v"]},
}
_PEER_EVERY = 20  # jieba is timed on every so-manyth line, which keeps the benchmark short.


def run() -> None:
    import jieba.analyse

    jieba.setLogLevel("ERROR")
    jieba.initialize()
    lx.keywords(lines_of("corpora/sanguo.txt")[:200])  # Loads the kernels and the tables.
    peers = {"tfidf": jieba.analyse.extract_tags, "textrank": jieba.analyse.textrank}
    print_table(["corpus", "method", "jieba.analyse", "with its settings", "with no options"], _speed_rows(peers))
    print_table(["F1 at 5 on CSL", "first half, tuned on", "second half"], _quality_rows(peers))


def _speed_rows(peers: dict[str, Callable[..., list[str]]]) -> Iterator[list[str]]:
    for name in ("sanguo", "zh_news"):
        lines = lines_of(f"corpora/{name}.txt")
        sample = lines[::_PEER_EVERY]
        for method, peer in peers.items():
            seconds = best_seconds(
                {
                    "peer": lambda peer=peer, sample=sample: [peer(line, 10) for line in sample],
                    "ours": partial(lx.keywords, lines, 10, method, threads=1, **AS_JIEBA[method]),
                },
                3,
            )
            slow, fast = _megabytes(sample) / seconds["peer"], _megabytes(lines) / seconds["ours"]
            yield [name, method, f"{slow:.2f}", f"{fast:.1f} ({fast / slow:.0f}x)", _default_rate(lines, method)]
        yield [name, "phrases", "", "", _default_rate(lines, "phrases")]


def _default_rate(lines: list[str], method: Any) -> str:
    """This includes fitting the tokenizer."""
    seconds = best_seconds({"": lambda: lx.keywords(lines, 10, method, threads=1)}, 1)[""]
    return f"{_megabytes(lines) / seconds:.1f}"


def _quality_rows(peers: dict[str, Callable[..., list[str]]]) -> Iterator[list[str]]:
    path = DATA / "eval/keywords/csl_dev.tsv"
    texts, answers = (list(lx.read_rows(path, column=column)) for column in (1, 2))
    found = {f"jieba.analyse, {method}": [peer(text, 5) for text in texts] for method, peer in peers.items()}
    for method in ("tfidf", "textrank", "phrases"):
        found[method] = [[keyword for keyword, _ in ranking] for ranking in lx.keywords(texts, 5, method)]
    for name, keywords in found.items():
        scores = list(map(_f1, keywords, answers, strict=False))
        yield [name, f"{mean(scores[: len(scores) // 2]):.3f}", f"{mean(scores[len(scores) // 2 :]):.3f}"]


def _f1(keywords: Sequence[str], answer: str) -> float:
    """By exact match, whatever the case."""
    found, wanted = {keyword.lower() for keyword in keywords}, set(answer.lower().split("_"))
    return 2 * len(found & wanted) / (len(found) + len(wanted))


def _megabytes(lines: list[str]) -> float:
    return sum(len(line.encode()) + 1 for line in lines) / 1e6
