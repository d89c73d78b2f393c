"""How a fitted stage keeps what was found: a dictionary, which is the first `user_dict`, and the evidence for it."""

from collections.abc import Sequence

import msgspec

import lexiloom as lx
from lexiloom_plugins.jieba.user_words import Entry

# These name resources of the stage, not files.
FOUND_DICTIONARY = "(found in the corpus)"
_EVIDENCE = "(evidence from the corpus)"


def as_resources(found: Sequence[lx.FoundWord]) -> dict[str, bytes]:
    dictionary = lx.FittedDictionary(found).dictionary_text()
    return {FOUND_DICTIONARY: dictionary.encode(), _EVIDENCE: msgspec.json.encode(found)}


def fitted_dictionary(resources: lx.Resources, entries: Sequence[Entry]) -> lx.FittedDictionary | None:
    """The ability of a stage that was fitted, whose `entries` are the found ones and then the user's."""
    if _EVIDENCE not in resources.contents:
        return None
    try:
        found = msgspec.json.decode(resources.contents[_EVIDENCE], type=tuple[lx.FoundWord, ...])
    except msgspec.MsgspecError as error:
        raise lx.InputError(f"The saved tokenizer is damaged: {error}") from None
    return lx.FittedDictionary(found, tuple(entries[len(found) :]))
