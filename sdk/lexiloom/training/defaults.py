"""Defaults that follow the corpus's size."""

from collections.abc import Mapping

import numpy as np


def by_size(values: Mapping[int, float], tokens: int) -> float:
    """The value for a corpus of so many tokens, to two digits. Between the given sizes it moves on a log scale."""
    return float(f"{np.exp(np.interp(np.log(tokens), np.log(list(values)), np.log(list(values.values())))):.2g}")
