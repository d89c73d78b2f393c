"""Telling a word that holds a number, such as `windows 7`, from a row that has too many numbers."""

import re

import lexiloom as lx
from lexiloom_plugins.formats.layout import NUMBER, Layout

_BLANK = re.compile(rb"[ \t]")


class SpacedWords:
    """Whatever stands before a row's last `dim` fields is taken as its word. This refuses a file where that is unsafe.

    A number within a word is believed if a tab marks the word's end. Otherwise such words must be a minority, and
    the number must be whole in a row of fractions, or the file must have as many phrases that hold no number.
    """

    def __init__(self, name: str, layout: Layout) -> None:
        self._name, self._layout = name, layout
        self._phrases = self._with_numbers = self._doubtful = 0
        self._example: tuple[int, bytes] | None = None

    def add(self, text: bytes, line: int, words: list[bytes], vectors: lx.Floats) -> None:
        """`text` starts at the `line`, and holds the words."""
        joined = b"".join(words)
        if b" " not in joined and b"\t" not in joined:
            return
        rows = [(number, row) for number, row in enumerate(text.splitlines(), line) if row.strip(b" \t")]
        for word, vector, (number, row) in zip(words, vectors, rows, strict=False):
            if not _BLANK.search(word):
                continue
            numbers = list(filter(NUMBER.fullmatch, word.split()[1:]))
            if not numbers or (b"\t" not in word and row.lstrip().startswith(word + b"\t")):
                self._phrases += 1
                continue
            is_doubtful = not all(map(bytes.isdigit, numbers)) or not (vector % 1).any()
            if self._example is None or (is_doubtful and not self._doubtful):
                self._example = number, word
            self._with_numbers += 1
            if is_doubtful:
                self._doubtful += 1

    def check(self, rows: int) -> None:
        if self._example and (self._doubtful > self._phrases or 2 * self._with_numbers > rows):
            line, word = self._example
            source = "the header says" if self._layout.format == "word2vec" else "other rows have"
            raise lx.InputError(
                f"{self._name}, line {line:,}: the row has more than the {self._layout.dim:,} numbers that {source}."
                f" Correct the file or, if {word.decode(errors='replace')!r:.60} is one word, put a tab after it."
            )
