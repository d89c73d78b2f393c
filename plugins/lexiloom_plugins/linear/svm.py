"""`linear`: a support vector machine for each label against the rest, fitted by liblinear."""

import warnings
from collections import defaultdict
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import kernel, prefetch
from lexiloom.training import linear_weights
from lexiloom_plugins.linear import LinearOptions
from lexiloom_plugins.linear.calibration import best_temperature, check_stored, cross_validated_temperature, softmax
from lexiloom_plugins.linear.ngrams import CHARACTERS, Ngrams, ngrams_of
from lexiloom_plugins.linear.tfidf import SparseRows, Vocabulary

_MOST_WEIGHTS = 1 << 25
_MOST_FEATURES = 1 << 21
_USUAL_TEMPERATURE = 0.3
_TEXTS_FOR_A_THREAD, _CHARACTERS_FOR_A_THREAD = 2048, 1 << 20
_LONG_FIT = 10**10  # Values times labels. liblinear takes a minute or two for so many.
_AHEAD = 8
# liblinear stops when no row's gradient is further than this from the others'. A closer fit scores no better.
_TOLERANCE = 0.5


class LinearClassifier(lx.Classifier):
    batch_size = 1 << 14
    tokenizer: lx.Tokenizer

    def __init__(
        self,
        labels: list[str],
        tokenizer: lx.Tokenizer,
        options: LinearOptions,
        vocabulary: Vocabulary,
        arrays: dict[str, Any],
    ) -> None:
        self.labels, self.tokenizer, self._options = labels, tokenizer, options
        self._vocabulary = vocabulary
        self._weights, self._bias = (np.array(arrays[name], np.float32, order="C") for name in ("weights", "bias"))
        self.temperature = float(arrays["temperature"][0])
        features = len(self._vocabulary.keys)
        shapes = self._vocabulary.idf.shape, self._weights.shape, self._bias.shape
        if shapes != ((features,), (features, len(labels)), (len(labels),)):
            raise ValueError("Its arrays do not fit each other.")

    def arrays(self) -> dict[str, Any]:
        return {
            "keys": self._vocabulary.keys,
            "idf": self._vocabulary.idf,
            "weights": self._weights,
            "bias": self._bias,
            "temperature": np.array([self.temperature]),
        }

    def probabilities_batch(self, texts: list[str], pairs: object) -> lx.Floats:
        scores, is_known = self.scores(texts)
        return softmax(scores, self.temperature) * is_known[:, None]

    def predict_batch(self, texts: list[str], pairs: object) -> list[Any]:
        scores, is_known = self.scores(texts)
        return list(np.array([*self.labels, None], object)[np.where(is_known, scores.argmax(axis=1), -1)].tolist())

    def scores(self, texts: list[str]) -> tuple[lx.Floats, lx.Bools]:
        """Each label's score for each text, and whether the text has a known n-gram."""

        def of_chunk(chunk: list[str]) -> tuple[lx.Floats, lx.Bools]:
            return _scores(self._vocabulary.rows_of(self._ngrams(chunk)), self._weights, self._bias)

        chunks = list(lx.text_chunks(texts, _CHARACTERS_FOR_A_THREAD, _TEXTS_FOR_A_THREAD)) or [[]]
        parts = list(lx.threaded_map(of_chunk, chunks))
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def explain(self, text: str, label: str | None = None, k: int = 10) -> list[tuple[str, float]]:
        """The n-grams that weigh most for the label or against it, by what they add to its lead over the runner-up.

        A character n-gram is shown between slashes, unless it is also a word.
        """
        lx.check_k(k)
        [scores], [is_known] = self.scores(lx.text_list([text]))
        if not is_known:
            raise lx.InputError(f"The classifier knows no n-gram of {text[:60]!r}.")
        if label is not None:
            lx.check_choice("label", label, self.labels)
        own = int(scores.argmax()) if label is None else self.labels.index(label)
        rival = max((at for at in range(len(scores)) if at != own), key=scores.__getitem__)
        ngrams = self._ngrams([text])
        values, columns, _ = self._vocabulary.rows_of(ngrams)
        leads = values * (self._weights[columns, own] - self._weights[columns, rival]) / self.temperature
        words = {ngrams.text(at) for at in np.flatnonzero(ngrams.keys & 1 != CHARACTERS).tolist()}
        weights: defaultdict[str, float] = defaultdict(float)
        for at in np.flatnonzero(leads).tolist():
            name = ngrams.text(at)
            weights[name if name in words else f"/{name}/"] += float(leads[at])
        strongest = sorted(weights.items(), key=lambda item: -abs(item[1]))[:k]
        return sorted(strongest, key=lambda item: -item[1])

    def _ngrams(self, texts: list[str]) -> Ngrams:
        tokens = self.tokenizer.tokenize_batch(texts, offsets=False)
        return ngrams_of(tokens, self._options.word_ngrams, self._options.characters)


