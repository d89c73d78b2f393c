"""Checkpoints. They live in the cache under a hash of the corpus and the options, so one run cannot spoil another's."""

import hashlib
import json
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from lexiloom.base.capacity import check_disk
from lexiloom.base.errors import Cancelled, InputError, LexiloomError
from lexiloom.base.progress import Progress, advance
from lexiloom.corpus.corpus import Corpus
from lexiloom.io.cache import cache_folder, read_checked
from lexiloom.io.tensors import Arrays, Tensors, read_metadata, write_tensors
from lexiloom.plugins.options import Options
from lexiloom.training.source import TrainingSource

_FIRST_SECONDS, _MOST_SECONDS = 5.0, 300.0  # The gap between checkpoints doubles from the one to the other.
_WORK_FOR_A_SAVE = 40  # And it is at least this many times what the last save took.
_QUICK_BYTES = 1 << 27  # A larger checkpoint keeps the user waiting, so it is announced.
_KEPT = 10  # So many of the newest, and so many of those that took longest.


class _Effort(NamedTuple):
    """The work that a checkpoint holds."""

    share: float = 0.0
    seconds: float = 0.0

    @classmethod
    def of(cls, path: Path) -> "_Effort":
        with suppress(LexiloomError, KeyError, ValueError, TypeError):
            return cls(*json.loads(read_metadata(path)["effort"]))
        return cls()


class Checkpoints:
    """Saves and restores `arrays`, which the trainer changes in place."""

    def __init__(self, source: TrainingSource, trainer: str, corpus: Corpus, options: Options, arrays: Arrays) -> None:
        settings = {name: value for name, value in options.to_dict().items() if name != "threads"}
        start = source.start_embedder.fingerprint() if source.start_embedder else None
        if start is None:
            settings.pop("start_weight", None)  # It has no effect then.
        self._identity = {"the corpus or tokenizer": corpus.fingerprint, "start_from": start, **settings}
        digest = hashlib.sha256(json.dumps(self._identity).encode()).hexdigest()[:24]
        self._path = cache_folder() / "checkpoints" / f"{trainer}-{digest}.safetensors"
        self._pattern = f"{trainer}-*.safetensors"
        self._arrays = arrays
        self._bytes = sum(array.nbytes for array in arrays.values())
        self._enabled, self._resume = source.context.checkpoint, source.context.resume
        self._started = time.monotonic()
        self._gap = _FIRST_SECONDS
        self._next = self._started + self._gap
        self._first_share: float | None = None
        self._share = 0.0
        self._resumed = _Effort()
        if self._enabled:
            # A new checkpoint is whole before the old one goes.
            check_disk(self._path, 2 * self._bytes, "Checkpoints", "Set LEXILOOM_CACHE, or turn `checkpoint` off.")
        source.context.cleanups.append(self._path.unlink)

    def restore(self) -> Mapping[str, Any]:
        """If the user asked to resume, fill the arrays and return the position that was saved with them."""
        if not self._resume:
            self._announce_earlier()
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
        self._resumed = _Effort.of(self._path)
        self._share = self._resumed.share
        return position

    def is_due(self, share_done: float) -> bool:
        """Not when the run is about to end anyway."""
        self._share = share_done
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
            _say(f"Going on without checkpoints. {error}")
        self._gap = min(2 * self._gap, _MOST_SECONDS)
        self._next = time.monotonic() + max(self._gap, _WORK_FOR_A_SAVE * (time.monotonic() - started))

    def save_on_stop(self, position: Mapping[str, Any]) -> None:
        """On the way out, when the user is waiting for the program to stop."""
        if not self._enabled or self._is_behind():
            return
        if self._bytes > _QUICK_BYTES:
            _say(f"Writing a checkpoint of {self._bytes / 1e6:,.0f} MB before stopping.")
        try:
            self._write(position)
        except (LexiloomError, OSError) as error:
            _say(f"No checkpoint could be written on stopping. {error}")

    def _announce_earlier(self) -> None:
        if not self._path.is_file():
            return
        if read_checked(self._path) is None:
            with suppress(OSError):
                self._path.unlink()  # A damaged one must not hold back this run's.
            return
        _say(
            f"A checkpoint of this run exists, {_Effort.of(self._path).share:.0%} of the way through. To go on from it,"
            " stop and run again with --resume (resume=True). It is kept until this run gets further."
        )

    def _is_behind(self) -> bool:
        return self._share < _Effort.of(self._path).share

    def _write(self, position: Mapping[str, Any]) -> None:
        if self._is_behind():
            return
        effort = _Effort(self._share, self._resumed.seconds + time.monotonic() - self._started)
        facts = {"identity": self._identity, "position": position, "effort": effort}
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_tensors(self._path, self._arrays, {name: json.dumps(fact) for name, fact in facts.items()})
        _evict(self._path.parent)

    def _nearest(self) -> str:
        """How the likest of the other checkpoints differs."""
        differences: list[list[str]] = []
        for path in self._path.parent.glob(self._pattern):
            with suppress(LexiloomError, KeyError, ValueError):
                theirs = json.loads(read_metadata(path)["identity"])
                names = [name for name, value in self._identity.items() if theirs.get(name) != value]
                differences.append(
                    [f"{name} (it had {theirs.get(name)!r})" if name in list(theirs)[2:] else name for name in names]
                )
        if not differences:
            return "Train again without resume."
        fewest = min(differences, key=len)
        return f"The nearest one differs in {', '.join(fewest)}."


def _evict(folder: Path) -> None:
    """Many short trials must not push out the checkpoint of a long run."""
    with suppress(OSError):  # Another process may be doing the same.
        newest = sorted(folder.glob("*.safetensors"), key=lambda path: -path.stat().st_mtime)
        longest = sorted(newest, key=lambda path: -_Effort.of(path).seconds)
        for path in set(newest[_KEPT:]) - set(longest[:_KEPT]):
            path.unlink()


def _say(notice: str) -> None:
    with suppress(Cancelled):  # The loop stops at its next piece, if it has not already.
        advance(Progress("Checkpoint", 1, 1, notice=notice))
