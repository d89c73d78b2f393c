"""One token, for callers who want Python objects."""

from typing import NamedTuple


class Token(NamedTuple):
    """A token and its place in the original text, in code points. After a rewrite, `text` may differ from it."""

    text: str
    start: int
    end: int
