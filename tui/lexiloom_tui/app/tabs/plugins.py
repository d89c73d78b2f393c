"""Plugins: what is installed, from which package, with its options, and what failed and why."""

from textual import on
from textual.app import ComposeResult

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, Row, Table
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.app.widgets.pages import Page
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.display import plain


class PluginsTab(Page):
    FIRST_FOCUS = "Sheet"

    def compose(self) -> ComposeResult:
        self._list, self._details = Sheet(id="installed"), Answer()
        self._details.add_class("box")
        self._entries: list[tuple[lx.Plugin, lx.Spec | None]] = []
        yield from (self._list, self._details)

    def update(self) -> None:
        plugins = lx.registry().plugins
        working = [(plugin, spec) for plugin in plugins for spec in plugin.specs]
        self._entries = [(plugin, None) for plugin in plugins if plugin.error]
        self._entries += sorted(working, key=lambda entry: (entry[1].kind, entry[1].name))
        rows = [
            (
                _(spec.kind) if spec else _("FAILED"),
                (spec or plugin).name,
                f"{plugin.package} {plugin.version}",
                _(spec.summary) if spec else plugin.error,
            )
            for plugin, spec in self._entries
        ]
        self._list.show(Table([Column(title) for title in (_("kind"), _("name"), _("package"), _("summary"))], rows))
        self._list.move_to(0)

    @on(Sheet.Highlighted)
    def _explain(self, event: Sheet.Highlighted) -> None:
        if event.sheet is not self._list:
            field = event.row
            self._details.status.say(f"{field[0]}: {field[2]} ({field[3]})")
            return
        plugin, spec = self._entries[self._list.cursor]
        self._details.border_title = plain((spec or plugin).name).markup
        self._details.show(_options_table(spec) if spec else Table(note=str(plugin.error), is_error=True))


def _options_table(spec: lx.Spec) -> Table:
    option_sets = spec.option_sets()
    rows: list[Row] = []
    for use, options in option_sets.items():
        suffix = f" ({_(use)})" if use == "training" and len(option_sets) > 1 else ""
        rows += [(field.name + suffix, repr(field.default), _(field.help), field.accepts) for field in options.fields()]
    columns = [Column(title) for title in (_("option"), _("default"), _("meaning"), _("accepts"))]
    return Table(columns if rows else [], rows, _(spec.summary))
