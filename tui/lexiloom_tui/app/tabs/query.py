"""One query line, and several views of its answer."""

from functools import partial
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Input

from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Session
from lexiloom_tui.app.tabs.views import InsideView, MapView, NeighboursView, View, VocabularyView, Walk
from lexiloom_tui.app.widgets.pages import Page, Pages
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.display import example_words, visible


class _Completer(Suggester):
    """From the history, newest first, and then the last word from the vocabulary."""

    def __init__(self, session: Session) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._session = session

    async def get_suggestion(self, value: str) -> str | None:
        found = [query for query in reversed(self._session.state.history) if query.startswith(value)]
        start, current = max(map(value.rfind, " +＋－:：=＝")) + 1, self._session.current
        if not found and value[start:] and current and current.has_words:
            found = [value[:start] + word for word in current.thing.completions(value[start:], 1)]
        return visible(found[0]) if found else None


class QueryPage(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "back", "Back", id="explore.back", tooltip="Return to the query before this one"),
        Binding("down", "down", show=False),
        Binding("up", "recall", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._trail: list[str] = []
        self._recalled = 0
        self._line = Input(placeholder=f"{_('a word')}  ·  king - man + woman  ·  man : woman = king : ?", id="query")
        views: dict[str, tuple[str, type[View]]] = {
            "neighbours": (_("Neighbours"), NeighboursView),
            "map": (_("Map"), MapView),
            "vocabulary": (_("Vocabulary"), VocabularyView),
            "inside": (_("Inside"), InsideView),
        }
        self._views = Pages({name: (title, partial(view, self._asked)) for name, (title, view) in views.items()})

    def compose(self) -> ComposeResult:
        self._line.border_title = _("Query")
        self._line.suggester = _Completer(self.session)
        yield from (self._line, self._views)

    def update(self) -> None:
        current = self.session.current
        if current and current.has_words and not self._trail:
            self.ask(self.workbench.first_query or example_words(current.thing, 1)[0])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return len(self._trail) > 1 if action == "back" else super().check_action(action, parameters)

    def ask(self, text: str) -> None:
        if text and self._trail[-1:] != [text]:
            self._trail.append(text)
            if len(self._trail) == 2:
                self.refresh_bindings()
        self._recalled = 0
        self._line.value = visible(text)
        self._line.select_all()  # Typing starts a new query.
        if self._views.current:
            self._views.current.update()

    def action_back(self) -> None:
        self._trail.pop()
        self.ask(self._trail[-1])

    def action_recall(self, step: int = 1) -> None:
        earlier = [query for query in reversed(self.session.state.history) if query != self._asked()]
        self._recalled = min(self._recalled + step, len(earlier))
        self._line.value = visible([self._asked(), *earlier][self._recalled])
        self._line.action_end()

    def action_down(self) -> None:
        if self._recalled:
            self.action_recall(-1)
        elif self._views.current:
            for sheet in self._views.current.query(Sheet)[:1]:
                sheet.focus()

    @on(Walk)
    def _walk(self, event: Walk) -> None:
        self.ask(event.word)

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        # The line shows a word's control characters as escapes. While it is unedited, it stands for that word.
        if event.value.strip():
            self.session.remember_query(event.value)
            self.ask(self._asked() if visible(self._asked()) == event.value else event.value)

    def _asked(self) -> str:
        return self._trail[-1] if self._trail else ""
