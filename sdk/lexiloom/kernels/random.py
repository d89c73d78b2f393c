"""Random numbers from explicit state, so that a seed gives the same run on any machine."""

import numpy as np

from lexiloom.kernels.jit import helper, int64

_MULTIPLIER = np.uint64(6364136223846793005)  # Knuth's 64-bit linear congruential generator.
_INCREMENT = np.uint64(1442695040888963407)
_HALF = np.uint64(32)


@helper
def next_state(state: np.uint64) -> np.uint64:
    return state * _MULTIPLIER + _INCREMENT


@helper
def random_bits(state: np.uint64) -> np.uint64:
    """32 random bits. They are the state's upper half, since its lower bits have short periods."""
    return state >> _HALF


@helper
def random_below(state: np.uint64, limit: int) -> int:
    """A whole number from 0 to `limit - 1`."""
    return int64((random_bits(state) * np.uint64(limit)) >> _HALF)
