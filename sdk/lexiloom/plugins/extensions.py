"""Asking whether a tokenizer or a model can do something that only some plugins offer."""

from collections.abc import Callable
from typing import Any, cast

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import PluginError


@checks_keywords
def find[Ability](thing: object, ability: Callable[..., Ability]) -> Ability | None:
    """Whatever gives `thing` the protocol or class `ability`: itself, or the plugin's object behind it.

    That is a tokenizer's last stage, except for an ability that is `of_any_stage`.
    """
    if isinstance(thing, cast(Any, ability)):
        return cast(Ability, thing)
    extensions = [getattr(thing, "extension", None)]
    if getattr(ability, "of_any_stage", False):
        extensions += [getattr(stage.worker, "extension", None) for stage in reversed(getattr(thing, "stages", ()))]
    return next((cast(Ability, each) for each in extensions if isinstance(each, cast(Any, ability))), None)


@checks_keywords
def require[Ability](thing: object, ability: Callable[..., Ability]) -> Ability:
    """As `find`, but the lack of the ability is a `PluginError`."""
    found = find(thing, ability)
    if found is None:
        raise PluginError(f"{thing!r} does not have the ability {ability.__name__}.")
    return found
