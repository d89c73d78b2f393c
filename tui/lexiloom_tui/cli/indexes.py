"""The commands that make and use an index of texts: `index`, `search` and `duplicates`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    Count,
    Limit,
    Output,
    Pooling,
    Reading,
    RequiredInput,
    embed_options,
    input_option,
    takes_reading,
)
from lexiloom_tui.cli.table_output import tell_saved
from lexiloom_tui.display import hit_place, visible
from lexiloom_tui.inputs import column_choice
from lexiloom_tui.output import notice, print_json, print_table, write

ModelOrIndex = Annotated[
    str, typer.Argument(metavar="MODEL", help="A vector file, a checkpoint, an embedder's spec, or a saved index.")
]
Texts = Annotated[str | None, input_option("A file, a folder, - for standard input, or a saved index.")]
TableFile = Annotated[
    str | None, typer.Option("--output", "-o", metavar="FILE", help="Write a table: .csv, .xlsx, .parquet or .jsonl.")
]
Tokenizer = Annotated[str | None, typer.Option(metavar="SPEC", help="Use this in place of the model's own.")]
ModelEncoding = Annotated[str | None, typer.Option(metavar="NAME", help="The encoding of the model's words.")]
Store = Annotated[bool, typer.Option(help="Keep the rows' vectors in the cache for the next run.")]


@takes_reading
def index(
    model: ModelOrIndex,
    source: RequiredInput,
    output: Output,
    *,
    ids: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column of ids, if it is not named id.")] = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help='Keep only these other columns, or with "" none.')
    ] = None,
    reading: Reading,
    pooling: Pooling = None,
    as_json: AsJson = False,
    limit: Limit = None,
    tokenizer: Tokenizer = None,
    model_encoding: ModelEncoding = None,
) -> None:
    """Embed a file's texts, and save them as an index. With an index as MODEL, add them to its own."""
    opening = _given(limit=limit, tokenizer=tokenizer, encoding=model_encoding)
    is_growing = lx.is_index(model)
    lx.check_writable(output, inputs=filter(None, [*lx.list_files(source), tokenizer, None if is_growing else model]))
    if lx.is_index(source):
        raise lx.OptionError(f"{source} is an index already. To add texts to it, give it as MODEL.")
    kept = None if keep is None else [column for column in map(column_choice, keep) if column is not None]
    columns: dict[str, Any] = {"ids": column_choice(ids), "keep": kept}
    if is_growing:
        old = _saved_index(model, None, opening, pooling, {})
        made = old.with_file(source, **columns, **reading)
    else:
        embedder = lx.embedder(model, **opening)
        made = lx.TextIndex.from_file(embedder, source, **columns, **reading, **embed_options(pooling))
    _tell(made.report)
    made.save(output)
    if as_json:
        print_json({"output": output, "rows": len(made), "dim": made.dim, "columns": made.columns})
        return
    new = f" ({len(made) - len(old):,} new)" if is_growing else ""
    also = f", with the columns {', '.join(made.columns)}" if made.columns else ""
    write(visible(f"Saved {output}: {len(made):,} texts{new}, {made.dim} dimensions{also}.") + "\n")


