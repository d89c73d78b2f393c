"""`probe`: logistic regression on an embedder's vectors, which stay as they are."""

from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.training import logistic_regression
from lexiloom_plugins.linear import ProbeOptions
from lexiloom_plugins.linear.calibration import best_temperature, check_stored, cross_validated_temperature, softmax


class Probe(lx.Classifier):
    batch_size = 1024

    def __init__(self, labels: list[str], embedder: lx.Embedder, arrays: dict[str, Any]) -> None:
        self.labels, self.embedder = labels, embedder
        self._arrays = {name: arrays[name] for name in ("weights", "bias", "temperature")}
        self.known_vectors: dict[str, lx.Floats] = {}
        """Those of its examples, until it is fitted again to all of them. Embedding is nearly all of the work."""
        if (arrays["weights"].shape, arrays["bias"].shape) != ((embedder.dim, len(labels)), (len(labels),)):
            raise ValueError("Its arrays do not fit each other.")

    def arrays(self) -> dict[str, Any]:
        return self._arrays

    def probabilities_batch(self, texts: list[str], pairs: object) -> lx.Floats:
        with lx.watch(progress=False):  # Each batch would start a bar of its own.
            vectors = _vectors(self.embedder, texts, self.known_vectors)
        scores = vectors @ self._arrays["weights"] + self._arrays["bias"]
        return softmax(scores, self._arrays["temperature"][0]) * vectors.any(axis=1, keepdims=True)


def fit(fitting: lx.Fitting, options: ProbeOptions, earlier: Probe | None = None) -> Probe:
    """The `earlier` probe, fitted without the held-back rows, lends its vectors and its temperature."""
    embedder, examples, held_back = lx.require(fitting.embedder, lx.Embedder), fitting.examples, fitting.held_back
    labels, texts = examples.labels, [*examples.texts, *(held_back.texts if held_back else ())]
    # The solver holds several copies of each row's vector, and of its score for every label.
    needed = len(texts) * (24 * embedder.dim + 14 * len(labels))
    lx.check_memory(needed, "Fitting", "Use fewer rows, or the method fasttext.")
    all_vectors = _vectors(embedder, texts, earlier.known_vectors if earlier else {})
    vectors, held_vectors = np.split(all_vectors, [len(examples)])
    is_known = vectors.any(axis=1)
    vectors, label_ids = vectors[is_known], examples.label_ids(labels)[is_known]
    if lacking := sorted(set(range(len(labels))) - set(label_ids.tolist())):
        raise lx.InputError(f"The embedder knows no token of the texts that have the label {labels[lacking[0]]!r:.60}.")

    def unseen_scores(learned: lx.Longs, scored: lx.Longs) -> lx.Floats:
        weights, bias = logistic_regression(vectors[learned], label_ids[learned], len(labels), options.c)
        return vectors[scored] @ weights + bias

    weights, bias = logistic_regression(vectors, label_ids, len(labels), options.c)
    if earlier:
        temperature = earlier.arrays()["temperature"][0]
    elif held_back:
        temperature = best_temperature(held_vectors @ weights + bias, held_back.label_ids(labels))
    else:
        temperature = cross_validated_temperature(label_ids, unseen_scores, 1.0)
    probe = Probe(labels, embedder, {"weights": weights, "bias": bias, "temperature": np.array([temperature])})
    if held_back:
        probe.known_vectors = dict(zip(texts, all_vectors, strict=True))
    if unknown := int((~is_known).sum()):
        probe.report = lx.Report(notes=(f"Left out the texts that have no known token, {unknown:,} in all.",))
    return probe


def restore(saved: lx.SavedPredictor) -> Probe:
    check_stored(saved.arrays)
    return Probe(saved.labels, lx.require(saved.embedder, lx.Embedder), saved.arrays)


def _vectors(embedder: lx.Embedder, texts: list[str], known: dict[str, lx.Floats]) -> lx.Floats:
    if texts and all(text in known for text in texts):
        return np.array([known[text] for text in texts])
    return embedder.embed(texts, on_empty="zeros")
