"""Part-of-speech tags on one thread, in MB of UTF-8 a second, and their agreement with jieba.posseg."""

import time
from collections.abc import Iterator

import lexiloom as lx
from benchmarks.harness import best_seconds, lines_of, print_table

_TIMED_CHARACTERS = 1_500_000
_COMPARED_CHARACTERS = 15_000


def run() -> None:
    columns = [
        "corpus",
        "jieba.posseg",
        "rjieba, best",
        "`tag_ids`",
        "`tag_batch`",
        "rjieba, by line",
        "`tag`, by line",
    ]
    print_table([*columns, "agreement"], _rows())


def _rows() -> Iterator[list[str]]:
    import jieba

    jieba.setLogLevel("ERROR")
    jieba.initialize()
    for name in ("sanguo", "zh_news", "zh_reviews", "zh_wiki"):
        lines = lines_of(f"corpora/{name}.txt")
        slow, agreement = _against_posseg(_spread(lines, _COMPARED_CHARACTERS))
        rate = _rates(_spread(lines, _TIMED_CHARACTERS))
        peer = max(rate["peer lines"], rate["peer whole"])
        yield [
            name,
            f"{slow:.3f}",
            f"{peer:.1f}",
            *(f"{rate[ours]:.1f} ({rate[ours] / peer:.1f}x)" for ours in ("ids", "batch")),
            f"{rate['peer lines']:.1f}",
            f"{rate['lines']:.1f} ({rate['lines'] / rate['peer lines']:.2f}x)",
            f"{agreement:.2%}",
        ]


def _against_posseg(lines: list[str]) -> tuple[float, float]:
    """Its speed, and the share of equal tags among the tokens that both cut alike."""
    import jieba.posseg

    started = time.perf_counter()
    theirs = list(map(jieba.posseg.lcut, lines))
    speed = _megabytes(lines) / (time.perf_counter() - started)
    agreed = []
    for their_row, our_row in zip(theirs, lx.tokenizer("jieba").tag_batch(lines), strict=True):
        their_tags, our_tags = _by_span([(pair.word, pair.flag) for pair in their_row]), _by_span(our_row)
        agreed += [tag == their_tags[span] for span, tag in our_tags.items() if span in their_tags]
    return speed, sum(agreed) / len(agreed)


def _by_span(row: list[tuple[str, str]]) -> dict[tuple[int, int], str]:
    tags, at = {}, 0
    for word, tag in row:
        tags[at, at + len(word)], at = tag, at + len(word)
    return tags


def _rates(lines: list[str]) -> dict[str, float]:
    import rjieba

    ours, whole = lx.tokenizer("jieba"), "\n".join(lines)
    contenders = {
        "peer lines": lambda: list(map(rjieba.tag, lines)),
        "peer whole": lambda: rjieba.tag(whole),
        "ids": lambda: ours.tag_ids(lines),
        "batch": lambda: ours.tag_batch(lines, threads=1),
        "lines": lambda: list(map(ours.tag, lines)),
    }
    return {name: _megabytes(lines) / taken for name, taken in best_seconds(contenders, 2).items()}


def _spread(lines: list[str], characters: int) -> list[str]:
    """Lines from all through a corpus, with about so many characters."""
    return lines[:: max(1, round(sum(map(len, lines)) / characters))]


def _megabytes(lines: list[str]) -> float:
    return sum(len(line.encode()) + 1 for line in lines) / 1e6
