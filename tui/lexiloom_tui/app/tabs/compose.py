"""Compose: build the current pipeline from what is installed, and take it away as a spec, a command or code."""

import copy
from collections.abc import Iterable
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Button, Input, Label, OptionList, Select, Static

import lexiloom as lx
from lexiloom_tui.app.dialogs import Confirm
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import default_pipeline
from lexiloom_tui.app.state import Pipeline, Step
from lexiloom_tui.app.tabs.snippets import snippets
from lexiloom_tui.app.widgets.chips import Chips
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.app.widgets.pages import Page
from lexiloom_tui.app.widgets.status import Status
from lexiloom_tui.display import plain, visible

_SAMPLE = "話說天下大勢，分久必合。The Empire must unite in ２０２７!"


def _menu(names: Iterable[str], prompt: str, id: str) -> Select[str]:
    return Select([(plain(name), name) for name in names], prompt=prompt, id=id, compact=True)


class ComposeTab(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("shift+up", "move(-1)", show=False, id="stage.up"),
        Binding("shift+down", "move(1)", show=False, id="stage.down"),
        Binding("delete", "remove", show=False, id="stage.remove"),
        Binding("ctrl+r", "use", "Use", id="pipeline.use", tooltip="Train with this pipeline, or open its embedder"),
        Binding("ctrl+y", "copy('spec')", "Copy", id="pipeline.copy", tooltip="Copy the spec"),
    ]
    FIRST_FOCUS = "Select"

    def compose(self) -> ComposeResult:
        plugins = lx.registry()
        self._listed: Pipeline | None = None
        self._steps, self._status, self._chips = OptionList(id="steps", compact=True), Status(), Chips()
        self._edited: Step | None = None
        with Horizontal(classes="field menus"):
            yield _menu(plugins.specs(lx.TokenizerSpec), _("Pick a tokenizer"), "pick")
            yield _menu([*plugins.specs(lx.FilterSpec), *plugins.specs(lx.TokenizerSpec)], _("Add a stage"), "add")
            yield _menu(plugins.specs(lx.EmbedderSpec), _("Pick an embedder"), "embedder")
        with Horizontal(id="editor"):
            with Vertical(id="stages", classes="box") as box:
                box.border_title = _("Pipeline")
                yield self._steps
                with Horizontal(classes="field buttons"):
                    for label, action in [
                        ("↑", "move(-1)"),
                        ("↓", "move(1)"),
                        (_("Remove"), "remove"),
                        (_("Reset"), "reset"),
                    ]:
                        yield Button(label, name=action, compact=True)
            yield VerticalScroll(id="options", classes="box", can_focus=False)
        yield from (self._chips, self._status)
        for kind, title in [("spec", _("spec")), ("command", _("command")), ("python", "Python")]:
            with Horizontal(classes="snippet"):
                yield Label(title)
                yield Static(id=f"{kind}-text")
                yield Button(_("Copy"), name=f"copy('{kind}')", id=f"copy-{kind}", compact=True)
        with Horizontal(classes="field buttons"):
            yield Button(_("Use"), name="use", variant="primary", compact=True)
            yield Input(placeholder=_("a name to keep it under"), id="name", compact=True)
            yield Button(_("Keep"), name="keep", compact=True)
            yield _menu(self.session.state.pipelines, _("Kept pipelines"), "kept")
            yield Button(_("Forget"), name="forget", compact=True)

    @property
    def _pipeline(self) -> Pipeline:
        return self.session.pipeline

    async def prepare(self) -> None:
        if self._listed != self._pipeline:  # Another tab may have added a word.
            self._edited = None
            self._list(next(iter(self._pipeline.stages), None))
            await self._show_form()

    def action_reset(self) -> None:
        self.session.pipeline = default_pipeline()
        self._list(self._pipeline.stages[0])

    def action_move(self, by: int) -> None:
        stages, at = self._pipeline.stages, self._steps.highlighted or 0
        if max(at, at + by) < len(stages) and at + by >= 0:
            stages[at], stages[at + by] = stages[at + by], stages[at]
            self._list(stages[at + by])

    def action_remove(self) -> None:
        stages, at = self._pipeline.stages, self._steps.highlighted or 0
        if at < len(stages):
            del stages[at]
        else:
            self._pipeline.embedder = None
        self._list(stages[min(at, len(stages) - 1)] if stages else None)

    def action_copy(self, kind: str) -> None:
        if self._check():
            self.app.copy_to_clipboard(snippets(self._pipeline)[kind])
            self.notify(_("Copied."), timeout=2)

    def action_use(self) -> None:
        if self._check():
            self.app.call_later(self.workbench.use_pipeline)

    @on(Input.Submitted, "#name")
    def action_keep(self) -> None:
        name = self.query_one("#name", Input).value.strip()
        if not name or name in lx.registry().specs(lx.TokenizerSpec):
            self._status.say(_("Give the pipeline a name that no tokenizer has."), error=True)
        elif self._check():
            self._keep(name, copy.deepcopy(self._pipeline))

    def action_forget(self) -> None:
        if (name := self.query_one("#name", Input).value.strip()) in self.session.state.pipelines:
            self._keep(name, None)

    @work
    async def _keep(self, name: str, pipeline: Pipeline | None) -> None:
        if self.session.state.pipelines.get(name, pipeline) != pipeline:
            question = Confirm(_("A pipeline is kept as {name}.", name=name), _("Replace") if pipeline else _("Forget"))
            if not await self.app.push_screen_wait(question):
                return
        if self.session.remember(
            lambda state: state.pipelines.update({name: pipeline}) if pipeline else state.pipelines.pop(name, None)
        ):
            self._status.say(_("Kept as {name}.", name=name) if pipeline else _("Forgotten."))
        self.query_one("#kept", Select).set_options((plain(name), name) for name in self.session.state.pipelines)

    @on(Select.Changed)
    async def _picked(self, event: Select.Changed) -> None:
        if not isinstance(event.value, str):
            return
        event.select.clear()
        step, stages = Step(event.value), self._pipeline.stages
        if event.select.id == "kept":
            self.session.pipeline = copy.deepcopy(self.session.state.pipelines[event.value])
            self.query_one("#name", Input).value = event.value
            step = self._pipeline.stages[0]
        elif event.select.id == "embedder":
            self._pipeline.embedder = step
        else:
            cutters = [at for at, stage in enumerate(stages) if stage.name in lx.registry().specs(lx.TokenizerSpec)]
            at = cutters[0] if cutters and event.select.id == "pick" else len(stages)
            stages[at : at + 1] = [step]
        self._list(step)
        await self._show_form()
        if not any(form.focus_first() for form in self.query(OptionsForm)):
            self.screen.set_focus(self._steps)

    @on(OptionList.OptionHighlighted, "#steps")
    async def _show_form(self) -> None:
        holder, at = self.query_one("#options"), self._steps.highlighted
        step = None if at is None else self._all_steps()[at]
        if step is self._edited:
            return
        self._edited = step
        await holder.remove_children()
        try:
            if step:
                spec, options = self._plugin(step)
                holder.border_title = plain(step.name).markup
                await holder.mount(Static(plain(_(spec.summary), "dim")), OptionsForm(options, step.name, step.options))
        except lx.LexiloomError as error:
            self._status.fail(error)

    @on(OptionsForm.Changed)
    def _options_changed(self, event: OptionsForm.Changed) -> None:
        if self._edited and event.form.is_attached:
            self._edited.options = event.form.entered()
            self._preview(event.settled)

    def _all_steps(self) -> list[Step]:
        return [*self._pipeline.stages, *filter(None, [self._pipeline.embedder])]

    def _plugin(self, step: Step) -> tuple[lx.Spec, type[lx.Options]]:
        if step is not self._pipeline.embedder:
            return (stage := lx.registry().stage(step.name)), stage.options
        spec = lx.registry().embedder(step.name)
        return spec, (spec.options if spec.create else spec.trainer and spec.trainer.options) or lx.Options

    def _list(self, chosen: Step | None) -> None:
        steps = self._all_steps()
        self._steps.set_options(
            plain(f"{'→' if s is self._pipeline.embedder else at + 1} {s.name}") for at, s in enumerate(steps)
        )
        self._steps.highlighted = next((at for at, step in enumerate(steps) if step is chosen), None)
        self.call_later(self._show_form)
        self._preview(settled=True)

    def _check(self) -> bool:
        """Turn what was typed into values of the right types, or say what is wrong."""
        try:
            if not self._pipeline.stages:
                raise lx.SpecError(_("Pick a tokenizer"))
            for step in self._all_steps():
                step.options = self._plugin(step)[1].parse(step.options, step.name, typed=False).changed()
        except lx.LexiloomError as error:
            self._status.job.cancel()
            self._status.fail(error)
            return False
        return True

    def _preview(self, settled: bool) -> None:
        is_valid = self._check()
        self._listed = copy.deepcopy(self._pipeline)
        if settled:
            self.session.keep_pipeline()
        for kind in ("spec", "command", "python"):
            text = visible(snippets(self._pipeline)[kind]) if is_valid else ""
            self.query_one(f"#{kind}-text", Static).update(plain(text))
        self._chips.show([])
        spec, embedder = self._pipeline.spec, self._pipeline.embedder
        if is_valid and embedder and embedder.is_ready:
            self._status.say(_("{name} uses its own tokenizer, and not these stages.", name=embedder.name))
        elif is_valid:
            self._status.say("" if settled else _("Press Enter to apply."))
            if settled:
                self._status.job.start(lambda: lx.tokenizer(spec).words(_SAMPLE), self._show_tokens)

    def _show_tokens(self, words: list[str]) -> None:
        self._chips.show(words)
        self._status.say(_("From: {text}", text=_SAMPLE))
