"""Reading test sets, and telling their task from their content."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import dropwhile
from statistics import median
from typing import Literal, NamedTuple

from lexiloom.errors import InputError
from lexiloom.files.tables import csv_rows

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]
Row = tuple[int, list[str]]
"""A line's number and its cells."""

_TAG = re.compile(r"O|[BIESUL]-\S+")
_COMMENT = re.compile(r"#+( |[^\t,]*$)")
_LOOK_AT = 200
_MOST_HEADINGS = 4


class Question(NamedTuple):
    section: str
    words: list[str]


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


@dataclass
class TestSet:
    """A set's text. Each method reads it as one task, and refuses a line that does not fit."""

    name: str
    lines: list[str]
    notes: list[str] = field(default_factory=list)

    def task(self) -> Task:
        head = [line for _, line in self._numbered()[:_LOOK_AT]]
        if not head:
            raise InputError(f"{self.name} is empty.")
        # Tags in any column and with any delimiter count, so that `tagged` can say what is wrong with the layout.
        if _mostly([any(map(_TAG.fullmatch, re.split(r'[\s,;"]+', line))) for line in head]):
            return "ner"
        rows = [cells for _, cells in self._table()[:_LOOK_AT]]
        if _mostly([len(cells) >= 3 and _number(cells[-1]) is not None for cells in rows]):
            # Chinese has no spaces to count words by, and there a word has at most about twelve bytes.
            sizes = [max(len(cells[1].split()), len(cells[1].encode()) / 12) for cells in rows if len(cells) >= 3]
            return "sts" if median(sizes) >= 2 else "similarity"
        if head[0].startswith(":") or _mostly([len(cells) == 4 for cells in rows]):
            return "analogy"
        if _mostly([len(cells) == 2 for cells in rows]):
            return "classification"
        raise InputError(
            f"Cannot tell what {self.name} tests. Expected lines of four words (analogy), two words or sentences and a"
            " rating, a text and a label, or a token and a BIO tag. A file of segmented text takes a tokenizer."
        )

    def questions(self) -> list[Question]:
        questions, section = [], "all"
        for number, line in self._numbered():
            words = line.split() if len(line.split()) > 2 else re.split("[,;]", line.strip())
            if line.lstrip().startswith(":"):
                section = line.strip().lstrip(": ").rstrip(",;")
            elif len(words) == 4:
                questions.append(Question(section, words))
            else:
                raise self._error(number, f"an analogy has four words, and this line has {len(line.split())}")
        return questions

    def pairs(self) -> list[Pair]:
        rows = self._data(lambda cells: _number(cells[-1]) is not None)
        # A column of row numbers may come first. With any other column more, the rating could be any of several.
        start = _mostly([len(cells) == 4 and cells[0].isdecimal() for _, cells in rows])
        pairs = []
        for number, cells in rows:
            if len(cells) != start + 3 or (rating := _number(cells[-1])) is None:
                raise self._error(number, "expected just two words or sentences, and then a rating")
            pairs.append(Pair(cells[-3], cells[-2], rating))
        if any(_mostly([_number(str(pair[side])) is not None for pair in pairs]) for side in (0, 1)):
            raise self._error(rows[0][0], "a column holds numbers where words should be; keep only the needed columns")
        return pairs

    def labelled(self) -> tuple[list[str], list[str]]:
        """The texts and their labels. The labels are the column with fewer distinct values."""
        columns = [Counter(cells[side] for _, cells in self._table() if len(cells) == 2) for side in (0, 1)]
        side = len(columns[1]) <= len(columns[0])
        rows = self._data(lambda cells: len(cells) == 2 and columns[side][cells[side]] > 1)
        for number, cells in rows:
            if len(cells) != 2 or not cells[side]:
                raise self._error(number, "expected just a text and a label")
            if columns[side][cells[side]] == 1:
                self.notes.append(f"{self.name}, line {number:,}: no other row has the label {cells[side][:40]!r}.")
        return [cells[not side] for _, cells in rows], [cells[side] for _, cells in rows]

    def tagged(self) -> list[list[tuple[str, str]]]:
        """Sentences of tokens with their tags. A blank line ends a sentence."""
        sentences: list[list[tuple[str, str]]] = [[]]
        for number, line in enumerate(self.lines, 1):
            fields = re.findall("[^ \t]+", line)
            if not fields or fields[0] == "-DOCSTART-":
                sentences.append([])
            elif len(fields) > 1 and _TAG.fullmatch(fields[-1]):
                sentences[-1].append((fields[0], fields[-1]))
            elif not line.startswith("#"):
                raise self._error(number, "expected a token, a tab or a space, and last a tag such as O or B-person")
        return [sentence for sentence in sentences if sentence]

    def _numbered(self) -> list[tuple[int, str]]:
        """The lines that are not blank, after any comments at the top. Further down, `#` may start a text."""
        filled = [(number, line) for number, line in enumerate(self.lines, 1) if line.strip(" \t,;")]
        return list(dropwhile(lambda numbered: _COMMENT.match(numbered[1]), filled))

    def _table(self) -> list[Row]:
        numbered = self._numbered()
        head = [line for _, line in numbered[:_LOOK_AT]]
        # Tabs and semicolons come before commas, which also stand in sentences and in decimal numbers.
        delimiter = next((mark for mark in "\t;|," if _mostly([mark in line for line in head])), None)
        all_quoted = _mostly([line.startswith('"') and line.rstrip().endswith('"') for line in head])
        if delimiter is None or (delimiter == "\t" and not all_quoted):  # Such files do not escape their quotes.
            rows = [(number, line.split(delimiter)) for number, line in numbered]
        else:
            rows = list(csv_rows(self.name, self.lines[numbered[0][0] - 1 :], delimiter, numbered[0][0]))
        rows = [(number, [cell.strip() for cell in cells]) for number, cells in rows if any(map(str.strip, cells))]
        width = max((at + 1 for _, cells in rows for at, cell in enumerate(cells) if cell), default=0)
        return [(number, cells[:width]) for number, cells in rows]

    def _data(self, is_data: Callable[[list[str]], bool]) -> list[Row]:
        """The table without its titles and headings. They are noted, since a first row with a fault looks the same."""
        rows = self._table()
        first = next((at for at, (_, cells) in enumerate(rows[: _MOST_HEADINGS + 1]) if is_data(cells)), 0)
        for number, _ in rows[:first]:
            self.notes.append(f"{self.name}, line {number:,} was taken as a heading: {self.lines[number - 1][:60]!r}")
        return rows[first:]

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number:,}: {problem}: {self.lines[number - 1][:80]!r}")


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def _number(cell: str) -> float | None:
    """A rating in any width, with a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
