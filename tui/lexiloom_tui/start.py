"""Where the program starts. The app alone need not wait for the commands and plugins to load."""

import gc
import os
import sys

from lexiloom_tui.terminal import has_terminal, run_app


def main() -> None:
    # Imports and drawing make many objects and little garbage, so collecting is mostly waste.
    gc.set_threshold(100_000)
    if sys.getfilesystemencoding() == "ascii":  # Chinese arguments have arrived as meaningless escapes.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "lexiloom_tui", *sys.argv[1:]])
    if sys.argv[1:2] in ([], ["tui"]) and has_terminal() and not any(word.startswith("-") for word in sys.argv[2:]):
        run_app(sys.argv[2:])
    from lexiloom_tui.cli import run_command

    try:
        run_command()
    finally:
        # Or Python would spend a sixth of a second at exit on collecting what numba and numpy hold. torch's compiler
        # would report what was never collected as leaks.
        if "torch" not in sys.modules:
            gc.freeze()
