"""Every error that a user can cause. A message says what was wrong, where, and what to do."""

import difflib
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial


class LexiloomError(Exception):
    """The base class of every error that lexiloom raises for a user's mistake."""


class SpecError(LexiloomError, ValueError):
    """A pipeline spec cannot be parsed, or names something that is not installed."""


class OptionError(LexiloomError, ValueError):
    """An option or argument is unknown, of the wrong type or out of range."""


class InputError(LexiloomError, ValueError):
    """A file or text cannot be read as what it should be."""


class EmptyTextError(InputError):
    """A text has no token that the model knows. `row` counts from 0."""

    def __init__(self, row: int, text: str) -> None:
        super().__init__(row, text)
        self.row = row
        self.text = text

    def __str__(self) -> str:
        problem = f"Row {self.row} has no token that the model knows: {self.text[:60]!r}."
        return f'{problem} To give such rows zeros, use on_empty="zeros".'


class OutputError(LexiloomError):
    """A file cannot be written."""


class PluginError(LexiloomError):
    """A plugin is broken, or lacks an ability that was asked of it."""


class TrainingError(LexiloomError):
    """Training has nothing to learn from, or diverged."""


class ClusterError(LexiloomError):
    """A cluster cannot be reached, or a worker cannot do its part."""


class Cancelled(LexiloomError):
    """The caller's `cancel` event was set."""


class UnknownWordError(LexiloomError, KeyError):
    """A word has no vector. `suggestions` holds near spellings; `pieces` holds its tokens if it would be split."""

    def __init__(self, word: str, explain: Callable[[], tuple[list[str], list[str]]] = lambda: ([], [])) -> None:
        super().__init__(word)
        self.word = word
        # Searching the vocabulary waits until somebody asks, since `except KeyError` in a loop never does.
        self._explain = cache(explain)

    @property
    def suggestions(self) -> list[str]:
        return self._explain()[0]

    @property
    def pieces(self) -> list[str]:
        return self._explain()[1]

    def __reduce__(self) -> tuple[object, ...]:
        return UnknownWordError, (self.word, partial(tuple, self._explain()))

    def __str__(self) -> str:
        message = f"{self.word!r} is not in the vocabulary."
        if self.suggestions:
            message += f" Near spellings: {', '.join(map(repr, self.suggestions))}."
        if self.pieces:
            message += (
                f" The tokenizer cuts it into {' / '.join(map(repr, self.pieces))};"
                " to keep it whole, add it to a user dictionary and train again."
            )
        return message


def check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    """Raise `OptionError` unless the value is one of the choices."""
    if value not in choices:
        raise OptionError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def choices_hint(name: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likeliest choice, then all of them."""
    names = sorted(choices)
    guess = "".join(f"Did you mean {match!r}? " for match in difflib.get_close_matches(name, names, n=1))
    return f"{guess}Choices: {', '.join(names) or 'none'}."
