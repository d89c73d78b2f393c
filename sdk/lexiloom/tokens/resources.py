"""The files that a stage reads. Their contents are saved with it, so a model works alone on another machine."""

from collections.abc import Callable

from lexiloom.errors import InputError
from lexiloom.files.text import read_text


class Resources:
    """Reads and remembers while a new stage is made. For a saved stage it gives back what was read then."""

    def __init__(self, saved: dict[str, bytes] | None = None) -> None:
        self.contents = dict(saved or {})
        self._saved = saved is not None

    def text(self, path: str, encoding: str | None = None) -> str:
        """A text file's contents, with `\\n` line ends."""
        return self.data(path, lambda: read_text(path, encoding).encode(errors="replace")).decode(errors="replace")

    def data(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        """What `fetch` returns. A saved stage never calls it, so opening a model reads no other file."""
        if key not in self.contents:
            if self._saved:
                raise InputError(f"The saved tokenizer is damaged: it lacks the contents of {key!r}.")
            self.contents[key] = fetch()
        return self.contents[key]
