"""A form for any options class: a plugin's, or one of the app's own."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from rich.cells import cell_len
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Grid, Horizontal, Vertical
from textual.events import DescendantBlur, DescendantFocus, Resize
from textual.message import Message
from textual.widgets import Button, Checkbox, Input, Label, Select, Static

import lexiloom as lx
from lexiloom_tui.app.dialogs import PathDialog
from lexiloom_tui.app.language import _
from lexiloom_tui.app.widgets.labels import folded_options, label_of
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.app.widgets.ticks import TickBox
from lexiloom_tui.display import plain

_CELL_WIDTH = 37
_LABEL_WIDTH = 14
_WIDTH_FOR_HELP = 100
_COMMA = re.compile(r"(?<!\\)[,，]")

ColumnName = Annotated[str | int | None, lx.option("For a table: a heading, or a position from 0.")]
Sheet = Annotated[str | int | None, lx.option("For a workbook. By default, the first that has the column.")]
Encoding = Annotated[str | None, lx.option("By default it is detected.")]


class OptionsForm(Vertical):
    """Checks as the user types. Each option's help stands beside it if there is room, and else below the form.

    A text option takes a whole line, unless it is `short`. `paths` get a button to browse with. `folded` ones wait
    behind a button, as do those of the `extra` class; a plugin's form folds all but its usual ones.
    """

    DEFAULT_CSS = """
    OptionsForm, OptionsForm Vertical, OptionsForm .foot { height: auto; }
    OptionsForm Grid { height: auto; grid-size: 2; grid-rows: auto; grid-gutter: 0 2; }
    OptionsForm .help { display: none; width: 2fr; margin-left: 2; color: $text-muted; }
    OptionsForm.-roomy .help { display: block; }
    OptionsForm .foot > Status { width: 1fr; }
    OptionsForm .foot > Button { margin-right: 1; min-width: 3; background: transparent; color: $text-primary; }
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
        folded: Collection[str] = (),
        without: Collection[str] = (),
        extra: type[lx.Options] = lx.Options,
    ) -> None:
        """Without an `owner`, the options are the app's own."""
        super().__init__()
        self._options, self._owner, self._paths, self._short = options, owner, paths, short
        self._extra = [field.name for field in extra.fields()]
        self._fields = {field.name: field for field in options.fields() + extra.fields() if field.name not in without}
        self._controls = {
            name: _control(field, (given or {}).get(name), bool(owner) and name not in self._extra)
            for name, field in self._fields.items()
        }
        folded = [*(folded_options(options.fields()) if owner else folded), *self._extra]
        self._folded = [name for name in self._fields if name in folded]
        self._rest = Vertical(*self._rows(self._folded))
        self._rest.display = any(name in (given or {}) for name in self._folded)
        self._fold = Button(self._fold_label(), compact=True, classes="fold")
        self._help = Status()
        self._typing = False

    def compose(self) -> ComposeResult:
        yield from self._rows([name for name in self._fields if name not in self._folded])
        yield self._rest
        yield Horizontal(*([self._fold] if self._folded else []), self._help, classes="foot")

    def on_resize(self, event: Resize) -> None:
        is_roomy = event.size.width >= _WIDTH_FOR_HELP and bool(self._owner)
        self.set_class(is_roomy, "-roomy")
        for grid in self.query(Grid):
            grid.styles.grid_size_columns = 1 if is_roomy else max(1, event.size.width // _CELL_WIDTH)
        self._explain()

    def fill(self, name: str, text: str) -> None:
        self.query_one(f"#option-{name}", Input).value = text

    def focus_first(self) -> bool:
        """Go to the first required option, or else the first in view. False if there is none."""
        shown = [name for name in self._fields if name not in self._folded]
        for name in sorted(shown, key=lambda name: (not self._fields[name].required, not self._is_wide(name)))[:1]:
            self.screen.set_focus(self._controls[name])
        return bool(shown)

    def entered(self) -> dict[str, Any]:
        """What differs from the defaults, as it was typed."""
        return {name: value for name, value in self._typed().items() if name not in self._extra}

    def extra_values(self) -> dict[str, Any]:
        return {name: value for name, value in self._typed().items() if name in self._extra}

    def parsed(self) -> Any:
        """Raises `OptionError` if an option is not valid."""
        return self._options.parse(self.entered(), self._owner or _("This form"), typed=False)

    def values(self) -> dict[str, Any]:
        checked = self.parsed().to_dict()
        return {name: checked[name] for name in self.entered()}

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        name = self._focused_name()
        return action != "browse" or bool(name and (name in self._paths or (self._owner and self._is_wide(name))))

    def action_browse(self, name: str | None = None) -> None:
        control = self.query_one(f"#option-{name or self._focused_name()}", Input)

        def chosen(path: str | None) -> None:
            control.value = path or control.value
            control.focus()

        self.app.push_screen(PathDialog(_("Choose a file"), control.value), chosen)

    @on(Button.Pressed)
    def _pressed(self, event: Button.Pressed) -> None:
        event.stop()
        if event.button is not self._fold:
            self.action_browse(event.button.name)
            return
        self._rest.display = not self._rest.display
        self._fold.label = self._fold_label()
        if self._rest.display:
            self._rest.query("Input, Select, Checkbox").first().focus()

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
        """The help stays, since a form that shrank now would move a button from under the mouse."""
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
            self._help.say(self._help_of(name) if name and not self.has_class("-roomy") else "")

    def _help_of(self, name: str) -> str:
        """With the name that the option has in a spec, on the command line and in Python."""
        return f"{name}: {_(self._fields[name].help)}" if self._owner else _(self._fields[name].help)

    def _typed(self) -> dict[str, Any]:
        typed: dict[str, Any] = {}
        for name, control in self._controls.items():
            if not isinstance(control, Input):
                if control.is_mounted and control.value != self._fields[name].default:
                    typed[name] = control.value
            elif control.value.strip():
                typed[name] = _items(control.value) if self._fields[name].many else control.value.strip()
        return typed

    def _fold_label(self) -> str:
        return f"▾ {_('Fewer')}" if self._rest.display else f"▸ {_('{count} more', count=len(self._folded))}"

    def _focused_name(self) -> str | None:
        focused = self.screen.focused if self.is_attached else None
        return next((name for name, control in self._controls.items() if control is focused), None)

    def _is_wide(self, name: str) -> bool:
        field = self._fields[name]
        return field.type is str and not field.choices and name not in self._short

    def _rows(self, names: list[str]) -> list[Horizontal | Grid]:
        narrow = [self._row(name) for name in names if not self._is_wide(name)]
        return [*(self._row(name) for name in names if self._is_wide(name)), *([Grid(*narrow)] if narrow else [])]

    def _row(self, name: str) -> Horizontal:
        browse = [Button(_("Browse"), name=name, compact=True)] if name in self._paths else []
        for button in browse:
            button.can_focus = False
        label = Label(plain(label_of(name)))
        label.styles.width = max(_LABEL_WIDTH, *(cell_len(label_of(other)) + 1 for other in self._fields))
        beside = [Static(plain(self._help_of(name)), classes="help")] if self._owner else []
        return Horizontal(label, self._controls[name], *browse, *beside, classes="field")


def _control(field: lx.OptionField, value: Any, of_plugin: bool) -> Input | Checkbox | Select[Any]:
    name = f"option-{field.name}"
    if not field.many and (field.choices or (field.type is bool and field.default is None)):
        choices = list(dict.fromkeys([*([] if field.required else [field.default]), *(field.choices or (True, False))]))
        labelled = [(plain(_("auto") if choice is None else str(choice)), choice) for choice in choices]
        return Select(
            labelled, allow_blank=False, value=value if value in choices else choices[0], compact=True, id=name
        )
    if field.type is bool and not field.many:
        return TickBox(value=field.default if value is None else value, compact=True, id=name)
    return Input(_as_text(value), _placeholder(field, of_plugin), compact=True, id=name)


def _placeholder(field: lx.OptionField, of_plugin: bool) -> str:
    if field.required:
        return _("required")
    if field.default is None and of_plugin:
        return _("auto")
    return _as_text(field.default) or (", ".join(map(str, field.choices or ("a", "b", "…"))) if field.many else "")


def _items(text: str) -> list[str]:
    r"""Commas separate the items of a list, and \, is a comma inside one."""
    return [re.sub(r"\\([,，])", r"\1", item.strip()) for item in _COMMA.split(text) if item.strip()]


def _as_text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(re.sub("([,，])", r"\\\1", str(item)) for item in value)
    return "" if value is None else str(value)
