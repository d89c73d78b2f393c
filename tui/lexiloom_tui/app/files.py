"""Opening, saving and closing models, and exporting tables."""

import glob
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lexiloom as lx
from lexiloom_tui.app.dialogs import Confirm, PathDialog
from lexiloom_tui.app.host import Host
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened, source_of
from lexiloom_tui.app.tables import export
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.display import visible
from lexiloom_tui.inputs import open_subject


class Files:
    """Each coroutine may wait for a dialog, and so must run as a worker."""

    def __init__(self, app: Host) -> None:
        self._app = app
        self._session = app.session
        self._opening: list[Job] = []

    @property
    def is_opening(self) -> bool:
        return any(job.running for job in self._opening)

    def stop_opening(self) -> None:
        for job in self._opening:
            job.cancel()

    def open(self, typed: str, *others: str, remembered: bool = False) -> None:
        """Open the models in turn. A `remembered` one, from the last session, does not change the tab in view."""

        def open_next() -> None:
            if others:
                self.open(*others, remembered=remembered)

        source = source_of(typed)

        def opened(thing: Any) -> None:
            new = Opened(source if source.endswith(")") else Path(source).name, thing, source)
            if remembered:
                self._session.add(new, choose=False)
            else:
                self._app.call_later(self._app.present, new)
            open_next()

        def failed(error: Exception) -> None:
            self._session.remember_source(source, False)
            self._app.complain(error)
            open_next()

        job = self._start(_("Opening {name}…", name=Path(typed).name), partial(_open, source), opened, failed)
        self._opening = [*(other for other in self._opening if other.running), job]

    async def choose_and_open(self) -> None:
        dialog = PathDialog(_("Open a model"), hint=_("A file, a folder, a hub id, or a spec such as bert"))
        if typed := await self._app.push_screen_wait(dialog):
            self.open(typed)

    async def save(self) -> None:
        if (opened := self._current()) is None:
            return
        is_file = opened.has_words or not opened.embeds
        stem = opened.name.removesuffix(".loom")
        path = await self._ask_output(_("Save the model as"), f"{stem}.loom" if is_file else stem)

        def saved(_nothing: None) -> None:
            if not is_file or path.lower().endswith(".loom"):  # Another format holds only a part of it.
                self._session.remember_source(opened.source, False)
                opened.unsaved, opened.source = False, source_of(path)
                self._session.remember_source(opened.source, True)
                self._session.choose(self._session.current)
            self._app.notify(visible(_("Saved {path}", path=path)), markup=False)

        if path:
            self._start(_("Saving…"), lambda: opened.thing.save(path), saved)

    async def close(self) -> None:
        if opened := self._current():
            question = Confirm(_("Not saved: {names}. Ctrl+S saves a model.", names=opened.name), _("Close anyway"))
            if not opened.unsaved or await self._app.push_screen_wait(question):
                self._session.close(opened)

    async def give_words(self) -> None:
        opened = self._current()
        if opened and (path := await self._app.push_screen_wait(PathDialog(_("Choose a list of words")))):
            self._start(
                _("Working…"),
                lambda: lx.over_words(lx.require(opened.thing, lx.Embedder), lx.read_words(path)),
                lambda model: self._app.call_later(
                    self._app.present, Opened(f"{opened.name} · {Path(path).name}", model)
                ),
            )

    async def export(self) -> None:
        """The table that has the focus, or else the first in view."""
        sheets = [sheet for sheet in self._app.screen.query(Sheet) if sheet.table.rows and sheet.region]
        if not sheets:
            self._app.notify(_("There is no table here to export."))
            return
        table = max(sheets, key=lambda sheet: sheet.has_focus).table
        if path := await self._ask_output(_("Export the table to CSV or JSON"), "table.csv"):
            message = visible(_("Saved {path}", path=path))
            self._start(
                _("Saving…"), lambda: export(table, path), lambda _nothing: self._app.notify(message, markup=False)
            )

    def _current(self) -> Opened | None:
        if self._session.current is None:
            self._app.notify(_("No model is open."))
        return self._session.current

    async def _ask_output(self, title: str, suggestion: str) -> str:
        path = await self._app.push_screen_wait(PathDialog(title, suggestion)) or ""
        stem, suffix = os.path.splitext(glob.escape(os.path.expanduser(path)))
        # A format may write a second file beside the first, as the projector's does.
        there = [*glob.glob(stem + suffix), *glob.glob(f"{stem}.*{suffix}")] if path and suffix else glob.glob(stem)
        question = Confirm(_("{path} exists.", path=", ".join(there)), _("Replace"))
        return path if not there or await self._app.push_screen_wait(question) else ""

    def _start(
        self,
        message: str,
        work: Callable[[], Any],
        done: Callable[[Any], object],
        failed: Callable[[Exception], object] | None = None,
    ) -> Job:
        def then(callback: Callable[[Any], object], value: object) -> None:
            self._app.say("")
            callback(value)

        self._app.say(message)
        job = Job(self._app, partial(then, failed or self._app.complain), lambda event: self._app.follow(event))
        job.start(work, partial(then, done))
        return job


def _open(source: str) -> Any:
    thing = open_subject(source)
    if isinstance(thing, lx.Model):  # Load these here, or the first query would do so on the UI's thread.
        thing.words, thing.extension  # noqa: B018
    return thing
