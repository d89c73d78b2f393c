"""word2vec and fastText on a cluster, as the client sees it: it starts each round, and recovers from a lost worker.

The model lives on the workers, and comes here only for a checkpoint and at the end. Every replica has the same model
as of a merge. So when a worker is lost, a new group of replicas starts from any survivor's copy, or else from ours, and
does the rounds since then again.
"""

import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

import lexiloom as lx
from lexiloom.training import Future, Outcome, Shards, WorkerLost, total_of
from lexiloom_plugins.word2vec import replica
from lexiloom_plugins.word2vec.defaults import schedule_of
from lexiloom_plugins.word2vec.hogwild import WindowTrainer
from lexiloom_plugins.word2vec.merging import FITTED_REPLICAS, MergeRule, round_starts
from lexiloom_plugins.word2vec.options import Word2VecOptions
from lexiloom_plugins.word2vec.replica import Group, MakeTrainer, Recipe, RoundReport, Snapshot, owned_rows
from lexiloom_plugins.word2vec.slices import Slice, epoch_slices

_TOKENS_FOR_A_REPLICA = 2_560_000  # Many replicas learn less, so beyond a few each must have text enough.
_MOST_SLICES, _TOKENS_FOR_A_SLICE = 512, 2000
_MOST_ATTEMPTS = 5


