"""Write docs/reference.md from the code: `python scripts/reference.py`. A test checks that it is up to date."""

import ast
import inspect
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

import typer

import lexiloom as lx
from lexiloom_tui.cli import build

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference.md"


def page() -> str:
    built_in = [spec for plugin in lx.registry().plugins if plugin.package == "lexiloom" for spec in plugin.specs]
    lines = [
        "# Reference",
        "",
        "`scripts/reference.py` makes this page from the code.",
        "",
        "## Plugins and their options",
    ]
    for spec in sorted(built_in, key=lambda spec: (spec.kind, spec.name)):
        lines += _plugin(spec)
    lines += ["", "## Reading files", "", "Every call and command that reads texts takes these.", ""]
    lines += _options("Option", lx.ReadOptions)
    lines += ["", "## Commands", "", "| Command | What it does |", "|---|---|"]
    for name, command in sorted(typer.main.get_group(build()).commands.items()):
        lines.append(_row(f"`{name}`", _first_paragraph(command.help)))
    lines += ["", "## Python", "", "The names of `import lexiloom as lx`.", "", "| Name | What it is |", "|---|---|"]
    return "\n".join([*lines, *_public_names()]) + "\n"


def _plugin(spec: lx.Spec) -> Iterator[str]:
    yield from ("", f"### `{spec.name}` ({spec.kind})", "", spec.summary)
    for use, options in spec.option_sets().items():
        if options.fields():
            yield from ("", *_options("Training option" if use == "training" else "Option", options))


def _options(heading: str, options: type[lx.Options]) -> Iterator[str]:
    yield from (_row(heading, "Default", "Meaning", "Accepts"), "|---|---|---|---|")
    for field in options.fields():
        yield _row(
            f"`{field.name}`", "required" if field.required else f"`{field.default!r}`", field.help, field.accepts
        )


def _public_names() -> Iterator[str]:
    for line in ast.parse((ROOT / "sdk/lexiloom/__init__.pyi").read_text()).body:
        assert isinstance(line, ast.ImportFrom)
        name = line.names[0].name
        source = ast.parse(inspect.getsource(import_module(f"lexiloom.{line.module}")))
        for node in source.body:
            if isinstance(node, ast.FunctionDef | ast.ClassDef) and node.name == name:
                yield _described(node, "")
                members = [
                    member
                    for member in node.body
                    if isinstance(member, ast.FunctionDef) and isinstance(node, ast.ClassDef)
                ]
                if name in ("Model", "Source"):
                    members += ast.parse(inspect.getsource(getattr(lx, name).__base__)).body[0].body
                for member in members:
                    if (
                        isinstance(member, ast.FunctionDef)
                        and not member.name.startswith("_")
                        and ast.get_docstring(member)
                    ):
                        yield _described(member, f"{name}.")


def _described(node: ast.FunctionDef | ast.ClassDef, owner: str) -> str:
    signature = ""
    if isinstance(node, ast.FunctionDef) and "property" not in map(ast.unparse, node.decorator_list):
        for argument in (child for child in ast.walk(node.args) if isinstance(child, ast.arg)):
            argument.annotation = None
        signature = f"({ast.unparse(node.args).removeprefix('self').removeprefix('cls').removeprefix(', ')})"
    return _row(f"`{owner}{node.name}{signature}`", _first_paragraph(ast.get_docstring(node)))


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").split("\n\n")[0].split())


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
