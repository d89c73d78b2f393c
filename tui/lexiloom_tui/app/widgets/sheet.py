"""A table that draws only the rows in view. Textual's DataTable measures every cell, too slow for a vocabulary."""

from dataclasses import dataclass
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.color import Color
from textual.geometry import Region, Size
from textual.message import Message
from textual.strip import Strip

from lexiloom_tui.app.tables import Column, Row, Table
from lexiloom_tui.app.widgets.lines import Lines
from lexiloom_tui.display import score_bar, token_label, visible

_ROWS_TO_MEASURE = 60
_MIN_TEXT_WIDTH, _MAX_BAR_WIDTH = 10, 50
_GAP = "  "


class Sheet(Lines, can_focus=True):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"sheet--{part}" for part in ("heading", "cursor", "bar", "number", "key")}
    DEFAULT_CSS = """
    Sheet { height: 1fr; scrollbar-size: 1 1; overflow-y: scroll; }
    Sheet > .sheet--heading { color: $text-muted; text-style: bold; }
    Sheet > .sheet--bar { color: $primary; }
    Sheet > .sheet--key { color: $text-accent; text-style: bold; }
    Sheet > .sheet--number { color: $text-muted; }
    Sheet > .sheet--cursor { background: $primary 35%; text-style: bold; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "select", show=False),
        Binding("up", "move(-1)", show=False),
        Binding("down", "move(1)", show=False),
        Binding("pageup", "page(-1)", show=False),
        Binding("pagedown", "page(1)", show=False),
        Binding("home", "move(-1_000_000_000)", show=False),
        Binding("end", "move(1_000_000_000)", show=False),
    ]

    @dataclass
    class Highlighted(Message):
        sheet: "Sheet"
        row: Row

    @dataclass
    class Selected(Message):
        sheet: "Sheet"
        row: Row

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.table = Table()
        self.cursor = 0
        self.marks_a_row = False
        """Whether the cursor shows without the focus too."""
        self._widths: list[int] = []
        self._numeric: list[bool] = []
        self._bar_width = 0
        self._coldest = 0.0

    def show(self, table: Table) -> None:
        self.table, self.cursor = table, 0
        self._measure()
        if self.scroll_y:
            self.scroll_to(y=0, animate=False, immediate=True)

    def move_to(self, row: int) -> None:
        if self.table.rows:
            self.cursor = max(0, min(row, len(self.table.rows) - 1))
            self.settle()
            self.scroll_to_region(Region(self.scroll_offset.x, self.cursor, 1, 2), animate=False, immediate=True)
            self.refresh()
            self.post_message(self.Highlighted(self, self.table.rows[self.cursor]))

    def action_move(self, rows: int) -> None:
        if self.cursor == 0 and rows == -1:
            self.screen.focus_previous()
        self.move_to(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self.move_to(self.cursor + pages * (self.size.height - 1))

    def action_select(self) -> None:
        if self.table.rows:
            self.post_message(self.Selected(self, self.table.rows[self.cursor]))

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at and 0 < at.y <= len(self.table.rows) - self.scroll_offset.y:
            self.move_to(self.scroll_offset.y + at.y - 1)
            self.action_select()

    def on_resize(self) -> None:
        self._measure()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._measure(wider_only=True)

    def draw_line(self, y: int) -> Strip:
        index, columns = self.scroll_offset.y + y - 1, self.table.columns
        segments = []
        if y == 0:
            segments = [
                Segment(self._fit(at, visible(c.title)) + _GAP, self.look("sheet--heading"))
                for at, c in enumerate(columns)
            ]
        elif index < len(self.table.rows):
            for at, value in enumerate(self.table.rows[index]):
                text = self._fit(at, _text(value, columns[at]))
                style = self.look("sheet--number") if isinstance(value, int) else self.look()
                if columns[at].look == "key":
                    style = self.look("sheet--key")
                if columns[at].look == "heat" and isinstance(value, float):
                    style = self._heat(value)
                segments += Segment(text, style), Segment(_GAP, self.look())
                if columns[at].look in ("bar", "share") and self._bar_width:
                    bar = score_bar(value if isinstance(value, float) else 0, self._bar_width)
                    segments.append(Segment(bar.ljust(self._bar_width), self.look("sheet--bar")))
        line = Strip(segments).crop_extend(self.scroll_offset.x, self.scroll_offset.x + self.size.width, self.look())
        if y and index == self.cursor and (self.has_focus or self.marks_a_row) and self.table.rows:
            cursor = Style(bgcolor=self.look("sheet--cursor").bgcolor, bold=True)
            return Strip(Segment.apply_style(line, post_style=cursor), line.cell_length)
        return line

    def _measure(self, wider_only: bool = False) -> None:
        """Columns fit the rows around those in view. The widest text gives way first, and bars take what is left."""
        rows, columns = self.table.rows, self.table.columns
        first = self.scroll_offset.y if wider_only else 0
        sample = [rows[at] for at in range(first, min(len(rows), first + max(_ROWS_TO_MEASURE, self.size.height)))]
        widths = [
            max([cell_len(column.title), *(cell_len(_text(row[at], column)) for row in sample)])
            for at, column in enumerate(columns)
        ]
        if wider_only:
            widths = list(map(max, widths, self._widths, strict=False))
        self._numeric = [any(isinstance(row[at], int | float) for row in sample) for at in range(len(columns))]
        room = self.size.width - 1 - len(_GAP) * len(columns)
        texts = [at for at, numeric in enumerate(self._numeric) if not numeric]
        limit = max([_MIN_TEXT_WIDTH, *(min(widths[at], room) for at in texts)])
        while (
            limit > _MIN_TEXT_WIDTH and sum(min(w, limit) if at in texts else w for at, w in enumerate(widths)) > room
        ):
            limit -= 1
        self._widths = [min(width, limit) if at in texts else width for at, width in enumerate(widths)]
        bars = sum(column.look in ("bar", "share") for column in columns)
        self._bar_width = max(0, min(_MAX_BAR_WIDTH, (room - sum(self._widths)) // max(bars, 1)))
        heats = [row[at] for row in sample for at, column in enumerate(columns) if column.look == "heat"]
        self._coldest = min((value for value in heats if isinstance(value, float)), default=0.0)
        width = sum(self._widths) + len(_GAP) * (len(columns) - 1)
        self.redraw(Size(width if width >= self.size.width else 0, max(len(rows) + 1, self.size.height - 1)))

    def _fit(self, column: int, text: str) -> str:
        width = self._widths[column]
        spare = width - cell_len(text)
        if self.table.columns[column].look == "before":  # What leads up to a word is cut at its start.
            return set_cell_size(text[::-1], width)[::-1]
        if spare < 0:
            return set_cell_size(text, width - 1) + "…"
        return " " * spare + text if self._numeric[column] else text + " " * spare

    def _heat(self, value: float) -> Style:
        warmth = (value - min(self._coldest, 0.9)) / (1 - min(self._coldest, 0.9))
        shade = self.background_colors[1].blend(Color.parse(self.app.theme_variables["accent"]), 0.08 + 0.85 * warmth)
        return Style.from_color(shade.get_contrast_text(1).rich_color, shade.rich_color)


def _text(value: object, column: Column) -> str:
    if isinstance(value, float):
        if column.look in ("share", "percent"):
            return f"{value:.1%}"
        return f"{value:.1e}" if column.look == "plain" and 0 < abs(value) < 0.001 else f"{value:.3f}"
    if isinstance(value, int):
        return str(value) if column.look == "token" else f"{value:,}"
    return "" if value is None else token_label(str(value)) if column.look == "token" else visible(str(value)[:500])
