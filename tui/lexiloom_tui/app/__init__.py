"""The Textual app."""

from lexiloom_tui.app.workbench import Workbench

__all__ = ["Workbench"]
