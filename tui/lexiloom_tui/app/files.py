"""Opening, saving and closing models, and exporting tables."""

import glob
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import lexiloom as lx
from lexiloom_tui.app.dialogs import Confirm, PathDialog, Unsaved
from lexiloom_tui.app.host import Host
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _
from lexiloom_tui.app.session import Opened, source_of
from lexiloom_tui.app.tables import export, stacked
from lexiloom_tui.app.widgets.sheet import Sheet
from lexiloom_tui.app.widgets.wordmap import WordMap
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

    async def save(self, opened: Opened | None = None, then: Callable[[], object] = bool) -> None:
        """By default, the current model. `then` is called once the whole of it is on disk."""
        if (opened := opened or self._current()) is None:
            return
        if not opened.can_be_saved:
            message = _("{name} was opened as it is, so there is nothing to save.", name=opened.name)
            self._app.notify(visible(message), markup=False)
            return
        is_file = opened.is_saved_as_loom
        stem = opened.name.removesuffix(".loom")
        path = await self.ask_output(_("Save the model as"), f"{stem}.loom" if is_file else stem)

        def saved(_nothing: None) -> None:
            if not is_file or path.lower().endswith(".loom"):  # Another format holds only a part of it.
                self._session.remember_source(opened.source, False)
                opened.unsaved, opened.source = False, source_of(path)
                self._session.remember_source(opened.source, True)
                self._session.choose(self._session.current)
                then()
            self._app.notify(visible(_("Saved {path}", path=path)), markup=False)

        if path:
            self._start(_("Saving…"), lambda: opened.thing.save(path), saved)

    async def close(self, opened: Opened | None = None) -> None:
        if opened := opened or self._current():
            answer = await self._app.push_screen_wait(Unsaved(opened.name, _("Close anyway"))) if opened.unsaved else ""
            if answer == "save":
                await self.save(opened, then=partial(self._session.close, opened))
            elif answer is not None:
                self._session.close(opened)

    async def quit(self) -> None:
        """Each model that is saved brings the question back, until none is left."""
        unsaved = [opened for opened in self._session.models if opened.unsaved]
        question = Unsaved(", ".join(opened.name for opened in unsaved), _("Quit anyway"))
        answer = await self._app.push_screen_wait(question.add_class("quitting")) if unsaved else "discard"
        if answer == "save":
            await self.save(unsaved[-1], then=lambda: self._app.run_worker(self.quit()))
        elif answer == "discard":
            self._app.exit()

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
        """The table that has the focus or else the first in view, with those of its kind beside it; or the map."""
        sheets = [sheet for sheet in self._app.screen.query(Sheet) if sheet.table.rows and sheet.region]
        sheets = [sheet for sheet in sheets if sheet.can_focus]
        maps = [drawn for drawn in self._app.screen.query(WordMap) if drawn.region and drawn.save_figure]
        write: Callable[[str], object]
        if sheets:
            table = max(sheets, key=lambda sheet: sheet.has_focus).table
            if table.source and len(alike := [sheet.table for sheet in sheets if sheet.table.source]) > 1:
                table = stacked(alike, _("source"))
            title, suggestion, write = _("Export the table to CSV or JSON"), "table.csv", partial(export, table)
        elif maps and maps[0].save_figure:
            title, suggestion, write = _("Save the map as PNG, PDF or SVG"), "map.png", maps[0].save_figure
        else:
            self._app.notify(_("There is no table here to export."))
            return
        if path := await self.ask_output(title, suggestion):
            message = visible(_("Saved {path}", path=path))
            self._start(_("Saving…"), partial(write, path), lambda _nothing: self._app.notify(message, markup=False))

    def _current(self) -> Opened | None:
        if self._session.current is None:
            self._app.notify(_("No model is open."))
        return self._session.current

    async def ask_output(self, title: str, suggestion: str) -> str:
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
        thing.words_at([0]), thing.extension
    return thing
