"""The page of keys."""

from typing import ClassVar

from rich.table import Column, Table
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from lexiloom_tui.app.language import _
from lexiloom_tui.display import plain


class Help(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape,f8,q,question_mark", "dismiss", "Close")]
    DEFAULT_CLASSES = "dialog"
    AUTO_FOCUS = "VerticalScroll"

    def compose(self) -> ComposeResult:
        keys = Table.grid(Column(), Column(overflow="fold"), padding=(0, 2))
        for key, meaning in [
            ("F1 … F7, Ctrl+T", _("Go to a tab; show its next view")),
            ("Tab, Shift+Tab", _("Move between fields and tables")),
            ("Ctrl+O, Ctrl+S", _("Open a model; save the current one")),
            ("F9", _("Make the next open model the current one")),
            ("Ctrl+E", _("Export the table, or save the map as a figure")),
            ("Ctrl+P", _("All commands, with themes and languages")),
            ("Ctrl+L", _("Pick a file for this field")),
            ("Esc", _("Stop slow work; in Explore, go back")),
            ("F8, ?", _("Help")),
            ("Ctrl+Q", _("Quit")),
            ("", ""),
            (
                _("Explore"),
                _("Right completes, and Up recalls a query. Down moves to the answers, and Enter walks to one."),
            ),
            (_("Tokenize"), _("Ctrl+N adds a pipeline, and Ctrl+D removes one.")),
            (_("Compose"), _("Shift+Up and Shift+Down move a stage, and Delete removes it. Ctrl+R uses the pipeline.")),
            (_("Train"), _("Ctrl+R starts, Esc stops, and Ctrl+G resumes.")),
            ("Ctrl+N", _("In Explore and Words: keep this word whole, and train again")),
        ]:
            keys.add_row(plain(key, "bold"), plain(meaning))
        box = VerticalScroll(Static(keys))
        box.border_title, box.border_subtitle = _("Help"), _("Esc closes")
        yield box
