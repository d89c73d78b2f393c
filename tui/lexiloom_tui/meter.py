"""Speed and time left, worked out from progress events."""

import time
from collections.abc import Callable

import lexiloom as lx


class Meter:
    """Follows one stage from its first event."""

    def __init__(self, first: lx.Progress) -> None:
        self.stage = first.stage
        self.started = time.monotonic()
        self.first_done = first.done

    def describe(self, event: lx.Progress, _: Callable[[str], str] = str) -> str:
        """Such as `42% · 7.1M words/s · 0:03 left · loss 0.381`. `_` translates."""
        rate = (event.done - self.first_done) / max(time.monotonic() - self.started, 1e-3)
        parts = [f"{event.done / event.total:.0%}"] if event.total and event.unit else []
        if rate > 0 and event.unit:
            parts.append(f"{_short(rate)} {_(event.unit)}/s")
            if event.total:
                minutes, seconds = divmod(round((event.total - event.done) / rate), 60)
                parts.append(_("{time} left").format(time=f"{minutes}:{seconds:02}"))
        if event.loss is not None:
            parts.append(f"{_('loss')} {event.loss:.3f}")
        return " · ".join(parts)


def _short(number: float) -> str:
    return f"{number / 1e6:.1f}M" if number >= 1e6 else f"{number / 1e3:.0f}k" if number >= 1e4 else f"{number:.0f}"
