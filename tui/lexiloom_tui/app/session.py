"""What all the tabs share: the open models, the kept pipelines and the history."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from textual.app import App
from textual.signal import Signal

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.state import State, changing_state, read_state
from lexiloom_tui.display import error_message

_HISTORY_KEPT = 500


@dataclass(eq=False)
class Opened:
    """A model, another embedder or a trained tokenizer. `source` opens it again, and is None until it is saved."""

    name: str
    thing: Any
    source: str | None = None
    unsaved: bool = False

    @property
    def has_words(self) -> bool:
        return isinstance(self.thing, lx.Model)

    @property
    def embeds(self) -> bool:
        return not isinstance(self.thing, lx.Tokenizer)

    def __str__(self) -> str:
        if self.has_words:
            size = _("{words:,} words × {dim}", words=len(self.thing), dim=self.thing.dim)
        else:
            size = _("{dim} dimensions", dim=self.thing.dim) if self.embeds else _("tokenizer")
        label = f"{self.name}  ({size})"
        return f"{label}  · {_('not saved')}" if self.unsaved else label


class Session:
    def __init__(self, app: App[Any]) -> None:
        self.models: list[Opened] = []
        self.current: Opened | None = None
        self.changed: Signal[None] = Signal(app, "models")
        self._app = app
        self._new_queries: list[str] = []
        self._complaint = ""
        try:
            self.state = read_state()
        except lx.LexiloomError as error:
            self.state = State()
            app.call_later(self._complain, error)

    def add(self, opened: Opened, choose: bool = True) -> None:
        """Opening a file again replaces the earlier copy."""
        self.models = [other for other in self.models if not opened.source or other.source != opened.source]
        taken, name = {other.name for other in self.models}, opened.name
        if name in taken:
            opened.name = next(new for number in count(2) if (new := f"{name} {number}") not in taken)
        self.models.append(opened)
        self.remember_source(opened.source, True)
        self.choose(opened if choose or self.current not in self.models else self.current)

    def close(self, opened: Opened) -> None:
        self.models.remove(opened)
        self.remember_source(opened.source, False)
        self.choose(self.models[-1] if self.models else None)

    def choose(self, opened: Opened | None) -> None:
        self.current = opened
        self.changed.publish(None)

    def tokenizer(self, typed: str) -> "str | lx.Tokenizer":
        """What the user means by a pipeline: the name of a kept one or of an open tokenizer, or else a spec."""
        trained = {opened.name: opened.thing for opened in self.models if not opened.embeds}
        kept = {name: pipeline.spec for name, pipeline in self.state.pipelines.items()}
        found: str | lx.Tokenizer = (kept | trained).get(typed.strip(), typed)
        return found

    def remember(self, change: Callable[[State], object]) -> bool:
        change(self.state)
        try:
            with changing_state() as stored:
                change(stored)
        except lx.LexiloomError as error:
            self._complain(error)
            return False
        return True

    def remember_source(self, source: str | None, is_open: bool) -> None:
        def change(state: State) -> None:
            state.models = [other for other in state.models if other != source]
            if is_open:
                state.models.append(str(source))

        if source and (source in self.state.models) != is_open:
            self.remember(change)

    def remember_query(self, text: str) -> None:
        """The history is written to disk only by `finish`, so that a query does not wait for the disk."""
        self.state.history = _with_queries(self.state.history, [text])
        self._new_queries.append(text)

    def finish(self) -> None:
        def change(state: State) -> None:
            state.history = _with_queries(state.history, self._new_queries)
            state.compared = self.state.compared

        self.remember(change)

    def _complain(self, error: Exception) -> None:
        if self._complaint != str(error):
            self._complaint = str(error)
            self._app.notify(error_message(error), severity="warning", markup=False, timeout=15)


def source_of(typed: str) -> str:
    """A name that opens the same model from any folder."""
    path = os.path.expanduser(typed)
    return os.path.abspath(path) if os.path.exists(path) or os.path.isfile(os.path.dirname(path)) else typed


def _with_queries(history: list[str], new: list[str]) -> list[str]:
    """Oldest first, each once."""
    return list(dict.fromkeys(reversed([*history, *new])))[:_HISTORY_KEPT][::-1]
