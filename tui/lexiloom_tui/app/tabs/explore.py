"""Explore: the query page, or a welcome while nothing is open."""

from textual.app import ComposeResult

from lexiloom_tui.app.tabs.welcome import Welcome
from lexiloom_tui.app.widgets.pages import Page


class ExploreTab(Page):
    def compose(self) -> ComposeResult:
        self._welcome = Welcome()
        self._asking: Page | None = None
        yield self._welcome

    def update(self) -> None:
        if self._welcome.display == bool(self.session.current):
            self.call_later(self._change_over)

    async def prepare(self) -> None:
        self._welcome.display = not self.session.current
        if self.session.current and self._asking is None:
            from lexiloom_tui.app.tabs.query import QueryPage

            self._asking = QueryPage()
            await self.mount(self._asking)
        if self._asking:
            self._asking.display = not self._welcome.display

    def enter(self, focus: bool = True) -> None:
        if self._asking and self._asking.display:
            self._asking.enter()
        else:
            self.screen.set_focus(self._welcome)

    async def _change_over(self) -> None:
        await self.prepare()
        if self.in_view:
            self.enter()
