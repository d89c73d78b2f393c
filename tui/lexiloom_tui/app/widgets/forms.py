"""A form for any options class: a plugin's, or one of the app's own."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical
from textual.events import DescendantBlur, DescendantFocus, Resize
from textual.message import Message
from textual.widgets import Button, Checkbox, Input, Label, Select

import lexiloom as lx
from lexiloom_tui.app.dialogs import PathDialog
from lexiloom_tui.app.language import _
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.display import plain

_CELL_WIDTH, _MAX_COLUMNS = 23, 6
_COMMA = re.compile(r"(?<!\\)[,，]")

ColumnName = Annotated[str | int | None, lx.option("For a table: a heading, or a position from 0.")]
Sheet = Annotated[str | int | None, lx.option("For a workbook. By default, the first that has the column.")]
Encoding = Annotated[str | None, lx.option("By default it is detected.")]


class OptionsForm(Vertical):
    """Checks as the user types, and shows the help of the option that has the focus.

    A text option takes a whole line, unless it is `short`. `paths` get a button to browse with.
    """

    DEFAULT_CSS = """
    OptionsForm { height: auto; }
    OptionsForm > Grid { height: auto; grid-size: 3; grid-rows: 1; grid-gutter: 0 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+l", "browse", "Browse", id="form.browse", tooltip="Pick a file for this field")
    ]

    @dataclass
    class Changed(Message):
        """`settled` is false while the user may still be typing a path or a hub id."""

        form: "OptionsForm"
        settled: bool

    def __init__(
        self,
        options: type[lx.Options],
        owner: str = "",
        given: Mapping[str, Any] | None = None,
        *,
        paths: Collection[str] = (),
        short: Collection[str] = (),
    ) -> None:
        """Without an `owner`, the options are the app's own, and their names are translated."""
        super().__init__()
        self._options, self._owner, self._paths, self._short = options, owner, paths, short
        self._fields = {field.name: field for field in options.fields()}
        self._controls = {
            name: _control(field, (given or {}).get(name), bool(owner)) for name, field in self._fields.items()
        }
        self._help = Status()
        self._typing = False

    def compose(self) -> ComposeResult:
        for name, field in self._fields.items():
            if self._is_wide(field):
                yield self._row(name)
        if narrow := [self._row(name) for name, field in self._fields.items() if not self._is_wide(field)]:
            yield Grid(*narrow)
        yield self._help

    def on_resize(self, event: Resize) -> None:
        for grid in self.query_children(Grid):
            grid.styles.grid_size_columns = max(1, min(event.size.width // _CELL_WIDTH, _MAX_COLUMNS))

    def fill(self, name: str, text: str) -> None:
        self.query_one(f"#option-{name}", Input).value = text

    def entered(self) -> dict[str, Any]:
        """What differs from the defaults, as it was typed."""
        typed: dict[str, Any] = {}
        for name, control in self._controls.items():
            if not isinstance(control, Input):
                if control.value != self._fields[name].default:
                    typed[name] = control.value
            elif control.value.strip():
                typed[name] = _items(control.value) if self._fields[name].many else control.value.strip()
        return typed

    def parsed(self) -> Any:
        """Raises `OptionError` if an option is not valid."""
        return self._options.parse(self.entered(), self._owner or _("This form"), typed=False)

    def values(self) -> dict[str, Any]:
        checked = self.parsed().to_dict()
        return {name: checked[name] for name in self.entered()}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        field = self._fields.get(self._focused_name() or "")
        return action != "browse" or bool(
            field and (field.name in self._paths or (self._owner and self._is_wide(field)))
        )

    def action_browse(self, name: str | None = None) -> None:
        control = self.query_one(f"#option-{name or self._focused_name()}", Input)

        def chosen(path: str | None) -> None:
            control.value = path or control.value
            control.focus()

        self.app.push_screen(PathDialog(_("Choose a file"), control.value), chosen)

    @on(Button.Pressed)
    def _browse(self, event: Button.Pressed) -> None:
        event.stop()
        self.action_browse(event.button.name)

    @on(Input.Changed)
    @on(Select.Changed)
    @on(Checkbox.Changed)
    def _edited(self, event: Input.Changed | Select.Changed | Checkbox.Changed) -> None:
        event.stop()
        self._explain()
        field = self._fields[str(event.control.id).removeprefix("option-")]
        self._typing = isinstance(event.control, Input) and field.type is str and event.control.has_focus
        self.post_message(self.Changed(self, not self._typing))

    @on(Input.Submitted)
    @on(DescendantBlur)
    def _settled(self) -> None:
        if self._typing:
            self._typing = False
            self.post_message(self.Changed(self, True))

    @on(DescendantFocus)
    def _explain(self) -> None:
        name, typed = self._focused_name(), self.entered()
        try:
            if all(field.name in typed for field in self._fields.values() if field.required) and typed:
                self.parsed()
        except lx.OptionError as error:
            self._help.fail(error)
        else:
            self._help.say(_(self._fields[name].help) if name else "")

    def _focused_name(self) -> str | None:
        return next((name for name, control in self._controls.items() if control is self.screen.focused), None)

    def _is_wide(self, field: lx.OptionField) -> bool:
        return field.type is str and not field.choices and field.name not in self._short

    def _row(self, name: str) -> Horizontal:
        browse = [Button(_("Browse"), name=name, compact=True)] if name in self._paths else []
        for button in browse:
            button.can_focus = False
        label = Label(plain(name if self._owner else _(name.replace("_", " "))))
        return Horizontal(label, self._controls[name], *browse, classes="field")


def _control(field: lx.OptionField, value: Any, of_plugin: bool) -> Input | Checkbox | Select[Any]:
    name = f"option-{field.name}"
    if not field.many and (field.choices or (field.type is bool and field.default is None)):
        choices = list(dict.fromkeys([*([] if field.required else [field.default]), *(field.choices or (True, False))]))
        labelled = [(plain(_("auto") if choice is None else str(choice)), choice) for choice in choices]
        return Select(
            labelled, allow_blank=False, value=value if value in choices else choices[0], compact=True, id=name
        )
    if field.type is bool and not field.many:
        return Checkbox(value=field.default if value is None else value, compact=True, id=name)
    return Input(_typed(value), _placeholder(field, of_plugin), compact=True, id=name)


def _placeholder(field: lx.OptionField, of_plugin: bool) -> str:
    if field.required:
        return _("required")
    if field.default is None and of_plugin:
        return _("auto")
    return _typed(field.default) or ("a, b, …" if field.many else "")


def _items(text: str) -> list[str]:
    r"""Commas separate the items of a list, and \, is a comma inside one."""
    return [re.sub(r"\\([,，])", r"\1", item.strip()) for item in _COMMA.split(text) if item.strip()]


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(re.sub("([,，])", r"\\\1", str(item)) for item in value)
    return "" if value is None else str(value)
