"""All that a classifier has learned, and how it is stored in a `.loom` file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext import MAX_N
from lexiloom_plugins.word2vec.fasttext.classifier.features import Hashing, bucket_index
from lexiloom_plugins.word2vec.fasttext.classifier.probabilities import MOST_EXAMPLES
from lexiloom_plugins.word2vec.fasttext.header import LOSSES
from lexiloom_plugins.word2vec.fasttext.quantization import CENTROIDS, Quantized

_SETTINGS = ("loss", "word_ngrams", "min_n", "max_n", "buckets")


@dataclass(frozen=True)
class Weights:
    """`entries` are the words and then the labels, as Facebook's files spell them, and `counts` are theirs.

    `inputs` has a row for each word, and then for each bucket, or only for the `used` ones. If those were `pruned`,
    an n-gram without a row is left out of the mean. Otherwise it counts as zeros.
    """

    entries: list[bytes]
    counts: lx.Longs
    inputs: lx.Floats | Quantized
    outputs: lx.Floats | Quantized
    used: lx.Codes | None
    pruned: bool
    loss: str
    word_ngrams: int
    min_n: int
    max_n: int
    buckets: int

    @property
    def words(self) -> int:
        return len(self.entries) - int(self.outputs.shape[0])

    @property
    def is_ours(self) -> bool:
        """Only a model that lexiloom trained knows which n-grams it has seen."""
        return self.used is not None and not self.pruned

    def hashing(self) -> Hashing:
        return Hashing(self.words, self.word_ngrams, self.min_n, self.max_n, self.buckets, bucket_index(self.used))

    def problem(self) -> str | None:
        """What is wrong with weights from a file. The kernels rely on all of this."""
        ngram_rows = self.buckets if self.used is None else len(self.used)
        label_counts = self.counts[self.words :].tolist()
        if 0 in self.outputs.shape or self.counts.shape != (len(self.entries),):
            return "its labels do not fit its output matrix"
        if self.words < 1 or self.inputs.shape != (self.words + ngram_rows, self.outputs.shape[1]):
            return "its words do not fit its input matrix"
        if self.loss not in LOSSES.values() or not all(
            0 <= n <= MAX_N for n in (self.word_ngrams, self.min_n, self.max_n)
        ):
            return "its loss or its n-gram lengths are not possible"
        if not (self.word_ngrams > 1 or self.max_n > 0) <= self.buckets < 2**31 or self.word_ngrams < 1:
            return "its n-grams have no buckets"
        if self.used is not None and not (np.diff(self.used, prepend=-1, append=self.buckets) > 0).all():
            return "its buckets are out of order"
        if min(label_counts) < 0 or sum(label_counts) >= MOST_EXAMPLES:
            return "its labels' counts are not possible"
        return None

    def arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {"entries": np.frombuffer(b"\0".join(self.entries), np.uint8)}
        arrays["counts"] = self.counts.astype(np.min_scalar_type(self.counts.max(initial=0)))
        if self.used is not None:
            arrays["used"] = self.used
        for name, matrix in {"inputs": self.inputs, "outputs": self.outputs}.items():
            if isinstance(matrix, Quantized):
                arrays |= {f"{name}.{field}": np.atleast_1d(part) for field, part in matrix._asdict().items()}
            else:
                arrays[name] = matrix
        if self.is_ours:  # Training ends by rounding to float16, so nothing is lost here.
            arrays["inputs"] = arrays["inputs"].astype(np.float16)
        return arrays

    def options(self) -> dict[str, Any]:
        """What `from_arrays` needs besides the arrays."""
        return {name: getattr(self, name) for name in _SETTINGS} | ({"pruned": True} if self.pruned else {})

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], options: Mapping[str, Any]) -> Self:
        return cls(
            arrays["entries"].tobytes().split(b"\0"),
            arrays["counts"].astype(np.int64).ravel(),
            _matrix(arrays, "inputs"),
            _matrix(arrays, "outputs"),
            arrays["used"].astype(np.uint32).ravel() if "used" in arrays else None,
            bool(options.get("pruned")),
            str(options["loss"]),
            *(int(options[name]) for name in _SETTINGS[1:]),
        )


def _matrix(arrays: Mapping[str, NDArray[Any]], name: str) -> lx.Floats | Quantized:
    if name in arrays:
        return arrays[name].astype(np.float32, copy=False).reshape(arrays[name].shape[0], arrays[name].shape[1])
    codes, centroids, runs, norms = (arrays[f"{name}.{field}"] for field in Quantized._fields)
    matrix = Quantized(codes.astype(np.uint8, copy=False), _floats(centroids), int(runs[0]), _floats(norms))
    if matrix.run < 1 or codes.shape != (len(matrix.norms), -(-(len(matrix.centroids) // CENTROIDS) // matrix.run)):
        raise ValueError("The codes do not fit their centroids.")
    return matrix


def _floats(array: NDArray[Any]) -> lx.Floats:
    return array.astype(np.float32).ravel()
