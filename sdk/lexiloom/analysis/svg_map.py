"""A map of words as SVG or HTML. Labels are text, in the viewer's own fonts, and the file refers to nothing else."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from html import escape
from itertools import product
from pathlib import Path

import numpy as np

from lexiloom.analysis.projection import Method, Point, word_map
from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OutputError
from lexiloom.io.atomic import check_writable, open_output
from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder

_FONTS = "system-ui, 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', 'WenQuanYi Micro Hei', sans-serif"
_COLOURS = ["#1f5fa8", "#c2410c", "#15803d", "#a21caf", "#a16207", "#0e7490", "#be123c", "#4b5563"]
_FONT_SIZE, _MARGIN, _MAX_LABEL_CHARACTERS = 14, 90, 40
_SQUARE_SIDE, _MOST_IN_A_SQUARE = 48, 32  # A square with so many boxes has no free place left to find.
_NOT_XML = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


@checks_keywords
def plot(
    embedder: Embedder, words: Iterable[str], output: StrPath, *, method: Method = "pca", neighbours: int = 0
) -> list[Point]:
    """Draw `word_map` into an .svg or .html file, and return its points."""
    suffix = Path(output).suffix.lower()
    if suffix not in (".svg", ".html"):
        raise OutputError(f"Cannot tell what to write to {output}. Give a name that ends in .svg or .html.")
    check_writable(output)
    points = word_map(embedder, words, method, neighbours)
    drawing = "\n".join(_svg(points))
    if suffix == ".html":
        drawing = (
            '<!doctype html>\n<meta charset="utf-8">\n<title>Word map</title>\n'
            f"<style>svg {{ display: block; margin: auto; max-width: 100%; height: auto }}</style>\n{drawing}"
        )
    with open_output(output) as file:
        file.write(f"{drawing}\n".encode())
    return points


class _TakenBoxes:
    """The boxes of the dots and labels, filed on a grid, so that a label is compared only with those near it."""

    def __init__(self, boxes: Iterable[np.ndarray]) -> None:
        self._squares: defaultdict[tuple[int, int], list[tuple[float, ...]]] = defaultdict(list)
        for box in boxes:
            self.add(box)

    def add(self, box: np.ndarray) -> None:
        for square in self._squares_under(box):
            if len(self._squares[square]) < _MOST_IN_A_SQUARE:
                self._squares[square].append(tuple(box.tolist()))

    def near(self, box: np.ndarray) -> np.ndarray:
        found = dict.fromkeys(other for square in self._squares_under(box) for other in self._squares[square])
        return np.array(list(found)).reshape(-1, 4)

    @staticmethod
    def _squares_under(box: np.ndarray) -> Iterator[tuple[int, int]]:
        left, top, right, bottom = (box // _SQUARE_SIDE).astype(int).tolist()
        return product(range(left, right + 1), range(top, bottom + 1))


def _svg(points: list[Point]) -> Iterator[str]:
    places = np.array([(point.x, -point.y) for point in points])
    places -= places.min(axis=0)
    side = max(640, 70 * len(points) ** 0.5)
    places = places * (side / (places.max() or 1)) + _MARGIN  # One scale for both axes keeps distances true.
    width, height = places.max(axis=0) + _MARGIN
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}"'
        f' viewBox="0 0 {width:.0f} {height:.0f}" font-family="{_FONTS}" font-size="{_FONT_SIZE}">'
    )
    yield '<rect width="100%" height="100%" fill="#fff"/>'
    sizes = Counter(point.group for point in points)
    grouped = len(sizes) < len(points)
    taken = _TakenBoxes(np.hstack([places - 3, places + 3]))
    for index, (point, (x, y)) in enumerate(zip(points, places.tolist(), strict=True)):
        label = _NOT_XML.sub(lambda found: ascii(found[0])[1:-1], point.label)
        shown = label if len(label) <= _MAX_LABEL_CHARACTERS else label[: _MAX_LABEL_CHARACTERS - 1] + "…"
        left, _, _, bottom = box = _free_place(x, y, _width(shown), taken, width)
        taken.add(box)
        weight = ' font-weight="bold"' if grouped and index < len(sizes) else ""
        colour = _COLOURS[point.group % len(_COLOURS)] if grouped else _COLOURS[0]
        yield (
            f'<g fill="{colour}"><title>{escape(label)}</title>'
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3"/>'
            f'<text x="{left:.1f}" y="{bottom - 2:.1f}"{weight}>{escape(shown)}</text></g>'
        )
    yield "</svg>"


def _width(label: str) -> float:
    return _FONT_SIZE * sum(1 if unicodedata.east_asian_width(character) in "WF" else 0.6 for character in label)


def _free_place(x: float, y: float, width: float, taken: _TakenBoxes, page_width: float) -> np.ndarray:
    """The box beside a point that covers the least of the dots and labels so far: left, top, right, bottom."""
    height = _FONT_SIZE + 1
    corners = [(x + dx, y + dy - height / 2) for dy in (0, -10, 10) for dx in (6, -6 - width)]
    corners += [(x - width / 2, y - height - 4), (x - width / 2, y + 4)]
    lefts, tops = np.array(corners).T
    lefts = lefts.clip(0, max(page_width - width, 0))
    boxes = np.stack([lefts, tops, lefts + width, tops + height], axis=1)
    near = taken.near(np.hstack([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)]))
    shared = np.minimum(boxes[:, None, 2:], near[:, 2:]) - np.maximum(boxes[:, None, :2], near[:, :2])
    box: np.ndarray = boxes[shared.clip(0).prod(axis=2).sum(axis=1).argmin()]
    return box
