"""Checking the texts that a caller passes, and dividing them into work for threads."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from itertools import islice

from lexiloom.base.errors import InputError
from lexiloom.base.progress import Progress, advance
from lexiloom.base.threads import threaded_map

CHUNK_CHARACTERS = 1 << 21
"""How much text a thread takes at a time. More would meet each distinct token less often, but use more memory."""
_TEXTS_AT_ONCE = 32


def map_chunks[Result](
    function: Callable[[list[str]], Result], texts: Iterable[str], threads: int | None
) -> Iterator[Result]:
    """`function` of each chunk, in order, on all cores and with progress."""
    done, total = 0, len(texts) if isinstance(texts, Sized) else None
    for count, result in threaded_map(lambda chunk: (len(chunk), function(chunk)), text_chunks(texts), threads):
        done += count
        if done != total:
            advance(Progress("Tokenizing", done, total, "texts"))
        yield result
    advance(Progress("Tokenizing", done, done, "texts"))


def text_chunks(
    texts: Iterable[str], characters: int = CHUNK_CHARACTERS, most_texts: int = CHUNK_CHARACTERS
) -> Iterator[list[str]]:
    """The texts in lists of about so many characters, or so many texts."""
    remaining = iter(_many(texts))
    chunk: list[str] = []
    done = size = 0
    while some := _checked(list(islice(remaining, _TEXTS_AT_ONCE)), done):
        done += len(some)
        chunk += some
        size += sum(map(len, some)) + len(some)
        if size >= characters or len(chunk) >= most_texts:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def text_list(texts: Iterable[str]) -> list[str]:
    """The texts as a list. A bare str, or an item that is not one, is refused."""
    return _checked(list(_many(texts)), 0)


def one_text(text: str) -> str:
    if not isinstance(text, str):
        raise InputError(f"Expected one text as a str, not {type(text).__name__}. For several, use words_batch.")
    return text


def _many(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"Expected a list of texts, not one {type(texts).__name__}. For a single text, pass [text].")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # Iterating would give its keys.
        raise InputError(f"Expected a list of texts, not a {type(texts).__name__}. Pass one column, or the values.")
    return texts


def _checked(texts: list[str], first_row: int) -> list[str]:
    if not all(issubclass(kind, str) for kind in set(map(type, texts))):
        row, text = next((row, text) for row, text in enumerate(texts, first_row) if not isinstance(text, str))
        raise InputError(f"Text {row} is of type {type(text).__name__}, not str: {text!r:.60}")
    return texts
