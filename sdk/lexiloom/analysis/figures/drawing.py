"""Drawing a map of words. Lengths are in points, so that a figure goes into a paper at its natural size."""

import io
import math
import re
import warnings
from collections.abc import Sequence
from typing import Any, NamedTuple

import matplotlib.style
import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lexiloom.analysis.figures.fonts import Font, first_choice, fonts_for
from lexiloom.analysis.figures.labels import Box, place_labels
from lexiloom.analysis.projection import Point
from lexiloom.base.arrays import Doubles
from lexiloom.base.notebook import shown_text
from lexiloom.base.progress import Progress, advance
from lexiloom.io.paths import StrPath
from lexiloom.kernels.locks import ForkSafeLock

_COLOURS = ["#1f5fa8", "#c2410c", "#15803d", "#a21caf", "#a16207", "#0e7490", "#be123c", "#4b5563"]
_MARKERS = "os^DvPX"  # Shapes tell groups apart in grey print. With eight colours, seven of them make 56 pairs.
_LABEL_SIZE, _LEAD_SIZE, _NOTE_SIZE = 8, 11, 8
_LINE_HEIGHT = 1.25
_RADIUS, _GAP, _MARGIN, _PADDING = 3, 3, 18, 6
_LEAST_SIDE = 340
_AREA_FOR_LABELS = 7  # The map has so many times the area of its labels, so that most stay beside their points.
_LEADER_FROM = 7  # A label that is farther from its point gets a line to it.
_MAX_LABEL_CHARACTERS, _MAX_CAPTION_CHARACTERS = 40, 2000
_MAX_PIXELS = 40e6
# A line may break before a space, or before a Chinese character, which keeps the punctuation that follows it.
_UNBROKEN = re.compile(r" ?\S[^ \u3041-\u9fff]{0,30}")
_METADATA: dict[str, dict[str, Any]] = {  # Without a date, the same map gives the same bytes.
    "svg": {"Date": None, "Creator": None, "Format": None, "Type": None},
    "pdf": {"CreationDate": None},
    "png": {},
}

_settings_lock = ForkSafeLock()


class Drawing(NamedTuple):
    """All that a figure shows."""

    points: Sequence[Point]
    leads: int
    """The first so many points are drawn larger."""
    is_coloured: bool
    legend: Sequence[str]
    axes: tuple[str, str]
    caption: str
    font: StrPath | None


class _Text(NamedTuple):
    text: str
    font: Font
    size: float

    @property
    def width(self) -> float:
        return self.font.width(self.text) * self.size

    @property
    def height(self) -> float:
        return _LINE_HEIGHT * self.size


def render(drawing: Drawing, format: str, dpi: int) -> bytes:
    """The bytes of a png, pdf or svg file."""
    labels, legend, axes, caption = _texts(drawing, needs_glyphs=format != "svg")
    settings = {
        "text.parse_math": False,
        "text.hinting": "no_hinting",  # Hinted text is not as wide as it was measured to be.
        "svg.fonttype": "none",
        "svg.hashsalt": "lexiloom",
        # Publishers prefer TrueType (42), but matplotlib would pass PostScript outlines off as that.
        "pdf.fonttype": 42 if all(text.font.is_truetype for text in [*labels, *legend, caption]) else 3,
    }
    file = io.BytesIO()
    # matplotlib takes these only from its global settings, which are put back as they were.
    with _settings_lock, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # In SVG, the viewer's fonts supply it.
        page = _Page()
        frame = _draw_map(page, drawing, labels)
        page.write(axes[0], (frame.left + frame.right) / 2, frame.bottom - _MARGIN / 2)
        page.write(axes[1], frame.left - _MARGIN / 2, (frame.bottom + frame.top) / 2, rotation=90)
        bottom = _draw_legend(page, legend, frame, frame.bottom - _MARGIN)
        bottom = _draw_caption(page, caption, frame, bottom)
        figure = page.cropped(Box(frame.left - _MARGIN, bottom - _GAP, frame.right + _GAP, frame.top + _GAP))
        most_dpi = math.sqrt(_MAX_PIXELS / figure.get_size_inches().prod())
        figure.savefig(file, format=format, dpi=min(dpi, most_dpi), metadata=_METADATA[format])
    return file.getvalue()


class _Page:
    def __init__(self) -> None:
        self.figure = Figure()
        self.axes = self.figure.add_axes((0, 0, 1, 1))
        self.axes.set_axis_off()

    def write(self, text: _Text, x: float, y: float, colour: str = "#222222", **style: Any) -> None:
        """`y` is the middle of the line."""
        style = {"ha": "center", "va": "baseline", "rotation_mode": "anchor"} | style
        drop = 0.35 * text.size
        x, y = (x + drop, y) if style.get("rotation") else (x, y - drop)
        self.axes.text(x, y, text.text, color=colour, fontproperties=text.font.properties(text.size), **style)

    def mark(self, places: Doubles, group: int, size: float = 3.4) -> None:
        marker = _MARKERS[group % len(_MARKERS)]
        self.axes.plot(*places.T, linestyle="", marker=marker, markersize=size, markeredgewidth=0, color=_colour(group))

    def cropped(self, box: Box) -> Figure:
        self.axes.set(xlim=(box.left, box.right), ylim=(box.bottom, box.top))
        self.figure.set_size_inches((box.right - box.left) / 72, (box.top - box.bottom) / 72)
        return self.figure


