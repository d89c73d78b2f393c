"""Pipeline specs: Python calls joined by `|`. They are parsed, and never evaluated."""

import ast
import os
import re
import warnings
from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any, NamedTuple

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import SpecError
from lexiloom.tokens.literals import escape_paths, quoted

MAX_SPEC_CHARACTERS = 1_000_000
MAX_STAGES = 64

_EXAMPLE = 'jieba(user_dict="names.txt") | no_punct'
QUOTING_ADVICE = (
    "In a shell, put double quotes around the spec and single quotes inside it, which sh, cmd and PowerShell all pass"
    """ on: "jieba(user_dict='names.txt') | no_punct\""""
)


class Call(NamedTuple):
    name: str
    options: Mapping[str, Any]

    def __str__(self) -> str:
        return spec_of(self.name, self.options)


def parse_spec(spec: str) -> list[Call | str]:
    """The stages in order. The first may be a string: the path of a saved tokenizer."""
    if len(spec) > MAX_SPEC_CHARACTERS:
        raise SpecError(f"A spec may have {MAX_SPEC_CHARACTERS:,} characters. Put long word lists in a file.")
    if not spec.strip():
        raise SpecError(f"The spec is empty. An example: {_EXAMPLE}")
    try:
        # Python warns of a backslash that starts no escape. Only that is worth touching the global filters for.
        with warnings.catch_warnings(action="ignore") if "\\" in spec else nullcontext():
            source = escape_paths(spec) if "\\" in spec else spec
            node = ast.parse(f"({source}\n)", mode="eval").body
    except (SyntaxError, ValueError) as error:
        reason = error.msg if isinstance(error, SyntaxError) else error
        raise SpecError(f"Cannot parse the spec {spec[:200]!r}: {reason}. {_advice(spec)}") from None
    except RecursionError, MemoryError:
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
                except ValueError, TypeError, RecursionError:
                    raise SpecError(
                        f"{name}: {item.arg} must be a plain value: a number, True, False, text in quotes, or a list."
                        f" {_advice(spec)}"
                    ) from None
            return Call(name, options)
        case ast.Call(func=ast.Name(id=name)):
            raise SpecError(f"{name}: give each option by name, as in {_EXAMPLE}")
    raise SpecError(f"{spec[:200]!r} is neither a saved tokenizer's file nor a spec. {_advice(spec)}")


def _advice(spec: str) -> str:
    """cmd keeps single quotes around an argument, and it and PowerShell 5 take away the double ones inside."""
    if spec.startswith("'") and not re.match(r"'[^'(|]*'\s*\|", spec):
        return f"The shell may have kept the quotes around it. {QUOTING_ADVICE}"
    if not re.search("[\"']", spec) and re.search(r"=|[.\\/].*\|", spec):
        return f"The shell may have removed its quotes. {QUOTING_ADVICE}"
    return f"An example: {_EXAMPLE}"


def _literal(value: Any, option: str, shell: bool) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(_literal(item, option, shell) for item in value)}]"
    return quoted(os.fspath(value), option, shell) if isinstance(value, str | os.PathLike) else repr(value)


@checks_keywords
def spec_of(name: str, options: Mapping[str, Any], *, shell: bool = False) -> str:
    """One call of a spec, with its values quoted. With `shell`, it can stand in double quotes in any shell."""
    arguments = ", ".join(f"{option}={_literal(value, option, shell)}" for option, value in options.items())
    return f"{name}({arguments})" if arguments else name
