"""`lexiloom train`: one subcommand for each installed trainer."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    ClusterAddress,
    Command,
    Output,
    Reading,
    TokenizerSpec,
    takes_reading,
    with_flags,
)
from lexiloom_tui.display import model_facts, visible
from lexiloom_tui.inputs import corpus_paths
from lexiloom_tui.output import notice, print_json, print_table, write

_SHOWN_CHANGES = {"added": 15, "raised": 5, "removed": 5}


def commands() -> typer.Typer:
    group = typer.Typer(help="Train vectors or a tokenizer on a corpus.", no_args_is_help=True, rich_markup_mode=None)
    for name, spec in lx.registry().trainers().items():
        trainer = lx.registry().trainer(name)
        is_offered = {
            "resume": trainer.resumes,
            "checkpoint": trainer.resumes,
            "start_from": trainer.continues is not None,
            "cluster": trainer.clusters,
            "keep_corpus": trainer.keeps_corpus and spec.kind != "tokenizer",
        }
        unused = [flag for flag, offered in is_offered.items() if not offered]
        group.command(name, help=spec.summary)(
            takes_reading(with_flags(_command(spec), trainer.options, name, without=unused))
        )
    return group


def _check_holds_all(output: str) -> None:
    """The command keeps no other copy of the model, and other formats leave out the tokenizer."""
    foreign = {suffix for format in lx.registry().specs(lx.FormatSpec).values() for suffix in format.suffixes}
    # The last suffix alone may be a compression's, as in .vec.gz.
    suffixes = Path(output.lower()).suffixes[-2:]
    if foreign.intersection(suffixes) and suffixes[-1] != ".loom":
        raise lx.OutputError(
            f"Only a .loom file holds all of the result. Name the output {Path(output).name.partition('.')[0]}.loom;"
            " `lexiloom convert` then writes other formats."
        )


def _fitted_by(spec: lx.Spec, tokenizer: lx.Tokenizer) -> lx.FittedDictionary | None:
    """The words that this trainer found. Another trainer's pipeline may merely start with the fitted default."""
    own = [stage.worker for stage in tokenizer.stages if stage.name == spec.name]
    return lx.find(own[-1], lx.FittedDictionary) if own else None


def _show_found(tokenizer: lx.Tokenizer, fitted: lx.FittedDictionary, output: str) -> None:
    """The commonest changes of each kind, with the evidence for them."""
    rows = [
        (entry.word, entry.change, entry.occurrences, *(f"{value:.1f}" for value in entry[-4:]))
        for change, most in _SHOWN_CHANGES.items()
        for entry in [entry for entry in fitted.found if entry.change == change][:most]
    ]
    if rows:
        print_table(["word", "change", "count", "cohesion", "left entropy", "right entropy", "surprise"], rows)
    if len(rows) < len(fitted.found) and not output.lower().endswith(".tsv"):
        notice("These are the commonest. An output named .tsv holds the whole table.")
    if len(tokenizer.stages) > 1:
        notice(f"The pipeline is {tokenizer.spec}. A .loom file holds all of it, and a dictionary only the words.")


def _command(spec: lx.Spec) -> Command:
    def train(
        corpus: Annotated[
            list[str],
            typer.Argument(metavar="CORPUS", help="Files, folders, download names, or - for standard input."),
        ],
        output: Output,
        tokenizer: TokenizerSpec = None,
        *,
        reading: Reading,
        start_from: Annotated[
            str | None, typer.Option(metavar="MODEL", help="Train a copy of this model further.")
        ] = None,
        resume: Annotated[
            bool, typer.Option("--resume", help="Go on from the last checkpoint of this command.")
        ] = False,
        checkpoint: Annotated[bool, typer.Option(help="Write checkpoints to the cache during a long run.")] = True,
        keep_corpus: Annotated[
            bool,
            typer.Option("--keep-corpus", help="Keep the tokens in the cache, and reuse them while nothing changes."),
        ] = False,
        cluster: ClusterAddress = None,
        json: AsJson = False,
        **options: Any,
    ) -> None:
        if isinstance(spec, lx.EmbedderSpec) and not lx.registry().trainer(spec.name).folder:
            _check_holds_all(output)
        started = time.monotonic()
        with lx.connect(cluster) as client:
            result = lx.train(
                spec.name,
                corpus_paths(corpus),
                tokenizer=tokenizer,
                **reading,
                start_from=start_from,
                resume=resume,
                checkpoint=checkpoint,
                output=output,
                keep_corpus=keep_corpus,
                client=client,
                **options,
            )
        seconds = round(time.monotonic() - started, 2)
        is_model = not isinstance(result, lx.Tokenizer)
        fitted = None if is_model else _fitted_by(spec, result)
        if json:
            facts = model_facts(result) if is_model else {"tokenizer": result.spec}
            if fitted:
                facts["found"] = [entry._asdict() for entry in fitted.found]
            print_json({"output": output, "seconds": seconds, **facts})
            return
        for line in result.report.lines() if is_model else ():
            notice(line)
        size = f"{len(result):,} words, " if isinstance(result, lx.Model) else ""
        size += f"{result.dim} dimensions, " if is_model else ""
        if encoder := lx.find(result, lx.Encoder):
            size = f"{len(encoder.vocab):,} tokens, "
        elif fitted:
            _show_found(result, fitted, output)
            size = f"{fitted.summary()}; "
        write(f"Saved {visible(output)}: {size}trained in {seconds:.1f} s.\n")

    return train
