"""Boxes that show a tick when they are chosen. Textual's own show an X either way, and differ only in colour."""

from rich.segment import Segment
from textual.strip import Strip
from textual.widgets import Checkbox, SelectionList

_TICK, _EMPTY = "✓", "·"


class TickBox(Checkbox):
    DEFAULT_CSS = "TickBox { width: 1fr; text-overflow: clip; background: transparent; }"

    @property
    def BUTTON_INNER(self) -> str:  # type: ignore[override]
        return _TICK if self.value else _EMPTY


class TickList[Value](SelectionList[Value]):
    def render_line(self, y: int) -> Strip:
        line, at = super().render_line(y), self.scroll_offset.y + y
        if at >= self.option_count:
            return line
        left, inner, *rest = line
        mark = _TICK if self.get_option_at_index(at).value in self.selected else _EMPTY
        return Strip([left, Segment(mark, inner.style), *rest])
