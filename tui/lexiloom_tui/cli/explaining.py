"""The commands that need one of a model's optional abilities: `parts` and `cooccur`."""

import math
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    ClusterAddress,
    Count,
    FittedTokenizer,
    Reading,
    takes_model,
    takes_reading,
)
from lexiloom_tui.output import notice, print_json, print_table


@takes_model
def parts(model: "lx.Model", word: Annotated[str, typer.Argument(metavar="WORD")], as_json: AsJson = False) -> None:
    """Explain a word's vector by its n-grams."""
    shares = sorted(lx.require(model, lx.Subwords).parts(word), key=lambda part: -part[1])
    if as_json:
        print_json([{"part": part, "share": share} for part, share in shares])
    else:
        print_table(["part", "share"], [(part, f"{share:.1%}") for part, share in shares], word)


@takes_reading
def cooccur(
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="A .loom model that kept its counts, or a corpus.")],
    words: Annotated[list[str], typer.Argument(metavar="WORD", help="One word, or two to compare.")],
    probes: Annotated[
        list[str] | None,
        typer.Option(
            "--probe",
            "-p",
            metavar="WORD",
            help="By default, the likeliest words near one word, or those that tell two apart.",
        ),
    ] = None,
    k: Count = 10,
    window: Annotated[int | None, typer.Option(help="For a corpus. By default 10.")] = None,
    min_count: Annotated[int | None, typer.Option(help="For a corpus. By default 5.")] = None,
    tokenizer: FittedTokenizer = None,
    *,
    reading: Reading,
    cluster: ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Show P(probe | word), and its ratio between two words."""
    if len(words) > 2:
        raise lx.OptionError("Give one word or two, and each probe word after --probe.")
    settings = {
        "window": window,
        "min_count": min_count,
        "tokenizer": tokenizer,
        **reading,
    }
    with lx.connect(cluster) as client:
        given = {name: value for name, value in (settings | {"client": client}).items() if value is not None}
        counts = _counts(source, given)
    headings = [f"P(probe | {word})" for word in words]
    if len(words) == 1:
        chosen = probes or [probe for probe, _ in counts.likeliest(words[0], k)]
    else:
        headings.append("ratio")
        chosen = probes or [probe for probe, _ in counts.contrast(words[0], words[1], k)]
        if not chosen:
            notice(
                f"No word tells {words[0]!r} from {words[1]!r} with enough evidence. Give more text, or --probe WORD."
            )
    rows = {
        probe: [counts.probability(probe, word) for word in words]
        + [counts.ratio(probe, words[0], other) for other in words[1:]]
        for probe in chosen
    }
    if as_json:
        ratios = {probe: row[2] for probe, row in rows.items() if len(row) > 2 and math.isfinite(row[2])}
        print_json(
            [{"probe": probe, "probabilities": row[:2], "ratio": ratios.get(probe)} for probe, row in rows.items()]
        )
    else:
        print_table(["probe", *headings], [(probe, *(f"{value:.3g}" for value in row)) for probe, row in rows.items()])


def _counts(source: str, settings: dict[str, Any]) -> "lx.Cooccurrence":
    if not source.lower().endswith(".loom"):
        return lx.cooccurrence(lx.file_or_download(source), **settings)
    if settings:
        raise lx.OptionError(f"{next(iter(settings))} applies to a corpus; a model's counts are already made.")
    if counts := lx.find(lx.load(source), lx.Cooccurrence):
        return counts
    raise lx.InputError(f"{source} holds no counts. Give its corpus in its place, or train with --keep-counts.")
