"""A replica on its worker. The functions at the end run there, as tasks or at the call of another replica.

Each replica owns a range of the rows of each matrix. After training, it sends its changes to their owners (a
reduce-scatter). An owner merges once it has every replica's, and the next round starts with each replica fetching the
merged changes from every owner (an all-gather). No task waits for another, so trainings can share workers.
"""

import random
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.training import Outcome, Peers, RowChanges, WorkerLost, total_of, zero_matrix
from lexiloom_plugins.word2vec.hogwild import WindowTrainer
from lexiloom_plugins.word2vec.merging import MergeRule
from lexiloom_plugins.word2vec.slices import Slice

MakeTrainer = Callable[[lx.Floats, int], WindowTrainer]
Changes = list[RowChanges]
"""To the inputs, and to the outputs."""
Spans = Sequence[tuple[int, int, int]]
"""Where a slice lies: a block's number, and the start and stop within it."""


class Recipe(NamedTuple):
    """What stays the same through a run. `strengths` are those of an average token on each row, at a rate of 1."""

    make: MakeTrainer
    strengths: Sequence[lx.Doubles]
    rule: MergeRule
    slice_size: int


class Group(NamedTuple):
    """Replica i is on the worker `homes[i]`. Once one is lost, a group with a new name takes over."""

    name: str
    homes: Sequence[str]
    peers: Peers


class Snapshot(NamedTuple):
    """The inputs and outputs after so many merges. None stands for zeros."""

    merges: int
    matrices: Sequence[lx.Floats | None]
    dim: int


class RoundReport(NamedTuple):
    outcome: Outcome
    bytes_sent: int
    bytes_fetched: int


