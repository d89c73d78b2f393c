"""The main screen: the tabs, the current pipeline and model, and the footer."""

from dataclasses import replace
from functools import partial
from importlib import import_module

from rich.cells import cell_len
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import ActiveBinding
from textual.containers import Container, Horizontal
from textual.events import Click
from textual.screen import Screen
from textual.widgets import Footer, Label, Select, Static

from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened, Session
from lexiloom_tui.app.widgets.pages import Page, Pages
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.display import plain

TABS = ["Explore", "Tokenize", "Compose", "Train", "Context", "Evaluate", "Plugins"]
_PIPELINE_WIDTH = 68


def _build(title: str) -> Page:
    page: Page = getattr(import_module(f"lexiloom_tui.app.tabs.{title.lower()}"), f"{title}Tab")()
    return page


class MainScreen(Screen[None]):
    AUTO_FOCUS = ""
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def compose(self) -> ComposeResult:
        self.pages = Pages(
            {title.lower(): (f"F{at} {_(title)}", partial(_build, title)) for at, title in enumerate(TABS, 1)},
            id="tabs",
        )
        self.status = Status(id="activity")
        self._chooser: Select[Opened] = Select(
            self._choices(), prompt=_("none"), value=self._session.current or Select.NULL, compact=True, id="model"
        )
        self._chooser.can_focus = False
        yield self.pages
        self._pipeline = Static(id="pipeline")
        with Container(id="current"):
            yield Horizontal(Label(_("pipeline")), self._pipeline, classes="field")
            yield Horizontal(Label(_("model")), self._chooser, self.status, classes="field")
        self._show_pipeline()
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._session.changed.subscribe(self, lambda _nothing: self._list_models())
        self._session.pipeline_changed.subscribe(self, lambda _nothing: self._show_pipeline())

    @property
    def active_bindings(self) -> dict[str, ActiveBinding]:
        """Bindings are fixed when their classes are made, so they are translated on their way to the footer."""
        return {
            key: active._replace(
                binding=replace(active.binding, description=_(active.binding.description)), tooltip=_(active.tooltip)
            )
            for key, active in super().active_bindings.items()
        }

    @on(Click, "#pipeline")
    async def _edit_pipeline(self) -> None:
        await self.pages.show("compose")

    def _show_pipeline(self) -> None:
        """Where the spec would not fit, the stages' names stand for it, so that none is out of sight."""
        pipeline = self._session.pipeline
        names = " | ".join(stage.name + ("(…)" if stage.options else "") for stage in pipeline.stages)
        fits = cell_len(pipeline.spec) <= _PIPELINE_WIDTH
        self._pipeline.update(plain(pipeline.spec if fits else names), layout=False)

    def _choices(self) -> list[tuple[Text, Opened]]:
        return [(plain(str(opened)), opened) for opened in self._session.models]

    def _list_models(self) -> None:
        with self.prevent(Select.Changed):
            self._chooser.set_options(self._choices())
            self._chooser.value = self._session.current or Select.NULL

    @on(Select.Changed, "#model")
    def _chosen(self) -> None:
        if self._chooser.selection is not self._session.current:
            self._session.choose(self._chooser.selection or self._session.current)
            if self.pages.current:
                self.pages.current.enter()
