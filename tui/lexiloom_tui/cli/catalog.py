"""The commands that deal with files and plugins: `info`, `convert`, `plugins` and `download`."""

from dataclasses import asdict
from typing import Annotated

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, takes_embedder, takes_model
from lexiloom_tui.display import model_facts, visible
from lexiloom_tui.output import notice, print_json, print_table, write


@takes_embedder
def info(model: "lx.Model | lx.TextEmbedder", as_json: AsJson = False) -> None:
    """Show a model's format, size, tokenizer, training and oddities."""
    facts = {"format": model.report.format or "checkpoint", **model_facts(model)}
    if isinstance(model, lx.Model):
        facts["odd"] = model.describe_oddities()
    if as_json:
        print_json(facts)
    else:
        print_table(["", ""], [(name, _in_words(value)) for name, value in facts.items() if value != []])


@takes_model
def convert(
    model: "lx.Model",
    output: Annotated[str, typer.Argument(metavar="OUT")],
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="loom, or one that `plugins` lists. By default, by the suffix.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model in another format."""
    model.save(output, format=to)
    for line in model.report.lines() if model.report.format != "loom" else ():
        notice(line)
    if as_json:
        print_json({"output": output, "words": len(model), "dim": model.dim})
    else:
        write(f"Saved {visible(output)}: {len(model):,} words, {model.dim} dimensions.\n")


def plugins(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Show this one's options.")] = None,
    as_json: AsJson = False,
) -> None:
    """List what is installed, and what failed to load."""
    if name is not None:
        _print_options(name, as_json)
    elif as_json:
        print_json(
            [
                {**vars(plugin), "specs": [_spec_facts(spec) for spec in plugin.specs]}
                for plugin in lx.registry().plugins
            ]
        )
    else:
        found = lx.registry().plugins
        rows = sorted((spec.kind, spec.name, plugin.package, spec.summary) for plugin in found for spec in plugin.specs)
        rows += [("FAILED", plugin.name, plugin.package, plugin.error) for plugin in found if plugin.error]
        print_table(["kind", "name", "package", "summary"], rows)


def download(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="By default, list the names.")] = None,
    as_json: AsJson = False,
) -> None:
    """Fetch a named corpus or test set, and print its path."""
    if name is None and as_json:
        print_json([asdict(item) for item in lx.downloads().values()])
    elif name is None:
        print_table(["name", "summary"], [(item.name, item.summary) for item in lx.downloads().values()])
    elif as_json:
        print_json({"name": name, "path": str(lx.download(name))})
    else:
        write(f"{lx.download(name)}\n")


def _print_options(name: str, as_json: bool) -> None:
    specs = lx.registry().named(name)
    if as_json:
        print_json([_spec_facts(spec) for spec in specs])
        return
    for spec in specs:
        for use, options in spec.option_sets().items():
            rows = [(field.name, repr(field.default), f"{field.help} ({field.accepts})") for field in options.fields()]
            print_table(["option", "default", "meaning"], rows, f"{name} ({spec.kind}, {use}): {spec.summary}")


def _spec_facts(spec: lx.Spec) -> dict[str, object]:
    option_sets = {
        use: [
            {"name": field.name, "default": field.default, "accepts": field.accepts, "help": field.help}
            for field in options.fields()
        ]
        for use, options in spec.option_sets().items()
    }
    return {"kind": spec.kind, "name": spec.name, "summary": spec.summary, **option_sets}


def _in_words(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name}={item!r}" for name, item in value.items())
    if isinstance(value, list):
        return " ".join(map(str, value))
    return f"{value:,}" if isinstance(value, int) else str(value)
