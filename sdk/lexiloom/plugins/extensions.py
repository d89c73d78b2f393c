"""Asking whether a tokenizer or a model can do something that only some plugins offer."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import PluginError

Ability = TypeVar("Ability")


@checks_keywords
def find(thing: object, ability: Callable[..., Ability]) -> Ability | None:
    """Whatever gives `thing` the protocol or class `ability`: itself, or the plugin's object behind it."""
    with suppress(PluginError):  # Python 3.11 tests a protocol by reading properties, and `Tokenizer.vocab` may refuse.
        if isinstance(thing, cast(Any, ability)):
            return cast(Ability, thing)
    thing = getattr(thing, "extension", None)
    return cast(Ability, thing) if isinstance(thing, cast(Any, ability)) else None


@checks_keywords
def require(thing: object, ability: Callable[..., Ability]) -> Ability:
    """As `find`, but the lack of the ability is a `PluginError`."""
    found = find(thing, ability)
    if found is None:
        raise PluginError(f"{thing!r} does not have the ability {ability.__name__}.")
    return found
