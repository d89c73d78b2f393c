"""Where `plot` is exported from until the public names follow it."""

from lexiloom.analysis.figures.plot import plot as plot
