"""The views that learn from the file: Vectors, with any trainer, and Classifier, with any method."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, VerticalScroll
from textual.widgets import Button, Input, Label, ProgressBar, Select, Static

import lexiloom as lx
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.state import Step
from lexiloom_tui.app.tabs.file_view import FileView, fitted_pipeline
from lexiloom_tui.app.widgets.curve import Curve
from lexiloom_tui.app.widgets.file_picker import ChosenFile, ColumnSelect, FilePicker
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.display import plain
from lexiloom_tui.inputs import DEFAULT_METHOD, DEFAULT_TRAINER


class RunForm(lx.Options, frozen=True):
    """The arguments of `lx.train` that stand in every trainer's form."""

    tokenizer: Annotated[
        str | None, lx.option("A spec, a kept pipeline or an open tokenizer, in place of the current pipeline.")
    ] = None
    start_from: Annotated[str | None, lx.option("A model to train further.")] = None


class LearningView(FileView):
    """A choice of method with its options, and a run of it that can be watched and stopped."""

    FIRST_FOCUS = "#start"

    def __init__(self, picker: FilePicker, specs: Mapping[str, lx.Spec], first: str) -> None:
        super().__init__(picker)
        self._specs = specs
        self.method = first if first in specs else next(iter(specs), "")
        self._menu = Select(
            [(name, name) for name in specs], value=self.method or Select.NULL, id="trainer", compact=True
        )
        self._bar, self._curve = ProgressBar(1, show_eta=False, show_percentage=False), Curve()
        self.status.job = Job(self, self._failed, self._progress, background=True)

    @property
    def is_training(self) -> bool:
        return self.status.job.running

    def new_form(self, given: Mapping[str, Any]) -> OptionsForm:
        raise NotImplementedError

    def extra_rows(self) -> ComposeResult:
        yield from ()

    def buttons(self) -> ComposeResult:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        self.form = self.new_form({})
        self._curve.display = False
        with VerticalScroll(id="settings", can_focus=False):
            yield Horizontal(Label(_("Method")), self._menu, Static(id="summary"), classes="field described")
            yield from self.extra_rows()
            yield Container(self.form, id="form")
        stop = Button(_("Stop"), name="stop", id="stop", disabled=True, compact=True)
        yield Horizontal(*self.buttons(), stop, self._bar, classes="field buttons")
        yield from (self.status, self._curve)

    def on_mount(self) -> None:
        self.describe()

    def describe(self) -> None:
        self.query_one("#summary", Static).update(plain(_(self._specs[self.method].summary) if self.method else ""))

    async def choose(self, method: str, options: Mapping[str, Any]) -> None:
        self.method = self._menu.value = method
        await self.query_one("#form").remove_children()
        self.form = self.new_form(options)
        await self.query_one("#form").mount(self.form)
        self.describe()

    def start(self, name: str, work: Callable[[list[str]], Any], again: Callable[[], None] | None = None) -> None:
        """`work` adds to the notes that it is given. `again` repeats the run with the pipeline as it is by then."""
        if self.is_training:
            self.notify(_("A training is under way. Esc stops it."))
            return
        notes: list[str] = []

        def finished(result: Any) -> None:
            notes.extend(result.report.lines() if hasattr(result, "report") else ())
            self._settle(" ".join([_("Trained {name}.", name=name), *notes]))
            self.app.call_later(self.workbench.present, Opened(name, result, unsaved=True, again=again), self.in_view)

        self._curve.clear()
        self.status.job.start(partial(work, notes), finished)
        self._settle(_("Starting…"))

    def action_stop(self) -> None:
        if self.is_training:
            self.status.job.cancel()
            self._settle(_("Stopped."))

    @on(Input.Submitted)
    async def _submitted(self) -> None:
        await self.run_action("run")

    @on(Select.Changed, "#trainer")
    async def _method_chosen(self) -> None:
        if self._menu.selection != self.method:
            await self.choose(self._menu.selection or self.method, {})

    def _progress(self, event: lx.Progress) -> None:
        self.status.follow(event)
        self._bar.update(total=event.total or 1, progress=event.done if event.total else 0)
        if event.loss is not None and event.total:
            self._curve.display = True
            self._curve.add(event.done / event.total, event.loss)

    def _failed(self, error: Exception) -> None:
        self._settle("")
        self.status.fail(error)
        if not self.in_view:
            self.workbench.complain(error)

    def _settle(self, message: str) -> None:
        self.query_one("#stop").disabled = not self.is_training
        # In a small window, the curve takes the place of the file's first rows.
        self.picker.set_class(self.is_training or self._curve.display, "-busy")
        self.refresh_bindings()
        self._bar.update(total=1, progress=0)
        self.status.say(message)


