"""Choosing a file: its name, its first rows, and which of its columns holds the text."""

import os
from dataclasses import dataclass
from typing import Annotated, Any, Self

from textual import on
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.message import Message
from textual.widgets import Input, Label, Select

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, Table
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.display import plain

_READING = [field.name for field in lx.ReadOptions.fields()]


class FileForm(lx.ReadOptions, frozen=True):
    file: Annotated[str | None, lx.option("A text file, a table, a folder, or a download such as sanguo.")] = None


@dataclass(frozen=True)
class ChosenFile:
    name: str
    reading: dict[str, Any]
    """The `lx.ReadOptions`, with the text's `column`."""

    @classmethod
    def of(cls, values: dict[str, Any]) -> Self:
        """From the values of a `FileForm`."""
        reading = dict(values)
        if (name := reading.pop("file", "-")) == "-":
            raise lx.InputError(_("Choose a file first."))
        return cls(name, reading)

    @property
    def stem(self) -> str:
        return os.path.basename(self.name.rstrip("/\\")).partition(".")[0]


def column_title(column: str | int) -> str:
    return _("column {number}", number=column) if isinstance(column, int) else column


class ColumnSelect(Select[str | int]):
    """One of a table's columns. It keeps its choice for the next table that has that heading."""

    def __init__(self, id: str) -> None:
        super().__init__([], prompt=_("none"), compact=True, id=id)

    def offer(self, preview: "lx.Preview", guess: str | int | None) -> None:
        columns = [column for column in preview.columns if column != ""]
        if columns and isinstance(columns[0], str):  # The first row may only look like a header.
            columns += range(len(preview.columns))
        earlier = self.selection if isinstance(self.selection, str) and self.selection in columns else None
        with self.prevent(Select.Changed):
            self.set_options((plain(column_title(column)), column) for column in columns)
            self.value = earlier or (guess if guess is not None and guess in columns else Select.NULL)


class FilePicker(Vertical):
    class Changed(Message):
        """The file, or the way to read it, is another."""

    class Confirmed(Message):
        """Enter was pressed, and the file can be read."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.preview: lx.Preview | None = None
        self.form = OptionsForm(
            FileForm, given={"file": name}, paths=["file"], short=_READING, folded=_READING, without=["column"]
        )
        self._column, self._sheet, self._status = ColumnSelect("column"), Sheet(id="preview"), Status()
        self._sheet.can_focus = False
        self._asked: object = None
        self._shown: object = None

    def compose(self) -> ComposeResult:
        yield self.form
        yield Horizontal(Label(_("Text column")), self._column, classes="field", id="columns")
        yield from (self._status, self._sheet)

    def on_mount(self) -> None:
        self._show(None)
        self._look_if_local()

    def chosen(self) -> ChosenFile:
        """Raises a `LexiloomError` that says what is missing."""
        file = ChosenFile.of(self.form.values())
        column = self._column.selection if self._shown == self.form.entered() else None
        return file if column is None else ChosenFile(file.name, file.reading | {"column": column})

    @on(OptionsForm.Changed)
    def _edited(self, event: OptionsForm.Changed) -> None:
        event.stop()
        self._look_if_local()

    @on(Input.Submitted)
    def _submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._look(confirm=True)

    @on(Select.Changed, "#column")
    def _column_chosen(self) -> None:
        self.post_message(self.Changed())

    def _look_if_local(self) -> None:
        """Half of a name may be a download's or a large folder's, so those wait for Enter."""
        entered = self.form.entered()
        if entered == self._asked:
            return
        self._asked = entered
        if os.path.isfile(os.path.expanduser(entered.get("file", ""))):
            self._look()
        else:
            self._status.job.cancel()
            self._show(None)

    def _look(self, confirm: bool = False) -> None:
        entered = self._asked = self.form.entered()

        def read() -> "lx.Preview | Exception":
            try:
                file = ChosenFile.of(FileForm.parse(entered, _("This form"), typed=False).changed())
                return lx.preview(lx.file_or_download(file.name), **file.reading)
            except lx.LexiloomError as error:
                return error

        def shown(found: "lx.Preview | Exception") -> None:
            if isinstance(found, Exception):
                self._show(None)
                self._status.display = True
                self._status.fail(found)
                return
            self._show(found, entered)
            self.post_message(self.Changed())
            if confirm:
                self.post_message(self.Confirmed())

        self._status.display = confirm or self._status.display
        self._status.job.start(read, shown)

    def _show(self, preview: "lx.Preview | None", entered: object = None) -> None:
        self.preview, self._shown = preview, entered
        self._status.say("")
        self._status.display = False
        self.set_class(preview is None, "-empty")
        self.query_one("#columns").display = bool(preview and preview.columns)
        if preview is not None:
            self._column.offer(preview, preview.text)
            titles = [column_title(column) for column in preview.columns] or [_("first lines")]
            self._sheet.show(Table([Column(title) for title in titles], preview.rows))
