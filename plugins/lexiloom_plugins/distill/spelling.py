"""A vector for a word that a distilled model lacks, from the fewest words and pieces that spell it.

With n parts, of which part i has the vector v[i] and the share s[i] of their characters, it is
sqrt(n) * sum(s[i] * v[i]). The root gives a sum of unrelated parts the length of one word.
"""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import MISSING, NOT_A_WORD, ROOT, Trie, add_words, cached_property, child, int64, kernel, new_trie
from lexiloom_plugins.distill.pieces import plain_texts, stored_pieces
from lexiloom_plugins.distill.sums import add_rows

_LONGEST_PART = 32
# The cost of a spelling: first the characters that it skips, then its parts, less the squares of their lengths.
_SKIP_COST, _PART_COST = 1 << 40, 1 << 20


class Speller:
    """A distilled model's `Subwords` ability. Parts are numbered through the model's words and then its pieces."""

    def __init__(self, model: lx.Model) -> None:
        self._model = model

    def compose(self, words: list[str]) -> tuple[lx.Floats, lx.Bools]:
        own = self._model.rows_of(words)
        known = own >= 0
        vectors, found = np.zeros((len(words), self._model.dim), np.float32), np.flatnonzero(known)
        self._add(own[found], np.ones(len(found), np.float32), found, vectors)
        lacking = np.flatnonzero(~known)
        if any(texts := [words[row] for row in lacking.tolist()]):
            parts, weights, offsets = self._spell(texts)
            self._add(parts, weights, np.repeat(lacking, np.diff(offsets)), vectors)
            known[lacking] = np.diff(offsets) > 0
        return vectors, known

    def parts(self, word: str) -> list[tuple[str, float]]:
        model = self._model
        if word in model:
            return [(model.words[model.index(word)], 1.0)]
        vector = model[word]
        parts, weights, _ = self._spell([model.tokenizer.normalize(word)])
        terms = np.zeros((len(parts), model.dim), np.float32)
        self._add(parts, weights, np.arange(len(parts)), terms)
        along = terms @ vector
        shares = along / (along.sum() or 1)
        return [(self._texts[part], share) for part, share in zip(parts.tolist(), shares.tolist(), strict=True)]

    def _spell(self, words: list[str]) -> tuple[lx.Ints, lx.Floats, lx.Longs]:
        """The parts and their weights. Word `i` has those from `offsets[i]` up to `offsets[i + 1]`."""
        batch = lx.TextBatch([text.lower() for text in plain_texts(words, self._model.tokenizer)])
        return fewest_parts(self._trie, batch.codes, batch.spans)

    def _add(self, parts: lx.Ints, weights: lx.Floats, targets: lx.Longs, sums: lx.Floats) -> None:
        """Add each part's weighted vector to its row of `sums`. Of a quantised model, only those rows are widened."""
        model = self._model
        for name, first, chosen in [(None, 0, parts < len(model)), ("piece_rows", len(model), parts >= len(model))]:
            if chosen.any():
                matrix, rows = model.matrix(name), parts[chosen] - first
                if matrix.precision == "float32":
                    table = matrix[:]
                else:
                    used, rows = np.unique(rows, return_inverse=True)
                    table = matrix[used]
                add_rows(table, rows.astype(np.int32), weights[chosen], targets[chosen].astype(np.int32), sums)

    @cached_property
    def _texts(self) -> list[str]:
        model = self._model
        words = [text.lower() for text in plain_texts(model.words, model.tokenizer)]
        return [*words, *stored_pieces(model)]

    @cached_property
    def _trie(self) -> Trie:
        """Of words that read alike, the commonest is added last, and stands for all."""
        parts = [part for part, text in enumerate(self._texts) if 0 < len(text) <= _LONGEST_PART][::-1]
        texts = [self._texts[part] for part in parts]
        trie = new_trie(sum(map(len, texts)))
        add_words(trie, texts, parts)
        return trie


@kernel
def fewest_parts(trie: Trie, codes: lx.Codes, spans: lx.Ints) -> tuple[lx.Ints, lx.Floats, lx.Longs]:
    """The cheapest spelling of each span, by dynamic programming from its end. The trie's weights number the parts."""
    cost = np.zeros(len(codes) + 1, np.int64)
    first_part, first_length = np.empty(len(codes), np.int32), np.empty(len(codes), np.int32)
    parts, weights = np.empty(len(codes), np.int32), np.empty(len(codes), np.float32)
    offsets = np.zeros(len(spans) + 1, np.int64)
    count = 0
    for word in range(len(spans)):
        start, end = int64(spans[word, 0]), int64(spans[word, 1])
        for at in range(end - 1, start - 1, -1):
            cost[at], first_part[at], first_length[at] = cost[at + 1] + _SKIP_COST, -1, 1
            node = int64(ROOT)
            for length in range(1, end - at + 1):
                node = child(trie, node, int64(codes[at + length - 1]))
                if node == MISSING:
                    break
                trial = cost[at + length] + _PART_COST - length * length
                if trie[node]["weight"] != NOT_A_WORD and trial < cost[at]:
                    cost[at], first_part[at], first_length[at] = trial, trie[node]["weight"], length
        at, spelt = start, 0
        while at < end:
            if first_part[at] >= 0:
                parts[count], weights[count] = first_part[at], first_length[at]
                count += 1
                spelt += first_length[at]
            at += first_length[at]
        for part in range(offsets[word], count):
            weights[part] *= np.sqrt(count - offsets[word]) / spelt
        offsets[word + 1] = count
    return parts[:count], weights[:count], offsets
