"""Placing labels beside their points so that none covers another, or a point."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CELL = 1.5  # In points, as every length here is.
_FINE_ROWS = 12  # Farther from its point than so many rows, a label moves by whole lines.
_BESIDE_BONUS = 2  # In cells. A label reads best on the same line as its point.


class Box(NamedTuple):
    left: float
    bottom: float
    right: float
    top: float

    def nearest_to(self, x: float, y: float) -> tuple[float, float]:
        return min(max(x, self.left), self.right), min(max(y, self.bottom), self.top)


def place_labels(
    places: Sequence[Sequence[float]], sizes: Sequence[tuple[float, float]], radius: float, page_width: float
) -> list[Box]:
    """For each point in turn, the nearest free box of its label's width and height.

    The page starts at x = 0 and has no top or bottom, so there always is one. Each point keeps `radius` clear.
    """
    grid = _Grid(math.ceil(page_width / _CELL))
    for x, y in places:
        left, bottom = max(round((x - radius) / _CELL), 0), round((y - radius) / _CELL)
        grid.take(left, bottom, round((x + radius) / _CELL) - left, round((y + radius) / _CELL) - bottom)
    boxes = []
    for (x, y), size in zip(places, sizes, strict=True):
        width, height = (max(math.ceil(length / _CELL), 1) for length in size)
        left, bottom = grid.nearest_free(x / _CELL, y / _CELL, width, height)
        grid.take(left, bottom, width, height)
        boxes.append(Box(left * _CELL, bottom * _CELL, (left + width) * _CELL, (bottom + height) * _CELL))
    return boxes


class _Grid:
    """Each row of cells is one integer, with a bit set for each cell that is taken. So a row is searched at once."""

    def __init__(self, columns: int) -> None:
        self._columns = columns
        self._rows: defaultdict[int, int] = defaultdict(int)

    def take(self, left: int, bottom: int, width: int, height: int) -> None:
        for row in range(bottom, bottom + height):
            self._rows[row] |= ((1 << width) - 1) << left

    def nearest_free(self, x: float, y: float, width: int, height: int) -> tuple[int, int]:
        """The left column and the bottom row of the free box that is nearest to a point."""
        level, centred = round(y - height / 2), max(round(x - width / 2), 0)
        best, least = (0, 0), math.inf
        for offset in _offsets(height):
            rise = max(abs(offset) - height / 2, 0)
            if rise >= least:
                break
            for left in _nearest_bits(self._free_starts(level + offset, width, height), centred):
                distance = math.hypot(max(left - x, x - left - width, 0), rise) + min(abs(offset), _BESIDE_BONUS)
                if distance < least:
                    best, least = (left, level + offset), distance
        return best

    def _free_starts(self, bottom: int, width: int, height: int) -> int:
        """A bit for each column at which a free box of this size starts."""
        taken = 0
        for row in range(bottom, bottom + height):
            taken |= self._rows[row]
        free, run = ~taken & ((1 << max(self._columns, width)) - 1), 1
        while run < width and free:  # A set bit stands for `run` free cells, and each pass doubles that.
            step = min(run, width - run)
            free &= free >> step
            run += step
        return free


def _offsets(line_height: int) -> Iterator[int]:
    yield 0
    offset = 0
    while True:
        offset += 1 if offset < _FINE_ROWS else line_height
        yield from (offset, -offset)


def _nearest_bits(bits: int, position: int) -> Iterator[int]:
    """The first set bit from a position upwards, and the first below it."""
    if above := bits >> position:
        yield position + (above & -above).bit_length() - 1
    if below := bits & ((1 << position) - 1):
        yield below.bit_length() - 1
