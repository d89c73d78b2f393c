"""Arguments that several commands share, and flags made from a plugin's options."""

import inspect
import os
from collections.abc import Callable
from typing import Annotated, Any

import typer

import lexiloom as lx

Command = Callable[..., None]

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
Column = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="The column of a CSV, JSON Lines or Parquet file. For a table with no header, its position from 0.",
    ),
]
Encoding = Annotated[str | None, typer.Option(metavar="NAME", help="The text's encoding. By default it is detected.")]
ModelPath = Annotated[str, typer.Argument(metavar="MODEL", help="A model file.")]
Count = Annotated[int, typer.Option("-k", min=1, help="How many answers to show.")]
TokenizerSpec = Annotated[
    str | None, typer.Option(metavar="SPEC", help=f"A pipeline or a saved tokenizer. By default: {lx.DEFAULT_SPEC}")
]


def with_flags(command: Command, options: type[lx.Options], name: str) -> Command:
    """`command(..., **options)`, with a flag for each option. It receives those that were given, already checked."""
    fields = {field.name: field for field in options.fields()}

    def run(**arguments: Any) -> None:
        values = {key: arguments.pop(key) for key in fields}
        given = {key: value for key, value in values.items() if value not in (None, [])}
        checked = options.parse(given, name, typed=False).to_dict()
        command(**arguments, **{key: checked[key] for key in given})

    own = [item for item in inspect.signature(command).parameters.values() if item.kind is not item.VAR_KEYWORD]
    flags = [_flag(field) for field in fields.values()]
    run.__signature__ = inspect.Signature([*own, *flags])  # type: ignore[attr-defined]
    run.__annotations__ = {item.name: item.annotation for item in [*own, *flags]}
    run.__doc__ = command.__doc__
    return run


def check_output(output: str, inputs: list[str]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace an input."""
    lx.check_writable(output)
    for path in inputs:
        if os.path.exists(path) and os.path.exists(output) and os.path.samefile(path, output):
            raise lx.OutputError(f"The output {output} is also an input. Choose another name.")


def _flag(field: lx.OptionField) -> inspect.Parameter:
    # Values stay text, so that the options class alone decides what is valid and says so in its own words.
    kind: Any = list[str] if field.many else bool if field.type is bool else str
    metavar = "|".join(map(str, field.choices)) or {int: "N", float: "X", str: "TEXT"}.get(field.type)
    default = "" if field.default in (None, ()) else f"  [default: {field.default}]"
    annotation = Annotated[kind | None, typer.Option(metavar=metavar, help=field.help + default, show_default=False)]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
