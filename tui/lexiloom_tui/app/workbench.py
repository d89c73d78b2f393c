"""The app: its tabs, and opening and saving models."""

from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar

from textual import on, work
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer, TabbedContent, TabPane

import lexiloom as lx
from lexiloom_tui.app.dialogs import Confirm, PathDialog
from lexiloom_tui.app.explore import ExploreTab, OpenModel
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.tokenize import TokenizeTab
from lexiloom_tui.app.train import TrainTab
from lexiloom_tui.display import error_message, visible

_FIRST_INPUT = {"explore": "#query", "tokenize": "#text", "train": "#corpus"}


class Workbench(App[None]):
    TITLE = "lexiloom"
    CSS_PATH = "workbench.tcss"
    AUTO_FOCUS = "Input, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f1", "show('explore')", show=False, id="tab.explore"),
        Binding("f2", "show('tokenize')", show=False, id="tab.tokenize"),
        Binding("f3", "show('train')", show=False, id="tab.train"),
        Binding("ctrl+o", "open", "Open", id="model.open", tooltip="Open a model file"),
        Binding("ctrl+s", "save", "Save", id="model.save", tooltip="Save the model that is being explored"),
        Binding("ctrl+q", "quit", "Quit", id="app.quit", priority=True),
    ]

    def __init__(self, models: Sequence[tuple[str, "lx.Model"]] = (), query: str = "") -> None:
        super().__init__()
        self._first_models = models
        self._first_query = query
        self._explore = ExploreTab()
        self._tabs = TabbedContent(initial="explore" if models else "tokenize")

    def compose(self) -> ComposeResult:
        with self._tabs:
            yield TabPane("F1 Explore", self._explore, id="explore")
            yield TabPane("F2 Tokenize", TokenizeTab(), id="tokenize")
            yield TabPane("F3 Train", TrainTab(), id="train")
        yield Footer()

    def on_mount(self) -> None:
        for name, model in self._first_models:
            self._explore.add(OpenModel(name, model), self._first_query)
        self.action_show("explore" if self._first_models else "tokenize")

    def action_show(self, tab: str) -> None:
        self._tabs.query_one(_FIRST_INPUT[tab]).focus()
        self._tabs.active = tab

    @work
    async def action_open(self) -> None:
        if path := await self.push_screen_wait(PathDialog("Open a model")):
            self._job().start(lambda: lx.load(path), lambda model: self._explore_new(OpenModel(Path(path).name, model)))

    @work
    async def action_save(self) -> None:
        opened = self._explore.current
        if opened is None:
            self.notify("There is no model to save yet.")
            return
        path = await self.push_screen_wait(PathDialog("Save the model as", f"{Path(opened.name).stem}.loom"))
        if not path:
            return
        if Path(path).expanduser().is_file() and not await self.push_screen_wait(Confirm(f"{path} exists.", "Replace")):
            return

        def saved(_: None) -> None:
            opened.unsaved = False
            self.notify(visible(f"Saved {path}"), markup=False)

        self._job().start(lambda: opened.model.save(path), saved)

    async def action_quit(self) -> None:
        unsaved = ", ".join(opened.name for opened in self._explore.models if opened.unsaved)
        if unsaved and not isinstance(self.screen, Confirm):
            question = Confirm(f"Not saved: {unsaved}. Ctrl+S saves a model.", "Quit anyway")
            self.push_screen(question, lambda sure: self.exit() if sure else None)
        else:
            self.exit()

    @on(TrainTab.Finished)
    def _trained(self, event: TrainTab.Finished) -> None:
        self._explore_new(OpenModel(event.name, event.model, unsaved=True))

    def _explore_new(self, opened: OpenModel) -> None:
        self._explore.add(opened)
        self.action_show("explore")

    def _job(self) -> Job:
        def failed(error: Exception) -> None:
            self.notify(error_message(error), severity="error", markup=False, timeout=15)

        return Job(self._explore, failed, lambda event: None)
