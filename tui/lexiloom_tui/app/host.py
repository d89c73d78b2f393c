"""What pages and dialogs may ask of the app that they stand in."""

from textual.app import App

import lexiloom as lx
from lexiloom_tui.app.language import explain
from lexiloom_tui.app.session import Opened, Session


class Host(App[None]):
    session: Session
    first_query: str

    def say(self, text: str) -> None:
        """Put text on the status line."""
        raise NotImplementedError

    def follow(self, event: lx.Progress) -> None:
        """Show progress on the status line."""
        raise NotImplementedError

    async def present(self, opened: Opened, go_there: bool = True) -> None:
        """Add a model, and go to the tab where it can be used."""
        raise NotImplementedError

    async def use_pipeline(self) -> None:
        """Go on from Compose: open the pipeline's embedder if it is ready, and otherwise go to Train."""
        raise NotImplementedError

    async def add_word(self, word: str) -> None:
        """Add a word to the current pipeline's dictionary, and train the current model again."""
        raise NotImplementedError

    async def ask_output(self, title: str, suggestion: str) -> str:
        """A path to write to, or "" if the user thinks better of it. Only a worker may wait for this."""
        raise NotImplementedError

    def complain(self, error: Exception) -> None:
        self.notify(explain(error), severity="error", markup=False, timeout=15)
