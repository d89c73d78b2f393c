"""The default tokenizer, fitted to a corpus by the trainer that its first stage carries."""

import re
from collections.abc import Iterable

from lexiloom.plugins.extensions import find
from lexiloom.tokens.fitted import FittedDictionary
from lexiloom.tokens.tokenizer import Tokenizer

PROBE_CHARACTERS = 1 << 18
"""A glimpse of this size shows whether a corpus has Chinese."""

_HAN = re.compile("[\u4e00-\u9fff]+")
_FEWEST_HAN = 2000


def is_worth_fitting(texts: Iterable[str]) -> bool:
    """Only text without spaces has words to find, and only if there is enough of it. This spares the rest any wait."""
    count = 0
    for text in texts:
        for run in () if text.isascii() else _HAN.finditer(text):
            if (count := count + len(run[0])) >= _FEWEST_HAN:
                return True
    return False


def fitting_note(plain: Tokenizer, fitted: Tokenizer) -> str | None:
    """What the report says of the fitted tokenizer, or None if it has no new word, false word or stage."""
    dictionary = find(fitted, FittedDictionary)
    new_stages = [stage.name for stage in fitted.stages[: len(fitted.stages) - len(plain.stages)]]
    if dictionary is None or not (dictionary.words("added") or dictionary.words("removed") or new_stages):
        return None
    note = f"Fitted the default tokenizer to the corpus: {dictionary.summary()}."
    if new_stages:
        note += f" The corpus mixes scripts, so it first passes through {' | '.join(new_stages)}."
    return note
