"""The Train tab: pick a corpus and a trainer, and watch it learn."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal, VerticalScroll
from textual.message import Message
from textual.widgets import Button, Input, Label, ProgressBar, Select, Sparkline

import lexiloom as lx
from lexiloom_tui.app.dialogs import PathDialog
from lexiloom_tui.app.forms import OptionsForm
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.status import Status
from lexiloom_tui.display import visible
from lexiloom_tui.inputs import column_choice, corpus_paths
from lexiloom_tui.meter import Meter


class TrainTab(VerticalScroll, can_focus=False):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+r", "train", "Train", id="train.start"),
        Binding("escape", "stop", "Stop", id="train.stop"),
    ]

    @dataclass
    class Finished(Message):
        name: str
        model: "lx.Model"

    def compose(self) -> ComposeResult:
        self._status = Status(id="train-status")
        self._job = Job(self, self._failed, self._progress)
        self._meter: Meter | None = None
        self._losses: list[float] = []
        trainers = [name for name, spec in lx.registry().trainers().items() if isinstance(spec, lx.EmbedderSpec)]
        with Horizontal(classes="field"):
            yield Label("corpus")
            yield Input(placeholder="A text file, a folder, or a download such as sanguo", id="corpus", compact=True)
            yield Button("Browse", id="browse", compact=True)
        with Horizontal(classes="field"):
            yield Label("column")
            yield Input(placeholder="For CSV, JSON Lines, Parquet", id="column", compact=True)
            yield Label("  encoding")
            yield Input(placeholder="auto", id="encoding", compact=True)
        with Horizontal(classes="field"):
            yield Label("tokenizer")
            yield Input(placeholder=lx.DEFAULT_SPEC, id="tokenizer", compact=True)
        with Horizontal(classes="field"):
            yield Label("trainer")
            first = "word2vec" if "word2vec" in trainers else Select.NULL
            yield Select([(name, name) for name in trainers], value=first, id="trainer", compact=True)
        yield Container(id="form")
        with Horizontal(classes="field"):
            yield Button("Train", id="start", variant="primary", compact=True)
            yield Button("Stop", id="stop", disabled=True, compact=True)
            yield ProgressBar(total=1, show_eta=False, show_percentage=False)
        yield self._status
        yield Sparkline([], id="loss")

    def on_unmount(self) -> None:
        self._job.cancel()

    @on(Select.Changed, "#trainer")
    async def _show_options(self, event: Select.Changed) -> None:
        holder = self.query_one("#form")
        await holder.remove_children()
        if isinstance(event.value, str):
            await holder.mount(OptionsForm(lx.registry().trainer(event.value).options, event.value))

    @on(Button.Pressed, "#browse")
    def _browse(self) -> None:
        def chosen(path: str | None) -> None:
            corpus.value = path or corpus.value
            corpus.focus()

        corpus = self.query_one("#corpus", Input)
        self.app.push_screen(PathDialog("Choose a corpus", corpus.value), chosen)

    @on(Input.Submitted)
    @on(Button.Pressed, "#start")
    def action_train(self) -> None:
        if self._job.running:
            return
        corpus, column, encoding, tokenizer = (
            self.query_one(f"#{name}", Input).value.strip() or None
            for name in ("corpus", "column", "encoding", "tokenizer")
        )
        trainer = self.query_one("#trainer", Select).value
        try:
            if corpus is None or corpus == "-" or not isinstance(trainer, str):
                raise lx.InputError("Choose a corpus and a trainer first.")
            options = self.query_one(OptionsForm).values()
        except lx.LexiloomError as error:
            self._status.fail(error)
            return
        train = partial(lx.train, trainer, tokenizer=tokenizer, column=column_choice(column), encoding=encoding)
        self._losses, self._meter = [], None
        self._job.start(lambda: train(corpus_paths([corpus]), **options), partial(self._finished, Path(corpus).name))
        self._settle("Starting…")

    @on(Button.Pressed, "#stop")
    def action_stop(self) -> None:
        if self._job.running:
            self._job.cancel()
            self._settle("Stopped.")

    def _progress(self, event: lx.Progress) -> None:
        if event.notice:
            self.notify(visible(event.notice), severity="warning", markup=False)
        if self._meter is None or self._meter.stage != event.stage:
            self._meter = Meter(event)
        self._status.say(f"{event.stage}  {self._meter.describe(event)}")
        self.query_one(ProgressBar).update(total=event.total, progress=event.done)
        if event.loss is not None:
            self._losses.append(event.loss)
            self.query_one(Sparkline).data = list(self._losses)

    def _finished(self, name: str, model: "lx.Model") -> None:
        self._settle(" ".join([f"Trained {len(model):,} words.", *model.report.lines()]))
        self.post_message(self.Finished(name, model))

    def _failed(self, error: Exception) -> None:
        self._settle("")
        self._status.fail(error)

    def _settle(self, message: str) -> None:
        self.query_one("#stop").disabled = not self._job.running
        self.query_one(ProgressBar).update(total=None if self._job.running else 1, progress=0)
        self._status.say(message)
