"""The views of Explore. Each follows the query while it is in view."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.tables import Table
from lexiloom_tui.app.tabs import answers
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.app.widgets.wordmap import WordMap
from lexiloom_tui.display import plain

_COLUMN_WIDTH, _MAX_COLUMNS = 36, 4
_MAP_WIDTH, _MIN_WIDTH_FOR_MAP = 60, 140
_CELLS_FOR_A_LABEL = 45


@dataclass
class Walk(Message):
    word: str


class View(Answer):
    FIRST_FOCUS = ""  # The focus stays on the query line.

    def __init__(self, asked: Callable[[], str]) -> None:
        super().__init__()
        self.asked = asked

    def update(self) -> None:
        current = self.session.current
        if current and current.has_words:
            if self.asked():
                self.follow(current.thing, self.asked())
        elif current:
            advice = _("See Context (F5), or give it a list from the palette (Ctrl+P).") if current.embeds else ""
            self.status.job.cancel()
            self.show(Table(note=f"{_('{name} has no words of its own.', name=current.name)} {advice}"))

    def follow(self, model: "lx.Model", text: str) -> None:
        raise NotImplementedError

    @on(Sheet.Selected)
    def _selected(self, event: Sheet.Selected) -> None:
        event.stop()
        if isinstance(event.row[0], int):  # Only a table of words is numbered.
            self.post_message(Walk(str(event.row[1])))


class InsideView(View):
    def follow(self, model: "lx.Model", text: str) -> None:
        self.answer(partial(answers.inside, model, text))


class VocabularyView(View):
    def follow(self, model: "lx.Model", text: str) -> None:
        def find() -> tuple[Table, int]:
            row = 0
            with suppress(lx.UnknownWordError):
                row = model.index(text if text in model else [*model.completions(text, 1), text][0])
            return answers.vocabulary(model), row

        def shown(found: tuple[Table, int]) -> None:
            self.show(found[0])
            self.sheet.marks_a_row = True
            self.sheet.settle()
            self.call_after_refresh(self.sheet.move_to, found[1])

        self.status.job.start(find, shown)


class MapView(View):
    def compose(self) -> ComposeResult:
        self._map = WordMap()
        yield from (self.status, self._map)

    def follow(self, model: "lx.Model", text: str) -> None:
        def shown(found: answers.Map) -> None:
            note = _("By PCA. Type words with spaces between to map them. Ctrl+E saves the figure.")
            if found.unknown:
                note = _("Not in the vocabulary: {words}", words=", ".join(found.unknown))
            self.status.say(note, error=bool(found.unknown))
            self._map.show(found.points, found.asked)
            self._map.save_figure = partial(lx.plot, model, [point.label for point in found.points])

        size = min(80, max(20, self.size.area // _CELLS_FOR_A_LABEL))
        self._map.show([])
        self.status.job.start(partial(answers.word_map, model, text, size), shown)

    def show(self, table: Table) -> None:
        self.status.say(table.note)
        self._map.show([])

    @on(WordMap.Clicked)
    def _clicked(self, event: WordMap.Clicked) -> None:
        self.post_message(Walk(event.word))


class ShiftsView(View):
    """The current model against the last other one that was opened."""

    def follow(self, model: "lx.Model", text: str) -> None:
        current = self.session.current
        other = next((each for each in reversed(self.session.models) if each.has_words and each is not current), None)
        if current and other:
            self.show(Table(note=_("Working…")))
            self.answer(partial(answers.shifts, model, other.thing, (current.name, other.name), text))
        else:
            self.status.job.cancel()
            self.show(Table(note=_("Open or train a second model, to see which words the two use differently.")))


class _Column(View):
    """One model's neighbours. Its parent says which model."""

    def update(self) -> None:
        pass


class NeighboursView(View):
    """As many models as fit, the current one first. On a wide screen the map stands beside them."""

    def compose(self) -> ComposeResult:
        self._columns = [_Column(self.asked)]
        self._row = Horizontal(*self._columns, classes="columns")
        self._side: tuple[MapView, InsideView] | None = None
        yield self._row

    def on_resize(self) -> None:
        if self.in_view and self._arrangement() != (len(self._columns), self._side is not None):
            self.update()

    def update(self) -> None:
        count, is_wide = self._arrangement()
        if (count, is_wide) != (len(self._columns), self._side is not None):
            self._rearrange(count, is_wide)
            return
        models = self._models()
        for column, opened in zip(self._columns, models, strict=False):
            if column.border_title != (title := plain(opened.name).markup):
                column.border_title = title
            if self.asked():
                column.answer(partial(answers.neighbours, opened.thing, self.asked(), opened.name))
        if not models:
            self._columns[0].border_title = None
            View.update(self._columns[0])
        if self._side and self.session.current:
            drawing, inside = self._side
            inside.display = self.session.current.has_words and answers.has_inside(self.session.current.thing)
            self.call_after_refresh(lambda: [view.update() for view in (drawing, inside) if view.display])

    def _models(self) -> list[Opened]:
        with_words = [opened for opened in reversed(self.session.models) if opened.has_words]
        return sorted(with_words, key=lambda opened: opened is not self.session.current)

    def _arrangement(self) -> tuple[int, bool]:
        width = self.app.size.width
        is_wide = width >= _MIN_WIDTH_FOR_MAP
        if is_wide:
            width -= _MAP_WIDTH
        return max(1, min(len(self._models()), _MAX_COLUMNS, width // _COLUMN_WIDTH)), is_wide

    def _rearrange(self, count: int, is_wide: bool) -> None:
        had_focus = self.has_focus_within
        self._row.remove_children()
        self._columns = [_Column(self.asked) for _number in range(count)]
        self._side = (MapView(self.asked), InsideView(self.asked)) if is_wide else None
        for view, title in zip(self._side or (), (_("Map"), _("Inside")), strict=False):
            view.border_title = title
        mounted = self._row.mount(*self._columns, *([Vertical(*self._side, classes="side")] if self._side else []))

        async def finish() -> None:
            await mounted
            self.update()
            if had_focus:
                self._columns[0].sheet.focus()

        self.call_next(finish)