@takes_reading
def search(
    model: ModelOrIndex,
    query: Annotated[str | None, typer.Argument(metavar="QUERY")] = None,
    source: Texts = None,
    k: Count = 10,
    *,
    queries: Annotated[str | None, typer.Option(metavar="FILE", help="Search for each line of this file.")] = None,
    output: TableFile = None,
    reading: Reading,
    pooling: Pooling = None,
    store: Store = True,
    as_json: AsJson = False,
    limit: Limit = None,
    tokenizer: Tokenizer = None,
    model_encoding: ModelEncoding = None,
) -> None:
    """Rank the texts of an index, or the rows of a file, by how near they are to a query."""
    if (query is None) == (queries is None):
        raise lx.OptionError("Give either a QUERY, or a file of them with --queries.")
    if output:
        lx.check_table_output(output, source or model, filter(None, [model, queries, tokenizer]))
    opening = _given(limit=limit, tokenizer=tokenizer, encoding=model_encoding)
    asked = [query or ""] if queries is None else [line for line in lx.read_rows(queries) if line.strip()]
    if _is_saved(model, source):
        found = _search(_saved_index(model, source, opening, pooling, reading), asked, k, queries is None)
    else:
        embedder, options = _embedder(model, source, opening), {"store": store, **reading, **embed_options(pooling)}
        if query is not None and not output:
            found = [list(lx.search(embedder, query, source or "", k, report=_tell, **options))]
        else:
            made = lx.TextIndex.from_file(embedder, source or "", keep=None if output else (), **options)
            _tell(made.report)
            found = _search(made, asked, k, queries is None)
    if output:
        rows = [({"query": text}, hit) for text, hits in zip(asked, found, strict=True) for hit in hits]
        tell_saved(output, lx.save_table(output, _table(rows, "query")), as_json)
    elif as_json:
        records = [list(map(_record, hits)) for hits in found]
        pairs = zip(asked, records, strict=True)
        print_json(records[0] if queries is None else [{"query": text, "hits": hits} for text, hits in pairs])
    else:
        rows = [
            ({"query": text} if queries else {}, hit) for text, hits in zip(asked, found, strict=True) for hit in hits
        ]
        _print_hits(rows, None if _is_saved(model, source) else source)


@takes_reading
def duplicates(
    model: ModelOrIndex,
    source: Texts = None,
    *,
    threshold: Annotated[
        float | None,
        typer.Option(metavar="X", help="The least cosine to a group's first text: 0.9 for word vectors, or else 0.95."),
    ] = None,
    overlap: Annotated[
        float | None,
        typer.Option(metavar="X", help="The least share of wording in common: 0.7 for word vectors, or else 0."),
    ] = None,
    output: TableFile = None,
    reading: Reading,
    pooling: Pooling = None,
    as_json: AsJson = False,
    limit: Limit = None,
    tokenizer: Tokenizer = None,
    model_encoding: ModelEncoding = None,
) -> None:
    """Group the texts that are nearly the same. With -o, write every row with its group."""
    if not ((threshold is None or 0 < threshold <= 1) and 0 <= (overlap or 0) <= 1):
        raise lx.OptionError("--threshold must be above 0, --overlap at least 0, and neither above 1.")
    if output:
        lx.check_table_output(output, source or model, filter(None, [model, tokenizer]))
    opening, is_saved = _given(limit=limit, tokenizer=tokenizer, encoding=model_encoding), _is_saved(model, source)

    def groups_in(made: "lx.TextIndex") -> list[list["lx.Hit"]]:
        groups = made.duplicates(threshold, overlap=overlap)
        _tell(made.report)
        repeats = sum(map(len, groups)) - len(groups)
        notice(f"{repeats:,} of {len(made):,} texts repeat an earlier one, in {len(groups):,} groups.")
        return groups

    if is_saved:
        made = _saved_index(model, source, opening, pooling, reading)
    else:
        embedder, options = _embedder(model, source, opening), embed_options(pooling)
        if output:  # This way, the table's own columns keep their types and their order.

            def marks(texts: list[str]) -> Mapping[str, list[Any]]:
                return _marks(groups_in(lx.TextIndex(embedder, texts, **options)) if texts else [], len(texts))

            tell_saved(output, lx.add_columns(source or "", output, marks, all_at_once=True, **reading), as_json)
            return
        made = lx.TextIndex.from_file(embedder, source or "", keep=(), **reading, **options)
    groups = groups_in(made)
    if output:
        own = {"text": made.texts} | _marks(groups, len(made))
        columns = _beside(own, {name: made.column(name) for name in made.columns})
        tell_saved(output, lx.save_table(output, columns), as_json)
    elif as_json:
        print_json([list(map(_record, group)) for group in groups])
    else:
        rows = [({"group": number}, hit) for number, group in enumerate(groups, 1) for hit in group]
        _print_hits(rows, None if is_saved else source)


def _given(**settings: Any) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}


def _is_saved(model: str, source: str | None) -> bool:
    return lx.is_index(source or model)


