"""jieba on one thread, in MB of UTF-8 a second, and loading a large dictionary."""

import random
from collections.abc import Iterator

import lexiloom as lx
from benchmarks.harness import best_seconds, lines_of, print_table, scratch


def run() -> None:
    columns = ["corpus", "jieba", "rjieba, best", "spans", "`words_batch`", "rjieba, by line", "`words`, by line"]
    print_table(columns, _jieba_rows())


def large_dictionary() -> None:
    """From the spec to the first cut, with a user dictionary of a million random words."""
    choose, path = random.Random(0), scratch("million.txt")
    characters = list(map(chr, range(0x4E00, 0x4E00 + 4000)))
    words = ["".join(choose.choices(characters, k=choose.randint(2, 6))) for _ in range(1_000_000)]
    lx.tokenizer('jieba(words=["丂丄"])').words(words[0])  # Compiling is not timed.
    rows = []
    for form, fields in (("`word`", ""), ("`word frequency tag`", " 100 n")):
        path.write_text("".join(f"{word}{fields}\n" for word in words), encoding="utf-8")
        specs = [lx.spec_of(name, {"user_dict": str(path)}) for name in ("jieba", "words")]
        seconds = best_seconds({spec: lambda spec=spec: lx.tokenizer(spec).words(words[0]) for spec in specs}, 1)
        rows.append([form, *(f"{taken:.1f} s" for taken in seconds.values())])
    print_table(["each line", "`jieba`", "`words`"], rows)


def _jieba_rows() -> Iterator[list[str]]:
    import jieba

    jieba.setLogLevel("ERROR")
    jieba.initialize()
    for name in ("sanguo", "zh_news", "zh_reviews", "zh_wiki"):
        lines = lines_of(f"corpora/{name}.txt")
        sample = lines[:2000]
        slow = _megabytes(sample) / best_seconds({"": lambda sample=sample: list(map(jieba.lcut, sample))}, 1)[""]
        rate = _jieba_rates(lines)
        peer = max(rate["peer lines"], rate["peer whole"])
        yield [
            name,
            f"{slow:.1f}",
            f"{peer:.1f}",
            *(f"{rate[ours]:.1f} ({rate[ours] / peer:.1f}x)" for ours in ("spans", "batch")),
            f"{rate['peer lines']:.1f}",
            f"{rate['lines']:.1f} ({rate['lines'] / rate['peer lines']:.2f}x)",
        ]


def _jieba_rates(lines: list[str]) -> dict[str, float]:
    import rjieba

    ours, whole = lx.tokenizer("jieba"), "\n".join(lines)
    seconds = best_seconds(
        {
            "peer lines": lambda: list(map(rjieba.cut, lines)),
            "peer whole": lambda: rjieba.cut(whole),
            "spans": lambda: ours.tokenize_batch(lines).rows,
            "batch": lambda: ours.words_batch(lines, threads=1),
            "lines": lambda: list(map(ours.words, lines)),
        }
    )
    return {name: _megabytes(lines) / taken for name, taken in seconds.items()}


def _megabytes(lines: list[str]) -> float:
    return sum(len(line.encode()) + 1 for line in lines) / 1e6
