"""Word vectors in Facebook's .bin and .ftz files."""

import re
from pathlib import Path
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.hashing import END_OF_LINE, hash_ngrams
from lexiloom_plugins.word2vec.fasttext.header import Header
from lexiloom_plugins.word2vec.fasttext.layout import read_contents, write_entries, write_rows, write_shape
from lexiloom_plugins.word2vec.fasttext.ngrams import Ngrams, Tables
from lexiloom_plugins.word2vec.fasttext.quantization import dense


def read(file: lx.VectorFile) -> lx.Model:
    contents = read_contents(file)
    header, words = contents.header, contents.words
    options = header.options() | ({"encoding": file.encoding} if file.encoding else {})
    if header.is_supervised:
        file.notes.append(f"This is a classifier: its word vectors were read, and not its {header.labels:,} labels.")
    file.encoding = file.encoding or "utf-8"  # The hashes are of the file's own bytes, so none is guessed at.
    decoded = file.decode(words)
    if len(set(decoded)) < len(decoded):
        raise lx.InputError(f"{file.name} is damaged: it lists a word twice.")
    inputs = dense(contents.inputs, file.name)
    if not contents.version and END_OF_LINE in decoded and header.buckets:
        # Then it had n-grams, and now it has none. Its vector is kept by making that its own row.
        row, text = decoded.index(END_OF_LINE), np.frombuffer(f"<{END_OF_LINE}>".encode(), np.uint8)
        _, hashes = hash_ngrams(text, np.array([0, len(text)]), header.min_n, min(header.max_n, len(text)))
        with np.errstate(all="ignore"):
            inputs[row] = inputs[[row, *(header.words + hashes.astype(np.int64) % header.buckets)]].mean(axis=0)
    inputs.flags.writeable = False
    arrays: dict[str, Any] = {"word_rows": inputs[: len(words)], "ngram_rows": inputs[header.words :]}
    if contents.kept_buckets is not None:
        arrays["used"], options["pruned"] = contents.kept_buckets, True
    if options["loss"] == "negative" and not header.labels and contents.outputs.shape[0] >= len(words):
        arrays["context"] = dense(contents.outputs, file.name)[: len(words)]
        arrays["context"].flags.writeable = False
    tables = Tables.of(arrays, options)

    def compose(start: int, stop: int) -> lx.Floats:
        return tables.compose(decoded[start:stop], np.arange(start, stop, dtype=np.int32))[0]

    # With a tokenizer of its own the model never folds case, so an unknown `King` gets Facebook's vector.
    return file.finish(
        decoded,
        lx.LazyVectors((len(decoded), header.dim), compose),
        counts=contents.word_counts,
        tokenizer="words",
        training=lx.Training(embedder="fasttext", options=options, tokens=header.tokens),
        arrays=arrays,
    )


def write(model: lx.Model, path: Path) -> None:
    """A model without n-grams is written with no buckets."""
    ngrams = lx.find(model, Ngrams)
    tables = ngrams.tables if ngrams else Tables(model.matrix(), model.matrix()[:0], None, None, 0, 0, 0, "utf-8")
    words = lx.encode_words(model, "fasttext", re.compile("\0"), tables.encoding)
    counts = np.arange(len(model), 0, -1) if model.counts is None else np.maximum(model.counts, 1)
    options = model.training.options if model.training else {}
    if options.get("pruned"):
        raise lx.OutputError(
            "Facebook's .bin cannot leave out the n-grams that this model has pruned. Save it as .loom."
        )
    loss = 1 if options.get("loss") == "hierarchical" else 2
    # Facebook numbers its Huffman tree's nodes in another way, so ours would mean nothing to it.
    context = model.matrix("context") if loss == 2 and "context" in model.arrays else None
    if context is not None and (context.shape[0] < len(model) or context.shape[1] != model.dim):
        raise lx.InputError("The model is damaged: its context rows do not fit its words.")
    header = Header(
        dim=model.dim,
        **{name: options.get(name, 5) for name in ("window", "epochs", "min_count", "negative")},
        word_ngrams=1,
        loss=loss,
        mode=1 if options.get("mode") == "cbow" else 2,
        buckets=tables.buckets,
        min_n=tables.min_n,
        max_n=tables.max_n,
        rate_updates=100,
        sample=options.get("sample", 1e-4),
        entries=len(model),
        words=len(model),
        labels=0,
        tokens=int(counts.sum()),
    )
    with lx.open_output(path) as file:
        write_entries(file, header, words, counts.tolist())
        write_shape(file, len(model) + tables.buckets, model.dim)
        write_rows(file, tables.word_rows, None, len(model))
        write_rows(file, tables.ngram_rows, tables.used, tables.buckets)
        write_shape(file, len(model), model.dim)
        if context is not None:
            write_rows(file, context, None, len(model))
        else:
            write_rows(file, tables.word_rows[:0], np.zeros(0, np.uint32), len(model))
