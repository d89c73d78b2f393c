"""The hooks. Each one only announces specs; the work happens in their factories."""

from collections.abc import Iterable

import pluggy

from lexiloom.plugins.specs import EmbedderSpec, FilterSpec, FormatSpec, Spec, TokenizerSpec

PROJECT = "lexiloom"

hookspec = pluggy.HookspecMarker(PROJECT)
hookimpl = pluggy.HookimplMarker(PROJECT)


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


SPEC_TYPES: dict[str, type[Spec]] = {
    "lexiloom_tokenizers": TokenizerSpec,
    "lexiloom_filters": FilterSpec,
    "lexiloom_embedders": EmbedderSpec,
    "lexiloom_formats": FormatSpec,
}