def _embedder(model: str, source: str | None, opening: dict[str, Any]) -> "lx.Embedder":
    """An index stands for its embedder."""
    if lx.is_index(model):
        _refuse_settled(model, opening)
        return lx.TextIndex.load(model).embedder
    embedder: lx.Embedder = lx.embedder(model, **opening)
    if source is None:
        raise lx.OptionError(f"{model} is a model, not an index. Give the texts with -i FILE.")
    return embedder


def _saved_index(
    model: str, source: str | None, opening: dict[str, Any], pooling: str | None, reading: Reading
) -> "lx.TextIndex":
    """MODEL itself, or else the index that -i names, with MODEL as its embedder."""
    path = source or model
    saved = lx.TextIndex.load(path, _embedder(model, source, opening) if source else None)
    _refuse_settled(path, reading | ({} if source else opening))
    if pooling not in (None, saved.options.get("pooling")):
        _refuse_settled(path, ["pooling"])
    return saved


def _refuse_settled(path: str, names: Iterable[str]) -> None:
    for name in names:
        raise lx.OptionError(f"{path} is an index, so its {name} was settled when it was made. Leave that option out.")


def _search(made: "lx.TextIndex", queries: list[str], k: int, is_single: bool) -> list[list["lx.Hit"]]:
    return made.search_batch(queries, k, on_empty="error" if is_single else "skip", report=_tell)


def _tell(report: "lx.Report") -> None:
    for line in report.lines():
        notice(line)


def _place(hit: "lx.Hit") -> dict[str, Any]:
    """A text that came from no file has its position as its line."""
    return {"file": hit.file, "line": hit.line} if isinstance(hit, lx.FileHit) else {"file": None, "line": hit.row + 1}


def _record(hit: "lx.Hit") -> dict[str, Any]:
    columns = {"id": hit.id, "columns": dict(hit.columns)} if hit.columns else {}
    return _place(hit) | {"text": hit.text, "score": hit.score} | columns


def _print_hits(rows: Sequence[tuple[dict[str, Any], "lx.Hit"]], source: str | None) -> None:
    """Each hit comes with the cells that go before it. Without a `source`, files are named if there are several."""
    has_several_files = len({_place(hit)["file"] for _, hit in rows}) > 1

    def line(hit: "lx.Hit") -> object:
        if not isinstance(hit, lx.FileHit):
            return hit.row + 1
        if source is not None:
            return hit_place(hit, source)
        return f"{hit.file}:{hit.line}" if has_several_files else hit.line

    cells = [
        (
            *first.values(),
            line(hit),
            f"{hit.score:.3f}",
            hit.text,
            *("" if cell is None else cell for cell in hit.columns.values()),
        )
        for first, hit in rows
    ]
    if rows:
        print_table([*rows[0][0], "line", "cosine", "text", *rows[0][1].columns], cells)


def _table(rows: Sequence[tuple[dict[str, Any], "lx.Hit"]], heading: str) -> dict[str, list[Any]]:
    records = [first | _place(hit) | {"cosine": round(hit.score, 6), "text": hit.text} for first, hit in rows]
    own = {name: [record[name] for record in records] for name in (heading, "file", "line", "cosine", "text")}
    names = rows[0][1].columns if rows else {}
    return _beside(own, {name: [hit.columns[name] for _, hit in rows] for name in names})


def _beside(own: dict[str, list[Any]], kept: dict[str, list[Any]]) -> dict[str, list[Any]]:
    """An index's column gets another name if one of ours has its own."""
    table = dict(own)
    for name, cells in kept.items():
        free = name
        while free in table or (free != name and free in kept):
            free += "_input"
        table[free] = cells
    return table


def _marks(groups: list[list["lx.Hit"]], size: int) -> dict[str, list[Any]]:
    """For each row: its group, its cosine to the group's first text, and whether it is a later one."""
    marks: dict[str, list[Any]] = {"group": [None] * size, "cosine": [None] * size, "duplicate": [False] * size}
    for number, group in enumerate(groups, 1):
        for hit in group:
            marks["group"][hit.row], marks["cosine"][hit.row] = number, round(hit.score, 6)
            marks["duplicate"][hit.row] = hit is not group[0]
    return marks
