"""Arguments that several commands share, and flags made from a plugin's options."""

import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.output import notice, wants_header

Command = Callable[..., None]
Reading = dict[str, Any]
"""The `lx.ReadOptions` that were given as flags."""


def input_option(help: str) -> Any:
    return typer.Option("--input", "-i", metavar="FILE", callback=_downloaded, help=help)


def _downloaded(name: str | None) -> str | None:
    """For `-i`: a download's name becomes its path, and anything else stays as it was typed."""
    return str(lx.file_or_download(name)) if name is not None and name in lx.downloads() else name


AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
InputFile = Annotated[str | None, input_option("A file, a folder or a download's name.")]
RequiredInput = Annotated[str, input_option("A file, a folder, or - for standard input.")]
ModelPath = Annotated[
    str, typer.Argument(metavar="MODEL", help="A vector file, a checkpoint folder, a hub id or an embedder's spec.")
]
Output = Annotated[str, typer.Option("--output", "-o", metavar="FILE", help="Where to save the result.")]
Limit = Annotated[int | None, typer.Option(min=1, metavar="N", help="Read only the model's first N words.")]
Pooling = Annotated[
    str | None, typer.Option(metavar="NAME", help="For word vectors, mean or sif. For BERT, mean, cls, max or last.")
]
ClusterAddress = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler, or local[:N]. Each file of the input is one task."),
]
Count = Annotated[int, typer.Option("-k", min=1, help="How many answers to show.")]
TokenizerSpec = Annotated[
    str | None,
    typer.Option(
        metavar="SPEC", help=f"A pipeline or a saved tokenizer. By default {lx.DEFAULT_SPEC}, fitted to the corpus."
    ),
]
FittedTokenizer = Annotated[
    str | None,
    typer.Option(metavar="SPEC", help="A pipeline or a saved tokenizer. By default, one is fitted to the text."),
]


def with_flags(
    command: Command, options: type[lx.Options], name: str, without: Collection[str] = (), under: str | None = None
) -> Command:
    """`command(..., **options)`, with a flag for each option. It receives those that were given, already checked.

    If a parameter is named by `under`, they arrive together as that one.
    """
    fields = {field.name: field for field in options.fields()}

    def run(*first: Any, **arguments: Any) -> None:
        values = {key: arguments.pop(key) for key in fields}
        given = {key: value for key, value in values.items() if value not in (None, [])}
        checked = options.parse(given, name, typed=False).to_dict()
        chosen = {key: checked[key] for key in given}
        command(*first, **arguments, **({under: chosen} if under else chosen))

    own = [
        item
        for item in inspect.signature(command).parameters.values()
        if item.kind is not item.VAR_KEYWORD and item.name not in (*without, under)
    ]
    return _presented(run, command, [*own, *map(_flag, fields.values())])


def takes_reading(command: Command) -> Command:
    """`command(..., reading)`, with a flag for each of `lx.ReadOptions`."""
    return with_flags(command, lx.ReadOptions, command.__name__.strip("_"), under="reading")


def offers_header(command: Command) -> Command:
    """The command with the flag --header."""

    def run(header: bool, **arguments: Any) -> None:
        wants_header.set(header)
        command(**arguments)

    annotation = Annotated[bool, typer.Option("--header", help="In a pipe, start a table with its columns' names.")]
    flag = inspect.Parameter("header", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation)
    return _presented(run, command, [*inspect.signature(command).parameters.values(), flag])


def takes_embedder(command: Command) -> Command:
    """`command(embedder, ...)` as a command whose first argument names it, with flags for how to open it."""
    return _opening_first(command, needs_words=False)


def takes_model(command: Command) -> Command:
    """As `takes_embedder`, for a command that needs a vocabulary. `--words` gives any embedder one."""
    return _opening_first(command, needs_words=True)


def _opening_first(command: Command, needs_words: bool) -> Command:
    first, *own = inspect.signature(command).parameters.values()

    def run(model: str, limit: int | None, tokenizer: str | None, model_encoding: str | None, **arguments: Any) -> None:
        word_list = arguments.pop("word_list", None)
        if (output := arguments.get("output")) and not arguments.get("cluster"):
            lx.check_writable(output, inputs=filter(None, [model, word_list, tokenizer]))
        settings: dict[str, Any] = {"limit": limit, "tokenizer": tokenizer, "encoding": model_encoding}
        opened = lx.embedder(model, **{name: value for name, value in settings.items() if value is not None})
        if word_list:
            opened = lx.over_words(opened, lx.read_words(word_list))
            for note in opened.report.notes:
                notice(note)
        elif needs_words and not isinstance(opened, lx.Model):
            raise lx.OptionError(f"{model} has no words of its own. Give a list to choose from, with --words FILE.")
        command(opened, **arguments)

    flags = {
        "limit": Limit,
        "tokenizer": Annotated[str | None, typer.Option(metavar="SPEC", help="Use this in place of the model's own.")],
        "model_encoding": Annotated[
            str | None, typer.Option(metavar="NAME", help="The encoding of the model's words.")
        ],
    }
    if needs_words:
        flags["word_list"] = Annotated[
            str | None, typer.Option("--words", metavar="FILE", help="Use these words, one on each line.")
        ]
    opening = [
        inspect.Parameter(name, first.KEYWORD_ONLY, default=None, annotation=kind) for name, kind in flags.items()
    ]
    return _presented(run, command, [first.replace(annotation=ModelPath), *own, *opening])


def embed_options(pooling: str | None) -> dict[str, Any]:
    return {} if pooling is None else {"pooling": pooling}


def _presented(run: Command, command: Command, parameters: list[inspect.Parameter]) -> Command:
    """Make `run` look to typer like `command` with these parameters."""
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__name__, run.__doc__ = command.__name__, command.__doc__
    return run


def _flag(field: lx.OptionField) -> inspect.Parameter:
    # Values stay text, so that the options class alone decides what is valid and says so in its own words.
    kind: Any = list[str] if field.many else bool if field.type is bool else str
    metavar = "|".join(map(str, field.choices)) or {int: "N", float: "X", str: "TEXT"}.get(field.type)
    if field.numbered:
        metavar = "NAME"
    default = "" if field.default in (None, ()) else f"  [default: {field.default}]"
    annotation = Annotated[kind | None, typer.Option(metavar=metavar, help=field.help + default, show_default=False)]
    return inspect.Parameter(field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
