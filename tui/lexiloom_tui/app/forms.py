"""A form for any options class."""

from typing import Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Grid, Horizontal, Vertical
from textual.events import DescendantFocus
from textual.widgets import Checkbox, Input, Label, Select

import lexiloom as lx
from lexiloom_tui.app.status import Status
from lexiloom_tui.display import plain


class OptionsForm(Vertical):
    """Checks as the user types, and shows the help of the option that has the focus."""

    DEFAULT_CSS = """
    OptionsForm { height: auto; }
    OptionsForm > Grid { height: auto; grid-size: 3; grid-rows: 1; grid-gutter: 0 2; }
    OptionsForm > Status { min-height: 2; }
    """

    def __init__(self, options: type[lx.Options], owner: str) -> None:
        super().__init__()
        self._options = options
        self._owner = owner
        self._fields = {field.name: field for field in options.fields()}
        self._controls = {name: _control(field) for name, field in self._fields.items()}

    def compose(self) -> ComposeResult:
        with Grid():
            for name, control in self._controls.items():
                yield Horizontal(Label(name), control, classes="field")
        yield Status()

    def values(self) -> dict[str, Any]:
        """The options that were filled in. Raises `OptionError` if one is not valid."""
        given: dict[str, Any] = {}
        for name, control in self._controls.items():
            if not isinstance(control, Input):
                given[name] = control.value
            elif text := control.value.strip():
                given[name] = [item.strip() for item in text.split(",")] if self._fields[name].many else text
        checked = self._options.parse(given, self._owner, typed=False).to_dict()
        return {name: checked[name] for name in given}

    @on(Input.Changed)
    @on(DescendantFocus)
    def _check(self) -> None:
        status = self.query_one(Status)
        try:
            self.values()
        except lx.OptionError as error:
            status.fail(error)
        else:
            focused = [name for name, control in self._controls.items() if control is self.screen.focused]
            status.say("".join(f"{name}: {self._fields[name].help}" for name in focused))


def _control(field: lx.OptionField) -> Input | Checkbox | Select[Any]:
    name = f"option-{field.name}"
    if not field.many and (field.choices or (field.type is bool and field.default is None)):
        choices = dict.fromkeys([*([] if field.required else [field.default]), *(field.choices or (True, False))])
        labelled = [(plain("auto" if choice is None else str(choice)), choice) for choice in choices]
        return Select(labelled, allow_blank=False, compact=True, id=name)
    if field.type is bool and not field.many:
        return Checkbox(value=field.default, compact=True, id=name)
    hint = "required" if field.required else "auto" if field.default is None else str(field.default)
    return Input(placeholder="a, b, …" if field.many else hint, compact=True, id=name)
