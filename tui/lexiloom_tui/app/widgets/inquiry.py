"""The commonest kind of page: a form, and a table that answers it."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Input

import lexiloom as lx
from lexiloom_tui.app.language import _, explain
from lexiloom_tui.app.tables import Table
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.app.widgets.pages import Page
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.app.widgets.status import Status

_PATIENCE_SECONDS = 0.012


class Answer(Page):
    """A status line and a sheet, which `answer` fills from work on another thread."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "stop", "Stop", id="job.stop", show=False)]

    def __init__(self) -> None:
        super().__init__()
        self.status = Status()
        self.sheet = Sheet()

    def compose(self) -> ComposeResult:
        yield from (self.status, self.sheet)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.status.job.running if action == "stop" else super().check_action(action, parameters)

    def action_stop(self) -> None:
        self.status.stop()

    def answer(self, work: Callable[[], Table]) -> None:
        """An error clears the table, so that an old answer never stands under a new question."""

        def safely() -> Table:
            try:
                return work()
            except Exception as error:
                return Table(note=explain(error), is_error=True)

        self.status.job.start(safely, self.show, _PATIENCE_SECONDS)

    def show(self, table: Table) -> None:
        self.status.say(table.note, table.is_error)
        self.sheet.show(table)


class Inquiry(Answer):
    FORM: ClassVar[type[lx.Options]]
    EXAMPLE: ClassVar[Mapping[str, Any]] = {}
    PATHS: ClassVar[Collection[str]] = ()
    SHORT: ClassVar[Collection[str]] = ()

    def __init__(self) -> None:
        super().__init__()
        self.form = OptionsForm(self.FORM, given=self.EXAMPLE, paths=self.PATHS, short=self.SHORT)

    def compose(self) -> ComposeResult:
        yield from (self.form, self.status, self.sheet)

    def ask(self, form: Any) -> Table:
        """Runs on another thread."""
        raise NotImplementedError

    @on(Input.Submitted)
    def update(self) -> None:
        try:
            form = self.form.parsed()
        except lx.OptionError:
            self.status.job.cancel()
            self.show(Table(note=_("Fill in the form, and press Enter.")))
        else:
            self.show(Table(note=_("Working…")))
            self.answer(lambda: self.ask(form))
