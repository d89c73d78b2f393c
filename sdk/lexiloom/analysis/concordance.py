"""Keyword in context (KWIC): where a word occurs as a token, with the text around it."""

from collections import deque
from collections.abc import Generator, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import regex

from lexiloom.base.errors import InputError
from lexiloom.corpus.rows import PlacedText
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.tokenizer import Tokenizer

_NOT_INSIDE_A_WORD = r"(?!(?<=[\w--\p{Han}])[\w--\p{Han}])"  # A text that has "category" does not have "cat".


class Occurrence(NamedTuple):
    """`word` is spelt as in the text, between `left` and `right`, which are cut to the context's width."""

    left: str
    word: str
    right: str
    file: str
    """Empty for a text that was passed as a string."""
    line: int
    """From 1: the line of a file, the row that a spreadsheet shows, or the text's place among those passed."""
    start: int
    """The word's offset in its line."""

    @property
    def text(self) -> str:
        return self.left + self.word + self.right


def occurrences(rows: Iterable[PlacedText], word: str, tokenizer: Tokenizer, width: int) -> Generator[Occurrence]:
    """In the corpus's order. If the text has the word, but never as a token, the error shows how it is cut."""
    token, waiting = tokenizer.normalize(word), deque[PlacedText]()
    spelt = regex.compile(f"{_NOT_INSIDE_A_WORD}{regex.escape(word)}{_NOT_INSIDE_A_WORD}", regex.V1 | regex.IGNORECASE)
    folded = word.casefold()
    is_found, miscut = False, None

    def texts() -> Iterator[str]:
        for row in rows:
            waiting.append(row)
            yield row.text

    def matches(tokens: TokenBatch) -> tuple[int, list[list[int]]]:
        is_word = np.fromiter(map(token.__eq__, tokens.lexicon), np.bool_, len(tokens.lexicon))
        found = np.flatnonzero(is_word[tokens.ids])
        found_rows = tokens.rows.searchsorted(found, "right") - 1
        spans = tokens.spans[found] - tokens.texts.spans[found_rows, :1]
        return len(tokens.texts.spans), np.column_stack([found_rows, spans]).tolist()

    for size, found in tokenizer.map_batches(matches, texts(), offsets=True):
        batch = [waiting.popleft() for _ in range(size)]
        for at, start, end in found:
            text, file, line = batch[at]
            is_found = True
            yield Occurrence(
                text[max(start - width, 0) : start], text[start:end], text[end : end + width], file, line, start
            )
        if not is_found and miscut is None:
            likely = (row for row in batch if folded in row.text.casefold())
            miscut = next(((row, match.span()) for row in likely if (match := spelt.search(row.text))), None)
    if miscut and not is_found:
        raise _never_a_token(word, tokenizer, *miscut)


def _never_a_token(word: str, tokenizer: Tokenizer, row: PlacedText, span: tuple[int, int]) -> InputError:
    tokens = tokenizer.tokenize_batch([row.text], offsets=True)  # As arrays, since the line may be a whole book.
    starts, ends = (tokens.spans - tokens.texts.spans[0, 0]).T
    pieces = [tokens.lexicon[at] for at in tokens.ids[(starts < span[1]) & (ends > span[0])].tolist()]
    place = f"{row.file}, line {row.line:,}" if row.file else f"text {row.line:,}"
    if not pieces:
        return InputError(
            f"{word!r} is never a token: the tokenizer drops it, as in {place}. Choose another tokenizer."
        )
    advice = "Look for that" if len(pieces) == 1 else "Look for one of those"
    return InputError(
        f"{word!r} is never a token. In {place} it is cut as {' / '.join(map(repr, pieces))}. {advice}, or keep it"
        f" whole with a tokenizer such as: words(words=[{word!r}]) | lower"
    )
