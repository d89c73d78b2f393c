"""Turning a linear model's scores into probabilities, by temperature scaling (Guo et al. 2017)."""

from collections.abc import Callable
from typing import Any

import numpy as np

import lexiloom as lx

_LARGEST = 1e15
_FOLDS = 5
_ENOUGH_ROWS = 1000


def softmax(scores: lx.Floats, temperature: float) -> lx.Floats:
    shares: lx.Floats = np.exp((scores - scores.max(axis=1, keepdims=True)) / np.float32(temperature))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def check_stored(arrays: dict[str, Any]) -> None:
    """A file's weights, bias and temperature must give finite scores."""
    (temperature,) = arrays["temperature"].tolist()
    is_bounded = all(np.abs(arrays[name]).max(initial=0) < np.float64(_LARGEST) for name in ("weights", "bias"))
    if not (is_bounded and 1 / _LARGEST < temperature < _LARGEST):
        raise ValueError("Its weights or its temperature are not possible.")


def best_temperature(scores: lx.Floats, label_ids: lx.Ints) -> float:
    """The one under which the right labels of unseen rows are likeliest.

    As in Platt's scaling, the targets allow for one more mistake than was seen. Otherwise a few rows that were all
    right would make the classifier certain of everything.
    """
    from scipy.optimize import minimize_scalar

    gaps = (scores - scores.max(axis=1, keepdims=True)).astype(np.float64)
    doubt = 1 / (len(gaps) + 2)
    right = gaps[np.arange(len(gaps)), label_ids]
    target = ((1 - doubt) * right + doubt * (gaps.sum(axis=1) - right) / (gaps.shape[1] - 1)).mean()

    def loss(log_temperature: float) -> float:
        sharpness = np.exp(-log_temperature)
        return float(np.log(np.exp(gaps * sharpness).sum(axis=1)).mean() - sharpness * target)

    return float(np.exp(minimize_scalar(loss, bounds=(-4, 4), method="bounded", options={"xatol": 0.01}).x))


def cross_validated_temperature(
    label_ids: lx.Ints, unseen_scores: Callable[[lx.Longs, lx.Longs], lx.Floats], fallback: float
) -> float:
    """For when no rows were held back. `unseen_scores(learned, scored)` fits to some rows and scores the others.

    A fold's row counts only if its label was learned from, and `fallback` serves where that leaves too few.
    """
    rows = np.arange(len(label_ids))
    scores, labels = [], []
    for fold in range(_FOLDS):
        learned, scored = rows[rows % _FOLDS != fold], rows[fold::_FOLDS]
        scored = scored[np.isin(label_ids[scored], label_ids[learned])]
        if len(scored) and len(np.unique(label_ids[learned])) > 1:
            scores.append(unseen_scores(learned, scored))
            labels.append(label_ids[scored])
        if sum(map(len, labels)) >= _ENOUGH_ROWS:
            break
    if sum(map(len, labels)) < 4 * _FOLDS:
        return fallback
    return best_temperature(np.concatenate(scores), np.concatenate(labels))
