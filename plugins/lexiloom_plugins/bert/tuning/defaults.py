"""The checkpoint, the epochs and the learning rate for a user who names none. They suit a laptop without a GPU."""

import re

from lexiloom.training import by_size

ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
CHINESE = "google-bert/bert-base-chinese"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

_EPOCHS_BY_ROWS = {100: 20, 1000: 6, 6000: 3, 50_000: 2, 200_000: 1}  # A small set still needs some hundred steps.
_RATE_BY_DIM = {128: 3e-4, 384: 1e-4, 768: 4e-5, 1024: 2e-5}

_SAMPLE_TEXTS, _SAMPLE_CHARACTERS = 2000, 300
_HAN = re.compile("[\u3400-\u9fff]")
_KANA_OR_HANGUL = re.compile("[\u3040-\u30fa\uac00-\ud7af]")
_WORD = re.compile(r"[^\W\d_]+")
# Common in English, and not in the other languages that are written in Latin letters.
_ENGLISH_WORDS = re.compile(
    r"\b(the|and|with|that|this|you|it|what|how|have|are|from|not|his|she|they)\b", re.IGNORECASE
)


def checkpoint_for(texts: list[str]) -> tuple[str, str]:
    """A checkpoint for the texts, which are shuffled, and the language that it was chosen for."""
    sample = [text[:_SAMPLE_CHARACTERS] for text in texts[:_SAMPLE_TEXTS]]
    if sum(bool(_HAN.search(text)) and not _KANA_OR_HANGUL.search(text) for text in sample) >= 0.9 * len(sample):
        return CHINESE, "Chinese"
    joined = " ".join(sample)
    words = _WORD.findall(joined)
    is_ascii = sum(map(str.isascii, words)) >= 0.99 * len(words)
    if is_ascii and len(_ENGLISH_WORDS.findall(joined)) >= 0.03 * len(words):
        return ENGLISH, "English"
    return MULTILINGUAL, "other or mixed languages"


def epochs_for(rows: int) -> int:
    return round(by_size(_EPOCHS_BY_ROWS, rows))


def rate_for(dim: int) -> float:
    return by_size(_RATE_BY_DIM, dim)
