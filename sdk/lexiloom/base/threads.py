"""Running kernels, which release the interpreter lock, on all cores."""

import math
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from functools import cache
from itertools import chain, islice

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OptionError
from lexiloom.base.progress import Progress, advance


def available_cores() -> int:
    """The number of cores that this process may run on, within a container's or a batch job's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _cpu_quota() or cores)


@cache
def _cpu_quota() -> int | None:
    if sys.platform != "linux":  # Containers are Linux, and under Wine the library fails on import.
        return None
    import proclimits

    limit = proclimits.get_cpu_limit()
    return None if limit is None else math.ceil(limit)


@checks_keywords
def threaded_map[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None, *, inline: bool = True
) -> Generator[Result]:
    """`map` on a pool of threads. Results keep their order, and only a few items are read ahead.

    Unless `inline`, even a single item goes to the pool, where Ctrl-C cannot interrupt it halfway.
    """
    if threads is not None and threads < 1:
        raise OptionError(f"threads must be at least 1, not {threads}.")
    items = iter(items)
    first = list(islice(items, 2))
    threads = 1 if len(first) < 2 else threads or available_cores()
    if inline and threads == 1:
        yield from map(function, chain(first, items))
        return
    pool = ThreadPoolExecutor(threads, thread_name_prefix="lexiloom")
    pending: deque[Future[Result]] = deque()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(copy_context().run, function, item))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def run_watched[Result](stage: str, work: Callable[[], Result]) -> Result:
    """Run a library call that cannot be interrupted. Cancelling, or Ctrl-C, leaves it running in the background."""
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), daemon=True).start()
    while not wait([outcome], timeout=0.1).done:
        advance(Progress(stage))
    advance(Progress(stage, 1, 1))
    return outcome.result()
