"""Projecting vectors to two dimensions, by PCA or t-SNE."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from lexiloom.analysis.senses import check_embedder
from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.arrays import Doubles, Floats
from lexiloom.base.errors import InputError, check_choice
from lexiloom.base.threads import run_watched
from lexiloom.tokens.chunks import text_list
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import unit

Method = Literal["pca", "tsne"]

MAX_POINTS = 5000


class Point(NamedTuple):
    """A word on a map."""

    label: str
    x: float
    y: float
    group: int
    """The position of the word that was asked for, this one or the one that this is a neighbour of; or of its group."""


class Projection(NamedTuple):
    places: Doubles
    method: Method
    """PCA where t-SNE was asked for and had too few points to work with."""
    variance_shares: tuple[float, ...] = ()
    perplexity: float = 0

    @property
    def axis_names(self) -> tuple[str, str]:
        if self.method == "tsne":
            return "t-SNE 1", "t-SNE 2"
        return f"PC 1 ({self.variance_shares[0]:.0%})", f"PC 2 ({self.variance_shares[1]:.0%})"


@checks_keywords
def project(vectors: ArrayLike, method: Method = "pca") -> Doubles:
    """Two coordinates for each vector. Only direction counts, as in every cosine. The result is always the same."""
    return projected(vectors, method).places


def projected(vectors: ArrayLike, method: Method) -> Projection:
    check_choice("method", method, ["pca", "tsne"])
    matrix = np.asarray(vectors, np.float32)
    check_size(len(matrix) if matrix.ndim == 2 else 0)
    centred = unit(matrix).astype(np.float64)
    centred -= centred.mean(axis=0)
    left, singular_values, _ = np.linalg.svd(centred, full_matrices=False)
    points = np.zeros((len(matrix), 2))
    points[:, : len(singular_values[:2])] = left[:, :2] * singular_values[:2]
    points *= np.where(points[np.abs(points).argmax(axis=0), [0, 1]] < 0, -1, 1)  # An axis's sign is arbitrary.
    if method == "pca" or len(matrix) <= 3 or not points.any():
        return Projection(points, "pca", tuple((points**2).sum(axis=0) / ((centred**2).sum() or 1)))
    from sklearn.manifold import TSNE

    perplexity = min(30, (len(matrix) - 1) / 3)
    tsne = TSNE(perplexity=perplexity, init=points / points[:, 0].std() * 1e-4, random_state=0)
    points = run_watched("Running t-SNE", lambda: tsne.fit_transform(centred)).astype(np.float64)
    return Projection(points, "tsne", perplexity=perplexity)


def check_size(words: int) -> None:
    if not 2 <= words <= MAX_POINTS:
        raise InputError(f"A map needs from 2 to {MAX_POINTS:,} words, not {words:,}.")


@checks_keywords
def word_map(embedder: Embedder, words: Iterable[str], method: Method = "pca", neighbours: int = 0) -> list[Point]:
    """The words, and for a model with a vocabulary so many `neighbours` of each, placed on a plane."""
    owners, vectors = with_neighbours(embedder, list(dict.fromkeys(text_list(words))), neighbours)
    places = project(vectors, method).tolist()
    return [Point(word, x, y, owner) for (word, owner), (x, y) in zip(owners.items(), places, strict=True)]


def with_neighbours(embedder: Embedder, asked: list[str], neighbours: int) -> tuple[dict[str, int], Floats]:
    """The words and their neighbours, each with the position of the asked word that brought it; and their vectors."""
    check_embedder(embedder)
    owners = {word: number for number, word in enumerate(asked)}
    if not isinstance(embedder, Model):
        if neighbours:
            raise InputError("Neighbours need a model with a vocabulary.")
        return owners, embedder.embed(asked)
    if neighbours:
        check_k(neighbours, "neighbours")
        check_size(max(len(asked), min(neighbours, len(embedder)), 2))
        drawn = set(embedder.words_at([embedder.index(word) for word in asked if word in embedder]))
        for number, ranking in enumerate(embedder.similar_batch(asked, neighbours)):
            owners |= {word: number for word, _ in ranking if word not in owners and word not in drawn}
    check_size(len(owners))
    return owners, np.array([embedder[word] for word in owners])
