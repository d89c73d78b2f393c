"""The commands that work on texts with any embedder: `embed`, `search` and `plot`."""

from typing import Annotated, Literal

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    ClusterAddress,
    Count,
    Output,
    Pooling,
    Reading,
    embed_options,
    takes_embedder,
    takes_reading,
)
from lexiloom_tui.display import hit_place, visible
from lexiloom_tui.output import notice, print_json, print_table, write

Source = Annotated[
    str, typer.Option("--input", "-i", metavar="FILE", help="A file, a folder, or - for standard input.")
]


@takes_embedder
@takes_reading
def embed(
    model: "lx.Embedder",
    source: Source,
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
def search(
    model: "lx.Embedder",
    query: Annotated[str, typer.Argument(metavar="QUERY")],
    source: Source,
    k: Count = 10,
    *,
    reading: Reading,
    pooling: Pooling = None,
    store: Annotated[bool, typer.Option(help="Keep the rows' vectors in the cache for the next search.")] = True,
    as_json: AsJson = False,
) -> None:
    """Rank a file's rows by how near they are to a query."""

    def tell(report: lx.Report) -> None:
        for line in report.lines():
            notice(line)

    hits = lx.search(
        model,
        query,
        source,
        k,
        **reading,
        store=store,
        report=tell,
        **embed_options(pooling),
    )
    if as_json:
        print_json([{"file": hit.file, "line": hit.line, "text": hit.text, "score": hit.score} for hit in hits])
    else:
        print_table(
            ["line", "cosine", "text"], [(hit_place(hit, source), f"{hit.score:.3f}", hit.text) for hit in hits]
        )


@takes_embedder
def plot(
    model: "lx.Embedder",
    words: Annotated[list[str], typer.Argument(metavar="WORD")],
    output: Output,
    method: Annotated[Literal["pca", "tsne"], typer.Option(help="PCA keeps directions; t-SNE keeps clusters.")] = "pca",
    neighbours: Annotated[
        int, typer.Option("--neighbours", "-k", min=0, help="Add so many of each word's nearest.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Draw words on a map, as .svg or .html."""
    points = lx.plot(model, words, output, method=method, neighbours=neighbours)
    if as_json:
        print_json({"output": output, "points": [point._asdict() for point in points]})
    else:
        write(f"Saved {visible(output)}: {len(points):,} words.\n")