def fit(fitting: lx.Fitting, options: LinearOptions, temperature: float | None = None) -> LinearClassifier:
    """Unless an earlier fit gives the `temperature`, it comes from the held-back rows, or else cross-validation."""
    examples, labels, tokenizer = fitting.examples, fitting.examples.labels, fitting.tokenizer
    assert tokenizer is not None
    batches = tokenizer.map_batches(
        lambda tokens: ngrams_of(tokens, options.word_ngrams, options.characters), examples.texts
    )
    most = min(_MOST_FEATURES, _MOST_WEIGHTS // len(labels))
    vocabulary, rows, min_count = Vocabulary.learn(batches, options.min_count, most)
    if not len(vocabulary.keys):
        raise lx.InputError(f"No n-gram is in {min_count} or more of the texts. Check the tokenizer and min_count.")
    # liblinear copies the rows at 16 bytes a value, from our own float64 copy; the weights are held three times.
    needed = 32 * len(rows.values) + 20 * len(vocabulary.keys) * len(labels)
    lx.check_memory(needed, "Fitting", "Use fewer rows, characters=False, or a higher min_count; or use fasttext.")
    matrix, label_ids = _matrix(rows, len(vocabulary.keys)), examples.label_ids(labels)
    del rows
    if temperature is None and matrix.nnz * len(labels) > _LONG_FIT:
        notice = (
            f"Each of the {len(labels):,} labels is fitted to all {len(examples):,} rows, which will take minutes."
            " The method fasttext is far quicker on so much data."
        )
        lx.advance(lx.Progress("Fitting the classifier", notice=notice))

    def unseen_scores(learned: lx.Longs, scored: lx.Longs) -> Any:
        weights, bias = _solve(matrix[learned], label_ids[learned], len(labels), options)
        return matrix[scored] @ weights + bias

    if temperature is None and fitting.held_back is None:
        temperature = cross_validated_temperature(label_ids, unseen_scores, _USUAL_TEMPERATURE)
    weights, bias = _solve(matrix, label_ids, len(labels), options)
    arrays = {"weights": weights, "bias": bias, "temperature": [temperature or 1.0]}
    classifier = LinearClassifier(labels, tokenizer, options, vocabulary, arrays)
    if temperature is None and fitting.held_back is not None:
        scores, _ = classifier.scores(fitting.held_back.texts)
        classifier.temperature = best_temperature(scores, fitting.held_back.label_ids(labels))
    classifier.training = lx.Training(embedder="linear", options=options.replace(min_count=min_count).to_dict())
    return classifier


def refit(fitting: lx.Fitting, options: LinearOptions, earlier: LinearClassifier) -> LinearClassifier:
    return fit(fitting, options, earlier.temperature)


def restore(saved: lx.SavedPredictor) -> LinearClassifier:
    check_stored(saved.arrays)
    if saved.arrays["keys"].dtype != np.int64 or saved.arrays["keys"].ndim != 1:
        raise ValueError("Its keys are not a list of whole numbers.")
    features = {name: saved.training.options[name] for name in ("word_ngrams", "characters")}
    tokenizer = lx.require(saved.tokenizer, lx.Tokenizer)
    vocabulary = Vocabulary(saved.arrays["keys"], saved.arrays["idf"])
    return LinearClassifier(saved.labels, tokenizer, LinearOptions.parse(features, "linear"), vocabulary, saved.arrays)


def _matrix(rows: SparseRows, width: int) -> Any:
    from scipy.sparse import csr_matrix

    matrix = csr_matrix((rows.values.astype(np.float64), rows.columns.clip(0), rows.rows), (len(rows.rows) - 1, width))
    matrix.eliminate_zeros()
    return matrix


def _solve(matrix: Any, label_ids: lx.Ints, labels: int, options: LinearOptions) -> tuple[lx.Floats, lx.Floats]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    solver = LinearSVC(C=options.c, tol=_TOLERANCE, dual=True, random_state=options.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lx.run_watched("Fitting the classifier", lambda: solver.fit(matrix, label_ids))
    return linear_weights(solver, labels)


def _scores(rows: SparseRows, weights: lx.Floats, bias: lx.Floats) -> tuple[lx.Floats, lx.Bools]:
    scores, is_known = np.tile(bias, (len(rows.rows) - 1, 1)), np.zeros(len(rows.rows) - 1, np.bool_)
    add_weighted_rows(*rows, weights.ravel(), scores, is_known)
    return scores, is_known


@kernel
def add_weighted_rows(
    values: lx.Floats, columns: lx.Ints, rows: lx.Longs, weights: lx.Floats, scores: lx.Floats, is_known: lx.Bools
) -> None:
    """scores += sparse rows @ weights, where `weights` is laid flat."""
    labels = scores.shape[1]
    for row in range(len(rows) - 1):
        for at in range(rows[row], rows[row + 1]):
            prefetch(weights, columns[min(at + _AHEAD, len(columns) - 1)] * labels)
            if columns[at] >= 0:
                is_known[row] = True
                value, start = values[at], columns[at] * labels
                for label in range(labels):
                    scores[row, label] += value * weights[np.uint64(start + label)]
