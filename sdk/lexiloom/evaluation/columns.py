"""A test set as a table: which columns hold its texts, its labels and its ratings."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Self

from lexiloom.base.errors import InputError
from lexiloom.io.tables.header import extent, find_header
from lexiloom.io.tables.table import Column, Row, Table, position_in, shown_headings

_A_PAIR = "just two words or sentences and a rating"
SAMPLE_ROWS = 200
MAX_HEADING_ROWS = 4
# The headings by which a column is known in a table that has more columns than its task needs.
_FIRST = re.compile(r"(word|sentence|sent|text|term|w|s|词语?|句子)[ _]?[1a一]", re.IGNORECASE)
_SECOND = re.compile(r"(word|sentence|sent|text|term|w|s|词语?|句子)[ _]?[2b二]", re.IGNORECASE)
_RATING = re.compile(
    r"score|rating|sim(ilarity)?([ _]score)?|simlex999|human.*|mean|label|分数|评分|相似度", re.IGNORECASE
)
_TEXT = re.compile(r"text|sentence|review|content|文本|评论|内容", re.IGNORECASE)
_ID = re.compile(r"id|idx|index|序号|编号", re.IGNORECASE)
_PROMPT = re.compile(r"startphrase|prompt|question|context|ctx|premise|问题|题目", re.IGNORECASE)
_ENDING = re.compile(r"(ending|choice|option|选项)[ _-]?[0-9a-z]", re.IGNORECASE)
_LETTER = re.compile("[A-Z]")
_RIGHT_ENDING = re.compile(r"label|answer|答案", re.IGNORECASE)
_LABEL = re.compile(r"labels?|category|class|标签|类别", re.IGNORECASE)


class Nested(str):
    """A list, an object or bytes, as JSON and Parquet may hold. It reads as an empty cell, and keeps its `value`."""

    value: Any

    @classmethod
    def of(cls, value: object) -> Self:
        cell = cls()
        cell.value = value
        return cell


class Line(NamedTuple):
    number: int
    cells: list[str]

    def cell(self, at: int) -> str:
        return self.cells[at] if at < len(self.cells) else ""


class SetTable:
    """`chosen` has the user's columns for the text, pair and label. Any other is found by heading or content."""

    def __init__(self, name: str, rows: list[Line], chosen: list[Column | None]) -> None:
        self.name = name
        self.rows = rows
        self._chosen = chosen
        widths = [len(cells) for _, cells in rows[:SAMPLE_ROWS]]
        self.width = max([max(widths, key=widths.count, default=0), *widths[:1]])
        """That of the header, or of most rows."""
        self._headings = next((cells for _, cells in rows if extent(cells) == self.width), [])

    def text_and_label(self) -> list[int] | None:
        """Their columns, if both were chosen or have known headings."""
        return self._named([_TEXT, None, _LABEL])

    def example_columns(self) -> tuple[int, list[int], int]:
        """The columns of the text, of a second text if there is one, and of the label.

        Where headings do not tell, there may be no other columns, and the labels have the fewest distinct values.
        """
        text, pair, label = self._chosen
        if pair is not None or (text is None and self.has_named_pair()):
            inputs = [self._column(text, _FIRST), self._column(pair, _SECOND)]
        else:
            inputs = [self._column(text, _TEXT)]
        roles = [*inputs, self._column(label, _LABEL)]
        if roles[-1] is None and len(inputs) == 2:
            roles[-1] = self._column(None, _RATING)
        free = [at for at in range(self.width) if at not in roles]
        if roles == [None, None] and len(free) == 3 and self._are_sentences(0) and self._are_sentences(1):
            return 0, [1], 2  # As in STS-B.
        if None in roles and len(free) != roles.count(None):
            raise self._unclear("just a text and a label", "Name their columns with `column` and `label`")
        if roles[-1] is None:
            roles[-1] = least_varied = min(reversed(free), key=self._distinct)
            free.remove(least_varied)
            if _ID.fullmatch(self._headings[least_varied]):
                raise self._unclear("a column of labels", "If its ids are meant, name them with `label`")
        found = [free.pop(0) if at is None else at for at in roles]
        if len(set(found)) < len(found):
            raise InputError(f"{self.name}: one column cannot be both a text and its label, or both texts of a pair.")
        return found[0], found[1:-1], found[-1]

    def ending_columns(self) -> tuple[int, list[int], int] | None:
        """For multiple choice, the columns of the prompt, of the endings, and of the right ending's number."""
        if named := self._named_endings():
            return named
        last = self.width - 1
        if last < 3 or self._chosen != [None] * 3 or self.text_and_label():
            return None
        # Without headings, the last column counts through the endings, which stand before it and after the prompt.
        numbers = set(map(parse_rating, {line.cell(last) for line in self.rows[1:]}))
        count = len(numbers)
        if not 1 < count < last or numbers not in (set(range(count)), set(range(1, count + 1))):
            return None
        prompt = last - count - 1
        if _ENDING.fullmatch("".join(self._headings[prompt : prompt + 1])):
            return None
        if not all(map(self._are_sentences, range(prompt, last))) or (prompt and self._are_sentences(prompt - 1)):
            return None
        return prompt, list(range(prompt + 1, last)), last

    def pair_columns(self) -> tuple[int, int, int]:
        """For similarity, the columns of the two words or sentences and of their rating."""
        texts = self._named([_FIRST, _SECOND, None]) or self.columns_where(is_text)
        if len(texts) < 2:
            raise InputError(f"{self.name}: a column holds numbers where two words or sentences should be.")
        if (rating := self._column(self._chosen[2], _RATING)) is None:
            # A column of numbers before the texts counts the rows, unless there is no other.
            numbers = self.columns_where(is_number)
            ratings = [at for at in numbers if at > texts[1]] or numbers
            if len(ratings) != 1:
                raise self._unclear(_A_PAIR, "Name the column of ratings with `label`")
            rating = ratings[0]
        before = [at for at in texts if at < rating] or texts  # Remarks may follow the rating.
        if len(before) != 2:
            raise self._unclear(_A_PAIR, "Name the two texts' columns with `column` and `pair`")
        return before[0], before[1], rating

    def below_header(self) -> list[Line] | None:
        """The rows under the header, if a column was chosen by its heading or the file's format has headings."""
        if self.rows and self.rows[0].number == 0:
            return self.rows[1:]
        for chosen in self._chosen:
            if isinstance(chosen, str) and (header := self._header(chosen)) is not None:
                return self.rows[header + 1 :]
        return self.rows[1:] if self.rows[0].cells is self._headings and self._has_known_headings() else None

    def header_above(self, first_row: Line) -> Line | None:
        at = self.rows.index(first_row)
        return self.rows[at - 1] if at else None

    def has_heading(self, heading: str) -> bool:
        return self._header(heading) is not None

    def has_named_pair(self) -> bool:
        return bool(self._named([_FIRST, _SECOND, None]))

    def columns_where(self, fits: Callable[[str], bool]) -> list[int]:
        head = self.rows[:SAMPLE_ROWS]
        body = head[1:] if len(head) == 2 else head  # Beside a single row, a header would count for half.
        return [at for at in range(self.width) if mostly([fits(line.cell(at)) for line in body])]

    def _named(self, patterns: list[re.Pattern[str] | None]) -> list[int] | None:
        """The columns of the text, the pair and the label, if each that has a pattern was chosen or has its heading."""
        found = [
            self._column(chosen, pattern) for chosen, pattern in zip(self._chosen, patterns, strict=True) if pattern
        ]
        return None if None in found else [at for at in found if at is not None]

    def _named_endings(self) -> tuple[int, list[int], int] | None:
        """Their headings are `ending0` or `option A`, or just letters, as in exams."""
        for pattern in (_ENDING, _LETTER):
            endings = [at for at, heading in enumerate(self._headings) if pattern.fullmatch(heading)]
            endings.sort(key=lambda at: self._headings[at][-1].lower())  # The answer counts them in this order.
            if len(endings) > 1 and (named := self._named([_PROMPT, None, _RIGHT_ENDING])):
                return None if named[0] in endings or named[1] in endings else (named[0], endings, named[1])
        return None

    def _column(self, chosen: Column | None, pattern: re.Pattern[str]) -> int | None:
        if chosen is not None:
            header = self._header(str(chosen))
            return position_in(self._headings if header is None else self.rows[header].cells, chosen, self.name)
        matching = [at for at, heading in enumerate(self._headings) if pattern.fullmatch(heading)]
        return matching[0] if len(matching) == 1 else None

    def _header(self, heading: str) -> int | None:
        head = [Row(number, number, cells) for number, cells in self.rows[: MAX_HEADING_ROWS + 1]]
        return find_header(head, heading, self.name)

    def _has_known_headings(self) -> bool:
        patterns = (_TEXT, _LABEL, _FIRST, _SECOND, _ENDING)
        known = sum(any(pattern.fullmatch(heading) for pattern in patterns) for heading in self._headings)
        return known > 1 or self._named_endings() is not None

    def _are_sentences(self, at: int) -> bool:
        """Unlike ids, names and categories, they vary and have several words."""
        cells = [line.cell(at) for line in self.rows[:SAMPLE_ROWS]]
        are_long = mostly([" " in cell or (len(cell) > 4 and not cell.isascii()) for cell in cells])
        return are_long and len(set(cells)) > len(cells) / 4

    def _distinct(self, at: int) -> int:
        return len({line.cell(at) for line in self.rows})

    def _unclear(self, expected: str, advice: str) -> InputError:
        return InputError(
            f"{self.name} does not have {expected}. {advice}, by heading or by position"
            f" from 0. Its first row is: {', '.join(map(repr, shown_headings(self._headings)))}."
        )


def text_rows(table: Table) -> Iterable[Line]:
    """The keys of JSON and Parquet come first, as a header on line 0."""
    for index, row in enumerate(table.rows):
        keys = table.columns if isinstance(row.cells, dict) else range(len(row.cells))
        if index == 0 and isinstance(row.cells, dict):
            yield Line(0, table.columns)
        yield Line(row.line, [_cell(table, row, key) for key in keys])


def _cell(table: Table, row: Row, key: Column) -> str:
    try:
        return table.text(row, key).strip()
    except InputError:  # That is no fault in a column that is not used.
        cells: Any = row.cells
        return Nested.of(cells[key])


def trimmed(lines: Iterable[Line]) -> list[Line]:
    """Without the empty rows, and the empty columns on the right, that a spreadsheet leaves."""
    filled = [line for line in lines if any(line.cells)]
    width = max((extent(cells) for _, cells in filled), default=0)
    return [Line(number, cells[:width]) for number, cells in filled]


def mostly(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def is_text(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def is_number(cell: str) -> bool:
    return parse_rating(cell) is not None


def parse_rating(cell: str) -> float | None:
    """A rating in any width, with a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
