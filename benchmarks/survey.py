"""Every feature as users call it, on inputs that nothing was tuned to. This is where gaps show."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, lines_of, print_table, run_process, scratch, unpacked

_SPECS = ["jieba", "words | lower", "whitespace", "char", "jieba | ngram", "nfkc | simplified | words"]
_TRAIN = """
import json, sys, lexiloom as lx, time
heard = {}
for _ in range(2):
    model = lx.train(sys.argv[1], sys.argv[2], progress=lambda at: heard.update({at.stage: time.perf_counter()}),
                     epochs=3, **json.loads(sys.argv[3]))
print(3 * model.training.tokens / (time.perf_counter() - heard["Numbering words"]) / 1e6)
"""


def tokenizers() -> None:
    reviews, english = (
        lines_of("corpora/zh_reviews.txt"),
        lx.read_text(DATA / "eval/classification/sst2_train.tsv").split("\n"),
    )
    texts = {
        "Chinese": reviews,
        "English": english * 14,
        "mixed": [f"{one} {other}" for one, other in zip(reviews[:35_000], english * 6, strict=False)],
        "short lines": [line[at : at + 6] for line in reviews[:30_000] for at in range(0, len(line), 6)],
        "one line": ["".join(reviews)],
    }
    specs = {spec: spec for spec in _SPECS} | {
        "wordpiece": lx.spec_of("wordpiece", {"vocab": str(DATA / "formats/bert-base-chinese")})
    }

    def row(name: str) -> Iterator[str]:
        tokenizer = lx.tokenizer(specs[name])
        yield f"`{name}`".replace("|", "\\|")
        for lines in texts.values():
            seconds = best_seconds({"": partial(tokenizer.words_batch, lines)}, rounds=2)[""]
            yield f"{len(''.join(lines).encode()) / seconds / 1e6:.0f}"
        calls = best_seconds({"": lambda: [tokenizer.words("我用iPhone拍照") for _ in range(1000)]})[""]
        yield f"{calls * 1000:.0f} µs"

    print_table(["`words_batch`, MB/s", *texts, "one short `words`"], (list(row(name)) for name in specs))


def trainers() -> None:
    cases = {
        "dim 20": {"dim": 20},
        "dim 100": {},
        "dim 300": {"dim": 300},
        "one thread": {"threads": 1},
        "no AVX-512": {},
    }

    def rate(name: str, case: str) -> str:
        cpu = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"} if case == "no AVX-512" else {}
        command = [sys.executable, "-c", _TRAIN, name, unpacked("corpora/zh_reviews.txt"), json.dumps(cases[case])]
        return f"{float(run_process(command, **cpu)[1]):.1f}"

    rows = ([name, *(rate(name, case) for case in cases)] for name in ("word2vec", "fasttext", "glove"))
    print_table(["million words a second", *cases], rows)


def commands() -> None:
    """On a file of three lines, and on the reviews."""
    tiny, large, model = scratch("tiny.txt"), unpacked("corpora/zh_reviews.txt"), scratch("survey.loom")
    tiny.write_text("酒店 房间 很 干净\n手机 屏幕 不错\n酒店 服务 不错\n" * 5, encoding="utf-8")

    def table(file: Path) -> dict[str, list[object]]:
        return {
            "tokenize": ["jieba", "-i", file],
            "count": [file],
            "train bpe": [file, "-o", scratch("survey.json")],
            "train word2vec": [file, "-o", model],
            "similar": [model, "酒店"],
            "embed": [model, "-i", file, "-o", scratch("survey.npy")],
            "search": [model, "房间", "-i", file, "--no-store"],
            "eval": [model, DATA / "eval/similarity/zh_wordsim240.txt"],
            "plot": [model, "酒店", "手机", "-k", 20, "-o", scratch("survey.svg")],
            "convert": [model, scratch("survey.vec")],
        }

    times = [
        {
            name: min(run_process([LEXILOOM, *name.split(), *rest])[0] for _ in range(rounds))
            for name, rest in table(file).items()
        }
        for file, rounds in [(tiny, 2), (large, 1)]
    ]
    print_table(
        ["whole command", "tiny", "11 MB"],
        ([f"`{name}`", *(f"{each[name]:.2f} s" for each in times)] for name in times[0]),
    )
