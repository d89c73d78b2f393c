"""The line under an input that says what happened."""

from textual.widgets import Static

import lexiloom as lx
from lexiloom_tui.display import error_message, plain


class Status(Static):
    DEFAULT_CSS = """
    Status { height: auto; min-height: 1; max-height: 5; color: $text-muted; }
    Status.-error { color: $text-error; }
    """

    def say(self, message: str) -> None:
        self.remove_class("-error")
        self.update(plain(message))

    def fail(self, error: Exception) -> None:
        self.add_class("-error")
        self.update(plain(error_message(error)))

    def follow(self, event: lx.Progress) -> None:
        self.say(f"{event.stage}…")