class TrainView(LearningView):
    def __init__(self, picker: FilePicker) -> None:
        super().__init__(picker, lx.registry().trainers(), DEFAULT_TRAINER)
        self._composed: Step | None = None

    def new_form(self, given: Mapping[str, Any]) -> OptionsForm:
        options = lx.registry().trainer(self.method).options if self.method else lx.Options
        return OptionsForm(options, self.method, given, short=["device", "added"], extra=RunForm)

    def buttons(self) -> ComposeResult:
        yield Button(_("Train"), name="run", id="start", variant="primary", compact=True)
        yield Button(_("Resume"), name="resume", id="resume", compact=True)

    def describe(self) -> None:
        super().describe()
        self.query_one("#resume").disabled = not (self.method and lx.registry().trainer(self.method).resumes)

    async def prepare(self) -> None:
        """Take over the embedder that was last picked in Compose."""
        step = self.session.pipeline.embedder
        if step and step != self._composed and step.name in self._specs and not step.is_ready:
            self._composed = Step(step.name, dict(step.options))
            await self.choose(step.name, step.options)

    def action_run(self, resume: bool = False) -> None:
        try:
            self._train(self.method, self.picker.chosen(), self.form.values(), self.form.extra_values(), resume)
        except lx.LexiloomError as error:
            self.status.fail(error)

    def action_resume(self) -> None:
        self.action_run(resume=True)

    def _train(
        self, trainer: str, file: ChosenFile, options: dict[str, Any], run: dict[str, Any], resume: bool = False
    ) -> None:
        named = self.session.tokenizer(run["tokenizer"]) if "tokenizer" in run else None
        start = {each.name: each.thing for each in self.session.models}.get(run.get("start_from", ""))
        spec = self.session.pipeline.spec
        is_default = spec == lx.DEFAULT_SPEC  # The trainer then chooses, as on the command line.
        makes_tokenizer = self._specs[trainer].kind == "tokenizer"

        def train(notes: list[str]) -> Any:
            tokenizer = named
            if named is None and not is_default:
                tokenizer = spec if makes_tokenizer or "start_from" in run else fitted_pipeline(spec, file, notes)
            settings: dict[str, Any] = {
                "tokenizer": tokenizer,
                "start_from": start or run.get("start_from"),
                "resume": resume,
            }
            return lx.train(trainer, [lx.file_or_download(file.name)], **settings, **file.reading, **options)

        again = None if named else partial(self._train, trainer, file, options, run)
        self.start(f"{file.stem}-{trainer}", train, again)


class FitView(LearningView):
    def __init__(self, picker: FilePicker) -> None:
        super().__init__(picker, lx.registry().specs(lx.PredictorSpec), DEFAULT_METHOD)
        self._label, self._pair = ColumnSelect("label"), ColumnSelect("pair")
        self._offered: lx.Preview | None = None

    def new_form(self, given: Mapping[str, Any]) -> OptionsForm:
        options = lx.registry().predictor(self.method).options if self.method else lx.Options
        return OptionsForm(options, self.method, given, short=["device"])

    def extra_rows(self) -> ComposeResult:
        cells = Label(_("Label column")), self._label, Label(_("Second text"), classes="second"), self._pair
        yield Horizontal(*cells, classes="field", id="label-columns")

    def buttons(self) -> ComposeResult:
        yield Button(_("Fit"), name="run", id="start", variant="primary", compact=True)

    def update(self) -> None:
        preview = self.picker.preview
        self.query_one("#label-columns").display = bool(preview and preview.columns)
        if preview and preview is not self._offered:
            self._offered = preview
            self._label.offer(preview, preview.label)
            self._pair.offer(preview, preview.pair)

    def action_run(self) -> None:
        try:
            file, options, method = self.picker.chosen(), self.form.values(), lx.registry().predictor(self.method)
            if method.needs == "embedder":
                options["embedder"] = self.session.able(lx.Embedder).thing
        except lx.LexiloomError as error:
            self.status.fail(error)
            return
        reading, spec = dict(file.reading), self.session.pipeline.spec
        if "column" in reading and self._label.selection is not None:
            reading |= {"label": self._label.selection, "pair": self._pair.selection}
        else:  # `fit` finds the columns, or says why it cannot.
            reading.pop("column", None)

        def fit(notes: list[str]) -> Any:
            if method.needs == "tokenizer" and spec != lx.DEFAULT_SPEC:
                options["tokenizer"] = spec
            return lx.fit(method.name, file.name, **reading, **options)

        self.start(f"{file.stem}-{method.name}", fit)
