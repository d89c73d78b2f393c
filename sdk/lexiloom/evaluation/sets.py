"""Reading test sets, and detecting their task from their content."""

import re
from collections.abc import Callable, Mapping
from functools import cached_property
from itertools import chain, dropwhile
from statistics import median
from typing import Any, Literal, NamedTuple

from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.corpus.options import ReadOptions
from lexiloom.evaluation.columns import (
    MAX_HEADING_ROWS,
    SAMPLE_ROWS,
    Line,
    Nested,
    SetTable,
    is_number,
    is_text,
    mostly,
    parse_rating,
    text_rows,
    trimmed,
)
from lexiloom.evaluation.tags import is_chunk_tag
from lexiloom.io.paths import StrPath
from lexiloom.io.streams import open_input
from lexiloom.io.tables.delimited import delimited_table
from lexiloom.io.tables.opening import TextOrTable
from lexiloom.io.tables.table import Column
from lexiloom.io.text import join_blocks

Task = Literal["analogy", "similarity", "sts", "classification", "ner", "segmentation"]

_SQUAD = re.compile(r'"paragraphs"\s*:\s*\[\s*\{')
_MOST_TAGGED_FIELDS = 12  # A longer line is prose, in which E-mail and O are not tags.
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
        self.has_chosen_columns = self._chosen != [None] * 3
        self.notes: list[str] = []
        self.headings: dict[str, Any] = {}
        """Those of the `column`, `pair` and `label` that examples were read from."""
        self.squad_json: str | None = None
        self._stored_rows: list[Line] | None = None  # From a file that has cells of its own, such as a workbook.
        with open_input(path) as opened:
            file = TextOrTable(opened, reading.encoding, reading.errors)
            self.name = file.name
            if file.format == "json" and _SQUAD.search(file.start):
                self.squad_json, self.lines = join_blocks(file.blocks, file.name), []
            elif file.format in ("text", "delimited") and reading.sheet is None:
                self.lines = join_blocks(file.blocks, file.name).split("\n")
            else:
                # A heading that the user chose also tells which of a workbook's sheets is meant.
                headings = [name for name in self._chosen if isinstance(name, str) and file.format == "workbook"]
                table = file.table(headings[0] if headings else None, sheet=reading.sheet)
                header = [Line(0, table.columns)] if headings else []
                self.name, self._stored_rows = table.name, trimmed(chain(header, text_rows(table)))
                self.notes += table.notes
                texts = {number: "\t".join(cells) for number, cells in self._stored_rows}
                self.lines = [texts.get(number, "") for number in range(1, max(texts, default=0) + 1)]
        self.notes += Report(replaced_characters=file.text.replaced).lines()

    def task(self) -> Task:
        if self.squad_json is not None:
            raise InputError(f"{self.name} holds questions, which test a predictor that answers them, and no embedder.")
        head = [line for _, line in self._numbered()[:SAMPLE_ROWS]]
        if not head:
            raise InputError(f"{self.name} is empty.")
        if self.has_tags():
            return "ner"
        if head[0].startswith("__label__"):
            return "classification"
        if head[0].startswith(":"):
            return "analogy"
        rows = self.table.rows[:SAMPLE_ROWS]
        if self._chosen[1] is None and self.table.text_and_label() and not self.table.has_named_pair():
            return "classification"
        texts = self.table.columns_where(is_text)
        if len(texts) >= 2 and self.table.columns_where(is_number):
            # Chinese has no spaces to count words by, and there a word has at most about twelve bytes.
            seconds = [line.cell(self.table.pair_columns()[1]) for line in rows]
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

    def prefer_columns(self, columns: Mapping[str, object]) -> None:
        """Choose the columns that a predictor was fitted on, if the user chose none and the table has them all."""
        names: list[Any] = [columns.get(role) for role in ("column", "pair", "label")]
        if self.has_chosen_columns or not any(isinstance(name, str) for name in names) or not self.lines:
            return
        if all(isinstance(name, str) and self.table.has_heading(name) for name in names if name is not None):
            self._chosen[:], self.has_chosen_columns = names, True

    def has_tags(self) -> bool:
        """Tags in any column and with any delimiter count, so that `tagged` can say what is wrong with the layout."""
        head = [line for line in self.lines[: 2 * SAMPLE_ROWS] if line.strip(" \t,;") and not _COMMENT.match(line)]
        rows = [re.split(r'[\s,;"]+', line, maxsplit=_MOST_TAGGED_FIELDS) for line in head]
        return mostly([len(fields) <= _MOST_TAGGED_FIELDS and any(map(is_chunk_tag, fields)) for fields in rows])

    def questions(self) -> list[Question]:
        questions, section = [], "all"
        for number, line in self._numbered():
            words = line.split() if len(line.split()) > 2 else re.split("[,;]", line.strip())
            if line.lstrip().startswith(":"):
                section = line.strip().lstrip(": ").rstrip(",;")
            elif len(words) == 4:
                questions.append(Question(section, words))
            else:
                raise self.error(number, f"an analogy has four words, and this line has {len(line.split())}")
        return questions

    def pairs(self) -> list[Pair]:
        first, second, rated = self.table.pair_columns()
        rows = self.data_rows(lambda line: is_number(line.cell(rated)))
        self.check_texts(rows, [first, second])
        pairs = []
        for line in rows:
            if (rating := parse_rating(line.cell(rated))) is None or len(line.cells) > self.table.width:
                raise self.error(line.number, "expected two words or sentences, and a rating")
            pairs.append(Pair(line.cell(first), line.cell(second), rating))
        return pairs

    def tagged(self, any_tags: bool = False) -> list[list[tuple[str, str]]]:
        """Sentences of tokens with their tags. A blank line ends a sentence. Unless `any_tags`, they mark chunks."""
        sentences: list[list[tuple[str, str]]] = [[]]
        for number, line in enumerate(self.lines, 1):
            fields = re.findall("[^ \t]+", line)
            if not fields or fields[0] == "-DOCSTART-":
                sentences.append([])
            elif len(fields) > 1 and (is_chunk_tag(fields[-1]) or (any_tags and not line.startswith("# "))):
                sentences[-1].append((fields[0], fields[-1]))
            elif not line.startswith("#"):
                raise self.error(number, "expected a token, a tab or a space, and last a tag such as O or B-person")
        return [sentence for sentence in sentences if sentence]

    def _numbered(self) -> list[tuple[int, str]]:
        """The lines that are not blank, after any comments at the top. Further down, `#` may start a text."""
        filled = [(number, line) for number, line in enumerate(self.lines, 1) if line.strip(" \t,;")]
        return list(dropwhile(lambda numbered: _COMMENT.match(numbered[1]), filled))

    @cached_property
    def table(self) -> SetTable:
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

    def data_rows(self, is_data: Callable[[Line], bool]) -> list[Line]:
        """The table without its titles and headings. They are noted, since a first row with a fault looks the same."""
        first = next((at for at, line in enumerate(self.table.rows[: MAX_HEADING_ROWS + 1]) if is_data(line)), 0)
        for number, _ in self.table.rows[:first]:
            if number:
                shown = self.lines[number - 1][:60]
                self.notes.append(f"{self.name}, line {number:,} was taken as a heading: {shown!r}")
        return self.table.rows[first:]

    def check_texts(self, rows: list[Line], columns: list[int]) -> None:
        for line in rows if self._stored_rows else ():
            for at in columns:
                if isinstance(cell := line.cell(at), Nested):
                    raise self.error(line.number, f"column {at} holds a {type(cell.value).__name__}, not text")

    def error(self, number: int, problem: str) -> InputError:
        return InputError(f"{self.name}, line {number:,}: {problem}: {self.lines[number - 1][:80]!r}")
