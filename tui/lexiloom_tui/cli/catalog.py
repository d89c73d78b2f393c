"""The commands that deal with files and plugins: `info`, `convert`, `plugins` and `download`."""

import os
from dataclasses import asdict
from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Limit, ModelPath, takes_embedder
from lexiloom_tui.display import model_facts, visible
from lexiloom_tui.output import notice, print_json, print_table, write


@takes_embedder
def info(model: "lx.Model | lx.TextEmbedder", as_json: AsJson = False) -> None:
    """Show a model's format, size, precision, tokenizer, training and oddities."""
    facts: dict[str, object] = {"format": model.report.format or "checkpoint"}
    if isinstance(model, lx.Model):
        facts |= {"precision": model.precision, **model_facts(model), "odd": model.describe_oddities()}
    else:
        facts |= model_facts(model)
    if as_json:
        print_json(facts)
    else:
        print_table(["", ""], [(name, _in_words(value)) for name, value in facts.items() if value != []])


def convert(
    source: ModelPath,
    output: Annotated[str, typer.Argument(metavar="OUT")],
    to: Annotated[
        str | None, typer.Option(metavar="FORMAT", help="loom, or one that `plugins` lists. By default, by the suffix.")
    ] = None,
    precision: Annotated[
        Literal["float32", "float16", "int8"] | None,
        typer.Option(help="For a .loom file. int8 takes a quarter of the room. By default, the model's own."),
    ] = None,
    training_state: Annotated[bool, typer.Option(help="Keep what only further training needs.")] = True,
    limit: Limit = None,
    word_list: Annotated[
        str | None, typer.Option("--words", metavar="FILE", help="Save only these words, one on each line.")
    ] = None,
    tokenizer: Annotated[
        str | None, typer.Option(metavar="SPEC", help="Save this in place of the model's own.")
    ] = None,
    model_encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="The encoding of the model's words.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write a model in another format or precision."""
    lx.check_writable(output, inputs=filter(None, [word_list, tokenizer]))
    model = lx.convert(
        source,
        output,
        to,
        precision=precision,
        training_state=training_state,
        words=lx.read_words(word_list) if word_list else None,
        tokenizer=tokenizer,
        limit=limit,
        encoding=model_encoding,
    )
    for line in model.report.lines() if model.report.format != "loom" else ():
        notice(line)
    size = os.path.getsize(os.path.expanduser(output))
    if as_json:
        print_json({"output": output, "words": len(model), "dim": model.dim, "bytes": size})
    else:
        write(f"Saved {visible(output)}: {len(model):,} words, {model.dim} dimensions, {size / 1e6:,.1f} MB.\n")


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
