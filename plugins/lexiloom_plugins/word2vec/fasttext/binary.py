"""Reading and writing Facebook's .bin.

After the header come the entries (a word, NUL, a count and a type), the input matrix (the words' rows and then the
buckets'), and the output matrix. Each matrix has a flag for "quantised", its shape, and float32 values.
"""

import re
import struct
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.hashing import END_OF_LINE, hash_ngrams
from lexiloom_plugins.word2vec.fasttext.header import FIELDS, LOSSES, MAGIC, MODES, VERSION, Header, is_plausible
from lexiloom_plugins.word2vec.fasttext.ngrams import Ngrams, Tables

_ENTRY = re.compile(rb"([^\0]{0,65536}+)\0(.{8})[\0\1]", re.DOTALL)
_SHAPE = struct.Struct("<2q")
_NUMBERS_AT_ONCE = 1 << 22


def read(file: lx.VectorFile) -> lx.Model:
    data = file.mapped().data
    try:
        return _read(file, data)
    except struct.error:
        raise lx.InputError(f"{file.name} is cut short at byte {len(data):,}.") from None


def _read(file: lx.VectorFile, data: memoryview) -> lx.Model:
    modern = file.head.startswith(MAGIC)
    # Files from before 2017 lack the magic number and version, the count of pruned n-grams, and each matrix's flag.
    header_start, pruned_bytes, flag_bytes = (8, 8, 1) if modern else (0, 0, 0)
    version = struct.unpack_from("<i", data, 4)[0] if modern else 0
    header = Header(*FIELDS.unpack_from(data, header_start))
    if version > VERSION or not is_plausible(header):
        raise lx.InputError(f"{file.name} has a fastText header that is damaged, or of a version after {VERSION}.")
    file.check_dim(header.dim)
    at = header_start + FIELDS.size + pruned_bytes
    pruned = struct.unpack_from("<q", data, at - 8)[0] if modern else -1
    words, counts, at = _entries(file, data, at, header)
    at += 8 * max(pruned, 0)
    if pruned >= 0 or (modern and struct.unpack_from("?", data, at)[0]):
        raise lx.InputError(
            f"{file.name} is a quantised fastText model (.ftz), which lexiloom cannot read. Use its .bin."
        )
    inputs, at = _matrix(file, data, at + flag_bytes, header.dim)
    outputs, _ = _matrix(file, data, at + flag_bytes, header.dim)

    options = _options(header, version) | ({"encoding": file.encoding} if file.encoding else {})
    if header.labels:
        file.notes.append(f"This is a classifier: its word vectors were read, and not its {header.labels:,} labels.")
    file.encoding = file.encoding or "utf-8"  # The hashes are of the file's own bytes, so none is guessed at.
    decoded = file.decode(words)
    if len(inputs) != header.words + header.buckets or len(set(decoded)) < len(decoded):
        raise lx.InputError(f"{file.name} is damaged: its words do not fit its matrix.")
    if not modern and END_OF_LINE in decoded and header.buckets:
        # Then it had n-grams, and now it has none. Its vector is kept by making that its own row.
        row, text = decoded.index(END_OF_LINE), np.frombuffer(f"<{END_OF_LINE}>".encode(), np.uint8)
        _, hashes = hash_ngrams(text, np.array([0, len(text)]), header.min_n, min(header.max_n, len(text)))
        with np.errstate(all="ignore"):
            inputs[row] = inputs[[row, *(header.words + hashes.astype(np.int64) % header.buckets)]].mean(axis=0)
    inputs.flags.writeable = outputs.flags.writeable = False
    arrays = {"word_rows": inputs[: len(words)], "ngram_rows": inputs[header.words :]}
    if options["loss"] == "negative" and not header.labels and len(outputs) >= len(words):
        arrays["context"] = outputs[: len(words)]
    tables = Tables.of(arrays, options)

    def compose(start: int, stop: int) -> lx.Floats:
        return tables.compose(decoded[start:stop], np.arange(start, stop, dtype=np.int32))[0]

    # With a tokenizer of its own the model never folds case, so an unknown `King` gets Facebook's vector.
    return file.finish(
        decoded,
        lx.LazyVectors((len(decoded), header.dim), compose),
        counts=counts,
        tokenizer="words",
        training=lx.Training(embedder="fasttext", options=options, tokens=header.tokens),
        arrays=arrays,
    )


