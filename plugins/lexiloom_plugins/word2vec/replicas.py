"""word2vec and fastText by replicas. Each worker trains a copy for a round, and sends back the rows that it changed.

This process holds the true model, merges the changes and sends them on. A worker only caches its copy: one that has
lost it, or has never had it, is sent the whole model and does the round again.
"""

import threading
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import kernel
from lexiloom.training import Future, Outcome, RowChanges, Shards, total_of, zero_matrix
from lexiloom_plugins.word2vec.defaults import Schedule
from lexiloom_plugins.word2vec.hogwild import WindowTrainer
from lexiloom_plugins.word2vec.slices import Slice, epoch_slices

MERGES_IN_AN_EPOCH = 128
_SLICES_IN_A_SHARE, _SHORTEST_SLICE = 4, 5000
_FITTED_REPLICAS = 4  # The number for which the update strengths were fitted.

MakeTrainer = Callable[[lx.Floats, int], WindowTrainer]


def merge(changes: Sequence[RowChanges], strengths: lx.Doubles) -> RowChanges:
    """About what the replicas would have done one after another.

    Alone, a replica takes a row a share a = 1 - exp(-strength) of the way to its goal, and R of them in turn
    would take it 1 - (1 - a)^R. So their summed change is scaled by (1 - (1 - a)^R) / (R a): a rare row gets the
    sum, and a busy one the mean.
    """
    touched = np.zeros(len(strengths), np.bool_)
    for change in changes:
        touched[change.rows] = True
    rows, place = np.flatnonzero(touched), np.cumsum(touched) - 1
    total = np.zeros((len(rows), changes[0].steps.shape[1]), np.float32)
    for change in changes:
        change._replace(rows=place[change.rows]).add_to(total)
    strength, merged = np.maximum(strengths[rows], 1e-9), RowChanges.of(rows, total)
    merged.scales[:] *= np.expm1(-len(changes) * strength) / np.expm1(-strength) / len(changes)
    return merged


class Replica:
    """A copy of the model as of the last merge, and another to train."""

    def __init__(self, make: MakeTrainer, matrices: Sequence[lx.Floats], dim: int, threads: int, merges: int) -> None:
        self.merges = merges
        self._merged = [np.array(matrix[:, :dim]) for matrix in matrices]
        inputs = zero_matrix(len(matrices[0]), dim)
        self._windows, self._threads = make(inputs, threads), threads
        self._trained = [inputs, self._windows.outputs]
        for trained, merged in zip(self._trained, self._merged, strict=True):
            trained[:, :dim] = merged

    def take(self, update: Sequence[RowChanges]) -> None:
        for trained, merged, change in zip(self._trained, self._merged, update, strict=True):
            change.add_to(trained)
            change.add_to(merged)
        self.merges += 1

    def train(self, slices: Sequence[Slice], ids: Sequence[lx.Ints], size: int) -> tuple[list[RowChanges], Outcome]:
        """Leaves the copy as it was, so that a round may safely run twice."""
        pieces = [
            (part, some[part.start - whole.start : part.stop - whole.start])
            for whole, some in zip(slices, ids, strict=True)
            for part in whole.divided(size)
        ]
        outcomes = lx.threaded_map(lambda piece: piece[0].train(self._windows, piece[1]), pieces, self._threads)
        outcome = total_of(list(outcomes))
        return [RowChanges.of(*take_back(*pair)) for pair in zip(self._trained, self._merged, strict=True)], outcome


