"""Further training that keeps what the earlier model knew.

Left alone, gradient descent fits a row to the new text only, however little of it there is. A row that was learned
from `old` occurrences and now meets `new` ones should go about a share new / (old + new) of the way there. A run whose
updates of a row have a total strength S takes it a share 1 - exp(-S), so the row's learning rate is scaled by
log(1 + new / old) / S.
"""

import numpy as np

import lexiloom as lx
from lexiloom.training import NOISE_POWER
from lexiloom_plugins.word2vec.inputs import Parts, sum_by_row

_ESTIMATED_COUNTS = "estimated_counts"  # The array of a model that descends from imported vectors.
_RAREST_COUNT, _ZIPF_POWER = 50, 1.2  # Published vectors seldom keep words that are rarer.
# These were chosen with GloVe's vectors and our own, by old scores and by how well held-out words came back.
_LEEWAY = 2.0  # The strength is that along a row's stiffest direction, and the others move less.
_FREEING_POWER = 4
_USUAL_NORM = 1.8
_SELF_SCORE = 3.0


class Continuation:
    """`old` and `new` say how often each of the corpus's words occurred in the earlier text and in the new one."""

    def __init__(self, earlier: lx.Model, corpus: lx.Corpus) -> None:
        self._earlier, self._rows = earlier, corpus.earlier_rows
        self._is_imported = earlier.training is None or _ESTIMATED_COUNTS in earlier.arrays
        self.old, self.new = np.zeros(len(corpus.words)), corpus.counts.astype(np.float64)
        self.old[self._rows] = _earlier_counts(earlier)
        self.new[self._rows] -= 1 if earlier.counts is None else np.maximum(earlier.counts, 1)
        self._context = earlier.arrays["context"][: len(earlier)] if "context" in earlier.arrays else None
        # Other tools' vectors have any length, and the learning rate suits only those of about our own.
        norm = float(np.median(np.linalg.norm(earlier.vectors, axis=1))) if self._is_imported else 0
        self._scale = np.float32(_USUAL_NORM / norm if norm else 1)

    @property
    def noise_counts(self) -> lx.Doubles:
        """Half from each text. By summed counts, a word of the new text would seldom be drawn as noise."""
        counts: lx.Doubles = self.new + self.old * (self.new.sum() / self.old.sum())
        return counts

    def rate_scales(self, parts: Parts, strength: lx.Doubles, weight: float) -> lx.Floats:
        """For each input row, given the whole run's update `strength`. An old occurrence counts as `weight` new."""
        old, new = (sum_by_row(parts, counts, len(strength)) for counts in (weight * self.old, self.new))
        scales, held = np.ones(len(strength), np.float32), (old > 0) & (strength > 0)
        ratio = new[held] / old[held]
        # The strength overstates how fast a busy row moves, so the rate is also freed as the new text takes over.
        freed = (ratio / (1 + ratio)) ** _FREEING_POWER
        scales[held] = np.minimum(_LEEWAY * np.log1p(ratio) / strength[held] + freed, 1)
        return scales

    def start(self, inputs: lx.Floats, outputs: lx.Floats, negative: bool) -> None:
        """New counts make a new Huffman tree, so only negative sampling can take over the earlier output rows."""
        dim = self._earlier.dim
        if self._is_imported:
            inputs[self._rows] *= self._scale
        if negative and self._context is None:
            outputs[self._rows, :dim] = self._guess_context(inputs[self._rows, :dim])
        elif negative and self._context is not None:
            if self._context.shape != (len(self._earlier), dim):
                raise lx.InputError("The model is damaged: its context rows do not fit its words.")
            outputs[self._rows, :dim] = self._context / self._scale

    def finish(self, inputs: lx.Floats, outputs: lx.Floats, negative: bool, weight: float) -> dict[str, lx.Floats]:
        """Restore the earlier scale. Returns the arrays that the model needs to be trained further again."""
        inputs /= self._scale
        outputs *= self._scale
        if negative and self._context is not None:
            # The output rows moved freely, and keep only the new text's share of that.
            old, new = weight * self.old[self._rows], self.new[self._rows]
            share = (new / np.maximum(old + new, 1))[:, None].astype(np.float32)
            trained = outputs[self._rows, : self._earlier.dim]
            outputs[self._rows, : self._earlier.dim] = self._context + share * (trained - self._context)
        return {_ESTIMATED_COUNTS: (self.old + self.new).astype(np.float32)} if self._is_imported else {}

    def _guess_context(self, vectors: lx.Floats) -> lx.Floats:
        """Similar words occur together, so a word's centred vector is a far better start than zeros."""
        shares = (self.old + self.new)[self._rows] ** NOISE_POWER
        shares = (shares / shares.sum()).astype(np.float32)
        centred = np.asarray(vectors - shares @ vectors, np.float32)
        spread = float(shares @ np.einsum("ij,ij->i", centred, centred))
        return centred * np.float32(_SELF_SCORE / max(spread, 1.0))


def _earlier_counts(earlier: lx.Model) -> lx.Doubles:
    if _ESTIMATED_COUNTS in earlier.arrays:
        return earlier.arrays[_ESTIMATED_COUNTS][: len(earlier)].astype(np.float64)
    if earlier.counts is not None:
        return np.maximum(earlier.counts, 1).astype(np.float64)
    # Vector files list the commonest word first, so Zipf's law gives the counts.
    return _RAREST_COUNT * (len(earlier) / np.arange(1.0, len(earlier) + 1)) ** _ZIPF_POWER
