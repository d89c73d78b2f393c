"""Asking for a path, and asking whether to go on."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar, Literal

from rich.style import Style
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical
from textual.screen import ModalScreen
from textual.widgets import Button, DirectoryTree, Input, Label
from textual.widgets.directory_tree import DirEntry
from textual.widgets.tree import TreeNode

from lexiloom_tui.app.language import _
from lexiloom_tui.display import plain, visible


class _Files(DirectoryTree):
    ICON_NODE, ICON_NODE_EXPANDED, ICON_FILE = "▸ ", "▾ ", "  "

    def filter_paths(self, paths: Iterable[Path]) -> Iterable[Path]:
        return [path for path in paths if not path.name.startswith(".")]

    def render_label(self, node: TreeNode[DirEntry], base_style: Style, style: Style) -> Text:
        label = super().render_label(node, base_style, style)
        label.plain = visible(label.plain)
        return label


class PathDialog(ModalScreen[str | None]):
    """Type a path, or pick one from the tree."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Close"), ("backspace", "parent", "Parent folder")]

    def __init__(self, title: str, value: str = "", hint: str = "") -> None:
        super().__init__(classes="dialog")
        self._heading = title
        self._value = value
        self._hint = hint or _("Type a path")

    def compose(self) -> ComposeResult:
        with Vertical(id="picker") as box:
            box.border_title = self._heading
            box.border_subtitle = _("Enter chooses · Tab to the files · Backspace goes up · Esc closes")
            yield Input(self._value, self._hint)
            yield _Files(Path.cwd())

    def action_parent(self) -> None:
        files = self.query_one(_Files)
        files.path = Path(files.path).parent

    @on(DirectoryTree.DirectorySelected)
    def _fill_in(self, event: DirectoryTree.DirectorySelected) -> None:
        self.query_one(Input).value = f"{event.path}/"

    @on(DirectoryTree.FileSelected)
    def _picked(self, event: DirectoryTree.FileSelected) -> None:
        self.dismiss(str(event.path))

    @on(Input.Submitted)
    def _typed(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip() or None)


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss(False)", "Close")]

    def __init__(self, question: str, action: str) -> None:
        super().__init__(classes="dialog")
        self._question = question
        self._action = action

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Label(plain(self._question))
            with Horizontal(classes="buttons"):
                yield Button(_("Cancel"), id="no", compact=True)
                yield Button(self._action, id="yes", variant="error", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss(event.button.id == "yes")


class Unsaved(ModalScreen[Literal["save", "discard"] | None]):
    BINDINGS: ClassVar[list[BindingType]] = [("escape", "dismiss", "Close"), ("ctrl+s", "dismiss('save')", "Save")]

    def __init__(self, names: str, discard: str) -> None:
        super().__init__(classes="dialog")
        self._names = names
        self._discard = discard

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Label(plain(_("Not saved: {names}.", names=self._names)))
            with Horizontal(classes="buttons"):
                yield Button(f"{_('Save')} (Ctrl+S)", id="save", variant="primary", compact=True)
                yield Button(_("Cancel"), id="no", compact=True)
                yield Button(self._discard, id="discard", variant="error", compact=True)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self.dismiss("save" if event.button.id == "save" else "discard" if event.button.id == "discard" else None)
