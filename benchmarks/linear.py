"""The `linear` classifier beside scikit-learn's TF-IDF and LinearSVC, from raw text.

scikit-learn gets our tokenizer for its words, which is quicker than jieba, and the n-grams that score best for it.
"""

from functools import partial
from typing import Any

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, best_seconds, print_table

_SETS = {
    "Banking77": ("banking77_{}.csv", "text", "category", {"analyzer": "char_wb", "ngram_range": (2, 5)}),
    "THUCNews": ("thucnews_{}.tsv", 0, 1, {"analyzer": "char", "ngram_range": (1, 2)}),
}


def run() -> None:
    rows = [row for name, settings in _SETS.items() for row in _compare(name, *settings)]
    print_table(["set", "tool", "fit", "predict", "accuracy", "calibration error"], rows)


def _compare(name: str, file: str, text: str | int, label: str | int, characters: dict[str, Any]) -> list[list[str]]:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    texts, labels, test_texts, test_labels = (
        list(lx.read_rows(DATA / "eval/classification" / file.format(part), column=column))
        for part in ("train", "test")
        for column in (text, label)
    )
    words = TfidfVectorizer(tokenizer=lx.tokenizer(), token_pattern=None, ngram_range=(1, 2), sublinear_tf=True)
    peer = make_pipeline(make_union(words, TfidfVectorizer(sublinear_tf=True, **characters)), LinearSVC())
    ours = partial(lx.fit, "linear", texts, labels=labels)
    fits = {"scikit-learn": partial(peer.fit, texts, labels), "lexiloom": ours}
    fits['lexiloom, `tokenizer="words \\| lower"`'] = partial(ours, tokenizer=lx.DEFAULT_SPEC)
    models = {tool: fit() for tool, fit in fits.items()}
    fitting = best_seconds(fits, 2)
    predicting = best_seconds({tool: partial(model.predict, test_texts) for tool, model in models.items()})
    rows = []
    for tool, model in models.items():
        is_right = np.array(model.predict(test_texts)) == test_labels
        cells = [f"{fitting[tool]:.2f} s", f"{1000 * predicting[tool]:.1f} ms", f"{is_right.mean():.3f}", ""]
        if model is not peer:
            cells[0] += f" ({fitting['scikit-learn'] / fitting[tool]:.1f}x)"
            cells[1] += f" ({predicting['scikit-learn'] / predicting[tool]:.1f}x)"
            cells[3] = f"{_calibration_error(model.probabilities(test_texts).max(axis=1), is_right):.3f}"
        rows.append([name, tool, *cells])
    return rows


def _calibration_error(confidence: Any, is_right: Any) -> float:
    """The mean gap between confidence and accuracy, over ten bins."""
    return float(
        np.abs(np.bincount((confidence * 10).astype(int).clip(max=9), confidence - is_right)).sum() / len(is_right)
    )
