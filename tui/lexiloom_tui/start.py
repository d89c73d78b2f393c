"""Where the program starts. The app alone need not wait for the commands and plugins to load."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

import lexiloom as lx


def main() -> None:
    if sys.getfilesystemencoding() == "ascii":  # Chinese arguments have arrived as meaningless escapes.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", "-m", "lexiloom_tui", *sys.argv[1:]])
    if sys.argv[1:2] in ([], ["tui"]) and has_terminal() and not any(word.startswith("-") for word in sys.argv[2:]):
        run_app(sys.argv[2:])
    from lexiloom_tui.cli import run_command

    run_command()


def has_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def run_app(
    files: Sequence[str], trained: tuple[str, "lx.Model"] | None = None, query: str = "", language: str | None = None
) -> NoReturn:
    # Under the kitty key protocol, Textual garbles five or more characters that an input method commits at once.
    # It reads this setting when it is first imported.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    os.environ.setdefault("TEXTUAL_FPS", "240")  # An answer that just misses a frame waits for the next.
    gc.set_threshold(100_000)  # Starting and drawing make many objects, and collecting them so often costs frames.
    from lexiloom_tui.app import Opened, Workbench
    from lexiloom_tui.app.jobs import jobs_end_within

    app = Workbench([Opened(*trained)] if trained else files, query, language)
    with lx.watch(lambda event: None):  # The app draws its own progress.
        app.run()
    # A stopped training has a moment to write its checkpoint. Shutting Python down under a running library can abort.
    if not jobs_end_within(0.5):
        os._exit(app.return_code or 0)
    sys.exit(app.return_code or 0)
