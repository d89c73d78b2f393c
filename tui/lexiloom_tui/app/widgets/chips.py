"""Tokens as coloured chips that flow like text."""

from collections.abc import Sequence
from typing import ClassVar

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Size
from textual.strip import Strip

from lexiloom_tui.app.widgets.lines import Lines
from lexiloom_tui.display import token_label

_COLOURS = ["first", "second", "third"]


class Chips(Lines, can_focus=False):
    COMPONENT_CLASSES: ClassVar[set[str]] = {f"chips--{name}" for name in [*_COLOURS, "unknown"]}
    DEFAULT_CSS = """
    Chips { height: 1fr; scrollbar-size: 1 1; overflow: hidden auto; }
    Chips > .chips--first { color: $text-primary; background: $primary-muted; }
    Chips > .chips--second { color: $text-success; background: $success-muted; }
    Chips > .chips--third { color: $text-warning; background: $warning-muted; }
    Chips > .chips--unknown { color: $text; background: $error; text-style: bold underline; }
    """

    def __init__(self) -> None:
        super().__init__()
        self._tokens: Sequence[str] = ()
        self._unknown: str | None = None
        self._line_starts = [0]

    def show(self, tokens: Sequence[str], unknown: str | None = None) -> None:
        self._tokens, self._unknown = tokens, unknown
        self.on_resize()

    def on_resize(self) -> None:
        self._line_starts, used, room = [0], 0, max(self.size.width - 1, 1)
        widths = {token: cell_len(token_label(token)) for token in set(self._tokens)}
        for at, token in enumerate(self._tokens):
            if used and used + widths[token] > room:
                self._line_starts.append(at)
                used = 0
            used += widths[token] + 1
        self.redraw(Size(0, max(len(self._line_starts), self.size.height)))

    def draw_line(self, y: int) -> Strip:
        line, plain = y + self.scroll_offset.y, self.look()
        first, past = [*self._line_starts[line : line + 2], len(self._tokens), len(self._tokens)][:2]
        segments: list[Segment] = []
        for at, token in enumerate(self._tokens[first:past], first):
            look = "unknown" if token == self._unknown else _COLOURS[at % len(_COLOURS)]
            segments += (
                Segment(token_label(token), self.look(f"chips--{look}")),
                Segment(" ", plain),
            )
        return Strip(segments).crop_extend(0, self.size.width, plain)
