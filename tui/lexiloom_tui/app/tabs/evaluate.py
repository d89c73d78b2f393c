"""Evaluate: open models against chosen test sets, in one table."""

from itertools import product
from pathlib import Path
from typing import Annotated, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Button, Input

import lexiloom as lx
from lexiloom_tui.app.language import _, explain
from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.tables import Column, Row, Table
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.app.widgets.ticks import TickList
from lexiloom_tui.display import plain


class SetForm(lx.Options, frozen=True):
    add_a_set: Annotated[str | None, lx.option("A test set of your own. Enter adds it to the list.")] = None


class EvaluateTab(Answer):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+r", "run", "Run", id="evaluate.run")]
    FIRST_FOCUS = "#sets"

    def compose(self) -> ComposeResult:
        named = [item for item in lx.downloads().values() if item.kind == "test set"]
        self._models: TickList[Opened] = TickList(id="subjects", classes="box")
        self._listed: list[Opened] = []
        self._summaries = {item.name: _(item.summary) for item in named}
        self._sets = TickList(*((plain(name), name) for name in self._summaries), id="sets", classes="box")
        self._about = Status()
        self._models.border_title, self._sets.border_title = _("Models"), _("Test sets")
        self._sets.border_subtitle = _("Space chooses")
        yield Horizontal(self._models, self._sets, id="choices")
        yield self._about
        yield OptionsForm(SetForm, paths=["add_a_set"])
        yield Horizontal(Button(_("Run"), name="run", variant="primary", compact=True), classes="field buttons")
        yield from (self.status, self.sheet)

    def update(self) -> None:
        left_out = set(self._listed) - set(self._models.selected)
        self._listed = list(self.session.models)
        self._models.clear_options().add_options(
            (plain(each.name), each, each not in left_out) for each in self._listed
        )

    @on(TickList.SelectionHighlighted, "#sets")
    def _describe(self, event: TickList.SelectionHighlighted[str]) -> None:
        self._about.say(self._summaries.get(event.selection.value, event.selection.value))

    @on(Input.Submitted)
    def _add(self, event: Input.Submitted) -> None:
        if (path := event.value.strip()) and path not in [option.value for option in self._sets.options]:  # type: ignore[attr-defined]
            self._sets.add_option((plain(Path(path).name), path, True))
            self._sets.action_last()
        event.input.clear()

    def action_run(self) -> None:
        models, sets = [each for each in self._listed if each in self._models.selected], list(self._sets.selected)
        if models and sets:
            self.show(Table(note=_("Working…")))
            self.answer(lambda: _scores(models, sets))
        else:
            self.status.say(_("Choose at least one open model and one test set."), error=True)


def _scores(models: list[Opened], sets: list[str]) -> Table:
    """A row for each set and model, so that any number of models fits the window."""
    rows: list[Row] = []
    notes: dict[str, None] = {}
    for name, opened in product(sets, models):
        lx.advance(lx.Progress(_("Scoring"), len(rows), len(sets) * len(models)))
        try:
            score = lx.evaluate(opened.thing, name)
        except lx.Cancelled:
            raise
        except lx.LexiloomError as error:  # One set that fails should not cost the others' scores.
            notes[explain(error)] = None
            rows.append([Path(name).name, opened.name, "", None, None])
        else:
            notes |= dict.fromkeys(score.notes)
            rows.append([Path(name).name, opened.name, _(score.metric), score.score, score.coverage])
    columns = [*map(Column, (_("test set"), _("model"), _("measure"), _("score"))), Column(_("covered"), "percent")]
    return Table(columns, rows, " ".join(notes), is_error=not any(row[2] for row in rows))
