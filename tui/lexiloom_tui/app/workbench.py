"""The app: its keys and commands, and moving between its tabs."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

import lexiloom as lx
from lexiloom_tui.app.dialogs import Confirm
from lexiloom_tui.app.files import Files
from lexiloom_tui.app.host import Host
from lexiloom_tui.app.language import _, locale_language, set_language
from lexiloom_tui.app.screen import TABS, MainScreen
from lexiloom_tui.app.session import Opened, Session
from lexiloom_tui.app.state import Pipeline
from lexiloom_tui.inputs import DEFAULT_TRAINER


class Workbench(Host):
    TITLE = "lexiloom"
    CSS_PATH = "workbench.tcss"
    AUTO_FOCUS = "Input, Button"
    BINDINGS: ClassVar[list[BindingType]] = [
        *(
            Binding(f"f{at}", f"show('{title.lower()}')", show=False, priority=True, id=f"tab.{title.lower()}")
            for at, title in enumerate(TABS, 1)
        ),
        Binding("ctrl+o", "open", "Open", id="model.open", tooltip="Open a model"),
        Binding("ctrl+s", "file('save')", "Save", id="model.save", tooltip="Save the current model"),
        Binding("ctrl+e", "file('export')", "Export", priority=True, id="table.export", show=False),
        Binding("f9", "next_model", show=False, id="model.next"),
        Binding("escape", "stop_opening", show=False, id="model.stop"),
        Binding("f8", "help", "Help", id="app.help"),
        Binding("ctrl+q", "quit", "Quit", id="app.quit", priority=True),
    ]

    def __init__(self, models: Sequence[Opened | str] = (), query: str = "", language: str | None = None) -> None:
        """`models` are open already, or are names to open."""
        super().__init__()
        self.session = Session(self)
        self.files = Files(self)
        self.main = MainScreen(self.session)
        self.first_query = query
        self._first_models = models
        set_language(language or self.session.state.language or locale_language())
        if self.session.state.theme in self.available_themes:
            self.theme = self.session.state.theme

    def get_default_screen(self) -> Screen[Any]:
        return self.main

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)
        self.call_after_refresh(self._start)

    def on_unmount(self) -> None:
        self.files.stop_opening()
        self.session.finish()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        """While a dialog is up, only its own keys work."""
        return len(self.screen_stack) == 1 or action not in ("show", "open", "file", "help", "next_model")

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        commands = {
            **{_("Go to {tab}", tab=_(title)): f"show('{title.lower()}')" for title in TABS},
            _("Open a model"): "open",
            _("Save the current model"): "file('save')",
            _("Close the current model"): "file('close')",
            _("Give the current model a list of words"): "file('give_words')",
            _("Export the table to CSV or JSON"): "file('export')",
            _("Try the demo"): "demo",
            _("Switch between light and dark"): "toggle_dark",
            _("Choose a theme"): "change_theme",
            "Language: English": "language('en')",
            "Language: 简体中文": "language('zh')",
            _("Help"): "help",
            _("Quit"): "quit",
        }
        return [SystemCommand(title, "", partial(self.run_action, action)) for title, action in commands.items()]

    def say(self, text: str) -> None:
        self.main.status.say(text)

    def follow(self, event: lx.Progress) -> None:
        self.main.status.follow(event)

    async def present(self, opened: Opened, go_there: bool = True) -> None:
        self.session.add(opened)
        if not go_there:
            self.notify(_("Trained {name}.", name=opened.name), markup=False)
        elif opened.embeds:
            await self.action_show("explore" if opened.has_words else "context")
        else:
            await (await self.action_show("tokenize")).compare(opened.name)

    async def use(self, pipeline: Pipeline) -> None:
        embedder = pipeline.embedder
        if embedder is None:
            await (await self.action_show("tokenize")).compare(pipeline.spec)
        elif lx.registry().embedder(embedder.name).create:
            self.files.open(lx.spec_of(embedder.name, embedder.options))
        else:
            await (await self.action_show("train")).prepare(embedder.name, embedder.options, tokenizer=pipeline.spec)

    async def action_show(self, tab: str) -> Any:
        return await self.main.pages.show(tab)

    def action_open(self) -> None:
        self.action_file("choose_and_open")

    def action_file(self, task: str) -> None:
        self.run_worker(getattr(self.files, task)())

    def action_stop_opening(self) -> None:
        if self.files.is_opening:
            self.files.stop_opening()
            self.main.status.say(_("Stopped."))

    def action_next_model(self) -> None:
        if current := self.session.current:
            models = self.session.models
            self.session.choose(models[(models.index(current) + 1) % len(models)])

    async def action_demo(self) -> None:
        from lexiloom_tui import demo

        self.first_query = demo.QUERIES[0]
        (await self.action_show("train")).run("demo", lambda: lx.train(DEFAULT_TRAINER, demo.paragraphs()))

    async def action_train_on(self, corpus: str) -> None:
        tab = await self.action_show("train")
        await tab.prepare(DEFAULT_TRAINER, {}, corpus=corpus)
        tab.action_train()

    def action_help(self) -> None:
        from lexiloom_tui.app.help import Help

        self.push_screen(Help())

    async def action_language(self, language: str) -> None:
        if any(getattr(tab, "is_training", False) for tab in self.main.query("#train")):
            self.notify(_("A training is under way. Esc stops it."))
            return
        self.session.remember(lambda state: setattr(state, "language", language))
        set_language(language)
        active = self.main.pages.active
        await self.main.recompose()
        await self.action_show(active)

    async def action_quit(self) -> None:
        unsaved = ", ".join(opened.name for opened in self.session.models if opened.unsaved)
        if unsaved and not self.screen.has_class("quitting"):
            question = Confirm(_("Not saved: {names}. Ctrl+S saves a model.", names=unsaved), _("Quit anyway"))
            self.push_screen(question.add_class("quitting"), lambda sure: self.exit() if sure else None)
        else:
            self.exit()

    async def _start(self) -> None:
        given = [model for model in self._first_models if isinstance(model, str)]
        if names := (given if self._first_models else self.session.state.models):
            self.files.open(*names, remembered=not given)
        for model in self._first_models:
            if isinstance(model, Opened):
                self.session.add(model)
        await self.action_show(self.main.pages.active)

    def _remember_theme(self, _theme: object) -> None:
        if self.theme != (self.session.state.theme or "textual-dark"):
            self.session.remember(lambda state: setattr(state, "theme", self.theme))
