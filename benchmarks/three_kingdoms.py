"""Word vectors from one novel, raw text to saved model, beside jieba + gensim."""

import tempfile
from statistics import mean, median

from benchmarks.contenders import Run, gensim_word2vec, our_command, our_word2vec
from benchmarks.harness import DATA, ROOT, print_table, run_process, unpacked

NOVEL = DATA / "corpora/sanguo.txt"
EXAMPLE = {"mode": "skipgram", "dim": 20, "window": 2, "min_count": 3, "epochs": 7, "negative": 10}
OURS = {"tokenizer": "jieba | no_punct"}


def run() -> None:
    lines = (ROOT / "benchmarks/sanguo_people.txt").read_text(encoding="utf-8").splitlines()
    people = {name for line in lines if not line.startswith("#") for name in line.split()}

    def people_near(run: Run) -> int:
        return sum(word in people for word, _ in run.vectors.most_similar("孔明", topn=20))

    gensim_word2vec(NOVEL, {"jieba": True, "epochs": 1})  # Each tool fills its caches first.
    our_word2vec(NOVEL, OURS | {"epochs": 1})
    rows = []
    for case, options in (("the example's", EXAMPLE), ("each tool's defaults", {})):
        pairs = [
            (gensim_word2vec(NOVEL, options | seed | {"jieba": True}), our_word2vec(NOVEL, options | seed | OURS))
            for seed in ({"seed": seed} for seed in range(1, 6))
        ]
        peer, ours = zip(*pairs, strict=True)
        theirs, mine = (median(run.whole_seconds for run in runs) for runs in (peer, ours))
        rows.append([case, "jieba + gensim", f"{theirs:.2f} s", f"{mean(map(people_near, peer)):.1f}"])
        rows.append(["", "lexiloom", f"{mine:.2f} s ({theirs / mine:.1f}x)", f"{mean(map(people_near, ours)):.1f}"])
    print_table(["options", "tool", "whole process", "people in 孔明's top 20"], rows)


def first_run() -> None:
    """The same command twice, starting from empty caches."""
    rows = []
    english = our_command(unpacked("formats/fasttext/lee_background.cor"), {})
    for name, command in (
        ("sanguo, the example's options", our_command(NOVEL, EXAMPLE | OURS)),
        ("sanguo, no options", our_command(NOVEL, {})),
        ("English news, no options", english),
    ):
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (run_process(command, NUMBA_CACHE_DIR=cache, LEXILOOM_CACHE=cache)[0] for _ in range(2))
        rows.append([name, f"{cold:.1f} s", f"{warm:.1f} s", f"{cold - warm:.1f} s"])
    print_table(["text", "first run", "second run", "compiling and preparing"], rows)
