"""Linear probes: how well logistic regression predicts labels from frozen vectors.

A probe learns from the training set if there is one, and otherwise by five-fold cross-validation.
"""

from collections import Counter
from dataclasses import replace
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from lexiloom.analysis.senses import word_vectors
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import InputError
from lexiloom.evaluation.labelled import read_examples
from lexiloom.evaluation.score import Score, f1_score
from lexiloom.evaluation.sets import TestSet
from lexiloom.evaluation.tags import entity_spans
from lexiloom.plugins.extensions import find
from lexiloom.training.linear_models import logistic_regression
from lexiloom.vectors.contextual import TokenEmbedder
from lexiloom.vectors.embedder import Embedder

_FOLDS = 5
_CROSS_VALIDATED = (f"No training set was given, so the probe was cross-validated in {_FOLDS} folds.",)


def classification(embedder: Embedder, test: TestSet, train: TestSet | None, options: dict[str, Any]) -> Score:
    """Accuracy over every text. One with no known token is left to the probe's best guess, and lowers coverage."""

    def examples(part: TestSet) -> tuple[Floats, list[str]]:
        read = read_examples(part, "classification")
        if read.pairs is not None or read.task != "classification":
            raise InputError(f"{part.name} does not have one text and one label in each row, as a probe needs.")
        return embedder.embed(read.texts, on_empty="zeros", **options), read.targets

    features, labels = examples(test)
    predicted = _predict(features, labels, np.arange(len(labels)), examples(train) if train else None)
    label_array = np.array(labels)
    right = predicted == label_array
    known = np.count_nonzero(features, axis=1) > 0

    def score(chosen: Any) -> Score:
        return Score(
            "classification", "accuracy", float(right[chosen].mean()), int(known[chosen].sum()), len(known[chosen])
        )

    return replace(
        score(slice(None)),
        sections={label: score(label_array == label) for label in sorted(set(labels))},
        details={"majority": max(Counter(labels).values()) / len(labels)},
        notes=() if train else _CROSS_VALIDATED,
    )


def entities(embedder: Embedder, test: TestSet, train: TestSet | None) -> Score:
    """F1 over whole entities, from the vectors of each token and its two neighbours. Coverage counts tokens."""

    def examples(sentences: list[list[tuple[str, str]]]) -> tuple[Floats, list[str]]:
        vectors = _sentence_matrices(embedder, [[word for word, _ in sentence] for sentence in sentences])
        edge = np.zeros(embedder.dim, np.float32)
        padded = [np.vstack([edge, rows, edge]) for rows in vectors]
        features = np.concatenate([np.hstack([rows[1:-1], rows[:-2], rows[2:]]) for rows in padded])
        return features, [tag for _, tag in chain(*sentences)]

    sentences = test.tagged()
    features, tags = examples(sentences)
    sentence_of = np.repeat(np.arange(len(sentences)), list(map(len, sentences)))
    predicted = _predict(features, tags, sentence_of, examples(train.tagged()) if train else None).tolist()
    expected, found = (set(entity_spans(labels, sentence_of.tolist())) for labels in (tags, predicted))
    known = np.count_nonzero(features[:, : embedder.dim], axis=1) > 0

    def score(kinds: set[str], tokens: Any) -> Score:
        ours, theirs = ({span for span in spans if span[0] in kinds} for spans in (found, expected))
        return f1_score("ner", len(ours & theirs), len(ours), len(theirs), int(known[tokens].sum()), len(known[tokens]))

    kind_of = np.array([tag[2:] for tag in tags])
    return replace(
        score({kind for kind, _, _ in expected | found}, slice(None)),
        sections={kind: score({kind}, kind_of == kind) for kind in sorted({kind for kind, _, _ in expected})},
        notes=() if train else _CROSS_VALIDATED,
    )


def _sentence_matrices(embedder: Embedder, sentences: list[list[str]]) -> list[Floats]:
    """A matrix for each sentence, in context if the embedder can read that way."""
    if contextual := find(embedder, TokenEmbedder):
        starts = ([0, *accumulate(len(word) + 1 for word in sentence)] for sentence in sentences)
        read = contextual.embed_tokens_batch(map(" ".join, sentences))
        return [tokens.over((a, b - 1) for a, b in pairwise(some)) for tokens, some in zip(read, starts, strict=True)]
    words = list(dict.fromkeys(chain(*sentences)))
    vector_of = dict(zip(words, word_vectors(embedder, words), strict=True))
    return [np.array([vector_of[word] for word in sentence]) for sentence in sentences]


def _predict(features: Floats, labels: list[str], groups: Any, train: tuple[Floats, list[str]] | None) -> Any:
    from sklearn.model_selection import GroupKFold

    def predicted(learned: Floats, their_labels: Any, scored: Floats) -> Any:
        names, label_ids = np.unique(their_labels, return_inverse=True)
        weights, bias = logistic_regression(learned, label_ids.astype(np.int32), len(names))
        return names[(scored @ weights + bias).argmax(axis=1)]

    if train and not set(labels) & set(train[1]):
        raise InputError("The training set and the test set share no label.")
    try:
        if train:
            return predicted(*train, features)
        right = np.array(labels)
        found = np.empty_like(right)
        for learned, scored in GroupKFold(_FOLDS, shuffle=True, random_state=0).split(features, groups=groups):
            found[scored] = predicted(features[learned], right[learned], features[scored])
        return found
    except ValueError as error:
        raise InputError(f"A probe needs at least two labels, with several examples of each: {error}") from None
