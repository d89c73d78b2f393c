"""A vector for a word that a distilled model lacks, from the fewest words and pieces that spell it.

With n parts, of which part i has the vector v[i] and the share s[i] of their characters, it is
sqrt(n) * sum(s[i] * v[i]). The root gives a sum of unrelated parts the length of one word.
"""

from functools import cached_property
from itertools import compress

import numpy as np

import lexiloom as lx
from lexiloom.kernels import (
    MISSING,
    NOT_A_WORD,
    ROOT,
    Trie,
    add_rows,
    add_words,
    child,
    int64,
    kernel,
    new_trie,
)
from lexiloom_plugins.distill.pieces import plain_texts, stored_pieces

_LONGEST_PART = 32
# The cost of a spelling: first the characters that it skips, then its parts, less the squares of their lengths.
_SKIP_COST, _PART_COST = 1 << 40, 1 << 20


class Speller:
    """A distilled model's `Subwords` ability. Parts are numbered through the model's words and then its pieces."""

    def __init__(self, model: lx.Model) -> None:
        self._model = model

    def compose(self, words: list[str]) -> tuple[lx.Floats, lx.Bools]:
        own = self._model.rows_of(words)
        parts, weights, offsets = self._spell(list(compress(words, (own < 0).tolist())))
        lengths = np.ones(len(words), np.int64)
        lengths[own < 0] = np.diff(offsets)
        is_spelt = np.repeat(own < 0, lengths)
        all_parts, all_weights = np.repeat(own, lengths), np.ones(len(is_spelt), np.float32)
        all_parts[is_spelt], all_weights[is_spelt] = parts, weights
        return self._sums(all_parts, all_weights, lx.row_offsets(lengths)), lengths > 0

    def parts(self, word: str) -> list[tuple[str, float]]:
        model = self._model
        if word in model:
            return [(model.words[model.index(word)], 1.0)]
        vector = model[word]
        parts, weights, _ = self._spell([model.tokenizer.normalize(word)])
        along = self._sums(parts, weights, np.arange(len(parts) + 1)) @ vector
        shares = along / (along.sum() or 1)
        return [(self._texts[part], share) for part, share in zip(parts.tolist(), shares.tolist(), strict=True)]

    def _spell(self, words: list[str]) -> tuple[lx.Ints, lx.Floats, lx.Longs]:
        """The parts and their weights. Word `i` has those from `offsets[i]` up to `offsets[i + 1]`."""
        if not any(words):  # This spares a query for known words the making of the trie.
            return np.zeros(0, np.int32), np.zeros(0, np.float32), np.zeros(len(words) + 1, np.int64)
        batch = lx.TextBatch([text.lower() for text in plain_texts(words, self._model.tokenizer)])
        return fewest_parts(self._trie, batch.codes, batch.spans)

    def _sums(self, parts: lx.Ints, weights: lx.Floats, offsets: lx.Longs) -> lx.Floats:
        """For each word, its parts' weighted vectors added up. Of a quantized model, only those rows are widened."""
        model, terms = self._model, np.arange(len(parts), dtype=np.int32)
        sums = np.zeros((len(offsets) - 1, model.dim), np.float32)
        for name, first, chosen in [(None, 0, parts < len(model)), ("piece_rows", len(model), parts >= len(model))]:
            if chosen.any():
                matrix, rows = model.matrix(name), np.full(len(parts), -1, np.int32)
                if matrix.precision == "float32":
                    table, rows[chosen] = matrix[:], parts[chosen] - first
                else:
                    used, rows[chosen] = np.unique(parts[chosen] - first, return_inverse=True)
                    table = matrix[used]
                table.flags.writeable = False  # A writable table would need a kernel of its own.
                add_rows(table, rows, weights, terms, offsets, sums)
        return sums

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
