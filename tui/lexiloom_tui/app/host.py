"""What pages and dialogs may ask of the app that they stand in."""

from textual.app import App

import lexiloom as lx
from lexiloom_tui.app.session import Opened, Session
from lexiloom_tui.app.state import Pipeline
from lexiloom_tui.display import error_message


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

    async def use(self, pipeline: Pipeline) -> None:
        """Go to the tab that does what the pipeline is for."""
        raise NotImplementedError

    def complain(self, error: Exception) -> None:
        self.notify(error_message(error), severity="error", markup=False, timeout=15)
