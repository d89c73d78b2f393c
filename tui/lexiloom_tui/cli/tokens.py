"""The commands about tokens: `tokenize`, `count`, `compare` and `merges`."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from itertools import chain, pairwise
from typing import Annotated, Any

import typer

import lexiloom as lx
from lexiloom_tui.cli.arguments import (
    AsJson,
    ClusterAddress,
    FittedTokenizer,
    InputFile,
    Reading,
    takes_reading,
)
from lexiloom_tui.cli.table_output import TableOutput, save_columns, tell_reading
from lexiloom_tui.display import token_label, visible
from lexiloom_tui.inputs import corpus_paths, open_subject
from lexiloom_tui.output import notice, print_json, print_table, to_json, write

Spec = Annotated[str, typer.Argument(metavar="SPEC", help='A pipeline such as "jieba | no_punct", or a saved one.')]

_FOR_MODELS = "To compare their vectors, use `lexiloom shift A B`, or `lexiloom eval A SET -m B`."


@takes_reading
def tokenize(
    spec: Spec,
    text: Annotated[str | None, typer.Argument(metavar="TEXT", help="By default, standard input.")] = None,
    file: InputFile = None,
    output: TableOutput = None,
    ids: Annotated[bool, typer.Option("--ids", help="Show ids. For a file, in place of the tokens.")] = False,
    offsets: Annotated[bool, typer.Option("--offsets", help="For a file, add @START:END to each token.")] = False,
    *,
    reading: Reading,
    cluster: ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Cut text into tokens.

    TEXT gives a table with offsets. A file gives one line for each of its lines, with spaces between the tokens.
    """
    tokenizer = lx.tokenizer(spec)
    vocab = tokenizer.vocab if ids else None
    if output is not None:
        if cluster is not None:
            raise lx.OptionError("-o writes one table on this machine. Leave out either -o or --cluster.")
        lx.check_writable(output, inputs=[spec])
        save_columns(partial(_token_columns, tokenizer, vocab, offsets), text, file, output, reading, as_json)
        return
    rows = input_texts(text, file, reading)
    if text is not None:
        records = _records(tokenizer.tokenize(text), vocab)
        if as_json:
            print_json(records)
            return
        table = [[token_label(record["text"]), *list(record.values())[1:]] for record in records]
        headings = ["token", "start", "end", "id"] if ids else ["token", "start", "end"]
        sources = [text[record["start"] : record["end"]] for record in records]
        if sys.stdout.isatty() and sources != [record["text"] for record in records]:
            headings, table = [*headings, "from"], [[*row, source] for row, source in zip(table, sources, strict=True)]
        print_table(headings, table)
        return
    render = (
        partial(_json_rows, vocab and dict(vocab))
        if as_json
        else partial(_spaced_rows, vocab and dict(vocab), offsets, sys.stdout.isatty())
    )
    cut = partial(tokenizer.map_batches, render, offsets=offsets or as_json)
    # A bar would tangle with results that scroll by on the same terminal.
    with lx.watch(lambda event: None) if sys.stdout.isatty() else nullcontext(), lx.connect(cluster) as client:
        parts: Iterable[str] = cut(rows)
        if client is not None:
            parts = chain.from_iterable(lx.map_shards(partial(_listed, cut), file or "-", client, **reading))
        for part in json_array(parts) if as_json else parts:
            write(part)


@takes_reading
def count(
    corpus: Annotated[list[str], typer.Argument(metavar="CORPUS", help="Files, folders, or - for standard input.")],
    tokenizer: FittedTokenizer = None,
    min_count: Annotated[int, typer.Option(min=1, help="Leave out words seen fewer times than this.")] = 1,
    k: Annotated[int | None, typer.Option("-k", min=1, help="Show only so many.")] = None,
    *,
    reading: Reading,
    cluster: ClusterAddress = None,
    as_json: AsJson = False,
) -> None:
    """Count a corpus's words, commonest first."""
    with lx.connect(cluster) as client:
        read = lx.Source(corpus_paths(corpus), tokenizer, client=client, **reading).tokenize(min_count)
    tell_reading(read.report)
    rows = list(zip(read.words[:k], read.counts[:k].tolist(), strict=True))
    if as_json:
        print_json(dict(rows))
    else:
        print_table(["word", "count"], rows)


