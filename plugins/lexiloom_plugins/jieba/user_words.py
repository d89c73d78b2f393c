"""The entries of a stage's dictionaries, as the text will spell them when it arrives."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import lexiloom as lx
from lexiloom.kernels import collector_paused
from lexiloom_plugins.jieba import DictionaryOptions

MAX_WORD_CHARACTERS = 200
MAX_FREQUENCY = 10**12


class Entry(NamedTuple):
    word: str
    frequency: int | None
    tag: str | None = None


class MainDictionary(NamedTuple):
    """The words that user dictionaries add to. The last of a repeated word wins, yet each counts in `total`."""

    frequencies: dict[str, int]
    total: int


@collector_paused()
def read_entries(options: DictionaryOptions, resources: lx.Resources) -> list[Entry]:
    """The entries of the files and then those written in place. A later one overrides an earlier one."""
    lists = [
        (f"{path}, line", resources.word_list(path, options.encoding, dictionary=True)) for path in options.user_dict
    ]
    if options.words:
        lists.append(("words, item", resources.word_items(options.words, "words", dictionary=True)))
    rewrite = _rewrite(options, resources)
    entries = []
    for place, listed in lists:
        for word, frequency, tag, line in listed:
            _check_size(word, frequency or 0, place, line)
            if not (rewritten := rewrite(word)):
                raise lx.InputError(f"{place} {line:,}: the rewrites before this stage leave nothing of {word!r}.")
            entries.append(Entry(rewritten, frequency, tag))
    return entries


@collector_paused()
def read_main_dictionary(options: DictionaryOptions, resources: lx.Resources) -> MainDictionary | None:
    """The dictionary that replaces jieba's own, if there is one."""
    if options.dictionary is None:
        return None
    place, written, total = f"{options.dictionary}, line", {}, 0
    for word, frequency, _, line in resources.word_list(options.dictionary, options.encoding, dictionary=True):
        if frequency is None:
            raise lx.InputError(
                f"{place} {line:,}: {word[:80]!r} has no frequency, which each word of `dictionary` needs."
                " To add words to jieba's own dictionary, pass the file as user_dict."
            )
        _check_size(word, frequency, place, line)
        written[word] = frequency
        total += frequency
    if not total:
        raise lx.InputError(f"{options.dictionary} has no word with a frequency above 0.")
    return MainDictionary(respelt(written, _rewrite(options, resources)), total)


def respelt(written: dict[str, int], rewrite: Callable[[str], str]) -> dict[str, int]:
    frequencies: dict[str, int] = {}
    for word, frequency in written.items():
        # Where a rewrite merges two spellings, the one that it leaves alone keeps its frequency.
        if frequency and (rewritten := rewrite(word)) and (rewritten == word or rewritten not in frequencies):
            frequencies[rewritten] = frequency
    return frequencies


def _rewrite(options: DictionaryOptions, resources: lx.Resources) -> Callable[[str], str]:
    return resources.rewrite if options.rewrite_entries and resources.earlier else str


def _check_size(word: str, frequency: int, place: str, line: int) -> None:
    if len(word) > MAX_WORD_CHARACTERS:
        raise lx.InputError(
            f"{place} {line:,}: a word may have {MAX_WORD_CHARACTERS} characters. Put each word on a line of its own."
        )
    if frequency > MAX_FREQUENCY:
        raise lx.InputError(f"{place} {line:,}: a frequency may be {MAX_FREQUENCY:,} at most.")


def last_frequencies(entries: Iterable[Entry]) -> dict[str, int | None]:
    return {entry.word: entry.frequency for entry in entries}
