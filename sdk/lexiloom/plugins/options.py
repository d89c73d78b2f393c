"""Typed options: the one place where an option's type, default, range and help are written.

Python keywords, command-line flags, UI forms and the reference are all made from `fields()`.
"""

import operator
import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Self

import msgspec
from msgspec import inspect

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OptionError, PluginError, choices_hint

_SCALARS: dict[type, type] = {
    inspect.BoolType: bool,
    inspect.IntType: int,
    inspect.FloatType: float,
    inspect.StrType: str,
}
_BOUNDS = {"at least": operator.ge, "above": operator.gt, "at most": operator.le}
_TYPE_NAMES = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@checks_keywords
def option(help: str, *, ge: float | None = None, gt: float | None = None, le: float | None = None) -> msgspec.Meta:
    """An option's help and range, as in `dim: Annotated[int, option("Vector length.", ge=1)] = 100`."""
    # msgspec's own bounds cannot be put on `int | None`, so these travel as extras and `parse` checks them.
    bounds = {"at least": ge, "above": gt, "at most": le}
    return msgspec.Meta(extra={"help": help, "bounds": {word: at for word, at in bounds.items() if at is not None}})


@dataclass(frozen=True)
class OptionField:
    """One option, described for whatever draws it."""

    name: str
    type: type
    """bool, int, float or str; of each item if `many`."""
    default: Any
    help: str
    required: bool
    many: bool
    choices: tuple[Any, ...]
    bounds: Mapping[str, float]
    numbered: bool = False
    """Set for `str | int | None`: a name, or a position."""

    @property
    def accepts(self) -> str:
        """The valid values in words, such as "a whole number, at least 1"."""
        limits = [f"{word} {at:,}" for word, at in self.bounds.items()]
        one = f"one of {', '.join(map(repr, self.choices))}" if self.choices else _TYPE_NAMES[self.type]
        if self.numbered:
            one = "a name or a position"
        return ", ".join([one, *limits, "or a list of such"] if self.many else [one, *limits])

    def check(self, value: Any, annotation: Any, typed: bool) -> Any:
        """The value as its annotated type. Raises `ValueError` if it is not one, or is out of bounds."""
        plain = _plain(value)
        if self.numbered and not typed and isinstance(plain, str) and plain.isdecimal():
            plain = int(plain)
        if self.many and plain is not None and not isinstance(plain, list):
            plain = [plain]
        with suppress(msgspec.ValidationError):
            converted = msgspec.convert(plain, annotation, strict=typed)
            items = () if converted is None else converted if self.many else (converted,)
            if all(_BOUNDS[word](item, at) for item in items for word, at in self.bounds.items()):
                return converted
        raise ValueError(f"{self.name} must be {self.accepts}, not {value!r:.100}.")


class Options(msgspec.Struct, frozen=True):
    """The base of options classes.

    A field is a bool, int, float, str or `Literal`, a `tuple[..., ...]` of one of those, or any of them `| None`.
    Check fields against each other in `__post_init__`, raising `ValueError`.
    """

    @classmethod
    def fields(cls) -> list[OptionField]:
        return list(_described_fields(cls))

    @classmethod
    def parse(cls, values: Mapping[str, Any], owner: str, *, typed: bool = True) -> Self:
        """Check `values` for the plugin named `owner`. Unless `typed`, they may be text, as from a form."""
        fields = {field.name: field for field in cls.fields()}
        types = {field.name: field.type for field in msgspec.structs.fields(cls)}
        if unknown := [name for name in values if name not in fields]:
            raise OptionError(f"{owner} has no option {unknown[0]!r}. {choices_hint(unknown[0], fields)}")
        if missing := [name for name, field in fields.items() if field.required and name not in values]:
            raise OptionError(f"{owner} needs the option {missing[0]}: {fields[missing[0]].help}")
        try:
            return cls(**{name: fields[name].check(value, types[name], typed) for name, value in values.items()})
        except ValueError as error:
            raise OptionError(f"{owner}: {error}") from None

    def to_dict(self) -> dict[str, Any]:
        return {name: _plain(value) for name, value in msgspec.structs.asdict(self).items()}

    def changed(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        defaults = {field.name: _plain(field.default) for field in self.fields()}
        return {name: value for name, value in self.to_dict().items() if value != defaults[name]}

    def replace(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


@lru_cache(maxsize=256)
def _described_fields(options: type) -> tuple[OptionField, ...]:
    info = inspect.type_info(options)
    assert isinstance(info, inspect.StructType)
    return tuple(map(_describe, info.fields))


def _plain(value: Any) -> Any:
    """Paths, tuples and numpy scalars as the JSON values that they stand for."""
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _describe(field: inspect.Field) -> OptionField:
    node, many, numbered = field.type, False, False
    extra: dict[str, Any] = {"help": "", "bounds": {}}
    while type(node) not in _SCALARS and not isinstance(node, inspect.LiteralType):
        match node:
            case inspect.Metadata():
                extra |= node.extra or {}
                node = node.type
            case inspect.UnionType(types=(inner, inspect.NoneType()) | (inspect.NoneType(), inner)):
                node = inner
            case inspect.UnionType(types=(inspect.StrType() as inner, inspect.IntType(), inspect.NoneType())):
                node, numbered = inner, True
            case inspect.VarTupleType():
                node, many = node.item_type, True
            case _:
                raise PluginError(f"The option {field.name!r} has a type that flags and forms cannot show.")
    choices = node.values if isinstance(node, inspect.LiteralType) else ()
    scalar = type(choices[0]) if choices else _SCALARS[type(node)]
    default = None if field.default is msgspec.NODEFAULT else field.default
    return OptionField(
        field.name, scalar, default, extra["help"], field.required, many, choices, extra["bounds"], numbered
    )
