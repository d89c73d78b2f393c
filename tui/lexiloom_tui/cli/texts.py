"""The commands that work on texts with any embedder: `embed` and `plot`."""

from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    ClusterAddress,
    Output,
    Pooling,
    Reading,
    RequiredInput,
    embed_options,
    takes_embedder,
    takes_reading,
)
from lexiloom_tui.display import visible
from lexiloom_tui.inputs import column_choice
from lexiloom_tui.output import notice, print_json, write


@takes_embedder
@takes_reading
def embed(
    model: "lx.Embedder",
    source: RequiredInput,
    output: Output,
    *,
    reading: Reading,
    pooling: Pooling = None,
    on_empty: Annotated[
        Literal["error", "zeros"], typer.Option(help="For a row with no known token: stop, or write zeros and say so.")
    ] = "zeros",
    cluster: ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Write a vector for each row to .npy, or beside the rows' own columns to .csv, .xlsx, .parquet or .jsonl."""
    with lx.connect(cluster) as client:
        report = lx.embed_file(
            model,
            source,
            output,
            **reading,
            on_empty=on_empty,
            client=client,
            **embed_options(pooling),
        )
    for line in report.lines():
        notice(line)
    if as_json:
        unknown = sum(report.unknown_tokens.values())
        print_json(
            {
                "output": output,
                "rows": report.rows,
                "dim": model.dim,
                "unknown_tokens": unknown,
                "empty_rows": report.empty_rows,
            }
        )
    else:
        write(f"Saved {visible(output)}: {report.rows:,} rows, {model.dim} dimensions.\n")


@takes_embedder
@takes_reading
def plot(
    model: "lx.Embedder",
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...")] = None,
    *,
    output: Output,
    word_file: Annotated[
        str | None, typer.Option("--words", "--input", "-i", metavar="FILE", help="A list of words, or a table.")
    ] = None,
    groups: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The table's column that gives each word's group.")
    ] = None,
    method: Annotated[Literal["pca", "tsne"], typer.Option(help="PCA keeps directions; t-SNE keeps clusters.")] = "pca",
    neighbours: Annotated[
        int, typer.Option("--neighbours", "-k", min=0, help="Add so many of each word's nearest.")
    ] = 0,
    caption: Annotated[
        str | None,
        typer.Option(metavar="TEXT", help='Your own caption, or "" for none. By default it names the method.'),
    ] = None,
    font: Annotated[str | None, typer.Option(metavar="NAME", help="A font's family, or its file.")] = None,
    dpi: Annotated[int, typer.Option(min=10, metavar="N", help="The dots to an inch of a .png file.")] = 300,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Draw words on a map, as .png, .pdf, .svg or .html."""
    if bool(words) == bool(word_file):
        raise lx.OptionError("Give either the words to draw, or a file of them with --words.")
    if groups and not word_file:
        raise lx.OptionError("--groups names a column of the table that --words gives.")
    drawn = lx.plot(
        model,
        word_file or words or [],
        output,
        method=method,
        neighbours=neighbours,
        groups=column_choice(groups),
        caption=True if caption is None else caption,
        font=font,
        dpi=dpi,
        **reading,
    )
    if as_json:
        described = {"caption": drawn.caption, "groups": drawn.groups, "unknown": drawn.unknown}
        print_json({"output": output, "points": [point._asdict() for point in drawn], **described})
    else:
        write(f"Saved {visible(output)}: {len(drawn):,} words.\n")
