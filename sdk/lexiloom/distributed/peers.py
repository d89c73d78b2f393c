"""Calls from one worker to another.

They travel as the data of Dask's own shuffle does: to a handler on the port that the worker already listens on, through
its pool of connections, and so with the cluster's TLS settings. Whoever can reach that port can run code there anyway.
"""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, wait
from typing import Any

from lexiloom.base.executor import WorkerLost

_HANDLER = "lexiloom_call"
_POLL_SECONDS = 0.1


class DaskPeers:
    """`Peers`, for a task on a Dask worker."""

    def call(self, calls: Sequence[tuple[str, Callable[[], Any]]], stop: threading.Event) -> list[Any]:
        from distributed import get_worker

        worker = get_worker()

        async def call_all() -> list[Any]:
            return await asyncio.gather(*(_call(worker, *call) for call in calls))

        outcome = asyncio.run_coroutine_threadsafe(call_all(), worker.loop.asyncio_loop)
        # Dask tries for half a minute to connect to a worker that has died.
        while not wait([outcome], _POLL_SECONDS).done:
            if stop.is_set():
                outcome.cancel()
                break
        try:
            return outcome.result()
        except CancelledError:
            raise WorkerLost(f"The worker at {worker.address} stopped.") from None


def accept_calls(dask_worker: Any) -> None:
    """Dask fills in the argument by its name."""
    dask_worker.handlers[_HANDLER] = _answer


async def _call(worker: Any, address: str, function: Callable[[], Any]) -> Any:
    from distributed.protocol.serialize import ToPickle

    if address == worker.address:
        return await asyncio.to_thread(function)
    try:
        reply = await getattr(worker.rpc(address), _HANDLER)(function=ToPickle(function))
    except OSError as error:
        raise WorkerLost(f"The worker at {worker.address} cannot reach the one at {address}: {error}") from None
    if reply is None:  # It has no handler.
        raise WorkerLost(f"The worker at {address} was restarted.")
    return reply["result"]


async def _answer(function: Callable[[], Any]) -> dict[str, Any]:
    from distributed.protocol.serialize import ToPickle

    return {"result": ToPickle(await asyncio.to_thread(function))}
