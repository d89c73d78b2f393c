"""The loss, as training goes on."""

import time

from textual_plotext import PlotextPlot

from lexiloom_tui.app.language import _

_MAX_POINTS = 400
_SECONDS_BETWEEN_DRAWINGS = 0.5


class Curve(PlotextPlot):
    def __init__(self) -> None:
        super().__init__()
        self.border_title = _("Loss")
        self._points: list[tuple[float, float]] = []
        self._drawn = 0.0
        self.clear()

    def clear(self) -> None:
        self._points = []
        self._draw()

    def add(self, share_done: float, loss: float) -> None:
        if not self._points or share_done - self._points[-1][0] > 1 / _MAX_POINTS or len(self._points) < 20:
            self._points.append((share_done, loss))
            if time.monotonic() - self._drawn > _SECONDS_BETWEEN_DRAWINGS or share_done > 0.9:
                self._draw()

    def _draw(self) -> None:
        self._drawn = time.monotonic() if len(self._points) > 1 else 0.0  # The second point is drawn without a wait.
        self.plt.clear_data()
        self.plt.frame(False)
        if self._points:
            self.plt.plot(
                [share for share, _loss in self._points], [loss for _share, loss in self._points], marker="braille"
            )
            self.plt.xlim(0, 1)
            self.plt.xticks([0, 0.25, 0.5, 0.75, 1], ["0", "25%", "50%", "75%", "100%"])
            self.plt.yfrequency(3)
        self.refresh()
