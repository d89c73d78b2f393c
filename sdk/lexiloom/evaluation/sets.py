"""Reading test sets, and telling their task from their content."""

import math
import re
from collections import Counter
from dataclasses import dataclass
from statistics import median
from typing import Literal, NamedTuple

from lexiloom.errors import InputError
from lexiloom.files.tables import csv_rows

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]

_TAG = re.compile(r"O|[BIESUL]-\S+")
_LOOK_AT = 200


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

    def task(self) -> Task:
        head = [line for _, line in self._numbered()[:_LOOK_AT]]
        if not head:
            raise InputError(f"{self.name} is empty.")
        if _mostly([len(fields) > 1 and bool(_TAG.fullmatch(fields[-1])) for fields in map(_fields, head)]):
            return "ner"
        rows = [cells for _, cells in self._table(_LOOK_AT)]
        if _mostly([len(cells) >= 3 and _number(cells[-1]) is not None for cells in rows]):
            words = median(
                max(len(cells[-3].split()), len(cells[-3].encode()) / 12) for cells in rows if len(cells) >= 3
            )
            return "sts" if words >= 2 else "similarity"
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
            words = line.replace("\t", " ").split() if len(line.split()) > 1 else re.split("[,;]", line.strip())
            if line.lstrip().startswith(":") and len(words) != 4:
                section = line.strip().lstrip(": ").rstrip(",;")
            elif len(words) == 4:
                questions.append(Question(section, words))
            else:
                raise self._error(number, f"an analogy has four words, and this line has {len(words)}")
        return questions

    def pairs(self) -> list[Pair]:
        pairs: list[Pair] = []
        rows = self._table()
        width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
        for position, (number, cells) in enumerate(rows):
            rating = _number(cells[-1]) if len(cells) == width >= 3 else None
            if rating is not None:
                pairs.append(Pair(cells[-3], cells[-2], rating))
            elif pairs or position > 2 or (len(cells) == width and not cells[-1]):  # Before the data stand headings.
                raise self._error(number, "expected two items and then a rating")
        return pairs

    def labelled(self) -> tuple[list[str], list[str]]:
        """The texts and their labels. The labels are the column with fewer distinct values."""
        rows = self._table()
        rows = rows[next((at for at, (_, cells) in enumerate(rows[:3]) if len(cells) > 1 and all(cells)), 0) :]
        for number, cells in rows:
            if len(cells) != 2:
                raise self._error(number, f"expected a text and a label, and found {len(cells)} cells")
        texts, labels = sorted(
            ([cells[side] for _, cells in rows] for side in (0, 1)), key=lambda column: -len(set(column))
        )
        if "" in labels:
            raise self._error(rows[labels.index("")][0], "the label is missing")
        heading = labels.count(labels[0]) == 1
        return texts[heading:], labels[heading:]

    def tagged(self) -> list[list[tuple[str, str]]]:
        """Sentences of tokens with their tags. A blank line ends a sentence."""
        sentences: list[list[tuple[str, str]]] = [[]]
        for number, line in enumerate(self.lines, 1):
            fields = _fields(line)
            if not fields or fields[0] == "-DOCSTART-":
                sentences.append([])
            elif len(fields) > 1 and _TAG.fullmatch(fields[-1]):
                sentences[-1].append((fields[0], fields[-1]))
            elif not line.startswith("#"):
                raise self._error(number, "expected a token and then a tag such as O or B-person")
        return [sentence for sentence in sentences if sentence]

    def _numbered(self) -> list[tuple[int, str]]:
        """The lines that are neither blank nor comments. `#hashtag` is data."""
        lines = enumerate(self.lines, 1)
        return [
            (number, line) for number, line in lines if line.strip(" \t,;") and not re.match(r"#+( |$|[^\t,]*$)", line)
        ]

    def _table(self, most: int | None = None) -> list[tuple[int, list[str]]]:
        numbered = self._numbered()
        head = [line for _, line in numbered[:_LOOK_AT]]
        # Tabs and semicolons come before commas, which also stand in sentences and in decimal numbers.
        delimiter = next((mark for mark in "\t;|," if _mostly([mark in line for line in head])), None)
        if delimiter is None:
            rows = [(number, line.split()) for number, line in numbered[:most]]
        elif delimiter == "\t" and not _mostly([line.startswith('"') and line.rstrip().endswith('"') for line in head]):
            rows = [(number, line.split("\t")) for number, line in numbered[:most]]  # Such files do not escape quotes.
        else:
            kept = dict(numbered)
            rows = list(
                csv_rows(self.name, (kept.get(number, "") for number in range(1, len(self.lines) + 1)), delimiter)
            )[:most]
        stripped = [(number, [cell.strip() for cell in cells]) for number, cells in rows if any(map(str.strip, cells))]
        width = max((max(at + 1 for at, cell in enumerate(cells) if cell) for _, cells in stripped), default=0)
        return [(number, cells[:width]) for number, cells in stripped]

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number:,}: {problem}: {self.lines[number - 1][:80]!r}")


def _fields(line: str) -> list[str]:
    return [field for field in re.split("[ \t]+", line) if field]


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def _number(cell: str) -> float | None:
    """A rating, with a decimal point or a decimal comma."""
    try:
        number = float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
