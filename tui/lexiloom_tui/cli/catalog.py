"""The commands that deal with files and plugins: `info`, `convert`, `plugins` and `download`."""

import os
from dataclasses import asdict
from typing import Annotated, Any, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Limit, ModelPath
from lexiloom_tui.display import model_facts, predictor_facts, visible
from lexiloom_tui.output import notice, print_json, print_table, write

ModelEncoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of the model's words.")]


def info(
    model: Annotated[str, typer.Argument(metavar="MODEL", help="Any model or embedder, a predictor, or an index.")],
    as_json: AsJson = False,
    limit: Limit = None,
    tokenizer: Annotated[str | None, typer.Option(metavar="SPEC", help="Use this in place of the model's own.")] = None,
    model_encoding: ModelEncoding = None,
) -> None:
    """Describe a model, a predictor or an index: its size, tokenizer, training and oddities."""
    settings = {"limit": limit, "tokenizer": tokenizer, "encoding": model_encoding}
    facts = _facts(model, {name: value for name, value in settings.items() if value is not None})
    if as_json:
        print_json(facts)
    else:
        print_table(["", ""], [(name, words) for name, value in facts.items() if (words := _in_words(name, value))])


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
    model_encoding: ModelEncoding = None,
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
        room = f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.1f} kB"
        write(f"Saved {visible(output)}: {len(model):,} words, {model.dim} dimensions, {room}.\n")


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


def _facts(name: str, settings: dict[str, Any]) -> dict[str, object]:
    if lx.is_index(name):
        if settings:
            raise lx.OptionError(f"{name} is an index, which takes no {min(settings)}. Leave that option out.")
        return {"kind": "index", **_index_facts(lx.TextIndex.load(name))}
    # With a limit or an encoding, the question is about the word vectors of Facebook's classifier.
    if settings.keys() <= {"tokenizer"} and (predictor := lx.find_predictor(name, **settings)) is not None:
        return {"kind": "predictor", **predictor_facts(predictor)}
    model = lx.embedder(name, **settings)
    if not isinstance(model, lx.Model):
        return {"kind": "embedder", "format": model.report.format or "checkpoint", **model_facts(model)}
    stored = {"format": model.report.format or "checkpoint", "precision": model.precision}
    return {"kind": "word vectors", **stored, **model_facts(model), "odd": model.describe_oddities()}


def _index_facts(index: "lx.TextIndex") -> dict[str, object]:
    facts: dict[str, object] = {"texts": len(index), "dim": index.dim, "columns": index.columns}
    notes = index.report.lines()
    try:
        facts["embedder"] = getattr(index.embedder, "spec", "") or repr(index.embedder).strip("<>")
    except lx.LexiloomError as error:  # The rest is still worth knowing.
        notes.append(str(error))
    return facts | {"options": index.options, "notes": notes}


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


def _in_words(name: str, value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}={item!r}" for key, item in value.items())
    if isinstance(value, list):
        return (", " if name in ("labels", "columns") else " ").join(map(str, value))
    return f"{value:,}" if isinstance(value, int) else str(value)
