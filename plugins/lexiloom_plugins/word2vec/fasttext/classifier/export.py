"""Writing a classifier as Facebook's .bin."""

import os
import re

import lexiloom as lx
from lexiloom_plugins.word2vec.fasttext.classifier.appendix import MARKED_SAMPLE, Appendix, pack_tokenizer
from lexiloom_plugins.word2vec.fasttext.classifier.weights import Weights
from lexiloom_plugins.word2vec.fasttext.header import LOSSES, Header
from lexiloom_plugins.word2vec.fasttext.layout import write_entries, write_rows, write_shape
from lexiloom_plugins.word2vec.fasttext.quantization import dense

_NOTICE = (
    "Facebook's library cuts text only at ASCII spaces, and does not run this model's tokenizer. To get the same"
    ' answers from it, give it " ".join(classifier.tokenizer.words(text)). lexiloom finds the tokenizer in the file.'
)


def is_bin_name(path: lx.StrPath) -> bool:
    """It may go on with the suffix of a compression."""
    return re.search(r"\.bin(\.(gz|bz2|xz|zst))?$", os.fspath(path), re.IGNORECASE) is not None


def write_bin(classifier: lx.Classifier, weights: Weights, path: lx.StrPath) -> None:
    if weights.pruned:
        raise lx.OutputError(
            "Facebook's .bin cannot leave out the n-grams that this model has pruned. Save it as .loom."
        )
    assert classifier.training is not None
    options, words, labels = classifier.training.options, weights.words, weights.outputs.shape[0]
    dim = max(options.get("dim", 0), weights.outputs.shape[1])  # Training leaves out the columns that would be zeros.
    header = Header(
        dim=dim,
        **{name: options.get(name, 5) for name in ("window", "epochs", "min_count", "negative")},
        word_ngrams=weights.word_ngrams,
        loss=next(number for number, name in LOSSES.items() if name == weights.loss),
        mode=3,
        buckets=weights.buckets,
        min_n=weights.min_n,
        max_n=weights.max_n,
        rate_updates=100,
        sample=1e-4 if classifier.tokenizer is None else MARKED_SAMPLE,
        entries=words + labels,
        words=words,
        labels=labels,
        tokens=classifier.training.tokens,
    )
    inputs, outputs = (dense(matrix, "the model") for matrix in (weights.inputs, weights.outputs))
    with lx.open_output(path) as file:
        write_entries(file, header, weights.entries, weights.counts.tolist())
        write_shape(file, words + weights.buckets, dim)
        write_rows(file, inputs[:words], None, words, dim)
        write_rows(file, inputs[words:], weights.used, weights.buckets, dim)
        write_shape(file, labels, dim)
        write_rows(file, outputs, None, labels, dim)
        if classifier.tokenizer is not None:
            file.write(_appendix(classifier, weights).packed())
    if classifier.tokenizer is not None:
        lx.advance(lx.Progress("Saving", 1, 1, notice=_NOTICE))


def _appendix(classifier: lx.Classifier, weights: Weights) -> Appendix:
    assert classifier.training is not None and classifier.tokenizer is not None
    return Appendix(
        "multilabel" if classifier.task == "multilabel" else "classification",
        classifier.labels,
        classifier.training,
        classifier.report,
        None if weights.used is None else weights.used.astype("<u4").tobytes(),
        pack_tokenizer(classifier.tokenizer),
    )
