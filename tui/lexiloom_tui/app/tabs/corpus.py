"""Words: a file's commonest words, keywords and found words, each with the lines that have it."""

import os
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import Input, Select

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, Table
from lexiloom_tui.app.tabs.file_view import FileView, fitted_pipeline
from lexiloom_tui.app.widgets.file_picker import ChosenFile, FilePicker
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.display import hit_place

_KEYWORDS, _LINES = 200, 100


@dataclass
class Study:
    """One file under one pipeline. Its methods run off the UI's thread, and each list is made once."""

    file: ChosenFile
    spec: str
    version: float | None
    _tokenizer: "lx.Tokenizer | None" = field(default=None, compare=False)
    _lists: dict[str, Table] = field(default_factory=dict, compare=False)

    @property
    def tokenizer(self) -> "lx.Tokenizer":
        if self._tokenizer is None:
            self._tokenizer = fitted_pipeline(self.spec, self.file, [])
        return self._tokenizer

    def words(self, kind: str) -> Table:
        if kind not in self._lists:
            self._lists[kind] = {"counts": self._counts, "keywords": self._keywords, "found": self._found}[kind]()
        return self._lists[kind]

    def lines(self, word: str, width: int) -> Table:
        path = lx.file_or_download(self.file.name)
        found = lx.concordance(path, word, _LINES, tokenizer=self.tokenizer, width=width, **self.file.reading)
        rows = [(hit_place(place, str(path)), place.left, place.word, place.right) for place in found]
        columns = [Column(_("line")), Column(_("before"), "before"), Column(_("word"), "key"), Column(_("after"))]
        note = _("The first lines that have “{word}”", word=word) if rows else _("No line has “{word}”.", word=word)
        return Table(columns, rows, note)

    def _counts(self) -> Table:
        counts: Counter[str] = lx.count(lx.file_or_download(self.file.name), self.tokenizer, **self.file.reading)
        note = _("{count:,} tokens, {distinct:,} distinct", count=counts.total(), distinct=len(counts))
        return Table([Column(_("word"), "token"), Column(_("count"))], list(counts.items()), note)

    def _keywords(self) -> Table:
        texts = list(lx.read_rows(lx.file_or_download(self.file.name), **self.file.reading))
        pooled = lx.keywords(texts, _KEYWORDS, "tfidf", labels=[""] * len(texts), tokenizer=self.tokenizer)
        note = _("By TF-IDF, over the whole file")
        return Table([Column(_("word"), "token"), Column(_("weight"))], pooled.get("", []), note)

    def _found(self) -> Table:
        fitted = lx.find(self.tokenizer, lx.FittedDictionary)
        rows = [(each.word, _(each.change), each.occurrences) for each in fitted.found] if fitted else []
        if not rows:
            return Table(note=_("No words were found. That takes Chinese text, and the tokenizer words."))
        note = _("Changes to the dictionary for this file")
        return Table([Column(_("word"), "token"), Column(_("change")), Column(_("count"))], rows, note)


class WordsView(FileView):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "add_word", "New word", id="word.add", tooltip="Keep this word whole, and train again"),
        Binding("down", "app.focus_next", show=False),
    ]
    FIRST_FOCUS = "#word"
    SHOWS_FIRST_ROWS = False

    def __init__(self, picker: FilePicker) -> None:
        super().__init__(picker)
        kinds = [(_("Commonest words"), "counts"), (_("Keywords"), "keywords"), (_("Found words"), "found")]
        self._kind = Select(kinds, allow_blank=False, compact=True, id="kind")
        self._typed = Input(placeholder=_("a word, to see its lines"), compact=True, id="word")
        self._list, self._lines = Sheet(), Answer()
        self._list.marks_a_row = True
        self._study: Study | None = None
        self._word = ""

    def compose(self) -> ComposeResult:
        yield Horizontal(self._kind, self._typed, classes="field menus")
        with Horizontal(id="study"):
            yield Vertical(self.status, self._list, classes="box", id="word-list")
            yield self._lines.add_class("box")

    @on(Select.Changed, "#kind")
    def update(self, afresh: object = False) -> None:
        if self.picker.preview is None:
            self.status.say(_("Choose a file first."))
            return
        file = self.picker.chosen()
        path = os.path.expanduser(file.name)
        study = Study(file, self.session.pipeline.spec, os.path.getmtime(path) if os.path.isfile(path) else None)
        if study != self._study or afresh is True:
            self._study = study
            self._lines.show(Table())
        self._list.show(Table())
        self.status.say(_("Working…"))
        self.status.job.start(partial(self._study.words, str(self._kind.value)), self._listed)

    def action_run(self) -> None:
        self.update(afresh=True)

    def action_add_word(self) -> None:
        if word := self._typed.value.strip() or self._word:
            self.app.call_later(self.workbench.add_word, word)

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._show_lines(event.value.strip())

    @on(Sheet.Highlighted)
    def _highlighted(self, event: Sheet.Highlighted) -> None:
        if event.sheet is self._list:
            self._typed.clear()
            self._show_lines(str(event.row[0]))

    def _listed(self, table: Table) -> None:
        self.status.say(table.note)
        self._list.show(table)
        self._show_lines(self._typed.value.strip() or (str(table.rows[0][0]) if table.rows else ""))

    def _show_lines(self, word: str) -> None:
        self._word = word
        if word and self._study:
            self._lines.answer(partial(self._study.lines, word, max(10, self._lines.size.width // 2)))
