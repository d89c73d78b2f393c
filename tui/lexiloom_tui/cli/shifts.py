"""The `shift` command."""


def shift() -> None:
    """Rank the words whose use differs most between two models."""