@takes_reading
def compare(
    specs: Annotated[list[str], typer.Argument(metavar="SPEC", help="Pipelines, or saved tokenizers.")],
    text: Annotated[str | None, typer.Option("--text", "-t", metavar="TEXT", help="The text itself.")] = None,
    file: InputFile = None,
    *,
    reading: Reading,
    as_json: AsJson = False,
) -> None:
    """Compare tokenizers on one text or file."""
    models = [spec for spec in specs if spec.endswith(".loom") and os.path.isfile(spec) and _has_vectors(spec)]
    if models and text is None and file is None:
        raise lx.OptionError(f"`compare` is for tokenizers, and needs a text. {_FOR_MODELS}")
    if models:
        notice(f"This compares only the tokenizers inside the models. {_FOR_MODELS}")
    results = lx.compare_tokenizers(specs, input_texts(text, file, reading))
    if as_json:
        print_json([asdict(result) for result in results])
        return
    print_table(
        ["tokenizer", "tokens", "chars/token", "unknown", "MB/s"],
        [
            (
                spec,
                f"{r.tokens:,}",
                f"{r.characters_per_token:.2f}",
                f"{r.unknown_rate:.2%}",
                f"{r.megabytes_per_second:.1f}",
            )
            for spec, r in zip(specs, results, strict=True)
        ],
    )


def merges(
    spec: Spec,
    word: Annotated[str | None, typer.Argument(metavar="WORD", help="Show how this word is merged.")] = None,
    as_json: AsJson = False,
) -> None:
    """List a BPE tokenizer's merges, or follow one word through them."""
    merging = lx.require(lx.tokenizer(spec), lx.Merging)
    steps = merging.merges if word is None else merging.trace(word)
    if as_json:
        print_json(steps)
    else:
        print_table(["step", "pair" if word is None else "symbols"], enumerate(map(" ".join, steps), word is None))


def _has_vectors(path: str) -> bool:
    return not isinstance(open_subject(path, limit=1), lx.Tokenizer)


def input_texts(text: str | None, file: str | None, reading: Reading) -> Iterable[str]:
    if text is not None and file is not None:
        raise lx.OptionError("Give either a text or -i FILE, not both.")
    if text is None and file is None and sys.stdin.isatty():
        raise lx.OptionError("Give a text or -i FILE, or pipe text in.")
    return [text] if text is not None else lx.read_rows(file or "-", report=tell_reading, **reading)


def _token_columns(
    tokenizer: "lx.Tokenizer", vocab: Mapping[str, int] | None, offsets: bool, texts: list[str]
) -> dict[str, list[list[Any]]]:
    def columns_of(tokens: "lx.TokenBatch") -> dict[str, list[list[Any]]]:
        shown = tokens if vocab else tokens.select(str.strip)
        columns: dict[str, list[list[Any]]] = {"tokens": shown.words_by_row()}
        if vocab:
            columns["ids"] = [[vocab[token] for token in row] for row in columns["tokens"]]
        if offsets:
            bounds = list(pairwise(shown.rows.tolist()))
            for name, places in zip(["starts", "ends"], shown.offsets().T.tolist(), strict=True):
                columns[name] = [places[first:last] for first, last in bounds]
        return columns

    parts = list(tokenizer.map_batches(columns_of, texts, offsets=offsets)) or [
        columns_of(tokenizer.tokenize_batch([]))
    ]
    return {name: [row for part in parts for row in part[name]] for name in parts[0]}


def json_array(parts: Iterable[str]) -> Iterator[str]:
    opening = "["
    for part in parts:
        yield opening + part
        opening = ",\n"
    yield "[]\n" if opening == "[" else "]\n"


def _listed(cut: Callable[[Iterable[str]], Iterable[str]], rows: Iterable[str]) -> list[str]:
    return list(cut(rows))


def _records(tokens: list[lx.Token], vocab: Mapping[str, int] | None) -> list[dict[str, Any]]:
    return [token._asdict() | ({"id": vocab[token.text]} if vocab else {}) for token in tokens]


def _json_rows(vocab: Mapping[str, int] | None, tokens: "lx.TokenBatch") -> str:
    return ",\n".join(to_json(_records(row, vocab)) for row in tokens.tokens_by_row())


def _spaced_rows(vocab: Mapping[str, int] | None, offsets: bool, escape: bool, tokens: "lx.TokenBatch") -> str:
    if vocab:
        shown = tokens.rewrite(lambda token: str(vocab[token]))
    else:
        shown = tokens.select(str.strip).rewrite(visible) if escape else tokens.select(str.strip)
    if offsets:
        return "".join(
            " ".join(f"{word}@{start}:{end}" for word, start, end in row) + "\n" for row in shown.tokens_by_row()
        )
    return "".join(" ".join(row) + "\n" for row in shown.words_by_row())
