"""The commands that make and use an index of texts."""


def index() -> None:
    """Embed a file's texts, and save them as an index."""


def duplicates() -> None:
    """Group the texts that are nearly the same."""
