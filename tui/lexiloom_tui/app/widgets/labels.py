"""What forms call the options that many plugins share, and which of them a form shows before it is unfolded."""

from collections.abc import Sequence

import lexiloom as lx
from lexiloom_tui.app.language import _

_MOST_SHOWN = 4

USUAL = {
    "dim": "Vector length",
    "window": "Context window",
    "min_count": "Least count",
    "epochs": "Passes",
    "vocab_size": "Vocabulary size",
    "teacher": "Teacher model",
    "start_from": "Start from",
    "model": "Model",
    "vocab": "Vocabulary file",
    "pooling": "Pooling",
    "user_dict": "Dictionary files",
    "path": "List files",
    "words": "Own words",
    "language": "Language",
    "word_ngrams": "Words in a feature",
    "characters": "Use characters",
}
OTHERS = {
    "lr": "Learning rate",
    "threads": "Threads",
    "seed": "Random seed",
    "runs": "Runs to average",
    "mode": "Mode",
    "loss": "Loss",
    "negative": "Negative samples",
    "sample": "Subsampling",
    "start_weight": "Weight of the start",
    "min_n": "Shortest n-gram",
    "max_n": "Longest n-gram",
    "buckets": "Hash buckets",
    "layers": "Layers",
    "heads": "Attention heads",
    "batch_size": "Batch size",
    "max_length": "Most tokens",
    "truncate": "Cut long texts",
    "lowercase": "Lower case",
    "device": "Device",
    "revision": "Revision",
    "precision": "Precision",
    "added": "Added tokens",
    "special": "Special tokens",
    "hmm": "Guess new words",
    "dictionary": "Main dictionary",
    "rewrite_entries": "Rewrite entries",
    "traditional": "Read traditional",
    "compounds": "Keep compounds",
    "prefer_listed": "Own words win",
    "ignore_case": "Ignore case",
    "min": "At least",
    "max": "At most",
    "keep": "Keep",
    "drop": "Drop",
    "pattern": "Pattern",
    "c": "Closeness of fit",
    "x_max": "Count cap",
    "encoding": "Encoding",
    "sheet": "Sheet",
    "separator": "Separator",
    "rest_of_line": "Rest of line",
    "errors": "Damaged bytes",
}


def label_of(name: str) -> str:
    return _((USUAL | OTHERS).get(name) or name.replace("_", " ").capitalize())


def folded_options(fields: Sequence[lx.OptionField]) -> list[str]:
    """All but the required ones and the first few usual ones. A plugin that has none of those shows its first."""
    if len(fields) <= _MOST_SHOWN:
        return []
    shown = [field for field in fields if field.name in USUAL][:_MOST_SHOWN] or fields[:_MOST_SHOWN]
    return [field.name for field in fields if not field.required and field not in shown]
