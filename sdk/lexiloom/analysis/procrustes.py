"""Rotating one model into another's space, by orthogonal Procrustes (Schönemann 1966).

With the paired words' unit vectors as the rows of X and Y, the rotation R that minimises |X R - Y| is U V', where
U S V' is the singular value decomposition of X' Y. It changes no cosine within a model.
"""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import msgspec
import numpy as np

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Floats, Longs
from lexiloom.base.errors import InputError, OptionError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.report import Report
from lexiloom.io.matrix import Matrix
from lexiloom.io.row_buffer import RowBuffer
from lexiloom.plugins.extensions import find
from lexiloom.vectors.model import Model
from lexiloom.vectors.neighbours import unit
from lexiloom.vectors.table import Subwords

_ROWS_AT_ONCE = 1 << 14
_ENOUGH_PER_DIMENSION = 4  # With fewer pairs, the rotation fits them far better than it fits other words.
_PROBE_WORDS = 20
_ROUNDING_DISTANCE = 0.1  # Between unit vectors. Rounding to int8 moves one far less, and a wrong rotation far more.


class PairedRows(NamedTuple):
    """Row `rows[i]` of `model` stands for the same word as row `other_rows[i]` of `other`."""

    model: Model
    other: Model
    rows: Longs
    other_rows: Longs

    def select(self, positions: Any) -> "PairedRows":
        return self._replace(rows=self.rows[positions], other_rows=self.other_rows[positions])

    def blocks(self) -> Iterator[tuple[Floats, Floats]]:
        """Both sides' unit vectors, some pairs at a time."""
        for start in range(0, len(self.rows), _ROWS_AT_ONCE):
            advance(Progress("Aligning", start, len(self.rows), "words"))
            some = self.select(slice(start, start + _ROWS_AT_ONCE))
            yield unit(self.model.matrix()[some.rows]), unit(self.other.matrix()[some.other_rows])
        advance(Progress("Aligning", len(self.rows), len(self.rows), "words"))

    def rotation(self) -> Floats:
        product = np.zeros((self.model.dim, self.other.dim))
        for ours, theirs in self.blocks():
            product += ours.T @ theirs
        left, _, right = np.linalg.svd(product, full_matrices=False)
        rotation: Floats = (left @ right).astype(np.float32)
        return rotation

    def cosines(self, rotation: Floats) -> Floats:
        """Of each pair, after the rotation."""
        parts = [np.einsum("ij,ij->i", unit(ours @ rotation), theirs) for ours, theirs in self.blocks()]
        return np.concatenate(parts).clip(-1, 1)

    def check_enough(self, what: str, advice: str) -> None:
        """A rotation in n dimensions is not determined by fewer than n vectors."""
        count, needed = len(self.rows), max(min(self.model.dim, self.other.dim), 2)
        if count < needed:
            raise InputError(f"The models have {count:,} {what}, and aligning them needs at least {needed:,}. {advice}")
        if count < _ENOUGH_PER_DIMENSION * needed:
            notice = f"The models have only {count:,} {what} for {needed:,} dimensions, so the alignment is rough."
            advance(Progress("Aligning", 0, count, "words", notice=notice))


@checks_keywords
def align(
    model: Model, to: Model, *, pairs: Iterable[tuple[str, str] | str] | Mapping[str, str] | None = None
) -> Model:
    """The model, rotated so that its words lie as near as they can to the same words of `to`.

    It keeps its precision. `pairs` are the words to match in place of all shared ones: `(word, word in to)`, or one
    word that both have.
    """
    check_models(model, to)
    if model.dim > to.dim:
        raise InputError(
            f"A model of {model.dim} dimensions cannot be rotated into {to.dim} without changing its cosines."
            " Align the other model to this one."
        )
    notes = []
    if pairs is None:
        paired = shared_words(model, to)
        paired.check_enough("words in common", "Use one tokenizer for both, or give `pairs` of words that correspond.")
    else:
        paired, unknown = _given_pairs(model, to, pairs)
        if unknown:
            notes.append(f"Left out {len(unknown):,} pairs with an unknown word, such as {unknown[0]!r:.100}.")
            advance(Progress("Aligning", notice=notes[-1]))
        paired.check_enough("of the pairs", "Give more pairs, each with this model's word first.")
    rotation = paired.rotation()
    notes.append(f"Aligned on {len(paired.rows):,} words, whose mean cosine is {paired.cosines(rotation).mean():.3f}.")
    return _rotated(model, rotation, notes)


