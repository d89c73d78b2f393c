"""The base of widgets that draw their own lines and change with every key."""

from rich.style import Style
from textual.geometry import Region, Size
from textual.scroll_view import ScrollView
from textual.strip import Strip

_SECONDS_BEFORE_LAYOUT = 0.05


class Lines(ScrollView):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._extent = Size()
        self._looks: dict[str, Style] = {}
        self._drawn: dict[int, Strip] = {}

    def draw_line(self, y: int) -> Strip:
        raise NotImplementedError

    def render_line(self, y: int) -> Strip:
        line = self._drawn[y] = self.draw_line(y)
        return line

    def look(self, component: str = "") -> Style:
        """A component's style, or the widget's own. Textual works the latter out afresh at each use."""
        if component not in self._looks:
            self._looks[component] = self.get_component_rich_style(component) if component else self.rich_style
        return self._looks[component]

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._looks = {}

    def redraw(self, extent: Size) -> None:
        """The scroll bar follows a moment later, since a new layout costs more than all the rest of a keystroke."""
        if extent != self._extent:
            self._extent = extent
            self.set_timer(_SECONDS_BEFORE_LAYOUT, self.settle)
        # Typing mostly changes only the last lines, or none in view.
        width, height = self.size
        first = next((y for y in range(height) if self._drawn.get(y) != self.draw_line(y)), height)
        if first < height:
            self.refresh(Region(0, first, width, height - first))

    def settle(self) -> None:
        self.virtual_size = self._extent
