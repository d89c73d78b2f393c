"""The `shift` command."""

from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import AsJson, Limit
from lexiloom_tui.cli.indexes import TableFile
from lexiloom_tui.cli.table_output import tell_saved
from lexiloom_tui.output import print_json, print_table


def shift(
    first: Annotated[str, typer.Argument(metavar="MODEL", help="A vector file.")],
    second: Annotated[str, typer.Argument(metavar="OTHER", help="The vector file to compare it with.")],
    words: Annotated[list[str] | None, typer.Argument(metavar="[WORD]...", help="Show these, and rank none.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many words to rank.")] = 20,
    neighbours: Annotated[int, typer.Option(min=1, metavar="N", help="How many neighbours to compare.")] = 10,
    min_count: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Rank only words seen so many times on both sides.")
    ] = None,
    second_seed: Annotated[
        str | None,
        typer.Option(
            metavar="FILE", help="MODEL trained with another seed, to show what is shared when nothing changed."
        ),
    ] = None,
    stability: Annotated[
        bool, typer.Option("--stability", help="Show instead how far the neighbours agree, by frequency.")
    ] = False,
    output: TableFile = None,
    limit: Limit = None,
    as_json: AsJson = False,
) -> None:
    """Rank the words whose use differs most between two models, and show their neighbours in both."""
    if stability and (words or second_seed or min_count):
        raise lx.OptionError("--stability covers all the shared words. Give no WORD, --min-count or --second-seed.")
    if words and min_count:
        raise lx.OptionError("--min-count applies to the ranking. Leave it out, or give no WORD.")
    if output:
        lx.check_table_output(output, first, filter(None, [second, second_seed]))
    model, other = _open(first, limit), _open(second, limit)
    if stability:
        bands = lx.stability(model, other, neighbours=neighbours)
        records, rows = [band._asdict() for band in bands], _band_rows(bands, neighbours)
    else:
        chosen = words or [word for word, _ in lx.shift(model, other, k, min_count=min_count)]
        again = _open(second_seed, limit) if second_seed else None
        shifts = lx.explain_shift(model, other, chosen, neighbours=neighbours, second_seed=again)
        records, rows = [each._asdict() for each in shifts], list(map(_word_row, shifts))
    if output:
        tell_saved(output, lx.save_table(output, {name: [row[name] for row in rows] for name in rows[0]}), as_json)
    elif as_json:
        print_json(records)
    else:
        names = {"neighbours": first, "other_neighbours": second}
        headings = [names.get(name, name.replace("_", " ")) for name in rows[0]]
        print_table(headings, [[_shown(cell) for cell in row.values()] for row in rows])


def _open(path: str, limit: int | None) -> "lx.Model":
    model = lx.embedder(path, limit=limit) if limit else lx.embedder(path)
    if not isinstance(model, lx.Model):
        raise lx.OptionError(f"{path} has no words of its own. Compare two files of word vectors.")
    return model


def _word_row(each: "lx.WordShift") -> dict[str, Any]:
    row: dict[str, Any] = {"word": each.word, "distance": round(each.distance, 3)}
    if None not in each.counts:
        row["count"], row["other_count"] = each.counts
    row["shared"] = each.shared
    if each.shared_between_seeds is not None:
        row["shared_between_seeds"] = each.shared_between_seeds
    return row | {"neighbours": list(dict(each.neighbours)), "other_neighbours": list(dict(each.other_neighbours))}


def _band_rows(bands: list["lx.Stability"], neighbours: int) -> list[dict[str, Any]]:
    rows, done = [], 0
    for band in bands:
        row: dict[str, Any] = {"ranks": f"{done + 1:,} to {done + band.words:,}"}
        if band.counts:
            row["counts"] = f"{band.counts[0]:,} to {band.counts[1]:,}"
        rows.append(row | {f"share_of_{neighbours}_neighbours_in_common": round(band.shared, 3)})
        done += band.words
    return rows


def _shown(cell: object) -> object:
    if isinstance(cell, list):
        return " ".join(cell)
    return f"{cell:.3f}" if isinstance(cell, float) else cell
