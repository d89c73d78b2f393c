"""Splitting the steps of one computation among the cores, where there are too few batches to give each core one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from lexiloom.base.threads import available_cores

_MIN_PRODUCTS = 1 << 23  # Fewer multiplications than this are over before another thread has woken up.


class Team:
    """The calling thread, and others that start when they are first needed and end with the `with` block."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or available_cores()
        self._pool = ThreadPoolExecutor(max(1, self.size - 1), thread_name_prefix="lexiloom")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown()

    def share(self, work: Callable[[range], object], count: int, products: int) -> None:
        """Call `work` on parts of `range(count)`, and wait. `products` is the multiplications in all of them."""
        parts = max(1, min(self.size, count, products // _MIN_PRODUCTS))
        own, *others = (range(count * part // parts, count * (part + 1) // parts) for part in range(parts))
        pending = [self._pool.submit(work, part) for part in others]
        work(own)
        for future in pending:
            future.result()