def check_models(*models: object) -> None:
    for model in models:
        if not isinstance(model, Model):
            advice = (
                "Open it with lx.load" if isinstance(model, str | os.PathLike) else "Give it words with lx.over_words"
            )
            raise InputError(f"Expected a model with a vocabulary, not {model!r:.80}. {advice}.")


def shared_words(model: Model, other: Model) -> PairedRows:
    """The words that both have, exactly as they are written."""
    other_rows = np.concatenate(list(map(other.rows_of, model._lexicon.batches())), dtype=np.int64)
    rows = np.flatnonzero(other_rows >= 0)
    return _with_directions(PairedRows(model, other, rows, other_rows[rows]))


def _given_pairs(model: Model, other: Model, pairs: Any) -> tuple[PairedRows, list[tuple[str, str]]]:
    if isinstance(pairs, str | os.PathLike) or not isinstance(pairs, Iterable):
        raise OptionError(f"pairs must be a list such as [('猫', 'cat'), ...], not {pairs!r:.60}.")
    found, unknown = dict[tuple[int, int], None](), []
    for number, pair in enumerate(pairs.items() if isinstance(pairs, Mapping) else pairs):
        match (pair, pair) if isinstance(pair, str) else tuple(pair) if isinstance(pair, Iterable) else None:
            case (str(word), str(other_word)) if word in model and other_word in other:
                found[model.index(word), other.index(other_word)] = None
            case (str(word), str(other_word)):
                unknown.append((word, other_word))
            case _:
                raise OptionError(f"Pair {number} must be two words, not {pair!r:.60}.")
    rows, other_rows = np.array(list(found), np.int64).reshape(-1, 2).T
    return _with_directions(PairedRows(model, other, rows, other_rows)), unknown


def _with_directions(paired: PairedRows) -> PairedRows:
    """Without the pairs that have a vector of zeros."""
    ours, theirs = (model._neighbours.inverse_norms for model in (paired.model, paired.other))
    return paired.select((ours[paired.rows] > 0) & (theirs[paired.other_rows] > 0))


def _rotated(model: Model, rotation: Floats, notes: list[str]) -> Model:
    """A plugin's matrices of the model's width, such as fastText's n-grams, turn with the words."""

    def made(**plugin_state: Any) -> Model:
        described: dict[str, Any] = {"tokenizer": model._own_tokenizer, "plugins": model._plugins}
        report = Report(notes=tuple(notes))
        return Model(model._lexicon, vectors, counts=model.counts, report=report, **described, **plugin_state)

    model._check_all()
    vectors, training = _turned(model.matrix(), rotation), model.training
    if training and "dim" in training.options:
        training = msgspec.structs.replace(training, options=training.options | {"dim": rotation.shape[1]})
    arrays = {
        name: _turned(array, rotation) if isinstance(array, Matrix) and array.shape[1] == model.dim else array
        for name, array in model._arrays.items()
    }
    aligned = made(training=training, arrays=arrays)
    if _composes_alike(model, aligned, rotation):
        return aligned
    notes.append("The model's subwords could not be rotated, so only the words of its vocabulary have vectors.")
    advance(Progress("Aligning", 1, 1, notice=notes[-1]))
    return made()


def _turned(matrix: Matrix, rotation: Floats) -> Matrix:
    """A block at a time, so that an int8 or float16 matrix is never widened as a whole."""
    turned = RowBuffer(rotation.shape[1], matrix.precision)
    turned.reserve(len(matrix))
    for block in matrix.blocks():
        turned.append(block @ rotation)
        advance(Progress("Rotating", len(turned), len(matrix), "rows"))
    return turned.finish()


def _composes_alike(model: Model, aligned: Model, rotation: Floats) -> bool:
    """Only a plugin knows what its arrays mean, so the guess that they are vectors is tried on some words."""
    before, after = find(model, Subwords), find(aligned, Subwords)
    if before is None or after is None:
        return before is after
    words = model.completions("", _PROBE_WORDS)
    words += [word * 2 for word in words]
    expected, found = unit(before.compose(words)[0] @ rotation), unit(after.compose(words)[0])
    return found.shape == expected.shape and bool(np.linalg.norm(found - expected, axis=1).max() < _ROUNDING_DISTANCE)
