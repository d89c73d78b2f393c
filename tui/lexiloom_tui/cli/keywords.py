"""The command `keywords`."""

import sys
from functools import partial
from typing import Annotated, Any, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Command, FittedTokenizer, InputFile, Reading, takes_reading, with_flags
from lexiloom_tui.cli.table_output import TableOutput, save_columns, tell_reading, tell_saved
from lexiloom_tui.inputs import column_choice
from lexiloom_tui.output import notice, print_json, print_table

_BETWEEN_KEYWORDS = "; "  # A phrase may hold spaces.
_MANY_LINES = 50


def command() -> Command:
    return takes_reading(with_flags(keywords, lx.KeywordOptions, "keywords", under="options"))


def keywords(
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="By default, standard input.")] = None,
    file: InputFile = None,
    output: TableOutput = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many keywords for each text.")] = 10,
    method: Annotated[
        Literal["phrases", "tfidf", "textrank", "keyness"] | None,
        typer.Option(help="By default phrases or, with --label, keyness."),
    ] = None,
    per: Annotated[
        Literal["row", "file"] | None,
        typer.Option(help="What one text is. By default a row or a line, or in a folder of plain text, a file."),
    ] = None,
    split_at: Annotated[
        str | None, typer.Option(metavar="REGEX", help='Start a chapter at each match, as of "^第.{1,8}[章回]".')
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="NAME", help="Pool a table's rows by this column.")] = None,
    tokenizer: FittedTokenizer = None,
    *,
    reading: Reading,
    options: dict[str, Any],
    as_json: AsJson = False,
) -> None:
    """Find the keywords of each row, file, chapter or label."""
    chosen = method or ("phrases" if label is None else "keyness")
    find = partial(lx.keywords, k=k, method=chosen, tokenizer=tokenizer, report=tell_reading, **options)
    is_divided = per == "file" or split_at is not None or label is not None
    if text is not None:
        if file is not None or output is not None or is_divided or reading:
            raise lx.OptionError("TEXT is one text. To use the options for files, give -i FILE in its place.")
        _show([lx.Document("1", text, "row")], find([text]), as_json)
        return
    if file is None and sys.stdin.isatty():
        raise lx.OptionError("Give a text or -i FILE, or pipe text in.")
    source = file or "-"
    if output is not None:
        lx.check_table_output(output, source, others=[*filter(None, [tokenizer]), *options.get("stopwords_file", ())])
        if not is_divided and (per or lx.default_unit(source, reading.get("column"))) == "row":
            joining: dict[str, Any] = {"join": _BETWEEN_KEYWORDS, "all_at_once": True}
            save_columns(lambda texts: _columns(find(texts)), None, file, output, reading, as_json, **joining)
            return
    documents = lx.read_documents(
        source, per=per, split_at=split_at, label=column_choice(label), report=tell_reading, **reading
    )
    rankings = find([document.text for document in documents])
    unit = documents[0].unit if documents else "row"
    if output is not None:
        columns = {unit: [document.name for document in documents], **_columns(rankings)}
        tell_saved(output, lx.save_table(output, columns, join=_BETWEEN_KEYWORDS), as_json)
        return
    _show(documents, rankings, as_json)
    if unit == "row" and per is None and "column" not in reading and len(documents) >= _MANY_LINES:
        notice("Each line was one text. --per file takes the whole file, and --split-at REGEX each chapter.")


def _columns(rankings: "list[lx.Ranking]") -> dict[str, list[Any]]:
    return {
        "keywords": [[keyword for keyword, _ in ranking] for ranking in rankings],
        "weights": [[float(f"{weight:.4g}") for _, weight in ranking] for ranking in rankings],
    }


def _show(documents: "list[lx.Document]", rankings: "list[lx.Ranking]", as_json: bool) -> None:
    named = list(zip(documents, rankings, strict=True))
    if as_json:
        print_json(
            [
                {"name": document.name, "keywords": [{"keyword": word, "weight": weight} for word, weight in ranking]}
                for document, ranking in named
            ]
        )
    elif len(named) == 1 and sys.stdout.isatty():
        print_table(["keyword", "weight"], [(keyword, f"{weight:.3g}") for keyword, weight in rankings[0]])
    elif named:
        if sys.stdout.isatty():  # A program that reads the output still gets a line for each row.
            named = [(document, ranking) for document, ranking in named if document.text.strip()]
        rows = [(document.name, _BETWEEN_KEYWORDS.join(word for word, _ in ranking)) for document, ranking in named]
        print_table([documents[0].unit, "keywords"], rows)
    if not any(rankings):
        notice("Found no keywords: the text is empty, or has only stop words, numbers and single characters.")
