"""The Textual app."""

from lexiloom_tui.app.session import Opened
from lexiloom_tui.app.workbench import Workbench

__all__ = ["Opened", "Workbench"]
