"""The classifier that users hold."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.classifier import probabilities
from lexiloom_plugins.word2vec.fasttext.classifier.export import is_bin_name, write_bin
from lexiloom_plugins.word2vec.fasttext.classifier.features import find_features, look_up
from lexiloom_plugins.word2vec.fasttext.classifier.hidden import average_rows
from lexiloom_plugins.word2vec.fasttext.classifier.probabilities import NO_LABEL, NOT_FINITE
from lexiloom_plugins.word2vec.fasttext.classifier.weights import Weights
from lexiloom_plugins.word2vec.fasttext.classifier.words import Tokens, Words, cut_lines
from lexiloom_plugins.word2vec.fasttext.quantization import Quantized, dense

_MOST_TEXTS = 1 << 15
_MOST_NUMBERS_IN_A_BATCH = 1 << 23
_CHUNK_CHARACTERS = 1 << 18
_MOST_NUMBERS_TO_UNPACK = 1 << 25  # A larger quantized matrix stays so, which is slower but takes far less memory.


class FastTextClassifier(lx.Classifier):
    """Without a tokenizer, it cuts text at ASCII spaces, as Facebook's library does. `name` is that of its file."""

    def __init__(
        self,
        weights: Weights,
        labels: list[str],
        task: lx.PredictionTask,
        tokenizer: lx.Tokenizer | None,
        name: str,
        *,
        lost_tokenizer: bool = False,
    ) -> None:
        self.weights, self.labels, self.task, self.tokenizer, self._name = weights, labels, task, tokenizer, name
        self._lost_tokenizer = lost_tokenizer
        if problem := weights.problem():
            raise self._damaged(problem)
        self._dictionary = Words.of(weights.entries)
        if (
            len(self._dictionary.hashes) < len(weights.entries)
            or not len(set(labels)) == len(labels) == weights.outputs.shape[0]
        ):
            raise self._damaged("its words and labels are not distinct")
        rows, dim = weights.inputs.shape
        self.batch_size = min(_MOST_TEXTS, max(1, _MOST_NUMBERS_IN_A_BATCH // max(len(labels), dim)))
        self._inputs = dense(weights.inputs, name) if rows * dim <= _MOST_NUMBERS_TO_UNPACK else weights.inputs
        if not isinstance(self._inputs, Quantized):
            self._inputs.flags.writeable = False
        self._hashing = weights.hashing()
        is_tree = weights.loss == "hierarchical"
        self._tree = probabilities.huffman_tree(weights.counts[weights.words :]) if is_tree else None
        outputs, self._output_norms = weights.outputs, None
        if isinstance(outputs, Quantized) and not is_tree:  # The library scales after the sum, which rounds otherwise.
            outputs, self._output_norms = outputs._replace(norms=np.ones_like(outputs.norms)), outputs.norms[:, None]
        self._outputs = np.array(dense(outputs, name))
        self._answers = np.array([*labels, None], object)  # `NO_LABEL` takes the last.

    def predict_batch(self, texts: list[str], pairs: object) -> list[Any]:
        answers: list[Any] = self._answers[np.concatenate(list(self._map(self._best_labels, texts)))].tolist()
        return answers

    def probabilities_batch(self, texts: list[str], pairs: object) -> lx.Floats:
        return np.concatenate(list(self._map(self._probabilities, texts)))

    def with_tokenizer(self, tokenizer: lx.Tokenizer) -> Self:
        if self.tokenizer is not None:
            return super().with_tokenizer(tokenizer)
        changed = copy.copy(self)
        changed.tokenizer = tokenizer
        return changed

    def arrays(self) -> dict[str, Any]:
        return self.weights.arrays()

    def save(self, path: lx.StrPath) -> None:
        """Save it as `.loom` or, under a name that ends in `.bin`, as a file that Facebook's library opens too."""
        self._check_tokenizer()
        if is_bin_name(path):
            write_bin(self, self.weights, path)
        else:
            super().save(path)

    def _map[Result](self, function: Callable[[list[str]], Result], texts: list[str]) -> Iterator[Result]:
        """`function` of chunks of about equal length, on all cores."""
        self._check_tokenizer()
        ends = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // _CHUNK_CHARACTERS
        cuts = [0, *(np.flatnonzero(np.diff(ends)) + 1).tolist(), len(texts)]
        return lx.threaded_map(function, (texts[start:end] for start, end in pairwise(cuts)))

    def _hidden(self, texts: list[str]) -> tuple[lx.Floats, lx.Bools]:
        """Each text's hidden vector, and whether it gets an answer."""
        if self.tokenizer is None:
            lines = cut_lines(texts)
        else:
            lines = Tokens.of(self.tokenizer.tokenize_batch(texts, offsets=False)).lines()
        own_rows = look_up(lines.words, self._dictionary, self.weights.words)
        offsets, rows, sizes, is_known = find_features(lines, own_rows, self._hashing)
        if not self.weights.is_ours:  # The library answers from `</s>` alone, if it has to.
            sizes = np.diff(offsets)
            is_known = sizes > 0
        if isinstance(self._inputs, Quantized):
            return self._inputs.means(offsets, rows), is_known
        return average_rows(self._inputs, offsets, rows, sizes), is_known

    def _best_labels(self, texts: list[str]) -> lx.Longs:
        hidden, is_known = self._hidden(texts)
        if self._tree is None:
            best = probabilities.last_best(self._columns(hidden))
        else:
            best = self._search(hidden, np.zeros((0, 0), np.float32))
        return np.where(is_known, best, NO_LABEL)

    def _probabilities(self, texts: list[str]) -> lx.Floats:
        hidden, is_known = self._hidden(texts)
        if self._tree is None:
            columns = self._columns(hidden)
            matrix, best = columns.T, probabilities.last_best(columns)
        else:
            matrix = np.zeros((len(texts), len(self.labels)), np.float32)
            best = self._search(hidden, matrix)
        # A tie is broken by the last bit, so that the highest probability is always that of the predicted label.
        winners = np.flatnonzero(best >= 0), best[best >= 0]
        matrix[winners] = np.where(matrix[winners] == 1, 1, np.nextafter(matrix[winners], np.float32(2)))
        matrix[~is_known] = 0
        return matrix

    def _columns(self, hidden: lx.Floats) -> lx.Floats:
        """The probabilities, with a column for each text."""
        scores = probabilities.label_scores(self._outputs, hidden)
        if self._output_norms is not None:
            with np.errstate(all="ignore"):
                scores *= self._output_norms
        if not np.isfinite(scores).all():
            raise self._damaged("its weights are not all finite")
        return (
            probabilities.softmax(scores) if self.weights.loss == "softmax" else probabilities.stepped_sigmoid(scores)
        )

    def _search(self, hidden: lx.Floats, matrix: lx.Floats) -> lx.Longs:
        assert self._tree is not None
        best = probabilities.search_tree(self._outputs, self._tree, hidden, matrix)
        if (best == NOT_FINITE).any():
            raise self._damaged("its weights are not all finite")
        return best

    def _check_tokenizer(self) -> None:
        if self._lost_tokenizer and self.tokenizer is None:
            raise lx.OptionError(
                f"{self._name} was fitted with a tokenizer that it no longer holds, as happens when Facebook's library"
                " saves or quantizes it. Give `tokenizer` (--tokenizer): its spec, the classifier's .loom file, or"
                " whitespace for text that is already cut."
            )

    def _damaged(self, problem: str) -> lx.InputError:
        return lx.InputError(f"{self._name} is damaged: {problem}.")