def _texts(drawing: Drawing, needs_glyphs: bool) -> tuple[list[_Text], list[_Text], list[_Text], _Text]:
    """The labels, the legend, the axes' names and the caption, each in a font that can draw it."""
    names = [*(point.label for point in drawing.points), *drawing.legend, *drawing.axes]
    texts = [shown_text(name, _MAX_LABEL_CHARACTERS) for name in names]
    texts.append(shown_text(" ".join(drawing.caption.split()), _MAX_CAPTION_CHARACTERS))
    first = first_choice(drawing.font)
    chosen, undrawn = fonts_for(texts, first) if needs_glyphs else ([(text, first) for text in texts], [])
    if undrawn:
        notice = f"No installed font has {' '.join(undrawn[:20])}, so the figure shows code points in their place."
        advance(Progress("Drawing", notice=notice))
    count = len(drawing.points)
    labels = [_Text(*pair, _LEAD_SIZE if at < drawing.leads else _LABEL_SIZE) for at, pair in enumerate(chosen[:count])]
    *legend, across, up, caption = (_Text(*pair, _NOTE_SIZE) for pair in chosen[count:])
    return labels, legend, [across, up], caption


def _draw_map(page: _Page, drawing: Drawing, labels: list[_Text]) -> Box:
    sizes = [(label.width + 1.5 * _GAP, label.height) for label in labels]
    side = max(_LEAST_SIDE, math.sqrt(_AREA_FOR_LABELS * sum(width * height for width, height in sizes)))
    places = np.array([(point.x, point.y) for point in drawing.points])
    places -= (places.min(axis=0) + places.max(axis=0)) / 2
    places *= side / (np.ptp(places, axis=0).max() or 1)  # One scale for both axes keeps distances true.
    page_width = side + 2 * (_MARGIN + _GAP)
    places[:, 0] += page_width / 2
    boxes = place_labels(places.tolist(), sizes, _RADIUS, page_width)

    groups = np.array([point.group if drawing.is_coloured else 0 for point in drawing.points])
    is_lead = np.arange(len(groups)) < drawing.leads
    for group in np.unique(groups).tolist():
        page.mark(places[(groups == group) & ~is_lead], group)
        page.mark(places[(groups == group) & is_lead], group, size=2 * _RADIUS)
    leaders = [(place, box.nearest_to(*place)) for place, box in zip(places.tolist(), boxes, strict=True)]
    long_leaders = [ends for ends in leaders if math.dist(*ends) > _LEADER_FROM]
    page.axes.add_collection(LineCollection(long_leaders, colors="#b8b8b8", linewidths=0.35, zorder=1))
    for label, box, group in zip(labels, boxes, groups.tolist(), strict=True):
        colour = _colour(group) if drawing.is_coloured else "#222222"
        page.write(label, (box.left + box.right) / 2, (box.bottom + box.top) / 2, colour)

    corners = np.vstack([np.reshape(boxes, (-1, 2)), places])
    middle, (_, bottom), (right, top) = corners[:, 1].mean(), corners.min(axis=0), corners.max(axis=0)
    bottom, top = min(bottom, middle - 2 * _MARGIN), max(top, middle + 2 * _MARGIN)  # Room for the axis's name.
    frame = Box(-_PADDING, bottom - _PADDING, max(right, page_width) + _PADDING, top + _PADDING)
    size = frame.right - frame.left, frame.top - frame.bottom
    page.axes.add_patch(Rectangle(frame[:2], *size, fill=False, edgecolor="#888888", linewidth=0.5))
    return frame


def _draw_legend(page: _Page, legend: list[_Text], frame: Box, top: float) -> float:
    """Draw it in lines under `top`, and give its bottom."""
    x = math.inf
    for group, name in enumerate(legend):
        if x + 3 * _RADIUS + name.width > frame.right:
            x, top = frame.left, top - name.height - _GAP
        page.mark(np.array([(x + _RADIUS, top + name.height / 2)]), group, size=4.5)
        page.write(name, x + 3 * _RADIUS, top + name.height / 2, _colour(group), ha="left")
        x += name.width + _MARGIN + _GAP
    return top - _GAP if legend else top


def _draw_caption(page: _Page, caption: _Text, frame: Box, top: float) -> float:
    lines = [caption._replace(text="")] if caption.text else []
    for piece in _UNBROKEN.findall(caption.text):
        longer = caption._replace(text=lines[-1].text + piece)
        if longer.width <= frame.right - frame.left:
            lines[-1] = longer
        else:
            lines.append(caption._replace(text=piece.lstrip()))
    for line in lines:
        top -= line.height + 1
        page.write(line, frame.left, top + line.height / 2, ha="left")
    return top


def _colour(group: int) -> str:
    return _COLOURS[group % len(_COLOURS)]
