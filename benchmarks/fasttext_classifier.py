"""The fastText classifier beside Facebook's library, from raw text.

The library cuts only at spaces, so it gets our tokenizer, which is quicker than jieba. It predicts on one thread.
"""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, best_seconds, lines_of, print_table, scratch

Rows = tuple[list[str], list[str]]

_TUNED = {"epoch": 25, "lr": 0.5, "wordNgrams": 2}
# The shop reviews have lost their labels but not their order: praise, then complaints, for each of ten kinds of goods.
_REVIEW_GROUP_ENDS = [2100, 3851, 8851, 13851, 15016, 16174, 21174, 26174, 31174, 36174]
_REVIEW_GROUP_ENDS += [36648, 36748, 37740, 38781, 43781, 48781, 50777, 52773, 57773, 62773]


def run() -> None:
    sets = {
        "Banking77": _published("banking77_{}.csv", "text", "category"),
        "THUCNews": _published("thucnews_{}.tsv", 0, 1),
        "zh_reviews": _reviews(),
    }
    rows = [[name, *row] for name, (train, test) in sets.items() for row in _compare(train, test)]
    print_table(["set", "tool", "fit", "predict", "accuracy"], rows)
    languages()


def languages() -> None:
    import fasttext

    path = DATA / "formats/fasttext/lid.176.ftz"
    ours, peer = lx.find_predictor(path), fasttext.load_model(str(path))
    assert ours is not None
    sentences = (DATA / "eval/ner/wnut17_train.conll").read_text(encoding="utf-8").replace("\n\t\n", "\n\n")
    tweets = [" ".join(line.split("\t")[0] for line in lines.splitlines()) for lines in sentences.split("\n\n")]
    sets = {
        "tweets": list(filter(None, tweets)),
        "THUCNews": list(lx.read_rows(DATA / "eval/classification/thucnews_test.tsv", column=0)),
    }
    rows = []
    for name, texts in sets.items():
        with _one_core():
            seconds = best_seconds({"peer": partial(peer.predict, texts), "ours": partial(ours.predict, texts)})
        same = np.mean(np.array(ours.predict(texts)) == _labels(peer.predict(texts)))
        rates = {tool: f"{len(texts) / taken:,.0f}/s" for tool, taken in seconds.items()}
        ratio = seconds["peer"] / seconds["ours"]
        rows.append([name, rates["peer"], f"{rates['ours']} ({ratio:.1f}x)", f"{same:.1%}"])
    print_table(["lid.176.ftz", "fastText", "lexiloom", "same label"], rows)


def _compare(train: Rows, test: Rows) -> list[list[str]]:
    import fasttext

    tokenizer, path = lx.tokenizer(lx.DEFAULT_SPEC), scratch("labelled.txt")

    def cut(texts: list[str]) -> list[str]:
        return list(map(" ".join, tokenizer.words_batch(texts)))

    def fit_peer() -> Any:
        lines = [f"__label__{label} {text}\n" for text, label in zip(cut(train[0]), train[1], strict=True)]
        path.write_text("".join(np.random.default_rng(0).permutation(np.array(lines, object))), encoding="utf-8")
        return fasttext.train_supervised(str(path), thread=os.cpu_count(), verbose=0, **_TUNED)

    ours = partial(lx.fit, "fasttext", train[0], labels=train[1])
    fits: dict[str, Callable[[], Any]] = {
        "fastText": fit_peer,
        'lexiloom, `tokenizer="words \\| lower"`, `held_back=0`': partial(ours, tokenizer=tokenizer, held_back=0),
        'lexiloom, `tokenizer="words \\| lower"`': partial(ours, tokenizer=tokenizer),
        "lexiloom": ours,
    }
    models: dict[str, Any] = {}

    def fit_and_keep(tool: str) -> None:
        models[tool] = fits[tool]()

    fitting = best_seconds({tool: partial(fit_and_keep, tool) for tool in fits}, 2)
    peer = models["fastText"]
    predictions = {tool: partial(model.predict, test[0]) for tool, model in models.items()}
    with _one_core():
        predicting = best_seconds(predictions | {"fastText": lambda: peer.predict(cut(test[0]))})
    rows = []
    for tool, model in models.items():
        answers = _labels(peer.predict(cut(test[0]))) if model is peer else model.predict(test[0])
        cells = [f"{fitting[tool]:.2f} s", f"{1000 * predicting[tool]:.1f} ms"]
        if model is not peer:
            cells[0] += f" ({fitting['fastText'] / fitting[tool]:.1f}x)"
            cells[1] += f" ({predicting['fastText'] / predicting[tool]:.1f}x)"
        rows.append([tool, *cells, f"{np.mean(np.array(answers) == test[1]):.3f}"])
    return rows


def _labels(predicted: tuple[list[list[str]], object]) -> list[str]:
    return [labels[0].removeprefix("__label__") for labels in predicted[0]]


@contextmanager
def _one_core() -> Iterator[None]:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def _published(file: str, text: str | int, label: str | int) -> tuple[Rows, Rows]:
    def read(part: str) -> Rows:
        path = DATA / "eval/classification" / file.format(part)
        return list(lx.read_rows(path, column=text)), list(lx.read_rows(path, column=label))

    return read("train"), read("test")


def _reviews() -> tuple[Rows, Rows]:
    """Every tenth review is for the test."""
    texts = lines_of("corpora/zh_reviews.txt")
    groups = enumerate(pairwise((0, *_REVIEW_GROUP_ENDS)))
    labels = [("good", "bad")[group % 2] for group, (start, end) in groups for _ in range(start, end)]
    test = texts[::10], labels[::10]
    del texts[::10], labels[::10]
    return (texts, labels), test
