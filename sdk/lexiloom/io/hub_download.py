"""Downloading one file with huggingface_hub, with our progress and cancellation in place of its bars and warnings."""

import logging
import threading
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from lexiloom.base.errors import Cancelled
from lexiloom.base.progress import Progress, advance

_LOGGERS = ("huggingface_hub.file_download", "huggingface_hub.utils._http")


def download(hub_id: str, name: str, revision: str) -> Path:
    """The transfer runs on another thread, and this one reports on it.

    Xet calls the progress bar from a thread of its own, which has no watcher and whose exceptions stop nothing.
    """
    from huggingface_hub import hf_hub_download

    class Meter(_Meter):
        """The library makes the instances, so the counts of this download are kept on a class of its own."""

    outcome: Future[str] = Future()
    meter: Any = Meter

    def transfer() -> None:
        try:
            with quietly():
                outcome.set_result(hf_hub_download(hub_id, name, revision=revision, tqdm_class=meter))
        except BaseException as error:
            outcome.set_exception(error)

    stage = f"Downloading {name}"
    threading.Thread(target=transfer, daemon=True).start()
    try:
        while not wait([outcome], timeout=0.1).done:
            advance(Progress(stage, Meter.done(), Meter.size, "bytes"))
    except BaseException:
        Meter.stop()
        wait([outcome], timeout=1)  # Long enough for the library to delete its partial file.
        raise
    path = Path(outcome.result())
    advance(Progress(stage, path.stat().st_size, path.stat().st_size, "bytes"))
    return path


@contextmanager
def quietly() -> Iterator[None]:
    """Drop the warnings that the library prints for this thread's retries. A failure gets one message of ours."""
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno < logging.WARNING

    for name in _LOGGERS:
        logging.getLogger(name).addFilter(keep)
    try:
        yield
    finally:
        for name in _LOGGERS:
            logging.getLogger(name).removeFilter(keep)


class _Meter:
    """Stands in for tqdm, which would print, and whose lock cannot be made inside a terminal UI."""

    size: int | None = None
    written = 0
    received = 0
    """Xet writes in large steps, so the bytes that have arrived show its progress better."""
    over_xet = False
    stopped = False

    def __init__(self, *_: Any, total: int | None = None, initial: int = 0, **settings: Any) -> None:
        self.total, self.n = total, initial
        # Of the library's two ways to download, only Xet gives its bar a format.
        type(self).size, type(self).over_xet = total, "bar_format" in settings
        if self.stopped:
            raise Cancelled("Cancelled.")

    @classmethod
    def done(cls) -> int:
        """The bytes so far, kept below the size: reaching it would tell the watcher that the stage is over."""
        count = max(cls.written, cls.received)
        return min(count, cls.size - 1) if cls.size else count

    @classmethod
    def stop(cls) -> None:
        cls.stopped = True
        if cls.over_xet:
            from huggingface_hub.utils._xet import abort_xet_session  # What the library itself does at Ctrl-C.

            abort_xet_session()  # type: ignore[no-untyped-call]

    def update(self, count: int | None = 1) -> None:
        type(self).written += int(count or 0)
        if self.stopped and not self.over_xet:
            raise Cancelled("Cancelled.")

    def update_transfer(self, count: int) -> None:
        type(self).received += count

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        pass

    def __getattr__(self, name: str) -> Any:
        return lambda *_, **__: None  # The rest of tqdm's methods only draw.
