"""The options that are left to the method, from the size and the script of the examples."""

import math

import numpy as np

import lexiloom as lx
from lexiloom.training import by_size
from lexiloom_plugins.word2vec.fasttext import ClassifierOptions

_EPOCHS_BY_ROWS = {100: 100, 1_000: 40, 10_000: 10, 50_000: 5, 1_000_000: 3}
_FEW_LABELS = 100  # With more, it is the rows to each label that count.
_MOST_DIM = 100
_LR = 0.5
_SHORT_TEXT_WORDS = 50
_TEXTS_TO_SAMPLE, _CHARACTERS_TO_SAMPLE = 500, 200
_CHINESE_SHARE = 0.3


def with_defaults(
    options: ClassifierOptions, examples: lx.Examples, labels: int, lengths: lx.Longs
) -> ClassifierOptions:
    """`lengths` count each text's words. `buckets` and `threads` may still be None: they follow the features."""
    min_n, max_n = options.min_n, options.max_n
    # A Chinese character has a meaning of its own, which the words that are spelt with it share.
    shortest, longest = (1, 1) if _is_chinese(examples.texts) else (3, 0)
    if max_n is None:
        max_n = longest if min_n is None else max(min_n, longest or 6)
    return options.replace(
        dim=options.dim or min(labels, _MOST_DIM),
        epochs=options.epochs
        or round(by_size(_EPOCHS_BY_ROWS, len(examples) * _FEW_LABELS // max(labels, _FEW_LABELS))),
        lr=options.lr or _rate(float(np.median(lengths)), examples.task),
        loss=options.loss or ("one-vs-all" if examples.task == "multilabel" else "softmax"),
        min_n=(min_n or min(shortest, max_n)) if max_n else None,
        max_n=max_n,
    )


def _rate(words: float, task: lx.PredictionTask) -> float:
    """A step is shared among a text's features, so long texts need a higher rate, as do texts about several things."""
    return round(_LR * math.sqrt(max(words / _SHORT_TEXT_WORDS, 4 if task == "multilabel" else 1)), 2)


def _is_chinese(texts: list[str]) -> bool:
    """The texts are shuffled, so the first are a sample."""
    sample = lx.TextBatch([text[:_CHARACTERS_TO_SAMPLE] for text in texts[:_TEXTS_TO_SAMPLE]])
    classes = lx.character_classes().take(sample.codes)
    return bool(
        np.count_nonzero(classes & lx.Char.HAN) >= _CHINESE_SHARE * np.count_nonzero(classes & lx.Char.SPACE == 0)
    )
