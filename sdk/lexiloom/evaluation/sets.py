"""Reading test sets, and detecting their task from their content."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import dropwhile
from statistics import median
from typing import Literal, NamedTuple

from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import open_input
from lexiloom.io.tables.delimited import delimited_table
from lexiloom.io.tables.header import extent, find_header
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column, Row, Table, position_in, shown_headings
from lexiloom.io.text import join_blocks

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]

_TAG = re.compile(r"O|[BIESUL]-\S+")
_COMMENT = re.compile(r"#+( |[^\t,]*$)")
_LOOK_AT = 200
_MOST_HEADINGS = 4
# The headings by which a column is known in a table that has more columns than its task needs.
_FIRST = re.compile(r"(word|sentence|sent|text|term|w|s|词语?|句子)[ _]?[1a一]", re.IGNORECASE)
_SECOND = re.compile(r"(word|sentence|sent|text|term|w|s|词语?|句子)[ _]?[2b二]", re.IGNORECASE)
_RATING = re.compile(
    r"score|rating|sim(ilarity)?([ _]score)?|simlex999|human.*|mean|label|分数|评分|相似度", re.IGNORECASE
)
_TEXT = re.compile(r"text|sentence|review|content|文本|评论|内容", re.IGNORECASE)
_LABEL = re.compile(r"label|category|class|标签|类别", re.IGNORECASE)


class Question(NamedTuple):
    section: str
    words: list[str]


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


class _Line(NamedTuple):
    number: int
    cells: list[str]


class TestSet:
    """A set's file. Each method reads it as one task, and refuses a line that does not fit.

    In a table with further columns, the text is in `reading.column`, and `pair` and `label` name the others.
    """

    def __init__(
        self, path: StrPath, reading: ReadOptions, pair: Column | None = None, label: Column | None = None
    ) -> None:
        self._reading = reading
        self._chosen = [reading.column, pair, label]
        self.notes: list[str] = []
        with open_input(path) as opened:
            file = TextOrTable(opened, reading.encoding, reading.errors)
            self.name = file.name
            if file.format in ("text", "delimited") and reading.sheet is None:
                self.lines = join_blocks(file.blocks, file.name).split("\n")
            else:
                table = file.table(sheet=reading.sheet)
                self._rows = _trimmed(_as_text(table))
                self.notes += table.notes
                texts = {number: "\t".join(cells) for number, cells in self._rows}
                self.lines = [texts.get(number, "") for number in range(1, max(texts, default=0) + 1)]
        self.notes += Report(replaced_characters=file.text.replaced).lines()

    def task(self) -> Task:
        head = [line for _, line in self._numbered()[:_LOOK_AT]]
        if not head:
            raise InputError(f"{self.name} is empty.")
        # Tags in any column and with any delimiter count, so that `tagged` can say what is wrong with the layout.
        if _mostly([any(map(_TAG.fullmatch, re.split(r'[\s,;"]+', line))) for line in head]):
            return "ner"
        if head[0].startswith(":"):
            return "analogy"
        rows = self._rows[:_LOOK_AT]
        if self._chosen[1] is None and self._named([_TEXT, None, _LABEL]) and not self._named([_FIRST, _SECOND, None]):
            return "classification"
        texts = self._columns(_is_text)
        if len(texts) >= 2 and self._columns(_is_number):
            # Chinese has no spaces to count words by, and there a word has at most about twelve bytes.
            seconds = [_cell(line, self._pair_columns()[1]) for line in rows]
            return "sts" if median(max(len(it.split()), len(it.encode()) / 12) for it in seconds) >= 2 else "similarity"
        if len(texts) == 4 and _mostly([len(cells) == 4 and len(" ".join(cells).split()) == 4 for _, cells in rows]):
            return "analogy"
        if _mostly([len(cells) == 2 for _, cells in rows]):
            return "classification"
        raise InputError(
            f"Cannot tell what {self.name} tests. Expected lines of four words (analogy), two words or sentences and a"
            " rating, a text and a label, or a token and a BIO tag. In a table with further columns, name the text's"
            " `column` and the `label`. A file of segmented text takes a tokenizer."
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
        first, second, rated = self._pair_columns()
        rows = self._data(lambda line: _is_number(_cell(line, rated)))
        pairs = []
        for line in rows:
            if (rating := _number(_cell(line, rated))) is None or len(line.cells) > self._width:
                raise self._error(line.number, "expected two words or sentences, and a rating")
            pairs.append(Pair(_cell(line, first), _cell(line, second), rating))
        return pairs

    def labelled(self) -> tuple[list[str], list[str]]:
        """The texts and their labels. Of two columns without known headings, the labels have fewer distinct values."""
        if named := self._named([_TEXT, None, _LABEL]):
            (text, label), width = named, self._width
        else:
            distinct = [len({cells[side] for _, cells in self._rows if len(cells) == 2}) for side in (0, 1)]
            (text, label), width = (0, 1) if distinct[1] <= distinct[0] else (1, 0), 2
        counts = Counter(_cell(line, label) for line in self._rows)
        rows = self._data(lambda line: bool(_cell(line, label)) and counts[_cell(line, label)] > 1)
        for line in rows:
            if len(line.cells) > width or not (name := _cell(line, label)):
                raise self._error(line.number, "expected a text and a label; `column` and `label` choose among more")
            if counts[name] == 1:
                self.notes.append(f"{self.name}, line {line.number:,}: no other row has the label {name[:40]!r}.")
        return [_cell(line, text) for line in rows], [_cell(line, label) for line in rows]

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

    @cached_property
    def _rows(self) -> list[_Line]:
        comments = next((number - 1 for number, _ in self._numbered()), 0)
        lines = [*[""] * comments, *self.lines[comments:]]
        table = delimited_table(
            self.name, iter(lines), None, self._reading.separator_character, self._reading.rest_of_line
        )
        rows = _trimmed(_as_text(table))
        if len(table.columns) < 2:  # Lists of word pairs often have only spaces between their cells.
            return [_Line(number, line.split()) for number, line in self._numbered()]
        return rows

    @cached_property
    def _width(self) -> int:
        """That of the header, or of most rows."""
        widths = [len(cells) for _, cells in self._rows[:_LOOK_AT]]
        return max([max(widths, key=widths.count, default=0), *widths[:1]])

    def _columns(self, fits: Callable[[str], bool]) -> list[int]:
        head = self._rows[:_LOOK_AT]
        body = head[1:] if len(head) == 2 else head  # Beside a single row, a header would count for half.
        return [at for at in range(self._width) if _mostly([fits(_cell(line, at)) for line in body])]

    def _named(self, patterns: list[re.Pattern[str] | None]) -> list[int] | None:
        """The columns of the text, the pair and the label, if each that has a pattern was chosen or has its heading."""
        found = [
            self._column(chosen, pattern) for chosen, pattern in zip(self._chosen, patterns, strict=True) if pattern
        ]
        return None if None in found else [at for at in found if at is not None]

    def _column(self, chosen: Column | None, pattern: re.Pattern[str]) -> int | None:
        head = self._rows[: _MOST_HEADINGS + 1]
        if chosen is not None:
            header = find_header([Row(number, number, cells) for number, cells in head], str(chosen), self.name)
            return position_in(self._headings if header is None else head[header].cells, chosen, self.name)
        matching = [at for at, heading in enumerate(self._headings) if pattern.fullmatch(heading)]
        return matching[0] if len(matching) == 1 else None

    @cached_property
    def _headings(self) -> list[str]:
        return next((cells for _, cells in self._rows if extent(cells) == self._width), [])

    def _pair_columns(self) -> tuple[int, int, int]:
        texts = self._named([_FIRST, _SECOND, None]) or self._columns(_is_text)
        if len(texts) < 2:
            raise InputError(f"{self.name}: a column holds numbers where two words or sentences should be.")
        if (rating := self._column(self._chosen[2], _RATING)) is None:
            # A column of numbers before the texts counts the rows, unless there is no other.
            numbers = self._columns(_is_number)
            ratings = [at for at in numbers if at > texts[1]] or numbers
            if len(ratings) != 1:
                raise self._unclear("Name the column of ratings with `label`")
            rating = ratings[0]
        before = [at for at in texts if at < rating] or texts  # Remarks may follow the rating.
        if len(before) != 2:
            raise self._unclear("Name the two texts' columns with `column` and `pair`")
        return before[0], before[1], rating

    def _unclear(self, advice: str) -> InputError:
        return InputError(
            f"{self.name} does not have just two words or sentences and a rating. {advice}, by heading or by position"
            f" from 0. Its first row is: {', '.join(map(repr, shown_headings(self._headings)))}."
        )

    def _data(self, is_data: Callable[[_Line], bool]) -> list[_Line]:
        """The table without its titles and headings. They are noted, since a first row with a fault looks the same."""
        first = next((at for at, line in enumerate(self._rows[: _MOST_HEADINGS + 1]) if is_data(line)), 0)
        for number, _ in self._rows[:first]:
            if number:
                shown = self.lines[number - 1][:60]
                self.notes.append(f"{self.name}, line {number:,} was taken as a heading: {shown!r}")
        return self._rows[first:]

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number:,}: {problem}: {self.lines[number - 1][:80]!r}")


def _as_text(table: Table) -> Iterable[_Line]:
    """The keys of JSON and Parquet come first, as a header on line 0."""
    for index, row in enumerate(table.rows):
        keys = table.columns if isinstance(row.cells, dict) else range(len(row.cells))
        if index == 0 and isinstance(row.cells, dict):
            yield _Line(0, table.columns)
        yield _Line(row.line, [table.text(row, key).strip() for key in keys])


def _trimmed(lines: Iterable[_Line]) -> list[_Line]:
    """Without the empty rows, and the empty columns on the right, that a spreadsheet leaves."""
    filled = [line for line in lines if any(line.cells)]
    width = max((extent(cells) for _, cells in filled), default=0)
    return [_Line(number, cells[:width]) for number, cells in filled]


def _cell(line: _Line, at: int) -> str:
    return line.cells[at] if at < len(line.cells) else ""


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)


def _is_text(cell: str) -> bool:
    return bool(cell) and not _is_number(cell)


def _is_number(cell: str) -> bool:
    return _number(cell) is not None


def _number(cell: str) -> float | None:
    """A rating in any width, with a decimal point or a decimal comma."""
    try:
        number = float(unicodedata.normalize("NFKC", cell).replace(",", ".").replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) else None
