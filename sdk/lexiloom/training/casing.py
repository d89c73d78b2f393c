"""Telling a cased vocabulary from an uncased one."""

from collections.abc import Iterable


def has_capitals(vocabulary: Iterable[str]) -> bool:
    """Whether some token is a word with an ASCII capital. Special tokens, such as [UNK], are not words."""
    return any(token.isascii() and token.isalpha() and not token.islower() for token in vocabulary)
