"""Finding plugins, keeping the broken ones out of the way, and looking specs up by name."""

import keyword
import os
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from importlib.metadata import entry_points
from weakref import WeakValueDictionary

import pluggy

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import LexiloomError, PluginError, SpecError, choices_hint
from lexiloom.plugins import hooks
from lexiloom.plugins.specs import EmbedderSpec, FilterSpec, FormatSpec, PredictorSpec, Spec, TokenizerSpec, Trainer

# A trainer's options stand beside these in `lx.train(...)` and `lexiloom train`.
_TRAIN_ARGUMENTS = {
    *("corpus", "tokenizer", "start_from", "resume", "checkpoint", "output"),
    *("column", "sheet", "separator", "rest_of_line", "encoding", "errors"),
    *("progress", "cancel", "plugins", "json", "help", "file", "keep_corpus", "client", "cluster"),
}
_FIT_ARGUMENTS = {
    *("data", "labels", "pairs", "pair", "label", "task", "tokenizer", "embedder", "held_back", "output"),
    *("column", "sheet", "separator", "rest_of_line", "encoding", "errors"),
    *("progress", "cancel", "plugins", "json", "help"),
}


@dataclass(frozen=True)
class Plugin:
    """An installed plugin. `error` says why some or all of it cannot be used."""

    name: str
    package: str
    version: str
    specs: tuple[Spec, ...] = ()
    error: str | None = None


@checks_keywords
class Registry:
    """A set of plugins. `lx.registry()` is the one that holds those installed."""

    def __init__(self) -> None:
        self._manager = pluggy.PluginManager(hooks.PROJECT)
        self._manager.add_hookspecs(hooks)
        self._loaded: list[Plugin] = []
        self.plugins: list[Plugin] = []
        self.key = uuid.uuid4().hex
        """A registry holds functions that pickle cannot carry, so a copy of a model finds it again by this."""
        _BY_KEY[self.key] = self

    def discover(self) -> None:
        """Load the `lexiloom` entry points, each on its own, except those that `LEXILOOM_DISABLE` names."""
        disabled = set(os.environ.get("LEXILOOM_DISABLE", "").replace(",", " ").split())
        for entry in entry_points(group=hooks.PROJECT):
            package, version = (entry.dist.name, entry.dist.version) if entry.dist else ("", "")
            self._load(
                Plugin(entry.name, package, version), _disabled if disabled & {entry.name, package} else entry.load
            )

    def register(self, plugin: object, name: str) -> None:
        """Add a module or object that implements hooks, without packaging it. It replaces one of that name."""
        self.unregister(name)
        self._load(Plugin(name, "", ""), lambda: plugin)

    def unregister(self, name: str) -> None:
        """Take away what `register` added."""
        self._loaded = [plugin for plugin in self._loaded if plugin.package or plugin.name != name]
        self.plugins = _without_clashes(self._loaded)

    def specs[SpecType: Spec](self, *types: type[SpecType]) -> dict[str, SpecType]:
        """The usable specs of the given types, by name."""
        found = [spec for plugin in self.plugins for spec in plugin.specs if isinstance(spec, types)]
        return {spec.name: spec for spec in sorted(found, key=lambda spec: spec.name)}

    def trainers(self) -> dict[str, TokenizerSpec | EmbedderSpec]:
        """The specs that carry a trainer, by name."""
        specs: dict[str, TokenizerSpec | EmbedderSpec] = {**self.specs(EmbedderSpec), **self.specs(TokenizerSpec)}
        return {name: spec for name, spec in specs.items() if spec.trainer}

    def trainer(self, name: str) -> Trainer:
        trainer = self._choose(name, self.trainers(), "trainer").trainer
        assert trainer is not None
        return trainer

    def stage(self, name: str) -> TokenizerSpec | FilterSpec:
        specs: dict[str, TokenizerSpec | FilterSpec] = {**self.specs(TokenizerSpec), **self.specs(FilterSpec)}
        return self._choose(name, specs, "tokenizer or filter")

    def embedder(self, name: str) -> EmbedderSpec:
        return self._choose(name, self.specs(EmbedderSpec), "embedder")

    def format(self, name: str) -> FormatSpec:
        return self._choose(name, self.specs(FormatSpec), "format")

    def predictor(self, name: str) -> PredictorSpec:
        return self._choose(name, self.specs(PredictorSpec), "predictor")

    def named(self, name: str) -> list[Spec]:
        """Whatever has this name: a format and a predictor may share it with a spec of another kind."""
        self._choose(name, self.specs(Spec), "plugin")
        return [spec for plugin in self.plugins for spec in plugin.specs if spec.name == name]

    def plugin_of(self, spec: Spec) -> Plugin:
        return next(plugin for plugin in self.plugins if spec in plugin.specs)

    def _choose[SpecType: Spec](self, name: str, specs: dict[str, SpecType], kind: str) -> SpecType:
        if name in specs:
            return specs[name]
        failures = "".join(f" The plugin {p.name!r} failed: {p.error}" for p in self.plugins if p.error)
        raise SpecError(f"There is no {kind} named {name!r}. {choices_hint(name, specs)}{failures}")

    def _load(self, plugin: Plugin, load: Callable[[], object]) -> None:
        key = plugin.name
        try:
            self._manager.register(load(), key)
            self._manager.check_pending()
            plugin = replace(plugin, specs=tuple(self._collect()))
            if not plugin.specs:
                raise PluginError("It announces nothing. Is each hook marked with @lexiloom.hookimpl?")
        except (Exception, SystemExit) as error:
            plugin = replace(plugin, error=_reason(error))
        if self._manager.has_plugin(key):  # Hooks only announce, so the manager holds each plugin just this long.
            self._manager.unregister(name=key)
        self._loaded.append(plugin)
        self.plugins = _without_clashes(self._loaded)

    def _collect(self) -> Iterator[Spec]:
        for hook, spec_type in hooks.SPEC_TYPES.items():
            for specs in getattr(self._manager.hook, hook)():
                for spec in specs:
                    if not isinstance(spec, spec_type):
                        raise PluginError(f"{hook} must return {spec_type.__name__} objects, not {spec!r}.")
                    _check(spec)
                    yield spec


