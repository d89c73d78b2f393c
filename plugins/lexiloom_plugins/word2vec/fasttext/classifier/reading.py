"""Opening a classifier: Facebook's .bin and .ftz, and our `.loom`."""

from dataclasses import replace

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.classifier.appendix import MARKED_SAMPLE, read_appendix, unpack_tokenizer
from lexiloom_plugins.word2vec.fasttext.classifier.features import LABEL_PREFIX
from lexiloom_plugins.word2vec.fasttext.classifier.model import FastTextClassifier
from lexiloom_plugins.word2vec.fasttext.classifier.weights import Weights
from lexiloom_plugins.word2vec.fasttext.header import LOSSES
from lexiloom_plugins.word2vec.fasttext.layout import read_contents
from lexiloom_plugins.word2vec.fasttext.quantization import Quantized


def restore(saved: lx.SavedPredictor) -> FastTextClassifier:
    weights = Weights.from_arrays(saved.arrays, saved.training.options)
    return FastTextClassifier(weights, saved.labels, saved.task, saved.tokenizer, "The classifier's file")


def read(file: lx.VectorFile) -> FastTextClassifier:
    contents = read_contents(file)
    header = contents.header
    if contents.outputs.shape[0] != header.labels:
        raise lx.InputError(f"{file.name} is damaged: its labels do not fit its output matrix.")
    weights = Weights(
        [*contents.words, *contents.labels],
        np.concatenate([contents.word_counts, contents.label_counts]),
        contents.inputs,
        contents.outputs,
        contents.kept_buckets,
        pruned=contents.kept_buckets is not None,
        loss=LOSSES[header.loss],
        word_ngrams=max(header.word_ngrams, 1),
        min_n=header.min_n,
        max_n=header.max_n,
        buckets=header.buckets,
    )
    is_marked = header.sample == MARKED_SAMPLE
    if is_marked and contents.rest:
        added = read_appendix(contents.rest, file.name)
        weights = weights if added.used is None else _without_unused(weights, added.used, file.name)
        tokenizer = unpack_tokenizer(added.tokenizer, file.plugins)
        classifier = FastTextClassifier(weights, added.labels, added.task, tokenizer, file.name)
        classifier.training, classifier.report = added.training, added.report
        return classifier
    if contents.rest:
        raise lx.InputError(f"{file.name} is damaged: {len(contents.rest):,} bytes follow its matrices.")
    task: lx.PredictionTask = "multilabel" if weights.loss == "one-vs-all" else "classification"
    classifier = FastTextClassifier(weights, _labels(contents.labels), task, None, file.name, lost_tokenizer=is_marked)
    options = header.options() | weights.options()
    classifier.training = lx.Training(embedder="fasttext", options=options, tokens=header.tokens)
    classifier.report = lx.Report(format="fasttext", notes=_encoding_notes(weights.entries))
    return classifier


def _labels(entries: list[bytes]) -> list[str]:
    """The file does not say which prefix marked its labels, so only the usual one is taken off."""
    names = [entry.decode(errors="backslashreplace") for entry in entries]
    short = [name.removeprefix(LABEL_PREFIX) for name in names]
    return short if all(short) and len(set(short)) == len(short) else names


def _encoding_notes(entries: list[bytes]) -> tuple[str, ...]:
    try:
        b" ".join(entries).decode()
    except UnicodeDecodeError:
        count = sum(entry.decode(errors="ignore").encode() != entry for entry in entries)
        return (f"{count:,} of the model's {len(entries):,} words are not UTF-8, so no text can match them.",)
    return ()


def _without_unused(weights: Weights, packed: bytes, name: str) -> Weights:
    """The weights as they were before every bucket was given a row."""
    used = np.frombuffer(packed, "<u4", len(packed) // 4)
    if isinstance(weights.inputs, Quantized) or (used >= weights.buckets).any():
        raise lx.InputError(f"{name} is damaged: its buckets do not fit its matrix.")
    rows = np.append(np.arange(weights.words), used.astype(np.int64) + weights.words)
    return replace(weights, inputs=weights.inputs[rows], used=used)
