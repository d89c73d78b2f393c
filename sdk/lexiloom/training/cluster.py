"""What a trainer needs on a cluster: the corpus's shards, and checkpoints of a model that lives on the workers."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

from lexiloom.base.errors import ClusterError
from lexiloom.base.executor import Future, Peers, WorkerLost
from lexiloom.base.progress import watch
from lexiloom.corpus.shards import Shards
from lexiloom.training.checkpoints import Checkpoints

__all__ = ["ClusterCheckpoints", "Future", "Peers", "Shards", "WorkerLost"]


class RemoteModel(Protocol):
    def download(self, stopping: bool) -> Callable[[], None]:
        """Fetch the model as the finished pieces of work left it. Returns a function that writes it to the arrays.

        When `stopping`, work under way is dropped, and a lost worker raises `WorkerLost`, as recovering can take long.
        """


class ClusterCheckpoints(Checkpoints):
    """The arrays lag behind `models`, and are brought up to date for each checkpoint. Call `fetch` at the end."""

    models: Sequence[RemoteModel] = ()

    def restore(self) -> Mapping[str, Any]:
        position = super().restore()
        self._fetched = position, self._share
        return position

    def fetch(self, stopping: bool = False) -> None:
        # The arrays must all be of one moment, so none changes until every model is here.
        for write in [model.download(stopping) for model in self.models]:
            write()

    def save(self, position: Mapping[str, Any]) -> None:
        self.fetch()
        self._fetched = position, self._share
        super().save(position)

    def save_on_stop(self, position: Mapping[str, Any]) -> None:
        if not self._enabled:
            return
        try:
            with watch(progress=False, cancel=threading.Event()):  # The run has been cancelled, but not this.
                self.fetch(stopping=True)
        except ClusterError, WorkerLost:
            position, self._share = self._fetched
        super().save_on_stop(position)
