"""Predictors that choose among labels."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.errors import PluginError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.prediction.examples import PredictionTask
from lexiloom.prediction.predictor import Pairs, Predictor, Reporter

if TYPE_CHECKING:
    from lexiloom.base.arrays import Floats

Ranked = list[tuple[str, float]]


@checks_keywords
class Classifier(Predictor):
    """Set `labels`, write `probabilities_batch`, and inherit the rest. `predict` gives each text's likeliest label."""

    task: PredictionTask = "classification"
    labels: list[str]
    confusion: Mapping[str, Mapping[str, int]] | None = None
    """`confusion[right][predicted]` counts the held-back rows. `lx.fit` sets it, and it is not saved."""

    @abstractmethod
    def probabilities_batch(self, texts: list[str], pairs: Pairs) -> Floats:
        """A row for each of up to `batch_size` texts and a column for each label, with zeros for no known token."""

    def predict_batch(self, texts: list[str], pairs: Pairs) -> list[Any]:
        """Override this if the likeliest label is quicker to find than all the probabilities."""
        matrix = self._checked_batch(texts, pairs)
        best = zip(matrix.argmax(axis=1).tolist(), matrix.any(axis=1).tolist(), strict=True)
        return [self.labels[at] if is_known else None for at, is_known in best]

    def probabilities(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None = None,
        *,
        report: Reporter = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> Floats:
        """A float32 row for each text, in the order of `labels`. Where `predict` gives no label, the row is zeros."""
        import numpy as np

        with watch(progress, cancel):
            parts = [self._checked_batch(*batch) for batch in self._batches(texts, pairs)]
            matrix = np.concatenate([np.zeros((0, len(self.labels)), np.float32), *parts])
            self._tell_empty(np.flatnonzero(~matrix.any(axis=1)).tolist(), report)
        return matrix

    def top_labels(
        self,
        texts: Iterable[str],
        pairs: Iterable[str] | None = None,
        *,
        k: int | None = None,
        threshold: float = 0.0,
        report: Reporter = None,
    ) -> list[Ranked]:
        """For each text, up to `k` labels whose probability is above `threshold`, with it, the likeliest first."""
        import numpy as np

        if k is not None:
            check_k(k)
        ranked: list[Ranked] = []
        empty_rows: list[int] = []
        for batch in self._batches(texts, pairs):
            matrix = self._checked_batch(*batch)
            empty_rows += (len(ranked) + np.flatnonzero(~matrix.any(axis=1))).tolist()
            order = matrix.argmax(axis=1)[:, None] if k == 1 else np.argsort(-matrix, axis=1, kind="stable")[:, :k]
            for positions, shares in zip(order.tolist(), np.take_along_axis(matrix, order, 1).tolist(), strict=True):
                kept = zip(positions, shares, strict=True)
                ranked.append([(self.labels[at], share) for at, share in kept if share > threshold])
        self._tell_empty(empty_rows, report)
        return ranked

    def columns(self, texts: list[str], pairs: Pairs = None, *, report: Reporter = None) -> Mapping[str, list[Any]]:
        """The likeliest label and its probability. With several labels to a text, all that are likelier than not."""
        if self.task == "multilabel":
            ranked = self.top_labels(texts, pairs, threshold=0.5, report=report)
            return {
                "prediction": [[label for label, _ in row] for row in ranked],
                "probability": [[round(share, 4) for _, share in row] for row in ranked],
            }
        ranked = self.top_labels(texts, pairs, k=1, report=report)
        return {
            "prediction": [row[0][0] if row else None for row in ranked],
            "probability": [round(row[0][1], 4) if row else None for row in ranked],
        }

    def _checked_batch(self, texts: list[str], pairs: Pairs) -> Floats:
        import numpy as np

        matrix = np.asarray(self.probabilities_batch(texts, pairs), np.float32)
        if matrix.shape != (len(texts), len(self.labels)) or not np.isfinite(matrix).all():
            raise PluginError(f"{self!r} must give finite probabilities of shape {(len(texts), len(self.labels))}.")
        matrix[[row for row, text in enumerate(texts) if not text.strip()]] = 0
        return matrix

    def __repr__(self) -> str:
        return f"{super().__repr__()[:-1]}, {len(self.labels):,} labels>"


@runtime_checkable
class Explainer(Protocol):
    """A classifier that can show what lies behind an answer."""

    def explain(self, text: str, label: str | None = None, k: int = 10) -> Ranked:
        """The features of the text that weigh most for `label` or against it. By default, for the predicted one."""