_BY_KEY: WeakValueDictionary[str | None, Registry] = WeakValueDictionary()


def registry_with_key(key: str | None) -> Registry | None:
    """None in any process but the one that made the registry, or a fork of it."""
    return _BY_KEY.get(key)


@cache
def registry() -> Registry:
    """The registry of installed plugins."""
    installed = Registry()
    installed.discover()
    return installed


@checks_keywords
def register(*specs: Spec) -> None:
    """Add specs to this process, as from a notebook. Running it again replaces them."""
    for spec in specs:
        hook = next((hook for hook, kind in hooks.SPEC_TYPES.items() if isinstance(spec, kind)), None)
        if hook is None:
            raise PluginError(f"register takes specs, such as lx.TokenizerSpec(...); not {spec!r:.60}.")
        name = f"{spec.name} ({spec.kind})"
        registry().register(type("Announcer", (), {hook: hooks.hookimpl(lambda spec=spec: [spec])}), name)
        if error := next(plugin.error for plugin in registry().plugins if plugin.name == name):
            registry().unregister(name)
            raise PluginError(error)


def _disabled() -> object:
    raise PluginError("It is disabled by LEXILOOM_DISABLE.")


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn a plugin's failure to start, such as a missing library, into an error that names it."""
    try:
        yield
    except LexiloomError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{name} failed: {_reason(error)}") from error


def _reason(error: BaseException) -> str:
    return str(error) if isinstance(error, LexiloomError) else f"{type(error).__name__}: {error}"


def _check(spec: Spec) -> None:
    if not isinstance(spec, FormatSpec) and (not spec.name.isidentifier() or keyword.iskeyword(spec.name)):
        raise PluginError(f"The name {spec.name!r} cannot be written in a spec; use letters, digits and _.")
    for use, options in spec.option_sets().items():
        for field in options.fields():
            if use == "training" and field.name in _TRAIN_ARGUMENTS:
                raise PluginError(f"The training option {field.name!r} of {spec.name} is an argument of train itself.")
            if isinstance(spec, PredictorSpec) and field.name in _FIT_ARGUMENTS:
                raise PluginError(f"The option {field.name!r} of {spec.name} is an argument of fit itself.")


def _without_clashes(plugins: list[Plugin]) -> list[Plugin]:
    """Withdraw each name that is claimed twice. Only lexiloom's own plugins keep theirs, whatever the load order."""

    def key(spec: Spec) -> tuple[str, str]:
        return spec.kind if isinstance(spec, FormatSpec | PredictorSpec) else "", spec.name

    claims = defaultdict(list)
    for plugin in plugins:
        for spec in plugin.specs:
            claims[key(spec)].append(plugin)
    settled = []
    for plugin in plugins:
        lost = [spec for spec in plugin.specs if len(claims[key(spec)]) > 1 and plugin.package != hooks.PROJECT]
        if lost:
            error = " ".join(
                f"The name {spec.name!r} is claimed by {' and '.join(sorted(p.name for p in claims[key(spec)]))}."
                for spec in lost
            )
            plugin = replace(plugin, specs=tuple(spec for spec in plugin.specs if spec not in lost), error=error)
        settled.append(plugin)
    return sorted(settled, key=lambda plugin: plugin.name)