def _options(header: Header, version: int) -> dict[str, Any]:
    same = ("dim", "window", "epochs", "min_count", "negative", "buckets", "min_n", "max_n", "sample")
    options = {name: getattr(header, name) for name in same} | {"mode": MODES[header.mode], "loss": LOSSES[header.loss]}
    # Facebook's library ignores the n-gram lengths of classifiers from before version 12.
    return options | ({"max_n": 0} if options["mode"] == "supervised" and version < VERSION else {})


def _entries(file: lx.VectorFile, data: memoryview, at: int, header: Header) -> tuple[list[bytes], lx.Longs, int]:
    """The words that are wanted, their counts, and where the entries end."""
    words: list[bytes] = []
    counts = bytearray()
    wanted = min(header.words, file.wanted)
    for number in range(header.entries):
        entry = _ENTRY.match(data, at)
        if entry is None:
            raise lx.InputError(
                f"{file.name}, byte {at:,}: entry {number + 1:,} of {header.entries:,} is damaged or cut short."
            )
        if number < wanted:
            words.append(entry[1])
            counts += entry[2]
        at = entry.end()
    return words, np.frombuffer(counts, "<i8"), at


def _matrix(file: lx.VectorFile, data: memoryview, at: int, dim: int) -> tuple[lx.Floats, int]:
    rows, columns = _SHAPE.unpack_from(data, at)
    start, end = at + _SHAPE.size, at + _SHAPE.size + 4 * rows * columns
    if columns != dim or rows < 0 or end > len(data):
        raise lx.InputError(f"{file.name}, byte {at:,}: a matrix of {rows:,} x {columns:,} is damaged or cut short.")
    return np.frombuffer(data[start:end], "<f4").reshape(rows, dim), end


def write(model: lx.Model, path: Path) -> None:
    """A model without n-grams is written with no buckets."""
    ngrams = lx.find(model, Ngrams)
    tables = ngrams.tables if ngrams else Tables(model.vectors, model.vectors[:0], None, None, 0, 0, 0, "utf-8")
    words = lx.encode_words(model, "fasttext", re.compile("\0"), tables.encoding)
    counts = np.arange(len(model), 0, -1) if model.counts is None else np.maximum(model.counts, 1)
    options = model.training.options if model.training else {}
    loss = 1 if options.get("loss") == "hierarchical" else 2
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
        file.write(MAGIC + struct.pack("<i", VERSION) + FIELDS.pack(*header) + struct.pack("<q", -1))
        file.write(
            b"".join(word + struct.pack("<xqx", count) for word, count in zip(words, counts.tolist(), strict=True))
        )
        file.write(b"\0" + _SHAPE.pack(len(model) + tables.buckets, model.dim))
        _write_rows(file, tables.word_rows, None, len(model))
        _write_rows(file, tables.ngram_rows, tables.used, tables.buckets)
        file.write(b"\0" + _SHAPE.pack(len(model), model.dim))
        # Facebook numbers its Huffman tree's nodes in another way, so ours would mean nothing to it.
        if loss == 2 and "context" in model.arrays:
            _write_rows(file, model.arrays["context"], None, len(model))
        else:
            _write_rows(file, tables.word_rows[:0], np.zeros(0, np.uint32), len(model))


def _write_rows(file: BinaryIO, rows: lx.Floats, places: lx.Codes | None, count: int) -> None:
    """`count` rows: the given ones in their ascending `places`, and zeros in all others."""
    step = max(1, _NUMBERS_AT_ONCE // rows.shape[1])
    for start in range(0, count, step):
        block = np.zeros((min(step, count - start), rows.shape[1]), "<f4")
        if places is None:
            block[:] = rows[start : start + len(block)]
        else:
            first, past = np.searchsorted(places, np.array([start, start + len(block)], np.uint32)).tolist()
            block[places[first:past] - start] = rows[first:past]
        file.write(block.data)
        lx.advance(lx.Progress("Writing", start + len(block), count, "rows"))
