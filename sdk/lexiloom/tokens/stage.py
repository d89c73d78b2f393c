"""One stage of a pipeline: the plain data that describes it, and the plugin's object that does its work."""

from typing import Any, Self

from lexiloom.errors import PluginError, SpecError
from lexiloom.plugins.registry import Registry, blaming, registry
from lexiloom.plugins.specs import FilterSpec
from lexiloom.tokens.abilities import BulkCutter, Cutter, Dropper, Rewriter
from lexiloom.tokens.resources import Resources
from lexiloom.tokens.syntax import Call


class Stage:
    """A saved stage starts its plugin on first use, so a model answers word queries without it."""

    def __init__(
        self, kind: str, name: str, package: str, text: str, options: dict[str, Any], resources: dict[str, bytes]
    ) -> None:
        self.kind = kind
        self.name = name
        self.package = package
        self.text = text
        self.options = options  # All of them, so that a later change of a default leaves saved models as they were.
        self.resources = resources
        self._worker: object | None = None

    @classmethod
    def create(cls, call: Call, plugins: Registry, resources: Resources | None = None) -> Self:
        spec = plugins.stage(call.name)
        options = spec.options.parse(call.options, call.name)
        resources = resources or Resources()
        with blaming(call.name):
            worker = spec.create(options, resources)
        if not isinstance(worker, (Rewriter, Dropper) if isinstance(spec, FilterSpec) else (Cutter, BulkCutter)):
            methods = "rewrite or keep" if isinstance(spec, FilterSpec) else "tokenize or tokenize_batch"
            raise PluginError(f"The {spec.kind} {call.name} must have a method named {methods}.")
        text = str(Call(call.name, options.changed()))
        stage = cls(spec.kind, call.name, plugins.plugin_of(spec).package, text, options.to_dict(), resources.contents)
        stage._worker = worker
        return stage

    @property
    def worker(self) -> object:
        if self._worker is None:
            try:
                restored = self.create(Call(self.name, self.options), registry(), Resources(self.resources))
            except SpecError as error:
                needed = f"the package {self.package}" if self.package else "its plugin"
                raise PluginError(f"The saved {self.kind} {self.name} needs {needed}. {error}") from None
            self._worker = restored.worker
        return self._worker

    def __reduce__(self) -> tuple[Any, ...]:
        return Stage, (self.kind, self.name, self.package, self.text, self.options, self.resources)
