"""Pages under a row of tabs. Each is built when it is first shown, which keeps start-up quick."""

from collections.abc import Callable, Mapping
from typing import Any, ClassVar, cast

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.message import Message
from textual.widgets import Button, Tab, Tabs

from lexiloom_tui.app.host import Host
from lexiloom_tui.app.session import Session


class Page(Vertical):
    """`update` runs when the page comes into view, and when the open models change while it is in view."""

    BINDINGS: ClassVar[list[BindingType]] = [
        # With priority, the keys that follow wait until the view is there.
        Binding("ctrl+t", "next_view", "View", id="view.next", tooltip="Show this tab's next view", priority=True)
    ]
    FIRST_FOCUS = "Input"

    @property
    def workbench(self) -> Host:
        return cast(Host, self.app)

    @property
    def session(self) -> Session:
        return self.workbench.session

    @property
    def in_view(self) -> bool:
        return all(node.display for node in self.ancestors_with_self)

    def on_mount(self) -> None:
        self.session.changed.subscribe(self, lambda _: self.update() if self.in_view else None)

    async def prepare(self) -> None:
        """Mount whatever must be there before the page takes the focus, so that no key is lost."""
        for views in self.query_children(Pages):
            if views.current:
                await views.current.prepare()

    def update(self) -> None:
        pass

    def enter(self, focus: bool = True) -> None:
        self.update()
        for views in self.query_children(Pages):
            if views.current and views.display:
                views.current.enter(focus and not self.FIRST_FOCUS)
        if focus and self.FIRST_FOCUS:
            for first in self.query(self.FIRST_FOCUS)[:1]:
                self.screen.set_focus(first)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return action != "next_view" or any(views.display for views in self.query_children(Pages))

    @on(Button.Pressed)
    async def _pressed(self, event: Button.Pressed) -> None:
        """A button's name is its action. Textual would look for one only on the button's own container."""
        event.stop()
        await self.run_action(str(event.button.name))

    async def action_next_view(self) -> None:
        views = self.query_children(Pages).first()
        names = list(views.makers)
        await views.show(names[(names.index(views.active) + 1) % len(names)])


class Pages(Vertical):
    DEFAULT_CSS = """
    Pages > Tabs { height: 1; }
    Pages > Tabs Underline { display: none; }
    """

    class Shown(Message):
        """Another page is in view."""

    def __init__(self, makers: Mapping[str, tuple[str, Callable[[], Page]]], id: str | None = None) -> None:
        """`makers` has each page's title and how to build it."""
        super().__init__(id=id)
        self.makers = makers
        self.active = next(iter(makers))
        self._built: dict[str, Page] = {}
        self._tabs = Tabs(*(Tab(Content(title), id=f"to-{name}") for name, (title, _) in makers.items()))
        self._tabs.can_focus = False

    @property
    def current(self) -> Page | None:
        return self._built.get(self.active)

    def compose(self) -> ComposeResult:
        yield self._tabs
        yield self._build(self.active)

    async def show(self, name: str) -> Any:
        self.active = name
        self._tabs.active = f"to-{name}"
        if name not in self._built:
            await self.mount(self._build(name))
        for other, page in self._built.items():
            page.display = other == self.active
        await self._built[name].prepare()
        if name != self.active:  # Another page was asked for meanwhile, and has the focus.
            return self._built[name]
        self._built[name].enter()
        self.post_message(self.Shown())
        focused = self.screen.focused
        if isinstance(self.parent, Page) and not (
            focused and all(node.display for node in focused.ancestors_with_self)
        ):
            self.parent.enter()
        return self._built[name]

    @on(Tabs.TabActivated)
    async def _clicked(self, event: Tabs.TabActivated) -> None:
        event.stop()
        if self._tabs.active != f"to-{self.active}":
            await self.show(self._tabs.active.removeprefix("to-"))

    def _build(self, name: str) -> Page:
        page = self._built[name] = self.makers[name][1]()
        page.id = name
        return page
