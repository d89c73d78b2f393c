"""Train: one file, and all that can be made of it with the current pipeline."""

from functools import partial
from typing import Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from lexiloom_tui.app.language import _
from lexiloom_tui.app.tabs.corpus import WordsView
from lexiloom_tui.app.tabs.file_view import FileView
from lexiloom_tui.app.tabs.learning import FitView, TrainView
from lexiloom_tui.app.tabs.predict import PredictView
from lexiloom_tui.app.widgets.file_picker import FilePicker
from lexiloom_tui.app.widgets.pages import Page, Pages


class TrainTab(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "view('run')", "Run", id="train.start", tooltip="Do what this view is for"),
        Binding("ctrl+g", "view('resume')", show=False, id="train.resume"),
        Binding("escape", "view('stop')", "Stop", id="train.stop"),
    ]

    def compose(self) -> ComposeResult:
        self.picker = FilePicker(self.session.state.file)
        views: dict[str, tuple[str, type[FileView]]] = {
            "vectors": (_("Vectors"), TrainView),
            "words": (_("Words"), WordsView),
            "classifier": (_("Classifier"), FitView),
            "predict": (_("Predict"), PredictView),
        }
        self.views = Pages({name: (title, partial(view, self.picker)) for name, (title, view) in views.items()})
        yield from (self.picker, self.views)

    @property
    def _view(self) -> Any:
        return self.views.current

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "view":
            return bool(self._view) and (parameters != ("stop",) or self._view.status.job.running)
        return super().check_action(action, parameters)

    async def action_view(self, action: str) -> None:
        if hasattr(self._view, f"action_{action}"):
            await self._view.run_action(action)

    @on(Pages.Shown)
    def _shown(self, event: Pages.Shown) -> None:
        event.stop()
        self.picker.set_class(not self._view.SHOWS_FIRST_ROWS, "-brief")

    @on(FilePicker.Changed)
    def _file_changed(self) -> None:
        self.picker.remove_class("-busy")
        self.session.state.file = self.picker.form.entered().get("file", "")
        self._view.update()

    @on(FilePicker.Confirmed)
    def _go_on(self) -> None:
        for button in self._view.query("#start") if self.picker.has_focus_within else ():
            button.focus()
