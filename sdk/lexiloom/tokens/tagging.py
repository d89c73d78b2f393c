"""Part-of-speech tags for a pipeline's tokens, which later stages may have dropped, rewritten, joined or cut again."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

import numpy as np

from lexiloom.base.arrays import Bools, Ints, Longs
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.protocols import Tagger


class TaggedCut:
    """The tokens as the tagging stage cut them. A tag depends on a word's neighbours, and here they are all present."""

    def __init__(self, tagger: Tagger, tokens: TokenBatch) -> None:
        self._tagger = tagger
        self._tokens = tokens

    @cached_property
    def _tags(self) -> Ints:
        return self._tagger.tag_batch(self._tokens)

    def tags_of(self, tokens: TokenBatch) -> Ints:
        """A token keeps the tag of the word with its span. One that was joined or cut since is tagged afresh."""
        if tokens.spans is self._tokens.spans:
            return self._tags
        cut, wanted = _span_keys(self._tokens.spans), _span_keys(tokens.spans)
        if not len(wanted):
            return np.zeros(0, np.int32)
        order = np.argsort(cut, kind="stable")  # This is linear where they are in order, as all but overlaps are.
        found = order.take(cut[order].searchsorted(wanted), mode="clip")
        tags = self._tags[found]
        if (is_new := cut[found] != wanted).any():
            tags[is_new] = self._tagger.tag_batch(_marked(tokens, is_new))
        return tags

    def select(self, tokens: TokenBatch, kept_tags: Bools) -> TokenBatch:
        """The tokens whose tag is marked."""
        return _marked(tokens, kept_tags[self.tags_of(tokens)])


def pairs_by_row(tokens: TokenBatch, tags: Ints, names: Sequence[str]) -> list[list[tuple[str, str]]]:
    """Each text's `(word, tag)` pairs. Equal pairs share a tuple, since making tuples costs more than tagging."""
    lexicon, ids = tokens.lexicon, tokens.ids
    usual = np.zeros(len(lexicon), np.int32)
    usual[ids] = tags
    pairs = list(zip(lexicon, map(names.__getitem__, usual.tolist()), strict=True))
    unusual = np.flatnonzero(usual[ids] != tags)
    others, places = np.unique(ids[unusual].astype(np.int64) * len(names) + tags[unusual], return_inverse=True)
    pairs += [(lexicon[other // len(names)], names[other % len(names)]) for other in others.tolist()]
    numbers = ids.copy()
    numbers[unusual] = len(lexicon) + places
    column = np.fromiter(pairs, object, len(pairs)).take(numbers)
    return [column[first:last].tolist() for first, last in pairwise(tokens.rows.tolist())]


def _span_keys(spans: Ints) -> Longs:
    return spans[:, 0].astype(np.int64) << 32 | spans[:, 1]


def _marked(tokens: TokenBatch, marks: Bools) -> TokenBatch:
    chosen = np.flatnonzero(marks)
    strings = tokens.lexicon, tokens.ids[chosen]
    return TokenBatch(tokens.texts, tokens.spans.take(chosen, axis=0), chosen.searchsorted(tokens.rows), strings)
