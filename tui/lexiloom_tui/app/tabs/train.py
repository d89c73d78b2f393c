"""Train: pick a corpus and any trainer, and watch it learn."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Button, Input, Label, ProgressBar, Select, Static

import lexiloom as lx
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.widgets.curve import Curve
from lexiloom_tui.app.widgets.forms import ColumnName, Encoding, OptionsForm, Sheet
from lexiloom_tui.app.widgets.pages import Page
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.display import plain
from lexiloom_tui.inputs import DEFAULT_TRAINER, corpus_paths


class CorpusForm(lx.Options, frozen=True):
    corpus: Annotated[str, lx.option("A text file, a folder, or a download such as sanguo.")]
    tokenizer: Annotated[str | None, lx.option("A spec or a kept pipeline. By default, one fitted to the corpus.")] = (
        None
    )
    column: ColumnName = None
    sheet: Sheet = None
    encoding: Encoding = None
    start_from: Annotated[str | None, lx.option("A model to train further.")] = None


class TrainTab(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "train", "Train", id="train.start"),
        Binding(
            "ctrl+g", "train(True)", "Resume", show=False, id="train.resume", tooltip="Go on from the last checkpoint"
        ),
        Binding("escape", "stop", "Stop", id="train.stop"),
    ]

    def compose(self) -> ComposeResult:
        trainers = list(lx.registry().trainers())
        first = DEFAULT_TRAINER if DEFAULT_TRAINER in trainers else Select.NULL
        self._trainer = Select([(name, name) for name in trainers], value=first, id="trainer", compact=True)
        self._corpus = OptionsForm(CorpusForm, paths=["corpus"], short=["column", "sheet", "encoding", "start_from"])
        self._options: OptionsForm | None = None
        self._formed: str | None = None
        self._status, self._bar, self._curve = Status(), ProgressBar(1, show_eta=False, show_percentage=False), Curve()
        self._status.job = Job(self, self._failed, self._progress, background=True)
        yield self._corpus
        yield Horizontal(Label(_("trainer")), self._trainer, Static(id="summary"), classes="field")
        yield Container(id="form")
        with Horizontal(classes="field buttons"):
            yield Button(_("Train"), name="train", id="start", variant="primary", compact=True)
            yield Button(_("Resume"), name="train(True)", id="resume", compact=True)
            yield Button(_("Stop"), name="stop", id="stop", disabled=True, compact=True)
            yield self._bar
        yield from (self._status, self._curve)

    @property
    def is_training(self) -> bool:
        return self._status.job.running

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.is_training if action == "stop" else super().check_action(action, parameters)

    async def prepare(self, trainer: str, options: Mapping[str, Any], **fields: str) -> None:
        for name, text in fields.items():
            self._corpus.fill(name, text)
        await self._show_form(trainer, options)
        self._trainer.value = trainer

    def run(self, name: str, train: Callable[[], Any]) -> None:
        if self.is_training:
            self.notify(_("A training is under way. Esc stops it."))
            return
        self._curve.clear()
        self._status.job.start(train, lambda result: self._finished(name, result))
        self._settle(_("Starting…"))

    @on(Input.Submitted)
    def action_train(self, resume: object = False) -> None:
        trainer = self._formed
        try:
            if not trainer or not self._options or self._corpus.entered().get("corpus", "-") == "-":
                raise lx.InputError(_("Choose a corpus and a trainer first."))
            form, options = self._corpus.parsed(), self._options.values()
        except lx.LexiloomError as error:
            self._status.fail(error)
            return
        settings = {
            "tokenizer": form.tokenizer and self.session.tokenizer(form.tokenizer),
            "column": form.column,
            "sheet": form.sheet,
            "encoding": form.encoding,
            "start_from": {each.name: each.thing for each in self.session.models}.get(form.start_from, form.start_from),
            "resume": resume is True,
        }
        name = f"{Path(form.corpus).name.partition('.')[0]}-{trainer}"
        self.run(name, lambda: lx.train(trainer, corpus_paths([form.corpus]), **settings, **options))

    def action_stop(self) -> None:
        if self.is_training:
            self._status.job.cancel()
            self._settle(_("Stopped."))

    @on(Select.Changed, "#trainer")
    async def _trainer_chosen(self) -> None:
        if self._trainer.selection != self._formed:
            await self._show_form(self._trainer.selection, {})

    async def _show_form(self, name: str | None, options: Mapping[str, Any]) -> None:
        self._formed, self._options = name, None
        await self.query_one("#form").remove_children()
        if name:
            self.query_one("#summary", Static).update(plain(_(lx.registry().trainers()[name].summary)))
            self.query_one("#resume").disabled = not lx.registry().trainer(name).resumes
            self._options = OptionsForm(lx.registry().trainer(name).options, name, options, short=["device", "added"])
            await self.query_one("#form").mount(self._options)

    def _progress(self, event: lx.Progress) -> None:
        self._status.follow(event)
        self._bar.update(total=event.total or 1, progress=event.done if event.total else 0)
        if event.loss is not None and event.total:
            self._curve.add(event.done / event.total, event.loss)

    def _finished(self, name: str, result: Any) -> None:
        opened = Opened(name, result, unsaved=True)
        self._settle(" ".join([_("Trained {name}.", name=name), *(result.report.lines() if opened.embeds else ())]))
        self.app.call_later(self.workbench.present, opened, self.in_view)

    def _failed(self, error: Exception) -> None:
        self._settle("")
        self._status.fail(error)
        if not self.in_view:
            self.workbench.complain(error)

    def _settle(self, message: str) -> None:
        self.query_one("#stop").disabled = not self.is_training
        self.refresh_bindings()
        self._bar.update(total=1, progress=0)
        self._status.say(message)
