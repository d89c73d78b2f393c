"""A saved index of a million texts, SIF beside the mean, duplicates beside faiss, and the time to draw a map."""

import csv
import random
import time
from functools import partial

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, lines_of, print_table, run_process, scratch, unpacked

_QUERY = "早餐很难吃"


def run() -> None:
    searching()
    pooling()
    duplicates()
    drawing()


def searching(size: int = 1_000_000) -> None:
    reviews, path, chance = lines_of("corpora/zh_reviews.txt"), scratch("million.index"), random.Random(0)
    texts = [chance.choice(reviews)[:20] + chance.choice(reviews)[-20:] for _ in range(size)]
    model, started = _model(), time.perf_counter()
    lx.TextIndex(model, texts, ids=range(size)).save(path)
    rows = [("Embed and save", time.perf_counter() - started)]
    lx.TextIndex(model, texts[:1]).save(scratch("one.index"))
    for name, index in [("", path), (", from an index of one text", scratch("one.index"))]:
        seconds = min(run_process([LEXILOOM, "search", index, _QUERY])[0] for _ in range(4))
        rows.append((f"`lexiloom search`, a new process{name}", seconds))
    opened = lx.TextIndex.load(path)
    work = {
        "`TextIndex.load`": partial(lx.TextIndex.load, path),
        "One query on an open index": partial(opened.search, _QUERY),
        "A batch of 1,000 queries": partial(opened.search_batch, reviews[:1000], on_empty="skip"),
    }
    rows += best_seconds(work, 4).items()
    heading = f"{size:,} texts, {path.stat().st_size / 1e6:.0f} MB"
    print_table([heading, "seconds"], [(name, f"{seconds:.3f}") for name, seconds in rows])
    path.unlink()


def pooling() -> None:
    """Spearman's correlation on English STS-B dev. Our own models are trained on the first 30,000 lines of en.txt."""
    from scipy.stats import spearmanr

    with (DATA / "eval/sts/stsb-en-dev.csv").open(encoding="utf-8", newline="") as file:
        *sides, ratings = zip(*csv.reader(file), strict=True)
    lines = lines_of("corpora/en.txt")[:30_000]
    models = {"Stanford's GloVe, 100k x 50": _glove()} | {name: lx.train(name, lines) for name in ("glove", "word2vec")}

    def correlation(model: lx.Model, pooling: str) -> str:
        first, second = (lx.unit(model.embed(side, pooling=pooling, on_empty="zeros")) for side in sides)
        return f"{spearmanr((first * second).sum(axis=1), np.float32(ratings)).statistic:.3f}"

    rows = [(name, correlation(model, "mean"), correlation(model, "sif")) for name, model in models.items()]
    print_table(["STS-B dev", "mean", "SIF"], rows)


def duplicates(size: int = 50_000) -> None:
    """faiss is given the vectors, and only lists the pairs."""
    import faiss

    model, texts = _model(), list(dict.fromkeys(lines_of("corpora/zh_reviews.txt")))[:size]
    index, vectors = lx.TextIndex(model, texts), lx.unit(model.embed(texts, pooling="sif", on_empty="zeros"))
    flat = faiss.IndexFlatIP(model.dim)
    flat.add(np.ascontiguousarray(vectors))
    work = {
        "faiss `range_search`, 0.95": partial(flat.range_search, vectors, 0.95),
        "`duplicates(0.95, overlap=0)`": partial(index.duplicates, 0.95, overlap=0),
        "`duplicates()`": index.duplicates,
    }
    print_table(
        [f"{len(texts):,} reviews", "seconds"], [(name, f"{s:.2f}") for name, s in best_seconds(work, 1).items()]
    )


def drawing() -> None:
    model, suffixes = _glove(), ["svg", "pdf", "png"]
    lx.plot(model, model.words[:5], scratch("map.png"))  # Imports matplotlib.
    rows = []
    for size in (50, 500, 5000):
        work = {suffix: partial(lx.plot, model, model.words[:size], scratch(f"map.{suffix}")) for suffix in suffixes}
        rows.append([f"{size:,}", *(f"{seconds:.2f}" for seconds in best_seconds(work, 1).values())])
    print_table(["words", *suffixes], rows)


def _glove() -> lx.Model:
    if not scratch("glove.loom").exists():
        lx.load(DATA / "vectors/glove.6B.50d.top100k.txt.xz").save(scratch("glove.loom"))
    return lx.load(scratch("glove.loom"))


def _model() -> lx.Model:
    if not scratch("reviews.loom").exists():
        reviews = unpacked("corpora/zh_reviews.txt")
        lx.train("word2vec", reviews, tokenizer="words | lower", epochs=4, output=scratch("reviews.loom"))
    return lx.load(scratch("reviews.loom"))
