"""Reading test sets, and detecting their task from their content."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import dropwhile
from statistics import median
from typing import Literal, NamedTuple

from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.evaluation.columns import (
    MAX_HEADING_ROWS,
    SAMPLE_ROWS,
    Line,
    SetTable,
    is_number,
    is_text,
    mostly,
    parse_rating,
    text_rows,
    trimmed,
)
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import open_input
from lexiloom.io.tables.delimited import delimited_table
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column
from lexiloom.io.text import join_blocks
from lexiloom.kernels.caching import cached_property

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]

_TAG = re.compile(r"O|[BIESUL]-\S+")
_COMMENT = re.compile(r"#+( |[^\t,]*$)")


class Question(NamedTuple):
    section: str
    words: list[str]


class Pair(NamedTuple):
    first: str
    second: str
    rating: float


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
        self._stored_rows: list[Line] | None = None  # From a file that has cells of its own, such as a workbook.
        with open_input(path) as opened:
            file = TextOrTable(opened, reading.encoding, reading.errors)
            self.name = file.name
            if file.format in ("text", "delimited") and reading.sheet is None:
                self.lines = join_blocks(file.blocks, file.name).split("\n")
            else:
                table = file.table(sheet=reading.sheet)
                self._stored_rows = trimmed(text_rows(table))
                self.notes += table.notes
                texts = {number: "\t".join(cells) for number, cells in self._stored_rows}
                self.lines = [texts.get(number, "") for number in range(1, max(texts, default=0) + 1)]
        self.notes += Report(replaced_characters=file.text.replaced).lines()

    def task(self) -> Task:
        head = [line for _, line in self._numbered()[:SAMPLE_ROWS]]
        if not head:
            raise InputError(f"{self.name} is empty.")
        # Tags in any column and with any delimiter count, so that `tagged` can say what is wrong with the layout.
        if mostly([any(map(_TAG.fullmatch, re.split(r'[\s,;"]+', line))) for line in head]):
            return "ner"
        if head[0].startswith(":"):
            return "analogy"
        rows = self._table.rows[:SAMPLE_ROWS]
        if self._chosen[1] is None and self._table.text_and_label() and not self._table.has_named_pair():
            return "classification"
        texts = self._table.columns_where(is_text)
        if len(texts) >= 2 and self._table.columns_where(is_number):
            # Chinese has no spaces to count words by, and there a word has at most about twelve bytes.
            seconds = [line.cell(self._table.pair_columns()[1]) for line in rows]
            return "sts" if median(max(len(it.split()), len(it.encode()) / 12) for it in seconds) >= 2 else "similarity"
        if len(texts) == 4 and mostly([len(cells) == 4 and len(" ".join(cells).split()) == 4 for _, cells in rows]):
            return "analogy"
        if mostly([len(cells) == 2 for _, cells in rows]):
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
        first, second, rated = self._table.pair_columns()
        rows = self._data(lambda line: is_number(line.cell(rated)))
        pairs = []
        for line in rows:
            if (rating := parse_rating(line.cell(rated))) is None or len(line.cells) > self._table.width:
                raise self._error(line.number, "expected two words or sentences, and a rating")
            pairs.append(Pair(line.cell(first), line.cell(second), rating))
        return pairs

    def labelled(self) -> tuple[list[str], list[str]]:
        """The texts and their labels. Of two columns without known headings, the labels have fewer distinct values."""
        if named := self._table.text_and_label():
            (text, label), width = named, self._table.width
        else:
            distinct = [len({cells[side] for _, cells in self._table.rows if len(cells) == 2}) for side in (0, 1)]
            (text, label), width = (0, 1) if distinct[1] <= distinct[0] else (1, 0), 2
        counts = Counter(line.cell(label) for line in self._table.rows)
        rows = self._data(lambda line: bool(line.cell(label)) and counts[line.cell(label)] > 1)
        for line in rows:
            if len(line.cells) > width or not (name := line.cell(label)):
                raise self._error(line.number, "expected a text and a label; `column` and `label` choose among more")
            if counts[name] == 1:
                self.notes.append(f"{self.name}, line {line.number:,}: no other row has the label {name[:40]!r}.")
        return [line.cell(text) for line in rows], [line.cell(label) for line in rows]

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
    def _table(self) -> SetTable:
        return SetTable(
            self.name, self._split_lines() if self._stored_rows is None else self._stored_rows, self._chosen
        )

    def _split_lines(self) -> list[Line]:
        comments = next((number - 1 for number, _ in self._numbered()), 0)
        lines = [*[""] * comments, *self.lines[comments:]]
        table = delimited_table(
            self.name, iter(lines), None, self._reading.separator_character, self._reading.rest_of_line
        )
        rows = trimmed(text_rows(table))
        if len(table.columns) < 2:  # Lists of word pairs often have only spaces between their cells.
            return [Line(number, line.split()) for number, line in self._numbered()]
        return rows

    def _data(self, is_data: Callable[[Line], bool]) -> list[Line]:
        """The table without its titles and headings. They are noted, since a first row with a fault looks the same."""
        first = next((at for at, line in enumerate(self._table.rows[: MAX_HEADING_ROWS + 1]) if is_data(line)), 0)
        for number, _ in self._table.rows[:first]:
            if number:
                shown = self.lines[number - 1][:60]
                self.notes.append(f"{self.name}, line {number:,} was taken as a heading: {shown!r}")
        return self._table.rows[first:]

    def _error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number:,}: {problem}: {self.lines[number - 1][:80]!r}")
