"""Predict: try a predictor on typed text, see where it goes wrong, and label the file."""

from contextlib import suppress
from functools import partial
from typing import Any

from textual import on, work
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Button, Input, Label

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.tables import Column, Table
from lexiloom_tui.app.tabs.file_view import FileView
from lexiloom_tui.app.widgets.file_picker import FilePicker
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.display import commonest_confusions, confusion_matrix, plain

_LABELS, _REASONS = 50, 5
_CELLS_FOR_A_LABEL = 7


class PredictView(FileView):
    FIRST_FOCUS = "#try"
    SHOWS_FIRST_ROWS = False

    def __init__(self, picker: FilePicker) -> None:
        super().__init__(picker)
        self._text = Input(placeholder=_("Type a text to try"), compact=True, id="try")
        self._pair = Input(placeholder=_("The second text or the question; or endings, with | between"), compact=True)
        self._answer, self._mistakes = Answer(), Answer()
        self._opened: Opened | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(Label(_("Text")), self._text, classes="field")
        yield Horizontal(Label(_("Second text")), self._pair, classes="field", id="second")
        yield Horizontal(self._answer, self._mistakes, classes="columns")
        button = Button(_("Label the file"), name="run", id="start", variant="primary", compact=True)
        yield from (Horizontal(button, classes="field buttons"), self.status)

    def update(self) -> None:
        self._opened = None
        with suppress(lx.InputError):
            self._opened = self.session.able(lx.Predictor)
        predictor: Any = self._opened and self._opened.thing
        self.query_one("#second").display = bool(predictor) and predictor.takes_pairs is not False
        self._answer.border_title = plain(self._opened.name).markup if self._opened else None
        self._mistakes.border_title = _("On held-back rows")
        self._mistakes.show(
            _held_back(predictor, self.app.size.width // 2 // _CELLS_FOR_A_LABEL) if predictor else Table()
        )
        self._try()

    @on(Input.Changed)
    def _try(self) -> None:
        if self._opened is None:
            self._answer.show(Table(note=_("Fit a classifier in the view before this one, or open one with Ctrl+O.")))
        elif self._text.value.strip():
            self._answer.answer(partial(_prediction, self._opened.thing, self._text.value, self._pair.value.strip()))
        else:
            self._answer.status.job.cancel()
            self._answer.show(Table())

    @work
    async def action_run(self) -> None:
        try:
            file, predictor = self.picker.chosen(), self.session.able(lx.Predictor).thing
        except lx.LexiloomError as error:
            self.status.fail(error)
            return

        def saved(report: "lx.Report") -> None:
            told = lx.Report(unanswered_rows=report.unanswered_rows, notes=report.notes).lines()
            self.status.say(" ".join([_("Saved {path}: {rows:,} rows.", path=output, rows=report.rows), *told]))

        def label() -> "lx.Report":
            reading = dict(file.reading)
            if predictor.takes_pairs:  # Both columns are then those that it was fitted on.
                reading.pop("column", None)
            return lx.add_predictions(predictor, lx.file_or_download(file.name), output, **reading)

        title = _("Save the labelled rows as .xlsx, .csv, .parquet or .jsonl")
        if output := await self.workbench.ask_output(title, f"{file.stem}-labelled.xlsx"):
            self.status.say(_("Working…"))
            self.status.job.start(label, saved)


def _prediction(predictor: Any, text: str, second: str) -> Table:
    reports: list[lx.Report] = []
    pairs: Any = None
    if second and predictor.takes_pairs is not False:
        pairs = [[ending.strip() for ending in second.split("|")] if predictor.task == "choice" else second]
    elif predictor.takes_pairs:
        return Table(note=_("Type the second text too."))
    if isinstance(predictor, lx.Classifier):
        [ranked] = predictor.top_labels([text], pairs, k=_LABELS, report=reports.append)
        table = Table([Column(_("label")), Column(_("probability"), "bar")], ranked, _reasons(predictor, text, ranked))
    elif predictor.task == "tagging":
        [entities] = predictor.predict([text], report=reports.append)
        columns = [Column(_("text")), Column(_("label")), Column(_("probability"), "bar")]
        table = Table(columns, [(entity.text, entity.label, entity.score) for entity in entities])
    else:
        found = predictor.columns([text], pairs, report=reports.append)
        table = Table([Column(_(name)) for name in found], [[values[0] for values in found.values()]])
    return Table(note=_("The model finds nothing to go on in this text.")) if reports[0].unanswered_rows else table


def _reasons(classifier: "lx.Classifier", text: str, ranked: list[tuple[str, float]]) -> str:
    if not ranked or (explainer := lx.find(classifier, lx.Explainer)) is None:
        return ""
    features = [name for name, weight in explainer.explain(text, k=2 * _REASONS) if weight > 0][:_REASONS]
    return _("Because of: {features}", features=", ".join(features)) if features else ""


def _held_back(predictor: "lx.Predictor", most_labels: int) -> Table:
    measures = predictor.training.measures if predictor.training else {}
    note = ", ".join(f"{_(name)} {values[-1]:.3f}" for name, values in measures.items() if values)
    confusion = getattr(predictor, "confusion", None)
    if not confusion:
        return Table(note=note or _("It has no score. Evaluate (F6) scores it on a labelled file."))
    if len(confusion) > most_labels:
        columns = [Column(_("right")), Column(_("predicted")), Column(_("rows"))]
        return Table(columns, commonest_confusions(confusion), note)
    labels, rows = confusion_matrix(confusion)
    return Table([Column(_("right")), *map(Column, labels)], rows, f"{note}. {_('Columns are predictions.')}")