class Replicas:
    """`matrices` are the inputs and outputs, which change in place. `strengths` are their rows' update strengths."""

    def __init__(
        self,
        shards: Shards,
        make: MakeTrainer,
        matrices: Sequence[lx.Floats],
        strengths: Sequence[lx.Doubles],
        dim: int,
        size: int,
    ) -> None:
        self._shards, self._executor = shards, shards.executor
        self._matrices, self._dim, self._size = matrices, dim, size
        self._make = self._executor.ship(make)
        # Replicas that merge seldom learn less, so beyond a few there are only as many as every round has text for.
        most = len(shards) // (MERGES_IN_AN_EPOCH * _SLICES_IN_A_SHARE * _SHORTEST_SLICE)
        self._threads = self._executor.workers()
        self._homes = list(self._threads)[: max(most, _FITTED_REPLICAS)]
        # The output rows also drift together, which no row's strength shows. Summed over many replicas, that diverges.
        on_inputs, on_outputs = strengths
        self._strengths = on_inputs, on_outputs * max(1, len(self) / _FITTED_REPLICAS)
        self._job = uuid.uuid4().hex
        self._update: Future = None
        self.merges = self._bytes_up = self._bytes_down = 0

    def __len__(self) -> int:
        return len(self._homes)

    def rounds(self, schedule: Schedule, seed: int, epoch: int) -> list[list[Slice]]:
        count = len(self) * _SLICES_IN_A_SHARE
        size = max(-(-len(self._shards) // (MERGES_IN_AN_EPOCH * count)), _SHORTEST_SLICE)
        slices = epoch_slices(len(self._shards), size, schedule, seed, epoch)
        return [slices[at : at + count] for at in range(0, len(slices), count)]

    def traffic(self) -> dict[str, list[float]]:
        """The megabytes of rows that one replica sends, and gets back, in an average merge."""
        exchanges = 1e6 * len(self) * max(self.merges, 1)
        sizes = [self._bytes_up / exchanges, self._bytes_down / exchanges]
        return {"replicas": [len(self)], "merges": [self.merges], "megabytes_up_and_down": sizes}

    def train_round(self, slices: Sequence[Slice]) -> Outcome:
        shares = [slices[number :: len(self)] for number in range(len(self))]  # An idle one still has to keep up.
        whole = None if self.merges else self._whole()
        futures = [self._submit(number, share, whole) for number, share in enumerate(shares)]
        results = []
        for number, future in enumerate(futures):
            while (result := self._executor.result(future)) is None:
                self._threads |= (alive := self._executor.workers())
                workers = list(alive) or self._homes
                if self._homes[number] not in workers:
                    self._homes[number] = min(workers, key=self._homes.count)
                whole = whole or self._whole()
                future = self._submit(number, shares[number], whole)
            results.append(result)
        busy = [changes for (changes, _), share in zip(results, shares, strict=True) if share]
        outcome = total_of([outcome for _, outcome in results])
        update = [
            merge(changes, strengths * (slices[0].first_rate * outcome.size / len(busy)))
            for changes, strengths in zip(zip(*busy, strict=True), self._strengths, strict=True)
        ]
        for matrix, change in zip(self._matrices, update, strict=True):
            change.add_to(matrix)
        self._update = self._executor.ship(update)
        self.merges += 1
        self._bytes_up += sum(part.nbytes for changes in busy for change in changes for part in change)
        self._bytes_down += len(self) * sum(part.nbytes for change in update for part in change)
        return outcome

    def close(self) -> None:
        with suppress(lx.LexiloomError):
            self._executor.on_every_worker(_forget, self._job)

    def _whole(self) -> Future:
        return self._executor.ship([matrix[:, : self._dim] for matrix in self._matrices])

    def _submit(self, number: int, slices: Sequence[Slice], whole: Future) -> Future:
        ids = [self._shards.part(piece.start, piece.stop) for piece in slices]
        order = _Order(self._job, number, self.merges, tuple(slices), self._size, self._threads[self._homes[number]])
        update = self._update if whole is None else None
        return self._executor.submit(order.run, self._make, whole, update, ids, near=self._homes[number])


class _Order(NamedTuple):
    job: str
    replica: int
    merges: int
    slices: Sequence[Slice]
    size: int
    threads: int

    def run(
        self,
        make: MakeTrainer,
        whole: list[lx.Floats] | None,
        update: list[RowChanges] | None,
        ids: list[list[lx.Ints]],
    ) -> tuple[list[RowChanges], Outcome] | None:
        """On a worker. None asks for the whole model."""
        with _lock:  # Out of the cache while in use, a replica is never shared, nor kept after a failure.
            replica = _replicas.pop((self.job, self.replica), None)
        if whole is not None:
            replica = Replica(make, whole, whole[0].shape[1], self.threads, self.merges)
        elif replica and update and replica.merges == self.merges - 1:
            replica.take(update)
        if replica is None or replica.merges != self.merges:
            return None
        result = replica.train(self.slices, [np.concatenate([np.zeros(0, np.int32), *some]) for some in ids], self.size)
        with _lock:
            _replicas[self.job, self.replica] = replica
        return result


_replicas: dict[tuple[str, int], Replica] = {}
_lock = threading.Lock()


def _forget(job: str) -> None:
    with _lock:
        for key in [key for key in _replicas if key[0] == job]:
            del _replicas[key]


@kernel
def take_back(trained: lx.Floats, merged: lx.Floats) -> tuple[lx.Longs, lx.Floats]:
    """The rows of `trained` that differ from `merged`, and by how much. They are set back to it."""
    rows, values = np.empty(len(merged), np.int64), np.empty(merged.shape, np.float32)
    count = 0
    for row in range(len(merged)):
        differs = False
        for d in range(merged.shape[1]):
            differs |= trained[row, d] != merged[row, d]
        if differs:
            for d in range(merged.shape[1]):
                values[count, d] = trained[row, d] - merged[row, d]
                trained[row, d] = merged[row, d]
            rows[count] = row
            count += 1
    return rows[:count], values[:count]
