"""The base of widgets that draw their own lines and change with every key."""

from rich.style import Style
from textual.geometry import Size
from textual.scroll_view import ScrollView

_SECONDS_BEFORE_LAYOUT = 0.05


class Lines(ScrollView):
    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self._extent = Size()
        self._looks: dict[str, Style] = {}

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
        self.refresh()

    def settle(self) -> None:
        self.virtual_size = self._extent
