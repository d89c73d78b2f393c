"""Texts and tokens in bulk, as arrays. A Python string is made for each distinct token, not for each token."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise

import numpy as np

from lexiloom.base.arrays import Bools, Ints, Longs
from lexiloom.base.errors import InputError, PluginError
from lexiloom.base.threads import threaded_map
from lexiloom.kernels.strings import code_points
from lexiloom.tokens.interner import Interner
from lexiloom.tokens.spans import join_spans, select_tokens, split_joined
from lexiloom.tokens.token import Token

MAX_BATCH_CHARACTERS = 2**31 - 1
_FEW_TOKENS = 1000  # Up to here, making every string costs less than finding the distinct ones.
_INT32 = np.dtype(np.int32)


def row_offsets(lengths: Iterable[int] | Longs | Ints) -> Longs:
    """Where each of some consecutive rows starts, and where the last one ends."""
    sizes = lengths if isinstance(lengths, np.ndarray) else np.fromiter(lengths, np.int64)
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(sizes, dtype=np.int64)])


def ranges(starts: Longs, lengths: Longs) -> Longs:
    """`range(start, start + length)` for each pair, end to end."""
    offsets = row_offsets(lengths)
    joined: Longs = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], lengths)
    return joined


def joined_rows(parts: Sequence[tuple[Ints, Longs]], threads: int | None) -> tuple[Ints, Longs]:
    """The ids and row offsets of several batches as one. Threads share the copying, as new memory is slow to touch."""
    starts = row_offsets(len(ids) for ids, _ in parts).tolist()
    joined = np.empty(starts[-1], np.int32)

    def copy(part: int) -> Longs:
        ids, rows = parts[part]
        joined[starts[part] : starts[part + 1]] = ids
        return rows[1:] + int(starts[part])

    return joined, np.concatenate([np.zeros(1, np.int64), *threaded_map(copy, range(len(parts)), threads)])


class TextBatch:
    """Texts laid end to end, with a newline between each and the next.

    `text` is the whole, `codes` holds its code points, and `spans[i]` is the start and end of text `i` in it.
    """

    __slots__ = ("codes", "spans", "text", "texts")

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts = texts
        self.text = "\n".join(texts)
        if len(self.text) > MAX_BATCH_CHARACTERS:
            raise InputError(f"One call takes {MAX_BATCH_CHARACTERS:,} characters. Pass the text in parts.")
        self.codes = code_points(self.text)
        if len(texts) == 1:
            self.spans: Ints = np.zeros((1, 2), _INT32)
            self.spans[0, 1] = len(self.text)
        else:
            lengths = np.fromiter(map(len, texts), np.int32, len(texts))
            ends = np.cumsum(lengths + 1, dtype=np.int32) - 1
            self.spans = np.stack([ends - lengths, ends], axis=1)

    def slices(self, spans: Ints) -> list[str]:
        """The text of each span."""
        return split_joined(join_spans(self.codes, spans), len(spans), lambda: spans[:, 1] - spans[:, 0])


class TokenBatch:
    """The tokens of a `TextBatch`.

    Token `i` reads `lexicon[ids[i]]` and comes from `spans[i]`, a start and end in `texts.text`. The tokens of
    text `r` are those from `rows[r]` up to `rows[r + 1]`. The lexicon may hold repeated and unused strings.

    `TokenBatch(texts, spans)` is enough where tokens are plain slices, listed text by text.
    """

    __slots__ = ("_rows", "_strings", "spans", "texts")

    def __init__(
        self, texts: TextBatch, spans: Ints, rows: Longs | None = None, strings: tuple[list[str], Ints] | None = None
    ) -> None:
        self.texts = texts
        self.spans = spans
        self._rows = rows
        self._strings = strings

    @classmethod
    def from_tokens(cls, texts: TextBatch, tokenize: Callable[[str], Iterable[Token]]) -> TokenBatch:
        """Call a tokenizer that has no bulk method on each text."""
        numbers: dict[str, int] = {}
        ids: list[int] = []
        spans: list[int] = []
        rows = [0]
        for text, base in zip(texts.texts, texts.spans[:, 0].tolist(), strict=True):
            for token in tokenize(text):
                match token:
                    case (str(word), start, end) if 0 <= start <= end <= len(text):
                        ids.append(numbers.setdefault(word, len(numbers)))
                        spans += base + start, base + end
                    case _:
                        raise PluginError(f"tokenize must give Token(text, start, end) within the text, not {token!r}.")
            rows.append(len(ids))
        strings = list(numbers), np.array(ids, np.int32)
        return cls(texts, np.array(spans, np.int32).reshape(-1, 2), np.array(rows, np.int64), strings)

    @property
    def rows(self) -> Longs:
        if self._rows is None:
            self._rows = np.append(np.searchsorted(self.spans[:, 0], self.texts.spans[:, 0]), len(self.spans))
        return self._rows

    @property
    def lexicon(self) -> list[str]:
        return self._interned()[0]

    @property
    def ids(self) -> Ints:
        return self._interned()[1]

    def __len__(self) -> int:
        return len(self.spans)

    def words(self) -> list[str]:
        """The text of every token."""
        if len(self.spans) > _FEW_TOKENS:
            words: list[str] = np.array(self.lexicon, object).take(self.ids).tolist()
            return words
        if self._strings is None:
            return self.texts.slices(self.spans)
        lexicon, ids = self._strings
        return [lexicon[index] for index in ids.tolist()]

    def words_by_row(self) -> list[list[str]]:
        words = np.array(self.lexicon, object).take(self.ids)
        return [words[first:last].tolist() for first, last in pairwise(self.rows.tolist())]

    def offsets(self) -> Ints:
        """The spans, each counted from the start of its own text."""
        if len(self.texts.spans) == 1:
            return self.spans
        return self.spans - np.repeat(self.texts.spans[:, :1], np.diff(self.rows), axis=0)

    def tokens_by_row(self) -> list[list[Token]]:
        tokens = list(map(Token, self.words(), *self.offsets().T.tolist(), strict=True))
        return [tokens[first:last] for first, last in pairwise(self.rows.tolist())]

    def rewrite(self, rewrite: Callable[[str], str]) -> TokenBatch:
        """The same tokens with other text. Those that become empty are dropped."""
        lexicon = list(map(rewrite, self.lexicon))
        rewritten = TokenBatch(self.texts, self.spans, self._rows, (lexicon, self.ids))
        return rewritten if all(lexicon) else rewritten.select(bool)

    def select(self, keep: Callable[[str], object]) -> TokenBatch:
        """The tokens whose text `keep` accepts."""
        marks: Bools = np.fromiter(map(keep, self.lexicon), np.bool_, len(self.lexicon))
        if marks.all():
            return self
        ids, spans, rows = select_tokens(marks, self.ids, self.spans, self.rows)
        return TokenBatch(self.texts, spans, rows, (self.lexicon, ids))

    def recut(self, cut: Callable[[TextBatch], TokenBatch]) -> TokenBatch:
        """Replace each token by the pieces that `cut` makes of it. Each distinct token is cut once."""
        pieces = cut(TextBatch(self.lexicon))
        counts = np.diff(pieces.rows)[self.ids]
        chosen = ranges(pieces.rows[self.ids], counts)
        parents = np.repeat(self.spans, counts, axis=0)
        # Where a rewrite changed a token's length, its pieces cannot be placed inside it, and take its whole span.
        placeable = np.diff(pieces.texts.spans)[self.ids] == np.diff(self.spans)
        spans = np.where(np.repeat(placeable, counts, axis=0), parents[:, :1] + pieces.offsets()[chosen], parents)
        return TokenBatch(self.texts, spans, row_offsets(counts)[self.rows], (pieces.lexicon, pieces.ids[chosen]))

    def _interned(self) -> tuple[list[str], Ints]:
        if self._strings is None:
            interner = Interner()
            ids = interner.add(self.texts.codes, self.spans)
            self._strings = interner.strings(), ids
        return self._strings
