"""The demo's text, which every Python has: the standard library's own documentation and docstrings."""

import re
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from pydoc_data.topics import topics

import lexiloom as lx

TITLE = "Python's documentation"
QUERIES = ["file", "integer", "socket", "exception"]

_DOCSTRING = re.compile(r'^[ \t]*r?"""(.*?)"""', re.DOTALL | re.MULTILINE)
_SKIPPED_FOLDERS = {"site-packages", "dist-packages", "test", "tests", "encodings", "pydoc_data", "idlelib", "lib2to3"}


def paragraphs() -> Iterator[str]:
    """The prose, a paragraph to a line."""
    library = Path(sysconfig.get_path("stdlib"))
    folders = [entry for entry in library.iterdir() if entry.is_dir() and entry.name not in _SKIPPED_FOLDERS]
    sources = sorted([*library.glob("*.py"), *(file for folder in folders for file in folder.glob("*.py"))])
    docstrings = [text for file in sources for text in _DOCSTRING.findall(lx.read_text(file, "latin-1"))]
    for paragraph in dict.fromkeys(part for text in [*topics.values(), *docstrings] for part in text.split("\n\n")):
        if ">>>" not in paragraph:
            yield " ".join(paragraph.split())
