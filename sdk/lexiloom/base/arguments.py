"""Checks of a public call's arguments. A misspelt keyword gets the same error and help as any other bad option."""

import inspect
from collections.abc import Callable
from functools import wraps
from numbers import Integral
from typing import Any, cast

from lexiloom.base.errors import OptionError, choices_hint


def checks_keywords[Public: Callable[..., Any]](public: Public) -> Public:
    """Make a function, or a class's own public methods, raise `OptionError` for a keyword that is unknown."""
    if inspect.isclass(public):
        for name, method in vars(public).items():
            if inspect.isfunction(method) and (name == "__init__" or not name.startswith("_")):
                setattr(public, name, checks_keywords(method))
        return cast(Public, public)

    @wraps(public)
    def call(*arguments: Any, **keywords: Any) -> Any:
        try:
            return public(*arguments, **keywords)
        except TypeError:  # Looking only after a failure keeps the calls that take microseconds quick.
            _refuse_unknown(public, keywords)
            raise

    return cast(Public, call)


def _refuse_unknown(function: Callable[..., Any], keywords: dict[str, Any]) -> None:
    parameters = inspect.signature(function).parameters.values()
    known = [parameter.name for parameter in parameters if parameter.name != "self"]
    unknown = [name for name in keywords if name not in known]
    if unknown and not any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters):
        owner = function.__qualname__.removesuffix(".__init__")
        raise OptionError(f"{owner} has no option {unknown[0]!r}. {choices_hint(unknown[0], known)}") from None


def check_k(k: int, name: str = "k") -> None:
    """Raise `OptionError` unless it is a whole number, at least 1."""
    if not isinstance(k, Integral) or k < 1:
        raise OptionError(f"{name} must be a whole number, at least 1, not {k!r}.")
