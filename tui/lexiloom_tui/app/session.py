"""What all the tabs share: the open models, the current and the kept pipelines, and the history."""

import copy
import os
from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from typing import Any

from textual.app import App
from textual.signal import Signal

import lexiloom as lx
from lexiloom_tui.app.language import _, explain
from lexiloom_tui.app.state import Pipeline, State, Step, changing_state, read_state

_HISTORY_KEPT = 500


@dataclass(eq=False)
class Opened:
    """A model, another embedder, a predictor or a tokenizer. `source` opens it again, and is None until it is saved."""

    name: str
    thing: Any
    source: str | None = None
    unsaved: bool = False
    again: Callable[[], None] | None = None
    """Trains it once more, with the pipeline as it is by then."""

    @property
    def has_words(self) -> bool:
        return isinstance(self.thing, lx.Model)

    @property
    def embeds(self) -> bool:
        return not isinstance(self.thing, lx.Tokenizer | lx.Predictor)

    @property
    def can_be_saved(self) -> bool:
        """A checkpoint that was only opened is its own file already."""
        return self.unsaved or self.has_words or isinstance(self.thing, lx.Tokenizer) or self.is_saved_as_loom

    @property
    def is_saved_as_loom(self) -> bool:
        if not isinstance(self.thing, lx.Predictor):
            return self.has_words or not self.embeds
        method = self.thing.training and lx.registry().specs(lx.PredictorSpec).get(self.thing.training.embedder)
        return bool(method and not method.folder)

    def __str__(self) -> str:
        if self.has_words:
            size = _("{words:,} words × {dim}", words=len(self.thing), dim=self.thing.dim)
        elif isinstance(self.thing, lx.Predictor):
            labels = getattr(self.thing, "labels", None)
            size = _("{count:,} labels", count=len(labels)) if labels else _("predictor")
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
        self.pipeline = self.state.pipeline or default_pipeline()
        """The one that Compose edits, and that Train and Tokenize use."""
        self._kept_pipeline = copy.deepcopy(self.state.pipeline)
        self.pipeline_changed: Signal[None] = Signal(app, "pipeline")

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

    def able(self, ability: Any) -> Opened:
        """The current model or, if it lacks the ability, the last one opened that has it."""
        for opened in [self.current, *reversed(self.models)]:
            if opened and lx.find(opened.thing, ability) is not None:
                return opened
        raise lx.InputError(_("No open model can do this. Press Ctrl+O, and type bert or a hub id."))

    def add_word(self, word: str) -> None:
        """Add a word to the dictionary of the current pipeline's tokenizer."""
        tokenizers = lx.registry().specs(lx.TokenizerSpec)
        for step in self.pipeline.stages:
            fields = tokenizers[step.name].options.fields() if step.name in tokenizers else []
            if any(field.name == "words" and field.many for field in fields):
                step.options["words"] = list(dict.fromkeys([*step.options.get("words", ()), word]))
                self.keep_pipeline()
                return
        raise lx.OptionError(_("The current pipeline has no dictionary. Pick the tokenizer words in Compose (F3)."))

    def keep_pipeline(self) -> None:
        """Call this once the pipeline has been changed."""
        self.pipeline_changed.publish(None)
        kept = None if self.pipeline == default_pipeline() else copy.deepcopy(self.pipeline)
        if kept != self._kept_pipeline:
            self._kept_pipeline = kept
            self.remember(lambda state: setattr(state, "pipeline", kept))

    def tokenizer(self, typed: str) -> "str | lx.Tokenizer":
        """What the user means by a pipeline: the name of a kept one or of an open tokenizer, or else a spec.

        Nothing at all means the current one.
        """
        trained = {opened.name: opened.thing for opened in self.models if isinstance(opened.thing, lx.Tokenizer)}
        kept = {name: pipeline.spec for name, pipeline in self.state.pipelines.items()}
        found: str | lx.Tokenizer = (kept | trained).get(typed.strip(), typed.strip() or self.pipeline.spec)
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
            state.compared, state.query = self.state.compared, self.state.query
            state.file = source_of(self.state.file) if self.state.file else ""

        self.remember(change)

    def _complain(self, error: Exception) -> None:
        if self._complaint != str(error):
            self._complaint = str(error)
            self._app.notify(explain(error), severity="warning", markup=False, timeout=15)


def default_pipeline() -> Pipeline:
    return Pipeline([Step(name) for name in lx.DEFAULT_SPEC.split(" | ")])


def source_of(typed: str) -> str:
    """A name that opens the same model from any folder."""
    path = os.path.expanduser(typed)
    return os.path.abspath(path) if os.path.exists(path) or os.path.isfile(os.path.dirname(path)) else typed


def _with_queries(history: list[str], new: list[str]) -> list[str]:
    """Oldest first, each once."""
    return list(dict.fromkeys(reversed([*history, *new])))[:_HISTORY_KEPT][::-1]
