"""What the lower layers need of a cluster. `distributed/` supplies one, and the public calls pass it down."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol

from lexiloom.base.progress import Progress

Future = Any
"""A value on the workers. As an argument of a task, it arrives as that value."""


class Executor(Protocol):
    """Runs tasks on workers. A task may run twice, if its worker dies, so it must have no effect that would repeat."""

    def workers(self) -> dict[str, int]:
        """Each worker's address, and its threads."""

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Future:
        """Start a task, on the worker `near` if that one is still there."""

    def ship(self, value: object) -> Future:
        """Send a value once, for many tasks to use."""

    def result(self, future: Future, waiting: Progress | None = None) -> Any:
        """Wait for a task, reporting the progress `waiting` meanwhile."""

    def results(self, stage: str, futures: Iterable[Future], count: int) -> Iterator[Any]:
        """The results of `count` tasks in order, with progress."""

    def on_every_worker(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        """Each worker's result, or its exception."""
