"""Analogies, and the similarity of words and of sentences. Matching ignores case, as gensim's does."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from lexiloom.base.arrays import Floats
from lexiloom.evaluation.correlation import correlation
from lexiloom.evaluation.score import Score
from lexiloom.evaluation.sets import Pair, Question
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import Neighbours, unit

_CANDIDATES = 8  # gensim looks at five neighbours besides the question's three words, and skips their case variants.


def analogies(model: Model, questions: list[Question], restrict: int) -> Score:
    """Accuracy by 3CosAdd, over the questions whose four words are all among the first `restrict`."""
    row_of = _rows_ignoring_case(model, restrict)
    rows = np.array([[row_of.get(word.upper(), -1) for word in question.words] for question in questions]).reshape(
        -1, 4
    )
    used = rows.min(axis=1) >= 0
    right = np.zeros(len(questions), np.bool_)
    if used.any():
        a, b, c = (unit(model.matrix()[rows[used, place]]) for place in range(3))
        found = Neighbours(model.matrix().values[:restrict]).top(b + c - a, _CANDIDATES)
        answers = np.array([row_of[word.upper()] for word in islice(model, restrict)])[found]
        allowed = (answers[:, :, None] != rows[used, None, :3]).all(axis=2)
        right[used] = allowed.any(axis=1) & (answers[np.arange(len(answers)), allowed.argmax(axis=1)] == rows[used, 3])

    def score(chosen: Any) -> Score:
        count = int(used[chosen].sum())
        return Score(
            "analogy", "accuracy", int(right[chosen].sum()) / count if count else None, count, len(used[chosen])
        )

    sections = np.array([question.section for question in questions])
    return replace(
        score(slice(None)), sections={name: score(sections == name) for name in dict.fromkeys(sections.tolist())}
    )


def word_similarity(embedder: Embedder, pairs: list[Pair], restrict: int) -> Score:
    """Spearman's correlation over the pairs whose two words are both among the first `restrict`."""
    if not isinstance(embedder, Model):
        return replace(sentence_similarity(embedder, pairs, {}), task="similarity")
    row_of = _rows_ignoring_case(embedder, restrict)
    known = [pair for pair in pairs if pair.first.upper() in row_of and pair.second.upper() in row_of]
    first, second = (embedder.matrix()[[row_of[str(pair[side]).upper()] for pair in known]] for side in (0, 1))
    return correlation("similarity", _cosines(first, second), [pair.rating for pair in known], len(pairs))


def sentence_similarity(embedder: Embedder, pairs: list[Pair], options: dict[str, Any]) -> Score:
    """Spearman's correlation over the pairs in which each sentence has a known token."""
    first, second = (
        embedder.embed([str(pair[side]) for pair in pairs], on_empty="zeros", **options) for side in (0, 1)
    )
    used = first.any(axis=1) & second.any(axis=1)
    ratings = np.array([pair.rating for pair in pairs])[used]
    return correlation("sts", _cosines(first[used], second[used]), ratings, len(pairs))


def _cosines(first: Floats, second: Floats) -> Floats:
    cosines: Floats = np.einsum("ij,ij->i", unit(first), unit(second))
    return cosines


def _rows_ignoring_case(model: Model, restrict: int) -> dict[str, int]:
    """Of words that differ only in case, the first and so the commonest stands for all."""
    words = list(islice(model, restrict))
    return dict(zip(map(str.upper, reversed(words)), range(len(words) - 1, -1, -1), strict=True))
