"""The base of the views that work on the Train tab's file."""

from typing import ClassVar

import lexiloom as lx
from lexiloom_tui.app.widgets.file_picker import ChosenFile, FilePicker
from lexiloom_tui.app.widgets.pages import Page
from lexiloom_tui.app.widgets.status import Status


class FileView(Page):
    SHOWS_FIRST_ROWS: ClassVar[bool] = True
    """Whether a small window has room for the file's first rows above it."""

    def __init__(self, picker: FilePicker) -> None:
        super().__init__()
        self.picker = picker
        self.status = Status()

    def action_stop(self) -> None:
        self.status.stop()


def fitted_pipeline(spec: str, file: ChosenFile, notes: list[str]) -> "lx.Tokenizer":
    """The pipeline with the file's own words found, as the default one has them. It runs off the UI's thread."""
    path = lx.file_or_download(file.name)
    return lx.default_tokenizer(path, pipeline=spec, report=lambda told: notes.extend(told.notes), **file.reading)
