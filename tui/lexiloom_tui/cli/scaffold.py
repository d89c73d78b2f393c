"""`lexiloom new-plugin`."""

import keyword
import re
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson
from lexiloom_tui.output import print_json, write


def new_plugin(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What it will be called in a spec.")],
    kind: Annotated[
        Literal["tokenizer", "filter", "embedder", "format", "predictor"], typer.Option(help="What it adds.")
    ] = "tokenizer",
    as_json: AsJson = False,
) -> None:
    """Write a working plugin package, with its tests."""
    name = name.lower().replace("-", "_").removeprefix("lexiloom_")
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,40}[a-z0-9])?", name) or keyword.iskeyword(name):
        raise lx.OptionError(
            f"{name!r} cannot be written in a spec. Use letters, digits and _, starting with a letter."
        )
    if name in lx.registry().specs(lx.Spec) or name in ("plugins", "tui", "loom"):
        raise lx.OptionError(f"The name {name!r} is taken. `lexiloom plugins` lists those in use.")
    folder = Path(f"lexiloom-{name.replace('_', '-')}")
    module = f"src/lexiloom_{name}"
    tries = {
        "tokenizer": f'tokenize {name} "Hello, world"',
        "filter": f'tokenize "words | {name}" "a bit of text"',
        "embedder": f"search {name} plugin -i README.md",
        "format": f"plugins {name}",
        "predictor": f"fit {name} --help",
    }
    values = {"name": name, "package": folder.name, "kind": kind, "Kind": kind.title(), "try": tries[kind]}
    templates = {
        "pyproject.toml": "pyproject",
        "README.md": "readme",
        f"{module}/__init__.py": kind,
        "tests/test_contract.py": "test",
    }
    if folder.exists():
        raise lx.OutputError(f"{folder} is there already. Choose another name, or another folder to work in.")
    with lx.writing(folder):
        for path, template in templates.items():
            text = files("lexiloom_tui").joinpath("templates", f"{template}.template").read_text(encoding="utf-8")
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(Template(text).substitute(values, api=lx.API_VERSION), encoding="utf-8")
        (folder / module / "py.typed").touch()
    if as_json:
        print_json({"folder": str(folder), "name": name, "kind": kind})
    else:
        write(
            f'Wrote {folder}. Next:\n\n  cd {folder}\n  pip install -e ".[test]"\n  pytest\n  lexiloom {tries[kind]}\n'
        )
