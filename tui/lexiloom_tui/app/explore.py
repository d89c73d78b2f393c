"""The Explore tab: ask a model which words are near which."""

from dataclasses import dataclass
from typing import Any, ClassVar

from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.widgets import DataTable, Input, Label, Select

import lexiloom as lx
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.status import Status
from lexiloom_tui.display import example_words, plain, score_bar, visible

_NEIGHBOURS = 50


@dataclass(eq=False)
class OpenModel:
    name: str
    model: "lx.Model"
    unsaved: bool = False


class ExploreTab(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", id="explore.back", tooltip="Return to the query before this one"),
        Binding("down", "app.focus('answers')", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.models: list[OpenModel] = []
        self._history: list[str] = []
        self._ranking: lx.Ranking = []
        self._status = Status("No model yet. Train one (F3), or open one (Ctrl+O).")
        self._job = Job(self, self._failed, self._status.follow)
        self._chooser: Select[OpenModel] = Select([], prompt="none", compact=True, id="model")
        self._query = Input(placeholder="a word  ·  king - man + woman  ·  man : woman = king : ?", id="query")
        self._answers: DataTable[Any] = DataTable(cursor_type="row", id="answers")

    def compose(self) -> ComposeResult:
        self._query.border_title = "Query"
        yield Horizontal(Label("model"), self._chooser, classes="field")
        yield from (self._query, self._status, self._answers)

    def on_unmount(self) -> None:
        self._job.cancel()

    @property
    def current(self) -> OpenModel | None:
        return self._chooser.selection

    def add(self, opened: OpenModel, query: str = "") -> None:
        self.models.append(opened)
        self._chooser.set_options(
            (plain(f"{item.name}  ({len(item.model):,} words × {item.model.dim})"), item) for item in self.models
        )
        self._ask(query or self._current_query() or example_words(opened.model, 1)[0], now=False)
        self._chooser.value = opened

    def action_back(self) -> None:
        if len(self._history) > 1:
            self._history.pop()
            self._ask(self._history[-1])

    @on(DataTable.RowSelected)
    def _walk(self, event: DataTable.RowSelected) -> None:
        self._ask(self._ranking[event.cursor_row][0])

    @on(Select.Changed)
    @on(Input.Submitted)
    def _submitted(self) -> None:
        self._ask(self._current_query())

    def _current_query(self) -> str:
        """The input shows a word's control characters as escapes. While it is unedited, it stands for that word."""
        shown = self._query.value
        return self._history[-1] if self._history and visible(self._history[-1]) == shown else shown

    def _ask(self, text: str, now: bool = True) -> None:
        if text and self._history[-1:] != [text]:
            self._history.append(text)
        self._query.value = visible(text)
        self._query.select_all()  # Typing starts a new query.
        if not (now and text and self.current):
            return
        model = self.current.model

        def answer() -> tuple["lx.Query", "lx.Ranking"]:
            try:
                return model.parse_query(text), model.query(text, _NEIGHBOURS)
            except lx.UnknownWordError as error:
                raise lx.InputError(str(error)) from None  # Finding near spellings is slow work too.

        self._job.start(answer, lambda found: self._show(model, *found))

    def _show(self, model: "lx.Model", query: "lx.Query", ranking: "lx.Ranking") -> None:
        self._ranking = ranking
        self._status.say(f"Nearest to {query}. Enter on a word walks to it.")
        bar_width = max(10, min(60, self.app.size.width - 50))
        rows = [
            (
                Text(str(rank), "dim"),
                plain(word),
                Text("" if model.counts is None else f"{model.counts[model.index(word)]:,}", justify="right"),
                Text(f"{score:.3f}"),
                Text(score_bar(score, bar_width), self.app.current_theme.primary),
            )
            for rank, (word, score) in enumerate(ranking, 1)
        ]
        self._answers.clear(columns=True)
        # Left to measure the columns itself, the table may first draw, and keep, cells cut to their headings' width.
        for index, heading in enumerate(["#", "word", "count", "cosine", ""]):
            self._answers.add_column(heading, width=max([len(heading), *(row[index].cell_len for row in rows)]))
        self._answers.add_rows(rows)

    def _failed(self, error: Exception) -> None:
        self._answers.clear(columns=True)
        self._status.fail(error)
