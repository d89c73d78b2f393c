"""Sending a mapped model to a worker process as its path, so that all the workers share its memory.

Only multiprocessing's own pickler does this. An ordinary pickle may outlive the file, and so holds the whole model.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from lexiloom.base.errors import InputError

if TYPE_CHECKING:
    from lexiloom.tokens.tokenizer import Tokenizer
    from lexiloom.vectors.model import Model


class Origin(NamedTuple):
    path: Path
    limit: int | None
    encoding: str | None
    read: Callable[..., Model]
    stamp: tuple[int, int, int]

    @classmethod
    def of(cls, path: Path, limit: int | None, encoding: str | None, read: Callable[..., Model]) -> Origin:
        stat = path.stat()
        return cls(path.resolve(), limit, encoding, read, (stat.st_ino, stat.st_size, stat.st_mtime_ns))

    @property
    def is_current(self) -> bool:
        with suppress(OSError):
            return self == Origin.of(*self[:4])
        return False


def share(model: Model, origin: Origin) -> None:
    from multiprocessing.reduction import ForkingPickler

    model._origin = origin
    ForkingPickler.register(type(model), _by_path)


def _by_path(model: Model) -> Any:
    origin = model._origin
    return (_reopen, (origin, model._own_tokenizer)) if origin and origin.is_current else model.__reduce__()


def _reopen(origin: Origin, tokenizer: Tokenizer | None) -> Model:
    model = origin.read(origin.path, tokenizer=tokenizer, limit=origin.limit, encoding=origin.encoding)
    if not origin.is_current:
        raise InputError(f"{origin.path} changed while its model was on the way to a worker process.")
    return model
