"""Driving the app with real keys."""

import asyncio
import functools
import inspect
import time

from lexiloom_tui.app import Opened, Workbench


def in_event_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    run.__signature__ = inspect.signature(test)
    return run


def running(*names, size=(80, 24), query="", **models):
    app = Workbench([*map(str, names), *(Opened(*pair) for pair in models.items())], query)
    return app.run_test(size=size, notifications=True)


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def shows(pilot, *expected, without=()):
    """Wait for the texts, in which any run of spaces matches any other."""
    deadline = time.monotonic() + 60
    while True:
        shown = " ".join(screen_text(pilot.app).replace("│", " ").split())
        if all(text in shown for text in expected) and not any(text in shown for text in without):
            return
        assert time.monotonic() < deadline, screen_text(pilot.app)
        await pilot.pause(0.02)


async def fill(pilot, selector, value):
    """Paste over a field's text."""
    from textual.events import Paste

    field = next(field for field in pilot.app.screen.query(selector) if field.region)
    field.focus()
    await pilot.pause()
    field.select_all()
    await pilot.press("backspace")
    pilot.app.post_message(Paste(str(value)))
    await pilot.pause()


async def choose(pilot, selector, name):
    await pilot.click(selector)
    await pilot.press(*name, "enter")
    await pilot.pause()


async def command(pilot, title):
    await pilot.press("ctrl+p", *title)
    await shows(pilot, without=["Choose a theme", "Help"])
    async with asyncio.timeout(60):
        while title not in screen_text(pilot.app).partition(title)[2]:
            await pilot.pause(0.02)
    await pilot.press("enter")
