"""The bars of `progress=True`. tqdm draws them as text, or as widgets in a notebook."""

from __future__ import annotations

import sys
import threading
import warnings
from typing import TYPE_CHECKING, Any

with warnings.catch_warnings(action="ignore"):  # In a notebook without ipywidgets it warns, and then draws text.
    from tqdm.auto import tqdm

if TYPE_CHECKING:
    from lexiloom.progress import Progress


class Bars:
    """One bar for each stage. Those of stages that count something stay when they end."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._bars: dict[str, Any] = {}

    def __call__(self, event: Progress) -> None:
        with self._lock:
            if event.notice:
                tqdm.write(event.notice, file=sys.stderr)
            is_over = event.done == event.total
            if event.stage not in self._bars:
                if is_over and not event.unit:
                    return
                self._bars[event.stage] = _new_bar(event)
            bar = self._bars[event.stage]
            bar.total = event.total
            if event.loss is not None:
                bar.set_postfix_str(f"loss {event.loss:.3f}", refresh=False)
            bar.update(event.done - bar.n)
            if is_over:
                self._bars.pop(event.stage).close()

    def close(self) -> None:
        with self._lock:
            while self._bars:
                self._bars.popitem()[1].close()


def _new_bar(event: Progress) -> Any:
    if not event.unit:
        return tqdm(desc=event.stage, bar_format="{desc}: {elapsed}", leave=False)
    return tqdm(desc=event.stage, total=event.total, initial=event.done, unit=f" {event.unit}", unit_scale=True)
