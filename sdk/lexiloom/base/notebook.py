"""The small tables that objects show in a notebook, through `_repr_html_`. Users' text in them stays text."""

import re
from collections.abc import Iterable, Sequence
from html import escape

# Control characters, the marks that reorder a line, and what UTF-8 or XML cannot carry.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_MAX_CELL_CHARACTERS = 300
_NO_MATH = "tex2jax_ignore mathjax_ignore"  # Or MathJax 2 and 3 would typeset whatever lies between two $ signs.


def html_table(title: str, rows: Iterable[Sequence[object]], columns: Sequence[str] = ()) -> str:
    """A table under a title. Without `columns`, the first cell of each row is its heading."""
    lines = [_row(columns, len(columns))] if columns else []
    lines += (_row(row, 0 if columns else 1) for row in rows)
    caption = f'<caption style="caption-side: top; text-align: left"><b>{_text(title)}</b></caption>'
    return f'<table class="{_NO_MATH}">{caption}{"".join(lines)}</table>'


def shown_text(text: str, most_characters: int) -> str:
    """The text on one line and cut to a length, with unsafe characters spelt out as escapes."""
    shown = _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text[: most_characters + 1])
    return shown if len(shown) <= most_characters else f"{shown[: most_characters - 1]}…"


def _row(cells: Sequence[object], headings: int) -> str:
    tags = ["th" if at < headings else "td" for at in range(len(cells))]
    marked = (f'<{tag} style="text-align: left">{_text(cell)}</{tag}>' for tag, cell in zip(tags, cells, strict=True))
    return f"<tr>{''.join(marked)}</tr>"


def _text(cell: object) -> str:
    return escape(shown_text(str(cell), _MAX_CELL_CHARACTERS))
