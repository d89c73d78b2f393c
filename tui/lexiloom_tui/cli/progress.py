"""Drawing the SDK's progress events on standard error."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import lexiloom as lx
from lexiloom_tui.meter import Meter
from lexiloom_tui.output import errors, notice

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

_QUIET_SECONDS = 0.2  # Quick work draws nothing.


class _Bars:
    """One bar for each stage that is under way. They vanish between stages, so results print on a clean screen."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._meters: dict[str, Meter] = {}
        self._tasks: dict[str, TaskID] = {}
        self._display: Progress | None = None
        self._announced = False

    def __call__(self, event: lx.Progress) -> None:
        with self._lock:
            if event.first_run and not self._announced:
                self._announced = True
                notice("Preparing code that has not run on this CPU before. That takes a few seconds, and is kept.")
            if event.notice:
                notice(event.notice, "yellow")
            if errors().is_terminal:
                self._draw(event)

    def close(self) -> None:
        if self._display is not None:
            self._display.stop()
        self._display = None
        self._tasks.clear()

    def _draw(self, event: lx.Progress) -> None:
        meter = self._meters.setdefault(event.stage, Meter(event))
        if event.done == event.total:
            del self._meters[event.stage]
            if self._display is not None and event.stage in self._tasks:
                self._display.remove_task(self._tasks.pop(event.stage))
            if not self._tasks:
                self.close()
        elif event.first_run or time.monotonic() - meter.started > _QUIET_SECONDS:
            display = self._display = self._display or _new_display()
            if event.stage not in self._tasks:
                self._tasks[event.stage] = display.add_task(event.stage, total=event.total, detail="")
            display.update(self._tasks[event.stage], completed=event.done, detail=meter.describe(event))


def _new_display() -> "Progress":
    from rich.progress import BarColumn, Progress, TextColumn

    stage, detail = (TextColumn(f"{{task.{field}}}", markup=False) for field in ("description", "fields[detail]"))
    display = Progress(stage, BarColumn(20), detail, console=errors(), transient=True, redirect_stdout=False)
    display.start()
    return display


@contextmanager
def progress_bars() -> Iterator[None]:
    bars = _Bars()
    try:
        with lx.watch(bars):
            yield
    finally:
        bars.close()
