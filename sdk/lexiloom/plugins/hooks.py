"""The hooks. Each one only announces specs; the work happens in their factories."""

from collections.abc import Iterable

import pluggy

from lexiloom.base.errors import PluginError
from lexiloom.plugins.specs import EmbedderSpec, FilterSpec, FormatSpec, PredictorSpec, Spec, TokenizerSpec

PROJECT = "lexiloom"
API_VERSION = 1

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


def written_for(api_version: int) -> None:
    """Call this first in a plugin's module, so that a mismatch is reported before it can fail in some other way."""
    if api_version != API_VERSION:
        older = "the plugin" if api_version < API_VERSION else "lexiloom"
        raise PluginError(
            f"It was written for version {api_version} of the plugin API, and this lexiloom has {API_VERSION}."
            f" Upgrade {older}."
        )


@hookspec
def lexiloom_tokenizers() -> Iterable[TokenizerSpec]:
    """Announce stages that cut text into tokens."""
    raise NotImplementedError


@hookspec
def lexiloom_filters() -> Iterable[FilterSpec]:
    """Announce stages that rewrite or drop tokens."""
    raise NotImplementedError


@hookspec
def lexiloom_embedders() -> Iterable[EmbedderSpec]:
    """Announce ways to get vectors."""
    raise NotImplementedError


@hookspec
def lexiloom_formats() -> Iterable[FormatSpec]:
    """Announce vector-file formats."""
    raise NotImplementedError


@hookspec
def lexiloom_predictors() -> Iterable[PredictorSpec]:
    """Announce methods that learn from labelled texts."""
    raise NotImplementedError


SPEC_TYPES: dict[str, type[Spec]] = {
    "lexiloom_tokenizers": TokenizerSpec,
    "lexiloom_filters": FilterSpec,
    "lexiloom_embedders": EmbedderSpec,
    "lexiloom_formats": FormatSpec,
    "lexiloom_predictors": PredictorSpec,
}
