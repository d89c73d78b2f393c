"""A pipeline's stages to and from a `.loom` file."""

from collections.abc import Sequence

import msgspec

from lexiloom.base.errors import InputError
from lexiloom.io.loom import Loom, SavedStage
from lexiloom.plugins.registry import Registry
from lexiloom.tokens.migration import from_version_1
from lexiloom.tokens.stage import Stage, in_order


def saved_stages(stages: Sequence[Stage]) -> list[SavedStage]:
    return [SavedStage(*stage.description()) for stage in stages]


def restored_stages(loom: Loom, name: str, plugins: Registry | None) -> tuple[Stage, ...]:
    """They will take their plugins from `plugins`, or else from the global registry."""
    stages = [Stage(*saved) for saved in loom.stages]
    try:
        return in_order(list(map(from_version_1, stages)) if loom.version == 1 else stages, plugins)
    except (msgspec.MsgspecError, KeyError) as error:
        raise InputError(f"{name} is damaged: {error}") from error
