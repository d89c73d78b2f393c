"""The training loop that every trainer runs: epochs of small pieces of work, on all cores, with checkpoints."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count, pairwise, takewhile
from typing import NamedTuple

from lexiloom.base.errors import Cancelled, ClusterError, TrainingError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import available_cores, threaded_map
from lexiloom.training.checkpoints import Checkpoints

_PIECES_IN_THE_SHOWN_LOSS = 32


class Outcome(NamedTuple):
    """What one piece of work gave: a sum of `terms` losses, over `size` of the epoch's units."""

    loss: float
    terms: int
    size: int


@dataclass(frozen=True)
class Job[Piece]:
    """`plan(epoch)` gives rounds of pieces. A round's pieces run side by side, and it ends before the next starts.

    A piece should take a few hundredths of a second, since stopping waits for it. It must depend only on the plan
    and on the arrays in the checkpoint.
    """

    plan: Callable[[int], Sequence[Sequence[Piece]]]
    work: Callable[[Piece], Outcome]
    epochs: int
    lr: float
    epoch_size: int
    unit: str
    hopeless_loss: float
    """A piece with a higher mean loss than this has diverged."""
    failed_loss: float
    """So has a run whose last epoch ends above this."""


def run_epochs[Piece](job: Job[Piece], threads: int | None, checkpoints: Checkpoints) -> list[float]:
    """Train, from the checkpoint if the user asked to resume. Returns each epoch's mean loss."""
    # A row for each finished epoch, and one for each finished piece of the epoch under way.
    saved = checkpoints.restore()
    epochs, pieces = ([Outcome(*row) for row in saved.get(name, [])] for name in ("epochs", "pieces"))
    finished = dict(enumerate(pieces))
    recent: deque[Outcome] = deque(maxlen=_PIECES_IN_THE_SHOWN_LOSS)

    def position() -> dict[str, list[Outcome]]:
        # A piece that failed on a cluster leaves a gap.
        return {"epochs": epochs, "pieces": [finished[number] for number in takewhile(finished.__contains__, count())]}

    def run(plan: list[Piece], number: int) -> Outcome:
        # The worker notes this itself, so that Ctrl-C cannot fall between a piece and its record. The pool starts
        # pieces in order and finishes all that it starts, so the record has no gaps whenever the pool is at rest.
        finished[number] = outcome = job.work(plan[number])
        return outcome

    try:
        while len(epochs) < job.epochs:
            rounds = job.plan(len(epochs))
            plan = [piece for some in rounds for piece in some]
            for _, end in pairwise([0, *accumulate(map(len, rounds))]):
                while len(finished) < end:
                    so_far = total_of(list(finished.values())).size
                    with closing(
                        threaded_map(partial(run, plan), range(len(finished), end), threads, inline=False)
                    ) as outcomes:
                        for outcome in outcomes:
                            if not outcome.loss <= job.hopeless_loss * outcome.terms:
                                raise diverged(job.lr)
                            so_far += outcome.size
                            recent.append(outcome)
                            if due := checkpoints.is_due(_report(job, len(epochs), so_far, recent)):
                                break
                    if due:
                        checkpoints.save(position())
            epochs, finished = [*epochs, total_of(position()["pieces"])], {}
    except KeyboardInterrupt, SystemExit, Cancelled, ClusterError:
        checkpoints.save_on_stop(position())
        raise
    if not any(epoch.terms for epoch in epochs):
        raise TrainingError(
            "No two words stand together on a line, so there is nothing to learn. Check that the tokenizer splits"
            " this text into words; for very little text, lower min_count and set sample=0."
        )
    losses = [epoch.loss / max(epoch.terms, 1) for epoch in epochs]
    if not losses[-1] <= job.failed_loss:
        raise diverged(job.lr)
    return losses


def thread_count(wanted: int | None, most: int) -> int:
    """The threads that the user asked for, or else one for each core, but no more than there is work for."""
    return max(1, min(wanted or available_cores(), most))


def diverged(lr: float) -> TrainingError:
    return TrainingError(
        f"Training diverged: the learning rate lr={lr:g} is too high. Try a lower one, or the default."
    )


def _report[Piece](job: Job[Piece], epoch: int, so_far: int, recent: Iterable[Outcome]) -> float:
    """Returns the share of the run that is done."""
    done, total = epoch * job.epoch_size + so_far, job.epochs * job.epoch_size
    loss, terms, _ = total_of(recent)
    advance(Progress("Training", done, total, job.unit, loss / terms if terms else None))
    return done / max(total, 1)


def total_of(outcomes: Iterable[Outcome]) -> Outcome:
    return Outcome(*map(sum, zip(Outcome(0.0, 0, 0), *outcomes, strict=True)))
