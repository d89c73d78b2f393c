"""The line that says what happened."""

from textual.content import Content
from textual.widgets import Static

import lexiloom as lx
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _, explain
from lexiloom_tui.display import plain, visible
from lexiloom_tui.meter import Meter


class Status(Static):
    """Its `job` reports here, and stops when the line goes away."""

    DEFAULT_CSS = """
    Status { height: auto; min-height: 1; max-height: 6; color: $text-muted; }
    Status.-error { color: $text-error; }
    """

    def __init__(self, message: str = "", id: str | None = None) -> None:
        super().__init__(plain(message), id=id)
        self.job = Job(self, self.fail, self.follow)
        self._meter: Meter | None = None
        self._wraps = True

    def on_unmount(self) -> None:
        self.job.cancel()

    def say(self, message: str, error: bool = False) -> None:
        text = Content(visible(message))
        wrapped, self._wraps = self._wraps, text.cell_length > self.size.width
        if error != self.has_class("-error"):
            self.toggle_class("-error")
        self.update(
            text, layout=wrapped or self._wraps or not message
        )  # A new layout costs more than all the rest of a keystroke.

    def fail(self, error: Exception) -> None:
        self.say(explain(error), error=True)

    def follow(self, event: lx.Progress) -> None:
        if self._meter is None or self._meter.stage != event.stage or event.done < self._meter.first_done:
            self._meter = Meter(event)
        self.say(f"{_(event.stage)}…  {self._meter.describe(event, _)}")

    def stop(self) -> None:
        if self.job.running:
            self.job.cancel()
            self.say(_("Stopped."))
