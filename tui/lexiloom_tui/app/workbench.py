"""The app: its keys and commands, and moving between its tabs."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar

from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.screen import Screen

import lexiloom as lx
from lexiloom_tui.app.files import Files
from lexiloom_tui.app.host import Host
from lexiloom_tui.app.language import _, locale_language, set_language
from lexiloom_tui.app.screen import TABS, MainScreen
from lexiloom_tui.app.session import Opened, Session
from lexiloom_tui.display import visible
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
        Binding("question_mark", "help", show=False, id="app.help-too", priority=True),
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
        return len(self.screen_stack) == 1 or action not in ("show", "show_view", "open", "file", "help", "next_model")

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        commands = {
            **{_("Go to {tab}", tab=_(title)): f"show('{title.lower()}')" for title in TABS},
            _("Study a text"): "show_view('words')",
            _("Classify texts"): "show_view('classifier')",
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
        elif isinstance(opened.thing, lx.Predictor):
            await self.action_show_view("predict")
        else:
            await (await self.action_show("tokenize")).compare(opened.name)

    async def use_pipeline(self) -> None:
        if (embedder := self.session.pipeline.embedder) and embedder.is_ready:
            self.files.open(lx.spec_of(embedder.name, embedder.options))
        else:
            await self.action_show_view("vectors")

    async def add_word(self, word: str) -> None:
        try:
            self.session.add_word(word)
        except lx.LexiloomError as error:
            self.complain(error)
            return
        self.notify(visible(_("Added “{word}” to the pipeline's dictionary.", word=word)), markup=False)
        is_exploring = self.main.pages.active == "explore"
        again = self.session.current and self.session.current.again
        if is_exploring:  # A model that was opened from a file does not know its corpus, so Train asks for it.
            await self.action_show_view("vectors")
        elif self.main.pages.current:
            self.main.pages.current.enter(focus=False)
        if again:
            again()

    async def ask_output(self, title: str, suggestion: str) -> str:
        return await self.files.ask_output(title, suggestion)

    async def action_show_view(self, view: str) -> Any:
        """Go to one of the Train tab's views. Until there is a file, the focus waits on its field."""
        tab = await self.action_show("train")
        shown = await tab.views.show(view)
        if view != "predict" and tab.picker.preview is None:
            tab.picker.form.focus_first()
        return shown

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
        view = await self.action_show_view("vectors")
        view.start("demo", lambda notes: lx.train(DEFAULT_TRAINER, demo.paragraphs()))

    async def action_train_on(self, corpus: str) -> None:
        view = await self.action_show_view("vectors")
        view.picker.form.fill("file", corpus)
        await view.choose(DEFAULT_TRAINER, {})
        view.action_run()

    def action_help(self) -> None:
        from lexiloom_tui.app.help import Help

        self.push_screen(Help())

    async def action_language(self, language: str) -> None:
        if any(getattr(view, "is_training", False) for view in self.main.query("LearningView")):
            self.notify(_("A training is under way. Esc stops it."))
            return
        self.session.remember(lambda state: setattr(state, "language", language))
        set_language(language)
        active = self.main.pages.active
        await self.main.recompose()
        await self.action_show(active)

    async def action_quit(self) -> None:
        if self.screen.has_class("quitting") or not any(opened.unsaved for opened in self.session.models):
            self.exit()
        else:
            self.action_file("quit")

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
