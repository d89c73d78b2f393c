"""What the lower layers need of a cluster. `distributed/` supplies one, and the public calls pass it down."""

import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, Protocol

from lexiloom.base.progress import Progress

Future = Any
"""A value on the workers. As an argument of a task, it arrives as that value."""


class WorkerLost(Exception):
    """A worker that held something is gone, or out of reach. Whoever keeps state on workers catches this."""


class Peers(Protocol):
    """Lets a task call on other workers directly, past the scheduler and the client."""

    def call(self, calls: Sequence[tuple[str, Callable[[], Any]]], stop: threading.Event) -> list[Any]:
        """Run each function on the worker at its address, all at once, and even if that worker is busy with a task.

        Raises `WorkerLost` if one cannot be reached, or once `stop` is set.
        """


class Executor(Protocol):
    """Runs tasks on workers. A task may run twice, if its worker dies, so it must have no effect that would repeat."""

    def workers(self) -> dict[str, int]:
        """Each worker's address, and its threads."""

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Future:
        """Start a task, on the worker `near` if that one is still there."""

    def submit_to(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Future:
        """Start a task that only this worker can do. Wait for it with `gather`."""

    def gather(self, futures: Sequence[Future], workers: Collection[str]) -> list[Any]:
        """The results of tasks that need these workers. Raises `WorkerLost` if one of those goes."""

    def peers(self) -> Peers:
        """For tasks to reach the workers that are there now."""

    def ship(self, value: object) -> Future:
        """Send a value once, for many tasks to use."""

    def result(self, future: Future, waiting: Progress | None = None) -> Any:
        """Wait for a task, reporting the progress `waiting` meanwhile."""

    def results(self, stage: str, futures: Iterable[Future], count: int) -> Iterator[Any]:
        """The results of `count` tasks in order, with progress."""

    def on_every_worker(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Each worker's result, or its exception."""
