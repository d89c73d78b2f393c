"""`lx.plot`, and the map that it returns."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lexiloom.analysis.figures.words import Groups, Words, grouped_words
from lexiloom.analysis.projection import Method, Point, Projection, check_size, projected, with_neighbours
from lexiloom.analysis.senses import word_vectors
from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.errors import InputError, OptionError, OutputError
from lexiloom.base.progress import Progress, advance
from lexiloom.corpus.options import ReadOptions
from lexiloom.io.atomic import check_writable, open_output
from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder

_SUFFIXES = (".png", ".pdf", ".svg", ".html")
_PRINT_DPI, _SCREEN_DPI = 300, 120
_LEAST_DPI = 10  # FreeType cannot draw a letter of less than a pixel.
_MOST_NAMED = 100
_PAGE = (
    b'<!doctype html>\n<meta charset="utf-8">\n<title>Word map</title>\n'
    b"<style>svg { display: block; margin: auto; max-width: 100%; height: auto }</style>\n"
)


@checks_keywords
class WordMap(list[Point]):
    """The points that `plot` placed. In a notebook, it shows as the figure."""

    caption: str
    """It names the method, whether or not the figure shows it."""
    groups: list[str]
    """The name for each value of `Point.group`, if groups were given."""
    unknown: list[str]
    """The words that were left out, since the model has no vector for them."""
    _style: dict[str, Any]

    def save(self, path: StrPath, *, dpi: int = _PRINT_DPI) -> None:
        """Write the figure as .png, .pdf, .svg or .html."""
        format = _format_of(path)
        _check_dpi(dpi)
        content = self._render("svg" if format == "html" else format, dpi)
        with open_output(path) as file:
            file.write(_PAGE + content[content.index(b"<svg") :] if format == "html" else content)

    def _render(self, format: str, dpi: int) -> bytes:
        from lexiloom.analysis.figures.drawing import Drawing, render

        advance(Progress("Drawing"))
        content = render(Drawing(self, legend=self.groups, **self._style), format, dpi)
        advance(Progress("Drawing", 1, 1))
        return content

    def _repr_svg_(self) -> str:
        return self._render("svg", _SCREEN_DPI).decode()

    def _repr_png_(self) -> bytes | None:
        """For the viewers that show no SVG."""
        with suppress(OutputError):  # A font is missing, which the SVG can do without.
            return self._render("png", _SCREEN_DPI)
        return None


def plot(
    embedder: Embedder,
    words: Words,
    output: StrPath | None = None,
    *,
    method: Method = "pca",
    neighbours: int = 0,
    groups: Groups | None = None,
    caption: str | bool = True,
    font: StrPath | None = None,
    dpi: int = _PRINT_DPI,
    **reading: Any,
) -> WordMap:
    """Draw words on a map, as .png, .pdf, .svg or .html, or without `output` in a notebook. Unknown words are named.

    `words` is a list, a dict of lists that are its groups, or a file. `groups` has a name for each word, or is the
    file's column that does. `reading` are the file's `ReadOptions`.
    """
    _check_dpi(dpi)
    if not isinstance(font, str | os.PathLike | None):
        raise OptionError(f"font must be a family's name or a file's path, not {font!r:.60}.")
    if not isinstance(caption, str | bool):
        raise OptionError(f"caption must be True, False or a text of your own, not {caption!r:.60}.")
    if output is not None:
        _format_of(output)
        check_writable(output, inputs=[words] if isinstance(words, str | os.PathLike) else [])
    group_of = grouped_words(words, groups, ReadOptions.parse(reading, "plot"))
    asked, unknown = _known_and_unknown(embedder, list(group_of), neighbours)
    names = list(dict.fromkeys(name for word in asked if (name := group_of[word]) is not None))
    numbers = {name: number for number, name in enumerate(names)}
    group_numbers = [numbers.get(group_of[word] or "", position) for position, word in enumerate(asked)]
    owners, vectors = with_neighbours(embedder, asked, neighbours)
    projection = projected(vectors, method)
    places = zip(owners.items(), projection.places.tolist(), strict=True)
    drawn = WordMap(Point(word, x, y, group_numbers[owner]) for (word, owner), (x, y) in places)
    drawn.caption, drawn.groups, drawn.unknown = _caption(embedder, projection, len(asked), neighbours), names, unknown
    drawn._style = {
        "leads": len(asked) if neighbours else 0,
        "is_coloured": bool(names or neighbours),
        "axes": projection.axis_names,
        "caption": drawn.caption if caption is True else caption or "",
        "font": font,
    }
    if output is not None:
        drawn.save(output, dpi=dpi)
    return drawn


def _check_dpi(dpi: int) -> None:
    check_k(dpi, "dpi")
    if dpi < _LEAST_DPI:
        raise OptionError(f"dpi must be at least {_LEAST_DPI}, not {dpi}.")


def _format_of(path: StrPath) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _SUFFIXES:
        raise OutputError(f"Cannot tell what to write to {path}. Give a name that ends in {', '.join(_SUFFIXES)}.")
    return suffix[1:]


def _known_and_unknown(embedder: Embedder, words: list[str], neighbours: int) -> tuple[list[str], list[str]]:
    check_size(max(len(words), 2))
    has_vector = dict(zip(words, map(np.any, word_vectors(embedder, words)), strict=True))
    known, unknown = [word for word in words if has_vector[word]], [word for word in words if not has_vector[word]]
    if unknown:
        lacking = f"The model has no vector for {len(unknown):,} of the {len(words):,} words: {_named(unknown)}."
        if len(known) < (1 if neighbours else 2):
            raise InputError(f"{lacking} That leaves too few to draw.")
        advance(Progress("Finding words", 1, 1, notice=f"{lacking} The map leaves such words out."))
    return known, unknown


def _named(words: Iterable[str]) -> str:
    names = [f"{word!r:.60}" for word in words]
    return ", ".join(names[:_MOST_NAMED]) + (" and others" if len(names) > _MOST_NAMED else "")


def _caption(embedder: Embedder, projection: Projection, asked: int, neighbours: int) -> str:
    training = getattr(embedder, "training", None)
    # A spec's options are left out, since they may hold a private path.
    name = training.embedder if training else getattr(embedder, "spec", "").partition("(")[0]
    source = f"{name}, {embedder.dim} dimensions" if name else f"{embedder.dim} dimensions"
    shown = f"{len(projection.places):,} word vectors ({source}), each scaled to length 1"
    if projection.method == "pca":
        text = f"PCA of {shown}. The two axes keep {sum(projection.variance_shares):.0%} of their variance."
    else:
        text = (
            f"t-SNE of {shown}, with perplexity {projection.perplexity:.3g}. Near words stay near; the sizes of"
            " clusters and the gaps between them mean little."
        )
    if neighbours:
        nearest = "nearest neighbour" if neighbours == 1 else f"{neighbours:,} nearest neighbours"
        text += f" {'The large word is' if asked == 1 else 'Each large word is'} shown with its {nearest} by cosine."
    return text
