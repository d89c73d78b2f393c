"""Reaching a cluster, and waiting for its work with progress, cancellation and clear errors."""

import asyncio
import logging
import multiprocessing
import os
import pickle
import re
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, wait
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import Any

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import ClusterError, InputError, LexiloomError, OptionError, OutputError, PluginError
from lexiloom.base.executor import Future, Peers, WorkerLost
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores
from lexiloom.distributed.peers import DaskPeers, accept_calls

Client = Any
"""A `distributed.Client`."""

_LOOPBACK = "127.0.0.1"
_CONNECT_SECONDS, _SECONDS_WITHOUT_WORKERS = 10, 60
_POLL_SECONDS = 0.2
_WAITING = Progress("Waiting for the cluster", 1, 1)
_PIECE_BYTES = 1 << 23  # dask warns of a larger task.
_WORKER_ENVIRONMENT = "distributed.nanny.pre-spawn-environ"
_LOCAL_SETTINGS = {
    # On a busy machine, a worker can take longer to restart than Dask's 15 seconds, and would be given up.
    "distributed.deploy.lost-worker-timeout": f"{_SECONDS_WITHOUT_WORKERS}s",
    # Only a dashboard would show the profile.
    "distributed.worker.profile.enabled": False,
    # With Dask's threshold, malloc asks the system anew for the pages of every large array.
    f"{_WORKER_ENVIRONMENT}.MALLOC_TRIM_THRESHOLD_": None,
}


