"""Running the app in the terminal, and keeping unsaved models if it is stopped from outside."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

import lexiloom as lx
from lexiloom_tui.signals import stopping_on_signals

if TYPE_CHECKING:
    from lexiloom_tui.app import Opened


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


def run_app(
    files: Sequence[str], trained: tuple[str, "lx.Model"] | None = None, query: str = "", language: str | None = None
) -> NoReturn:
    # Under the kitty key protocol, Textual garbles five or more characters that an input method commits at once.
    # It reads this setting when it is first imported.
    os.environ.setdefault("TEXTUAL_DISABLE_KITTY_KEY", "1")
    os.environ.setdefault("TEXTUAL_FPS", "240")  # An answer that just misses a frame waits for the next.
    import asyncio

    from lexiloom_tui.app import Opened, Workbench
    from lexiloom_tui.app.jobs import jobs_end_within

    app = Workbench([Opened(*trained)] if trained else files, query, language)

    def stop() -> None:
        if app.is_running:
            asyncio.get_running_loop().call_soon_threadsafe(app.exit)
        elif app.return_code is None:  # It has not started yet.
            raise KeyboardInterrupt

    with stopping_on_signals(stop) as signals:
        with lx.watch(lambda event: None):  # The app draws its own progress.
            app.run()
        if signals or app.return_code:  # Nobody was asked whether to quit without saving.
            _keep([opened for opened in app.session.models if opened.unsaved])
        if not jobs_end_within(0.5):  # Shutting Python down under a running library can abort.
            os._exit(128 + signals[0] if signals else app.return_code or 0)
    sys.exit(app.return_code or 0)


def _keep(unsaved: Sequence["Opened"]) -> None:
    from lexiloom_tui.output import notice

    for opened in unsaved:
        if path := lx.keep_unsaved(opened.thing):
            notice(f"{opened.name} was not saved, so it is kept at {path}", "yellow")
        else:
            notice(f"{opened.name} could not be kept, in the cache or in the temporary folder.", "red")
