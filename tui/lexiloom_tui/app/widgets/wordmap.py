"""Words on a plane, each written as near to its place as it can be without covering another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from textual import events
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

import lexiloom as lx
from lexiloom_tui.display import token_label

_MAX_LABEL_WIDTH = 16
_NEAREST = 8
_NUDGES = sorted(((x, y) for x in range(-10, 11) for y in range(-3, 4)), key=lambda by: by[0] ** 2 + 6 * by[1] ** 2)


class WordMap(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"map--asked", "map--near", "map--far"}
    DEFAULT_CSS = """
    WordMap { height: 1fr; }
    WordMap > .map--asked { color: $text-accent; background: $accent-muted; text-style: bold; }
    WordMap > .map--near { color: $text-primary; text-style: bold; }
    WordMap > .map--far { color: $text-muted; }
    """

    @dataclass
    class Clicked(Message):
        word: str

    def __init__(self) -> None:
        super().__init__()
        self._points: Sequence[lx.Point] = ()
        self._asked = 0
        self.save_figure: Callable[[str], object] | None = None
        """Draws the same words into a file."""
        self._labels: dict[int, list[tuple[int, str, int]]] = {}  # For each line: the column, the text and the rank.

    def show(self, points: Sequence["lx.Point"], asked: int = 1) -> None:
        """The first `asked` points are the query's own, and the rest come nearest first."""
        self._points, self._asked, self.save_figure = points, asked, None
        self.on_resize()

    def on_resize(self) -> None:
        (width, height), self._labels = self.size, {}
        across, down = _scaled([point.x for point in self._points]), _scaled([-point.y for point in self._points])
        for rank, (point, x, y) in enumerate(zip(self._points, across, down, strict=True)):
            label = token_label(point.label)
            label = label if len(label) <= _MAX_LABEL_WIDTH else f"{label[: _MAX_LABEL_WIDTH - 1]}…"
            size = cell_len(label)
            for dx, dy in _NUDGES:
                column, line = round(x * (width - size)) + dx, round(y * (height - 1)) + dy
                others = self._labels.setdefault(line, [])
                clear = all(column + size + 1 < at or at + cell_len(text) + 1 < column for at, text, _ in others)
                if clear and 0 <= line < height and 0 <= column <= width - size:
                    others.append((column, label, rank))
                    break
        self.refresh()

    def render_line(self, y: int) -> Strip:
        segments, used = [], 0
        for column, label, rank in sorted(self._labels.get(y, [])):
            look = "asked" if rank < self._asked else "near" if rank < self._asked + _NEAREST else "far"
            segments.append(Segment(" " * (column - used), self.rich_style))
            segments.append(Segment(label, self.get_component_rich_style(f"map--{look}")))
            used = column + cell_len(label)
        return Strip(segments).crop_extend(0, self.size.width, self.rich_style)

    def on_click(self, event: events.Click) -> None:
        if at := event.get_content_offset(self):
            for column, label, rank in self._labels.get(at.y, []):
                if column <= at.x < column + cell_len(label):
                    self.post_message(self.Clicked(self._points[rank].label))


def _scaled(values: list[float]) -> list[float]:
    low, high = min(values, default=0), max(values, default=0)
    return [(value - low) / (high - low) if high > low else 0.5 for value in values]
