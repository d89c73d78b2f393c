"""Making n-grams in bulk. The units are joined into one text, of which every n-gram is a slice."""

import numpy as np

import lexiloom as lx
from lexiloom_plugins.ngram import NgramOptions


class Ngrams:
    def __init__(self, options: NgramOptions, resources: lx.Resources) -> None:
        self._options = options
        self._words = lx.tokenizer("whitespace")
        self._characters = lx.tokenizer("char")

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        def cut(words: lx.TextBatch) -> lx.TokenBatch:
            return self._ngrams(self._characters.tokenize_batch(words.texts), "", whole=self._options.boundaries)

        return self._words.tokenize_batch(texts.texts).recut(cut)

    def join(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        return self._ngrams(tokens.select(str.strip), self._options.separator, whole=False)

    def _ngrams(self, units: lx.TokenBatch, separator: str, whole: bool) -> lx.TokenBatch:
        """The n-grams of each row, by position and then by size. With `whole`, the row itself comes last."""
        if self._options.boundaries:
            units = _with_boundaries(units)
        sizes = self._options.sizes
        row_sizes = np.diff(units.rows)
        remaining = np.repeat(units.rows[1:], row_sizes) - np.arange(len(units))
        per_unit = np.clip(remaining - sizes.start + 1, 0, len(sizes))
        first = np.repeat(np.arange(len(units)), per_unit)
        last = first + lx.ranges(np.full(len(units), sizes.start - 1), per_unit)
        rows = lx.row_offsets(per_unit)[units.rows]
        if whole:
            missing = (row_sizes > 0) & ((row_sizes < sizes.start) | (row_sizes >= sizes.stop))
            first = np.insert(first, rows[1:][missing], units.rows[:-1][missing])
            last = np.insert(last, rows[1:][missing], units.rows[1:][missing] - 1)
            rows = rows + lx.row_offsets(np.where(missing, 1, 0))
        lengths = np.array([len(unit) + len(separator) for unit in units.lexicon], np.int64)
        starts = lx.row_offsets(lengths[units.ids])
        slices = np.stack([starts[first], starts[last + 1] - len(separator)], axis=1).astype(np.int32)
        joined = lx.TokenBatch(lx.TextBatch([separator.join(units.words())]), slices)
        # Tokens of an earlier stage may overlap or run backwards, as in jieba's search mode.
        begin, end = units.spans[first, 0], units.spans[last, 1]
        for step in range(sizes.stop - 1):
            unit = np.minimum(first + step, last)
            begin, end = np.minimum(begin, units.spans[unit, 0]), np.maximum(end, units.spans[unit, 1])
        return lx.TokenBatch(units.texts, np.stack([begin, end], axis=1), rows, (joined.lexicon, joined.ids))


def _with_boundaries(units: lx.TokenBatch) -> lx.TokenBatch:
    """Each row that has units, between `<` and `>`. The marks take up no room in the original text."""
    filled = np.diff(units.rows) > 0
    first, past = units.rows[:-1][filled], units.rows[1:][filled]
    places = np.stack([first, past], axis=1).ravel()
    marks = np.tile([len(units.lexicon), len(units.lexicon) + 1], len(first))
    edges = np.stack([units.spans[first, 0], units.spans[past - 1, 1]], axis=1).reshape(-1, 1)
    return lx.TokenBatch(
        units.texts,
        np.insert(units.spans, places, edges, axis=0),
        units.rows + lx.row_offsets(np.where(filled, 2, 0)),
        ([*units.lexicon, "<", ">"], np.insert(units.ids, places, marks)),
    )
