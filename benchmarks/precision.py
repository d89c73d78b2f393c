"""Models in float16 and int8: their size, scores and speed, and a file of 8 million words."""

import sys
import tempfile
from pathlib import Path

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, print_table, run_measured, scratch, unpacked

PRECISIONS = ("float32", "float16", "int8")

_SCORED = {
    "Google": "analogy/questions-words.txt",
    "WordSim-353": "similarity/wordsim353.tsv",
    "SimLex-999": "similarity/simlex999.txt",
    "STS-B": "sts/stsb-en-dev.csv",
}
_LOOK_UP = "import sys, lexiloom as lx; lx.load(sys.argv[1])[sys.argv[2]]"
_SESSION = """
import sys, lexiloom as lx
model = lx.load(sys.argv[1])
words = model.words_at(range(0, len(model), len(model) // 300))
for word in words[:10]:
    model.similar(word)
model.analogy(*words[:3], method="mul"), model.similar_batch(words), model.embed([" ".join(words)])
try:
    model[words[0] + "x"]
except lx.UnknownWordError as error:
    assert words[0] in error.suggestions
"""
_DISTINCT_ROWS = 20_000


def run() -> None:
    scores()
    speed()


def scores() -> None:
    glove, rows = lx.load(unpacked("vectors/glove.6B.50d.top100k.txt")), []
    for precision in PRECISIONS:
        glove.save(path := scratch(f"glove.{precision}.loom"), precision=precision)
        found = (lx.evaluate(lx.load(path), DATA / "eval" / name).score for name in _SCORED.values())
        rows.append([precision, f"{path.stat().st_size / 1e6:.1f} MB", *(f"{score:.4f}" for score in found)])
    print_table(["GloVe, 100k x 50", "file", *_SCORED], rows)


def speed() -> None:
    from benchmarks.vectors import large_models

    whole, oracle = large_models()
    few, many = whole.words[7::20_000], whole.words[3::400]
    with tempfile.TemporaryDirectory(dir=scratch("")) as folder:
        paths = {precision: Path(folder, f"{precision}.loom") for precision in PRECISIONS}
        for precision, path in paths.items():
            whole.save(path, precision=precision)
        models = {precision: lx.load(path) for precision, path in paths.items()}
        asks = {name: model.similar for name, model in models.items()} | {"gensim": oracle.most_similar}
        single = best_seconds({name: lambda ask=ask: [*map(ask, few)] for name, ask in asks.items()}, 3)
        batch = best_seconds({name: lambda model=model: model.similar_batch(many) for name, model in models.items()}, 2)
        rows = [
            [name, f"{path.stat().st_size / 1e6:.0f} MB", _each(single[name], few), _each(batch[name], many)]
            for name, path in paths.items()
        ]
    rows.append(["gensim, float32", "", _each(single["gensim"], few), ""])
    print_table(["top 10 of 400k x 300", "file", "one query", "each of 1,000 in a batch"], rows)


def eight_million(size: int = 8_000_000) -> None:
    """It needs 16 GB of disk, and gives it back."""
    text = generated_text(size)
    try:
        with tempfile.TemporaryDirectory(dir=text.parent) as folder:
            model, last = Path(folder, "large.loom"), _word(size - 1)
            commands = {
                "`convert --precision int8`": [LEXILOOM, "convert", text, model, "--precision", "int8"],
                "`lx.load`, and a look-up of the last word": [sys.executable, "-c", _LOOK_UP, model, last],
                "`similar`": [LEXILOOM, "similar", model, last],
                "ten queries, an analogy, a batch of 300, a text and a misspelling": [
                    sys.executable,
                    "-c",
                    _SESSION,
                    model,
                ],
            }
            measured = ((name, *run_measured(command)) for name, command in commands.items())
            print_table(
                [f"{size:,} x 200, {text.stat().st_size / 1e9:.1f} GB of text", "whole process", "peak memory"],
                ([name, f"{seconds:.2f} s", f"{peak:,.0f} MB"] for name, seconds, peak in measured),
            )
            print(f"The int8 file has {model.stat().st_size / 1e9:.2f} GB.")
    finally:
        text.unlink()


def generated_text(size: int) -> Path:
    """One block of rows, again and again under words of four Han characters. One word in 20,000 is a repeat."""
    path = scratch(f"generated.{size}.txt")
    if not path.exists():
        numbers = np.random.default_rng(0).normal(0, 0.3, (_DISTINCT_ROWS, 200)).round(4).astype(np.float32)
        rows = list(lx.format_rows(numbers, " "))
        with lx.open_output(path) as file:
            file.write(b"%d 200\n" % size)
            for start in range(0, size, len(rows)):
                words = [_word(1), *map(_word, range(start + 1, min(start + len(rows), size)))]
                file.write(b"".join(b"%b %b\n" % (word.encode(), row) for word, row in zip(words, rows, strict=False)))
    return path


def _word(number: int) -> str:
    return f"{chr(0x4E00 + number % 4000)}之{chr(0x4E00 + number // 4000)}者"


def _each(seconds: float, queries: list[str]) -> str:
    return f"{seconds / len(queries) * 1000:.3g} ms"