def owned_rows(rows: int, owner: int, owners: int) -> range:
    return range(rows * owner // owners, rows * (owner + 1) // owners)


class Owner:
    """Merges the changes to one range of rows."""

    def __init__(self, recipe: Recipe, number: int) -> None:
        self.merged: Changes = []
        self._recipe = recipe
        self._spans = [owned_rows(len(rows), number, recipe.rule.replicas) for rows in recipe.strengths]
        self._received: dict[int, tuple[Changes, float]] = {}
        self._lock = threading.Lock()

    def receive(self, sender: int, changes: Changes, summed_rate: float, boost: float) -> None:
        """`summed_rate` is the sum over the sender's tokens of one machine's rate."""
        rule = self._recipe.rule
        with self._lock:
            self._received[sender] = changes, summed_rate
            if len(self._received) < rule.replicas:
                return
            # Summed in the senders' order, the result does not depend on who was first.
            sent, summed_rates = zip(*(self._received.pop(number) for number in range(rule.replicas)), strict=True)
        merged = list(map(RowChanges.sum, zip(*sent, strict=True), self._spans, strict=True))
        for change, strengths in zip(merged, self._recipe.strengths, strict=True):
            with np.errstate(all="ignore"):  # The loop reports a run that diverged.
                change.scales[:] *= rule.scales(strengths[change.rows] * np.mean(summed_rates), boost)
        self.merged = merged


class Replica:
    """A copy of the model as of a merge, which is the same on every replica, and another copy to train."""

    def __init__(self, group: Group, number: int, recipe: Recipe, start: Snapshot, threads: int) -> None:
        self.owner = Owner(recipe, number)
        self.interrupted = threading.Event()  # It trains no more, but can still give the last merge.
        self.halted = threading.Event()  # Nor does it change any more, or wait for other replicas.
        self._group, self._number, self._recipe, self._threads = group, number, recipe, threads
        self._windows = recipe.make(zero_matrix(len(recipe.strengths[0]), start.dim), threads)
        self._trained = [self._windows.inputs, self._windows.outputs]
        for trained, matrix in zip(self._trained, start.matrices, strict=True):
            if matrix is not None:
                trained[:, : start.dim] = matrix
        self._merged = [trained[:, : start.dim].copy() for trained in self._trained]
        self._merges, self._dim = start.merges, start.dim
        self._lock = threading.Lock()

    def train(self, merges: int, slices: Sequence[tuple[Slice, Spans]], blocks: Mapping[int, lx.Ints]) -> RoundReport:
        """The round that follows so many `merges`. The merged copy does not change until the next one starts."""
        fetched = self._catch_up(merges)
        boost = self._recipe.rule.boost(slices[0][0].first_rate)

        def work(piece: tuple[Slice, lx.Ints]) -> tuple[Outcome, float]:
            if self.interrupted.is_set():
                raise WorkerLost("The round was interrupted.")
            part, ids = piece
            boosted = part._replace(first_rate=boost * part.first_rate, last_rate=boost * part.last_rate)
            outcome = boosted.train(self._windows, ids)
            return outcome, outcome.size * part.first_rate

        outcomes, summed_rates = zip(*lx.threaded_map(work, self._pieces(slices, blocks), self._threads), strict=True)
        changes = list(lx.threaded_map(self._changes_for, range(len(self._group.homes)), self._threads))
        self._call_owners(lambda owner: (_deliver, self._number, changes[owner], sum(summed_rates), boost))
        return RoundReport(total_of(outcomes), self._bytes_of_others(changes), fetched)

    def owned(self, merges: int) -> list[lx.Floats]:
        self._catch_up(merges)
        spans = [owned_rows(len(merged), self._number, len(self._group.homes)) for merged in self._merged]
        return [merged[span.start : span.stop] for merged, span in zip(self._merged, spans, strict=True)]

    def snapshot(self) -> Snapshot:
        """Of a replica that is halted, and so changes no more."""
        with self._lock:
            return Snapshot(self._merges, self._merged, self._dim)

    def _catch_up(self, merges: int) -> int:
        """Take the last merge, wholly or not at all. Returns the bytes that were fetched."""
        with self._lock:
            if self.halted.is_set():
                raise WorkerLost("The replica was halted.")
            if self._merges == merges:
                return 0
            changes = self._call_owners(lambda _: (_merged_changes,))
            list(lx.threaded_map(self._apply, changes, self._threads))  # No two owners share a row.
            self._merges += 1
            return self._bytes_of_others(changes)

    def _apply(self, changes: Changes) -> None:
        for change, merged, trained in zip(changes, self._merged, self._trained, strict=True):
            change.add_to(merged, copy=trained)

    def _pieces(
        self, slices: Sequence[tuple[Slice, Spans]], blocks: Mapping[int, lx.Ints]
    ) -> Iterator[tuple[Slice, lx.Ints]]:
        """Blocks come from places far apart, so no piece runs from one into the next."""
        seeds, size = random.Random(f"{slices[0][0].seed} {self._number}"), self._recipe.slice_size
        for whole, spans in slices:
            rate, slope = whole.first_rate, (whole.last_rate - whole.first_rate) / (whole.stop - whole.start)
            for block, first, past in spans:
                for start, stop in pairwise([*range(first, past, size), past]):
                    piece = Slice(start, stop, rate, rate + slope * (stop - start), seeds.getrandbits(63))
                    yield piece, blocks[block][start:stop].copy()  # Training overwrites them.
                    rate = piece.last_rate

    def _changes_for(self, owner: int) -> Changes:
        return [
            RowChanges.between(merged, trained, owned_rows(len(merged), owner, len(self._group.homes)))
            for merged, trained in zip(self._merged, self._trained, strict=True)
        ]

    def _call_owners(self, call: Callable[[int], tuple[Any, ...]]) -> list[Any]:
        """`call(owner)` gives a function, and its arguments after the group's name and the owner's number."""
        calls = []
        for owner, home in enumerate(self._group.homes):
            function, *arguments = call(owner)
            calls.append((home, partial(function, self._group.name, owner, *arguments)))
        return self._group.peers.call(calls, self.halted)

    def _bytes_of_others(self, by_owner: Sequence[Changes]) -> int:
        return sum(part.nbytes for owner, changes in enumerate(by_owner) if owner != self._number for part in changes)


_replicas: dict[tuple[str, int], Replica] = {}
_ended: set[str] = set()
_lock = threading.Lock()


def start(group: Group, number: int, threads: int, recipe: Recipe, snapshot: Snapshot) -> int:
    replica = Replica(group, number, recipe, snapshot, threads)
    with _lock:
        if group.name not in _ended:  # A run can be cancelled while its replicas are made.
            _replicas[group.name, number] = replica
    return snapshot.merges


def train_round(
    name: str, number: int, merges: int, slices: Sequence[tuple[Slice, Spans]], numbers: Sequence[int], *blocks: lx.Ints
) -> RoundReport:
    return _find(name, number).train(merges, slices, dict(zip(numbers, blocks, strict=True)))


def owned(name: str, number: int, merges: int) -> list[lx.Floats]:
    return _find(name, number).owned(merges)


def snapshot(name: str, number: int) -> Snapshot:
    return _find(name, number).snapshot()


def interrupt(name: str) -> list[int]:
    """End a group's training here. Returns the numbers of its replicas."""
    with _lock:
        numbers = [number for group, number in _replicas if group == name]
    for number in numbers:
        _find(name, number).interrupted.set()
    return numbers


def halt(name: str) -> list[int]:
    numbers = interrupt(name)
    for number in numbers:
        _find(name, number).halted.set()
    return numbers


def forget(name: str) -> None:
    with _lock:
        _ended.add(name)
    for number in halt(name):
        with _lock:
            del _replicas[name, number]


def _deliver(name: str, number: int, sender: int, changes: Changes, summed_rate: float, boost: float) -> None:
    _find(name, number).owner.receive(sender, changes, summed_rate, boost)


def _merged_changes(name: str, number: int) -> Changes:
    return _find(name, number).owner.merged


def _find(name: str, number: int) -> Replica:
    if (replica := _replicas.get((name, number))) is None:
        raise WorkerLost("A worker has lost its replica.")
    return replica
