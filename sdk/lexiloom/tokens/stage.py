"""One stage of a pipeline: the plain data that describes it, and the plugin's object that does its work."""

from __future__ import annotations

import pickle
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from lexiloom.base.errors import PluginError, SpecError
from lexiloom.plugins.hooks import hookimpl
from lexiloom.plugins.registry import Registry, blaming, registry, registry_with_key
from lexiloom.plugins.specs import FilterSpec, TokenizerSpec
from lexiloom.tokens.protocols import BulkCutter, Cutter, Dropper, Joiner, Rewriter, TagDropper
from lexiloom.tokens.resources import Resources
from lexiloom.tokens.syntax import Call


class Stage:
    """A saved stage starts its plugin on first use, so a model answers word queries without it."""

    def __init__(
        self,
        kind: str,
        name: str,
        package: str,
        text: str,
        options: dict[str, Any],
        resources: dict[str, bytes],
        plugins: Registry | None = None,
        earlier: Sequence[Stage] = (),
    ) -> None:
        self.kind = kind
        self.name = name
        self.package = package
        self.text = text
        self.options = options  # All of them, so that a later change of a default leaves saved models as they were.
        self.resources = resources
        self.earlier = tuple(earlier)
        self._plugins = plugins
        self._worker: object | None = None

    @classmethod
    def create(
        cls, call: Call, plugins: Registry, earlier: Sequence[Stage] = (), saved: dict[str, bytes] | None = None
    ) -> Self:
        """The stage that follows the `earlier` ones. If its files are `saved`, it reads no others."""
        spec = plugins.stage(call.name)
        options = spec.options.parse(call.options, call.name)
        resources = Resources(saved, earlier)
        with blaming(call.name):
            worker = spec.create(options, resources)
        abilities = (Rewriter, Dropper, TagDropper) if isinstance(spec, FilterSpec) else (Cutter, BulkCutter, Joiner)
        if not isinstance(worker, abilities):
            methods = "rewrite or keep" if isinstance(spec, FilterSpec) else "tokenize or tokenize_batch"
            raise PluginError(f"The {spec.kind} {call.name} must have a method named {methods}.")
        text, package = str(Call(call.name, options.changed())), plugins.plugin_of(spec).package
        stage = cls(spec.kind, call.name, package, text, options.to_dict(), resources.contents, plugins, earlier)
        stage._worker = worker
        return stage

    @property
    def plugins(self) -> Registry:
        return self._plugins or registry()

    @property
    def worker(self) -> object:
        if self._worker is None:
            try:
                self._worker = self.with_options({}).worker
            except SpecError as error:
                needed = f"the package {self.package}" if self.package else "its plugin"
                raise PluginError(f"The saved {self.kind} {self.name} needs {needed}. {error}") from None
        return self._worker

    def with_options(self, changes: Mapping[str, Any]) -> Stage:
        """The stage made again from its saved files."""
        call = Call(self.name, {**self.options, **changes})
        return self.create(call, self.plugins, self.earlier, self.resources)

    def placed(self, earlier: Sequence[Stage], plugins: Registry | None = None) -> Stage:
        """The stage after these others, whose rewrites its word lists follow, and with its plugin from `plugins`."""
        # A stage that has started keeps its plugin, and the global registry never displaces a private one.
        if plugins is not None and (self._worker is not None or plugins is registry()):
            plugins = None
        if tuple(earlier) == self.earlier and (plugins is None or plugins is self._plugins):
            return self
        return Stage(*self.description(), plugins or self._plugins, earlier)

    def description(self) -> tuple[str, str, str, str, dict[str, Any], dict[str, bytes]]:
        return self.kind, self.name, self.package, self.text, self.options, self.resources

    def __reduce__(self) -> tuple[Any, ...]:
        if self.package or self._plugins is None or self._plugins is registry():
            return Stage, (*self.description(), None, self.earlier)
        spec = None
        with suppress(SpecError, pickle.PicklingError, AttributeError, TypeError):
            pickle.dumps(found := self._plugins.stage(self.name))
            spec = found
        return _private_stage, (self.description(), self.earlier, self._plugins.key, spec)


def _private_stage(
    description: tuple[Any, ...], earlier: Sequence[Stage], key: str, spec: TokenizerSpec | FilterSpec | None
) -> Stage:
    """A copy of a stage from a private registry. The global one never stands in: it may use the name otherwise."""
    plugins = registry_with_key(key)
    if plugins is None:
        plugins = Registry()
        if spec is not None:
            hook = "lexiloom_filters" if isinstance(spec, FilterSpec) else "lexiloom_tokenizers"
            plugins.register(type("Announcer", (), {hook: hookimpl(lambda: [spec])}), spec.name)
    return Stage(*description).placed(earlier, plugins)


def in_order(stages: Sequence[Stage], plugins: Registry | None = None) -> tuple[Stage, ...]:
    """The stages, each placed after those before it."""
    placed: list[Stage] = []
    for stage in stages:
        placed.append(stage.placed(placed, plugins))
    return tuple(placed)
