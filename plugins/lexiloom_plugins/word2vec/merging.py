"""When replicas merge, and how their changes are joined (local SGD).

The plain sum of R replicas' changes overshoots on busy rows, and their mean learns R times too slowly. So each replica
trains at B times the rate, and with B = R their mean keeps pace with one machine (the linear scaling rule). A rate that
is too high diverges, so B is lower until the rate has fallen, and the merge makes up for that where it can. If a
replica's text has the update strength s on a row, it takes the row a share 1 - exp(-B s) of the way to its goal, where
one machine with all the text would take it 1 - exp(-R s). The summed change is therefore scaled by

    (1 - exp(-R s)) / (R (1 - exp(-B s)))

which is 1 / B for a rare row, and 1 / R for a busy one.
"""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.defaults import Schedule
from lexiloom_plugins.word2vec.options import Word2VecOptions

FITTED_REPLICAS = 4
"""The number for which the update strengths were fitted."""

# The highest rate of a replica, for up to five negatives and a window of five, and the factor on a merged change. That
# makes up for what averaging loses; hierarchical softmax does better without it. Both were fitted on en.txt.
_HIGHEST_RATE = {"negative": 0.1, "hierarchical": 0.04}
_GAIN = {"negative": 1.25, "hierarchical": 1.0}
_FITTED_WIDTH = 5
_MOST_TIMES_LR = 4  # So that a lower lr always steadies a run.

# A merge takes about as long for each row as training does for a token, and Dask adds as much as for so many more rows.
_TOKENS_FOR_A_ROW, _OVERHEAD_ROWS = 12, 50_000
_FEWEST_MERGES, _MOST_MERGES_IN_AN_EPOCH = 32, 128
_WARM_UP, _WARM_UP_OFFSET, _LEAST_DENSITY = 0.1, 0.003, 0.1


class MergeRule(NamedTuple):
    replicas: int
    highest_rate: float
    gain: float

    @classmethod
    def of(cls, options: Word2VecOptions, replicas: int) -> "MergeRule":
        """`options` have been through `with_defaults`."""
        assert options.lr and options.negative
        width = max(options.window, options.negative if options.loss == "negative" else 0, _FITTED_WIDTH)
        highest = min(_HIGHEST_RATE[options.loss] * _FITTED_WIDTH / width, _MOST_TIMES_LR * options.lr)
        return cls(replicas, highest, _GAIN[options.loss] if replicas > 1 else 1.0)

    def boost(self, rate: float) -> float:
        """B, where one machine would train at `rate`."""
        return max(1.0, min(self.highest_rate / rate, self.replicas))

    def scales(self, strengths: lx.Doubles, boost: float) -> lx.Doubles:
        """The factor on each row's summed change."""
        strengths = np.maximum(strengths, 1e-9)
        return self.gain * np.expm1(-self.replicas * strengths) / np.expm1(-boost * strengths) / self.replicas


def round_starts(schedule: Schedule, tokens: int, rows: int, slices: int, epoch: int) -> list[int]:
    """Which of an epoch's `slices` start a round. Every round ends with a merge.

    Replicas drift apart in proportion to the rate, so merges are as dense as the rate is high. They are denser still at
    the start, when replicas left alone would each lay the vectors out in a way of their own. Their number does not
    depend on that of the replicas, so a checkpoint serves a cluster of any size.
    """
    affordable = min(tokens / (_TOKENS_FOR_A_ROW * (rows + _OVERHEAD_ROWS)), _MOST_MERGES_IN_AN_EPOCH)
    merges = max(affordable * schedule.epochs, _FEWEST_MERGES)
    power = schedule.decay_power

    def merges_until(t: lx.Doubles) -> lx.Doubles:
        """The integral of the density: 1 - t^power for the rate, a floor, and a hyperbola for the start."""
        by_rate: lx.Doubles = t - t ** (power + 1) / (power + 1)
        return by_rate + _LEAST_DENSITY * t + _WARM_UP * np.log1p(t / _WARM_UP_OFFSET)

    shares = (epoch + np.arange(slices) / slices) / schedule.epochs
    numbers = np.floor(merges * merges_until(shares) / merges_until(np.ones(1)))
    starts: list[int] = np.unique(numbers, return_index=True)[1].tolist()
    return starts
