"""Checkpoints. They live in the cache under a hash of the corpus and the options, so one run cannot spoil another's."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lexiloom.corpus.corpus import Corpus
from lexiloom.corpus.source import Source
from lexiloom.errors import InputError, LexiloomError
from lexiloom.files.cache import cache_folder, keep_newest
from lexiloom.files.tensors import Arrays, Tensors, write_tensors
from lexiloom.plugins.options import Options
from lexiloom.progress import Progress, advance
from lexiloom.room import check_disk

_FIRST_SECONDS, _MOST_SECONDS = 5.0, 300.0  # The gap between checkpoints doubles from the one to the other.
_WORK_FOR_A_SAVE = 40  # And it is at least this many times what the last save took.
_QUICK_BYTES = 1 << 27
_KEPT = 10


class Checkpoints:
    """Saves and restores `arrays`, which the trainer changes in place."""

    def __init__(self, source: Source, trainer: str, corpus: Corpus, options: Options, arrays: Arrays) -> None:
        settings = {name: value for name, value in options.to_dict().items() if name != "threads"}
        start = source.start_embedder.fingerprint() if source.start_embedder else None
        self._identity = {"the corpus or tokenizer": corpus.fingerprint, "start_from": start, **settings}
        digest = hashlib.sha256(json.dumps(self._identity).encode()).hexdigest()[:24]
        self._path = cache_folder() / "checkpoints" / f"{trainer}-{digest}.safetensors"
        self._pattern = f"{trainer}-*.safetensors"
        self._arrays = arrays
        self._bytes = sum(array.nbytes for array in arrays.values())
        self._enabled, self._resume = source.checkpoint, source.resume
        self._started = time.monotonic()
        self._gap = _FIRST_SECONDS
        self._next = self._started + self._gap
        self._first_share: float | None = None
        if self._enabled:
            # A new checkpoint is whole before the old one goes.
            check_disk(self._path, 2 * self._bytes, "Checkpoints", "Set LEXILOOM_CACHE, or turn `checkpoint` off.")
        source.when_finished.append(self._path.unlink)

    def restore(self) -> Mapping[str, Any]:
        """If the user asked to resume, fill the arrays and return the position that was saved with them."""
        if not self._resume:
            return {}
        if not self._path.is_file():
            raise InputError(f"There is no checkpoint of this run to resume from. {self._nearest()}")
        try:
            arrays = Tensors(self._path)
            arrays.check_header()
            for name, array in self._arrays.items():
                array[...] = arrays[name]
            position: dict[str, Any] = json.loads(arrays.metadata["position"])
        except (KeyError, ValueError) as error:
            raise InputError(f"The checkpoint cannot be used. {error} Train again without resume.") from None
        return position

    def is_due(self, share_done: float) -> bool:
        """Not when the run is about to end anyway."""
        if self._first_share is None:
            self._first_share = share_done
        now = time.monotonic()
        seconds_left = (now - self._started) * (1 - share_done) / max(share_done - self._first_share, 1e-9)
        return self._enabled and now >= self._next and seconds_left >= _FIRST_SECONDS

    def save(self, position: Mapping[str, Any]) -> None:
        started = time.monotonic()
        try:
            self._write(position)
        except (LexiloomError, OSError) as error:  # The run itself can still succeed.
            self._enabled = False
            advance(Progress("Checkpoint", 1, 1, notice=f"Going on without checkpoints. {error}"))
        self._gap = min(2 * self._gap, _MOST_SECONDS)
        self._next = time.monotonic() + max(self._gap, _WORK_FOR_A_SAVE * (time.monotonic() - started))

    def save_if_quick(self, position: Mapping[str, Any]) -> None:
        """On the way out, when the user is waiting for the program to stop."""
        if self._enabled and self._bytes <= _QUICK_BYTES:
            with suppress(LexiloomError, OSError):
                self._write(position)

    def _write(self, position: Mapping[str, Any]) -> None:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_tensors(
            self._path, self._arrays, {"identity": json.dumps(self._identity), "position": json.dumps(position)}
        )
        keep_newest(self._path.parent, _KEPT)

    def _nearest(self) -> str:
        """How the likest of the other checkpoints differs."""
        differences: list[list[str]] = []
        for path in self._path.parent.glob(self._pattern):
            with suppress(LexiloomError, KeyError, ValueError):
                theirs = json.loads(Tensors(path).metadata["identity"])
                names = [name for name, value in self._identity.items() if theirs.get(name) != value]
                differences.append(
                    [f"{name} (it had {theirs.get(name)!r})" if name in list(theirs)[2:] else name for name in names]
                )
        if not differences:
            return "Train again without resume."
        fewest = min(differences, key=len)
        return f"The nearest one differs in {', '.join(fewest)}."