@checks_keywords
@contextmanager
def connect(address: str | None) -> Iterator[Client]:
    """A client of the scheduler at `address`, or None for None.

    `local` starts a worker process for each core, and `local:N` starts N. They listen on 127.0.0.1 only.
    """
    if address is None:
        yield None
        return
    try:
        import dask
        import distributed
    except ImportError:
        raise ClusterError(
            'A cluster needs the cluster extra: in lexiloom\'s folder, run pip install ".[cluster]".'
        ) from None
    with ExitStack() as stack:
        target = address
        if local := re.fullmatch(r"local(?::(.*))?", address):
            if not re.fullmatch(r"[1-9]\d{0,2}", local[1] or "1"):
                raise OptionError(f"local:N takes from 1 to 999 workers, not {local[1]!r}.")
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            # Dask leaves the workers' variables in our environment, where they would hold torch to one thread.
            for name in dask.config.get(_WORKER_ENVIRONMENT).keys() - os.environ.keys():
                stack.callback(os.environ.pop, name, None)
            target = stack.enter_context(_local_cluster(int(local[1] or available_cores())))
        try:
            client = distributed.Client(target, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise ClusterError(
                f"Cannot reach a scheduler at {address}: {error}. Give one such as tcp://HOST:8786, or local."
            ) from error
        yield stack.enter_context(client)


def _local_cluster(workers: int) -> Any:
    import distributed

    # Python sets this while a new process imports the main script. If that leads here, the script has no guard, and
    # the first process will say so.
    if getattr(multiprocessing.current_process(), "_inheriting", False):
        os._exit(1)
    try:
        return distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=0,
            host=_LOOPBACK,
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": f"{_LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
            preload=[__name__],
        )
    except RuntimeError as error:
        raise ClusterError(
            "The local workers did not start. Each one imports the main script, so a script must do its work under"
            f' `if __name__ == "__main__":`. Dask said: {error}'
        ) from None


def dask_setup(worker: object) -> None:
    """Dask calls this in each local worker. Ctrl-C must spare them, as the checkpoint is fetched from them."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, signal.SIG_IGN)
    else:
        os.setpgid(0, 0)


class DaskExecutor:
    """An `Executor` on a Dask client. It waits for workers, and checks that they have this version of lexiloom."""

    def __init__(self, client: Client) -> None:
        if not hasattr(client, "submit") or not hasattr(client, "nthreads"):
            raise OptionError(f"client must be a distributed.Client, as from lx.connect(...); not {client!r:.60}.")
        self._client = client
        self._workers_seen = time.monotonic()
        while not self.workers():
            advance(Progress("Waiting for workers"))
            time.sleep(_POLL_SECONDS)
        advance(Progress("Waiting for workers", 1, 1))
        ours = version("lexiloom")
        for worker, theirs in self.on_every_worker(version, "lexiloom").items():
            if theirs != ours:
                has = f"has {theirs}" if isinstance(theirs, str) else "has none"
                raise ClusterError(f"Every worker needs lexiloom {ours}, and the one at {worker} {has}.")

    def workers(self) -> dict[str, int]:
        with self._reaching():
            workers: dict[str, int] = dict(sorted(self._client.nthreads().items()))
        if workers:
            self._workers_seen = time.monotonic()
        elif time.monotonic() - self._workers_seen > _SECONDS_WITHOUT_WORKERS:
            raise ClusterError(f"The scheduler has had no workers for {_SECONDS_WITHOUT_WORKERS} seconds.")
        return workers

    def submit(self, function: Callable[..., Any], *arguments: Any, near: str | None = None) -> Future:
        place = {"workers": [near], "allow_other_workers": True} if near else {}
        with self._reaching():
            return self._client.submit(function, *arguments, pure=False, **place)

    def submit_to(self, worker: str, function: Callable[..., Any], *arguments: Any) -> Future:
        with self._reaching():
            return self._client.submit(function, *arguments, pure=False, workers=[worker])

    def gather(self, futures: Sequence[Future], workers: Collection[str]) -> list[Any]:
        try:
            advance(_WAITING)
            # A blocking call would wait for ever for a task whose worker is gone.
            with self._reaching():
                gathering = self._client.gather(list(futures), asynchronous=True)
                outcome = asyncio.run_coroutine_threadsafe(gathering, self._client.loop.asyncio_loop)
            while not wait([outcome], _POLL_SECONDS).done:
                if gone := set(workers) - set(self.workers()):
                    raise WorkerLost(f"The worker at {min(gone)} died.")
                advance(_WAITING)
            with self._reaching(), _explaining_tasks():
                return list(outcome.result())
        finally:
            for future in futures:
                future.release()

    def peers(self) -> Peers:
        self.on_every_worker(accept_calls)
        return DaskPeers()

    def on_every_worker(self, function: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
        with self._reaching():
            return dict(self._client.run(function, *arguments, on_error="return"))

    def ship(self, value: object) -> Future:
        """`value` on the workers. It stays with the scheduler too, unlike scattered data, which dies with a worker."""
        data = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        pieces = [self.submit(bytes, data[at : at + _PIECE_BYTES]) for at in range(0, len(data), _PIECE_BYTES)]
        return self.submit(_assemble, *pieces)

    def result(self, future: Future, waiting: Progress | None = None) -> Any:
        done = threading.Event()
        future.add_done_callback(lambda _: done.set())
        while not future.done() and not done.wait(_POLL_SECONDS):
            self.workers()
            advance(waiting or _WAITING)
        with self._reaching(), _explaining_tasks():
            return future.result()

    def results(self, stage: str, futures: Iterable[Future], count: int) -> Iterator[Any]:
        """In order. Only a few are submitted ahead, so that results do not pile up on the workers."""
        ahead, pending, remaining = 4 * sum(self.workers().values()), deque[Future](), iter(futures)
        for done in range(count):
            while len(pending) <= ahead and (future := next(remaining, None)) is not None:
                pending.append(future)
            yield self.result(pending.popleft(), Progress(stage, done, count, "parts"))
            advance(Progress(stage, done + 1, count, "parts"))

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        try:
            yield
        except LexiloomError:
            raise
        except (Exception, CancelledError) as error:
            if self._client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise ClusterError(f"Lost touch with the scheduler: {error}") from error


@contextmanager
def _explaining_tasks() -> Iterator[None]:
    from distributed import KilledWorker

    try:
        yield
    except KilledWorker as error:
        raise ClusterError("One task killed several workers in turn. Try smaller shards.") from error
    except (PluginError, InputError, OutputError) as error:
        raise ClusterError(f"On a worker: {error}") from error


def _assemble(*pieces: bytes) -> Any:
    return pickle.loads(b"".join(pieces))  # What `ship` made, sent as dask sends every task.