class Replicas:
    """Trains `run`'s matrices, which change only on `download`. `strengths` are their rows' update strengths."""

    def __init__(
        self,
        shards: Shards,
        make: MakeTrainer,
        run: WindowTrainer,
        strengths: Sequence[lx.Doubles],
        options: Word2VecOptions,
        slice_size: int,
    ) -> None:
        self._shards, self._executor, self._schedule = shards, shards.executor, schedule_of(options)
        self._matrices = [matrix[:, : options.dim] for matrix in (run.inputs, run.outputs)]
        self._homes = list(self._workers())[: max(len(shards) // _TOKENS_FOR_A_REPLICA, FITTED_REPLICAS)]
        # The output rows also drift together, which no row's strength shows. Summed over many replicas, that diverges.
        on_inputs, on_outputs = strengths
        strengths = on_inputs, on_outputs * max(1, len(self) / FITTED_REPLICAS)
        self._recipe = self._executor.ship(Recipe(make, strengths, MergeRule.of(options, len(self)), slice_size))
        self._group: Group | None = None
        self._names: list[str] = []  # Of the groups that workers may still hold, oldest first.
        self._downloaded = 0  # The merges that our matrices have.
        self._rounds: list[Sequence[Slice]] = []  # Those since then.
        self._failure: Exception | None = None
        self._bytes_sent = self._bytes_fetched = 0

    def __len__(self) -> int:
        return len(self._homes)

    @property
    def merges(self) -> int:
        return self._downloaded + len(self._rounds)

    def rounds(self, seed: int, epoch: int) -> list[list[Slice]]:
        """Each replica has a share of the text of its own, and trains on these slices of it."""
        count = max(1, min(len(self._shards) // _TOKENS_FOR_A_SLICE, _MOST_SLICES))
        length = len(self._share(0))
        slices = epoch_slices(length, length // count, self._schedule, seed, epoch)
        starts = round_starts(self._schedule, len(self._shards), sum(map(len, self._matrices)), count, epoch)
        return [slices[start:stop] for start, stop in pairwise([*starts, len(slices)])]

    def train_round(self, slices: Sequence[Slice]) -> Outcome:
        if self._failure is not None:  # The loop may have queued the next round already.
            raise self._failure
        try:
            if self._could_spread():
                self._group = None
            reports = self._recovering(partial(self._train, self.merges, slices))
        except Exception as error:
            self._failure = error
            raise
        self._rounds.append(slices)
        self._bytes_sent += sum(report.bytes_sent for report in reports)
        self._bytes_fetched += sum(report.bytes_fetched for report in reports)
        return total_of(report.outcome for report in reports)

    def download(self, stopping: bool) -> Callable[[], None]:
        if not self._rounds:
            return lambda: None
        if not stopping:
            return partial(self._write, self._recovering(self._owned))
        if self._group is None:
            raise WorkerLost("The replicas are not all there.")
        self._executor.on_every_worker(replica.interrupt, self._group.name)
        return partial(self._write, self._owned(self._group))

    def traffic(self) -> dict[str, list[float]]:
        """The megabytes of changes that one replica sends to other owners, and fetches from them, in a merge."""
        exchanges = len(self) * max(self.merges, 1)
        sizes = [size / exchanges / 1e6 for size in (self._bytes_sent, self._bytes_fetched)]
        return {"replicas": [len(self)], "merges": [self.merges], "megabytes_up_and_down": sizes}

    def close(self) -> None:
        with suppress(lx.LexiloomError):
            self._forget(keep=0)

    def _train(self, merges: int, slices: Sequence[Slice], group: Group) -> list[RoundReport]:
        located = [(piece, self._share(0).spans(piece.start, piece.stop)) for piece in slices]
        blocks = sorted({block for _, spans in located for block, _, _ in spans})
        futures = []
        for number, home in enumerate(group.homes):
            task = partial(replica.train_round, group.name, number, merges, located, blocks)
            futures.append(self._executor.submit_to(home, task, *(self._share(number).futures[at] for at in blocks)))
        return self._executor.gather(futures, group.homes)

    def _owned(self, group: Group) -> list[list[lx.Floats]]:
        futures = [
            self._executor.submit_to(home, replica.owned, group.name, number, self.merges)
            for number, home in enumerate(group.homes)
        ]
        return self._executor.gather(futures, group.homes)

    def _write(self, by_owner: Sequence[Sequence[lx.Floats]]) -> None:
        for owner, parts in enumerate(by_owner):
            for matrix, part in zip(self._matrices, parts, strict=True):
                span = owned_rows(len(matrix), owner, len(self))
                matrix[span.start : span.stop] = part
        self._downloaded, self._rounds = self.merges, []

    def _recovering[Result](self, work: Callable[[Group], Result]) -> Result:
        for _ in range(_MOST_ATTEMPTS):
            try:
                if self._group is None:
                    self._group = self._regroup()
                return work(self._group)
            except WorkerLost as error:
                self._group, cause = None, error
        raise lx.ClusterError(
            f"A round of training failed {_MOST_ATTEMPTS} times in a row. {cause} Check that the workers can reach each"
            " other, and that each has memory for three times the model."
        )

    def _regroup(self) -> Group:
        """New replicas on the workers that are there, brought up to the last merge."""
        workers = self._workers()
        self._homes = _spread(self._homes, list(workers))
        source, needed = self._latest_copy()
        group = Group(uuid.uuid4().hex, self._homes, self._executor.peers())
        self._names.append(group.name)
        futures = [
            self._executor.submit_to(home, partial(replica.start, group, number, workers[home]), self._recipe, source)
            for number, home in enumerate(group.homes)
        ]
        started_at = self._executor.gather(futures, [*group.homes, *needed])[0]
        self._forget(keep=1)
        for merges in range(started_at, self.merges):
            self._train(merges, self._rounds[merges - self._downloaded], group)
        return group

    def _latest_copy(self) -> tuple[Future, list[str]]:
        """A snapshot, and the worker that it depends on, if any."""
        halted = [(name, self._executor.on_every_worker(replica.halt, name)) for name in self._names]
        for name, held in reversed(halted):
            for worker, numbers in held.items():
                if isinstance(numbers, list) and numbers:
                    return self._executor.submit_to(worker, replica.snapshot, name, numbers[0]), [worker]
        matrices = [matrix if matrix.any() else None for matrix in self._matrices]
        return self._executor.ship(Snapshot(self._downloaded, matrices, self._matrices[0].shape[1])), []

    def _forget(self, keep: int) -> None:
        while len(self._names) > keep:
            self._executor.on_every_worker(replica.forget, self._names.pop(0))

    def _could_spread(self) -> bool:
        """Whether two replicas share a worker, while another worker has come that has none."""
        return len(set(self._homes)) < len(self) and not set(self._executor.workers()) <= set(self._homes)

    def _share(self, number: int) -> Shards:
        return self._shards.share(number, len(self), self._homes[number])

    def _workers(self) -> dict[str, int]:
        """Waits for at least one."""
        while not (workers := self._executor.workers()):
            lx.advance(lx.Progress("Waiting for the cluster", 1, 1))
            time.sleep(0.2)
        return workers


def _spread(homes: Sequence[str], workers: Sequence[str]) -> list[str]:
    """A replica that has a live worker to itself stays. The others go where there are fewest."""
    spread = [home if home in workers and home not in homes[:number] else "" for number, home in enumerate(homes)]
    for number, home in enumerate(spread):
        if not home:
            spread[number] = min(workers, key=spread.count)
    return spread
