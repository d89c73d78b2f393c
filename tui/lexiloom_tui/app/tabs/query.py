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
from lexiloom_tui.app.tabs.views import InsideView, MapView, NeighboursView, ShiftsView, View, VocabularyView, Walk
from lexiloom_tui.app.widgets.pages import Page, Pages
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.display import example_words, visible

_LONGEST_KEPT = 200


class _QueryLine(Input):
    def check_consume_key(self, key: str, character: str | None) -> bool:
        """A question mark ends an analogy, but at the start of a query it asks for help."""
        return super().check_consume_key(key, character) and not (character == "?" and self.selected_text == self.value)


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
        Binding("ctrl+n", "add_word", "New word", id="word.add", tooltip="Keep this word whole, and train again"),
        Binding("down", "down", show=False),
        Binding("up", "recall", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._trail: list[str] = []
        self._recalled = 0
        self._offers = False, False
        self._line = _QueryLine(
            placeholder=f"{_('a word')}  ·  king - man + woman  ·  man : woman = king : ?", id="query"
        )
        views: dict[str, tuple[str, type[View]]] = {
            "neighbours": (_("Neighbours"), NeighboursView),
            "map": (_("Map"), MapView),
            "vocabulary": (_("Vocabulary"), VocabularyView),
            "inside": (_("Inside"), InsideView),
            "shifts": (_("Shifts"), ShiftsView),
        }
        self._views = Pages({name: (title, partial(view, self._asked)) for name, (title, view) in views.items()})

    def compose(self) -> ComposeResult:
        self._line.border_title = _("Query")
        self._line.suggester = _Completer(self.session)
        yield from (self._line, self._views)

    def update(self) -> None:
        current = self.session.current
        if current and current.has_words and not self._trail:
            last = self.session.state.query
            is_answered = last and any(word in current.thing for word in current.thing.parse_query(last).positive)
            self.ask(self.workbench.first_query or (last if is_answered else example_words(current.thing, 1)[0]))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "add_word":
            return bool(self._new_word())
        return len(self._trail) > 1 if action == "back" else super().check_action(action, parameters)

    def ask(self, text: str) -> None:
        if text and self._trail[-1:] != [text]:
            self._trail.append(text)
        offers = len(self._trail) > 1, bool(self._new_word())
        if offers != self._offers:  # Drawing the footer again takes longer than a query.
            self._offers = offers
            self.refresh_bindings()
        self._recalled = 0
        self.session.state.query = text[:_LONGEST_KEPT]
        self._line.value = visible(text)
        self._line.select_all()  # Typing starts a new query.
        if self._views.current:
            self._views.current.update()

    def action_add_word(self) -> None:
        self.app.call_later(self.workbench.add_word, self._new_word())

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

    def _new_word(self) -> str:
        """The query, if it is one word that the current model lacks."""
        current, text = self.session.current, self._asked().strip()
        is_new = current and current.has_words and text.isalnum() and text not in current.thing
        return text if is_new else ""

    def _asked(self) -> str:
        return self._trail[-1] if self._trail else ""
