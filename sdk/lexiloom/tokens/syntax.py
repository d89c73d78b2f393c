"""Pipeline specs: Python calls joined by `|`. They are parsed, and never evaluated."""

import ast
import json
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from lexiloom.errors import SpecError

MAX_SPEC_CHARACTERS = 1_000_000
MAX_STAGES = 64

_EXAMPLE = 'jieba(user_dict="names.txt") | no_punct'


class Call(NamedTuple):
    name: str
    options: Mapping[str, Any]

    def __str__(self) -> str:
        arguments = ", ".join(f"{name}={_literal(value)}" for name, value in self.options.items())
        return f"{self.name}({arguments})" if arguments else self.name


def parse_spec(spec: str) -> list[Call | str]:
    """The stages in order. The first may be a string: the path of a saved tokenizer."""
    if len(spec) > MAX_SPEC_CHARACTERS:
        raise SpecError(f"A spec may have {MAX_SPEC_CHARACTERS:,} characters. Put long word lists in a file.")
    if not spec.strip():
        raise SpecError(f"The spec is empty. An example: {_EXAMPLE}")
    try:
        # Python warns of the backslashes in Windows paths. Only they are worth touching the global filters for.
        with warnings.catch_warnings(action="ignore") if "\\" in spec else nullcontext():
            node = ast.parse(f"({spec}\n)", mode="eval").body
    except (SyntaxError, ValueError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise SpecError(f"Cannot parse the spec {spec[:200]!r}: {reason}. An example: {_EXAMPLE}") from None
    except (RecursionError, MemoryError):
        raise SpecError(f"The spec is nested too deeply. It may have {MAX_STAGES} stages.") from None
    later: list[ast.expr] = []
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        later.append(node.right)
        node = node.left
    if len(later) >= MAX_STAGES:
        raise SpecError(f"The spec has {len(later) + 1} stages. It may have {MAX_STAGES}.")
    first = node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else _call(node, spec)
    return [first, *(_call(stage, spec) for stage in reversed(later))]


def _call(node: ast.expr, spec: str) -> Call:
    match node:
        case ast.Name(id=name):
            return Call(name, {})
        case ast.Call(func=ast.Name(id=name), args=[], keywords=keywords) if all(item.arg for item in keywords):
            options: dict[str, Any] = {}
            for item in keywords:
                if item.arg in options:
                    raise SpecError(f"{name}: the option {item.arg} is given twice.")
                try:
                    options[str(item.arg)] = ast.literal_eval(item.value)
                except (ValueError, TypeError, RecursionError):
                    raise SpecError(
                        f"{name}: {item.arg} must be a plain value: a number, True, False, text in quotes, or a list."
                    ) from None
            return Call(name, options)
        case ast.Call(func=ast.Name(id=name)):
            raise SpecError(f"{name}: give each option by name, as in {_EXAMPLE}")
    raise SpecError(f"{spec[:200]!r} is neither a saved tokenizer's file nor a spec such as {_EXAMPLE}")


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str) else repr(value)


def spec_of(name: str, options: Mapping[str, Any]) -> str:
    """One call of a spec, with its values quoted."""
    return str(Call(name, options))
