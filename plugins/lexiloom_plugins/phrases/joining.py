"""The stage: joining learned pairs, greedily from the left."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel
from lexiloom_plugins.phrases import PhraseOptions
from lexiloom_plugins.phrases.hashing import (
    HASH,
    IS_CONNECTOR,
    LENGTH,
    Rules,
    Table,
    copy_entries,
    extend,
    new_table,
    place_of,
    split_key,
    value_of,
)

PHRASES_FILE = "phrases.json"


class Phrase(NamedTuple):
    """`text` starts with the word `first` and ends with `last`. Connector words lie between."""

    text: str
    first: str
    last: str
    occurrences: int
    score: float


def as_resources(phrases: Sequence[Phrase]) -> dict[str, bytes]:
    return {PHRASES_FILE: json.dumps(phrases, ensure_ascii=False).encode(errors="surrogatepass")}


class Phrases:
    """`phrases` lists what was learned, the best score first."""

    def __init__(self, options: PhraseOptions, resources: lx.Resources) -> None:
        try:
            self.phrases = msgspec.convert(json.loads(resources.data(PHRASES_FILE, _untrained)), list[Phrase])
        except (json.JSONDecodeError, UnicodeError, msgspec.ValidationError):
            raise lx.InputError("The saved tokenizer is damaged: its phrases cannot be read.") from None
        self._texts = [phrase.text for phrase in self.phrases]
        self._rules = Rules.of(options.delimiter, options.connector_words)
        ends = np.array([(len(phrase.first), len(phrase.last)) for phrase in self.phrases], np.int64).reshape(-1, 2)
        self._table = new_table(3 * len(self.phrases))  # Most look-ups fail, and fail soonest in an emptier table.
        copy_entries(number_phrases(self._rules.describe(self._texts), ends), self._table, 1)

    def join(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        words = self._rules.describe(tokens.lexicon)
        ids, spans, rows, used = join_phrases(
            tokens.ids, tokens.spans, tokens.rows, words, self._rules.delimiter, self._table
        )
        lexicon = [*tokens.lexicon, *map(self._texts.__getitem__, used.tolist())]
        return lx.TokenBatch(tokens.texts, spans, rows, (lexicon, ids))


def _untrained() -> bytes:
    raise lx.SpecError(
        "phrases must be learned first: lexiloom train phrases CORPUS -o phrases.loom. Then use that file as the spec."
    )


@kernel
def number_phrases(spellings: lx.Longs, ends: lx.Longs) -> lx.Longs:
    """Each phrase's key, followed by its number from 1."""
    pairs = np.empty(2 * len(ends), np.int64)
    for phrase in range(len(ends)):
        pairs[2 * phrase] = split_key(spellings[phrase, HASH], ends[phrase, 0], ends[phrase, 1])
        pairs[2 * phrase + 1] = phrase + 1
    return pairs


@kernel
def join_phrases(
    ids: lx.Ints, spans: lx.Ints, rows: lx.Longs, words: lx.Longs, delimiter: lx.Longs, phrases: Table
) -> tuple[lx.Ints, lx.Ints, lx.Longs, lx.Longs]:
    """The new ids, spans and rows, and the phrases that occur. Those take the ids that follow the words'."""
    new_ids, new_spans, new_rows = np.empty_like(ids), np.empty_like(spans), np.zeros_like(rows)
    most_used = min(len(ids) // 2, len(phrases) // 2) + 1
    used, id_of = np.empty(most_used, np.int64), np.zeros(2 * _power_of_two(2 * most_used), np.int64)
    count = used_count = 0
    for row in range(1, len(rows)):
        opened, hashed, first_length = -1, 0, 0  # The word that may start a phrase, and the text since its start.
        for token in range(rows[row - 1], rows[row]):
            word = int64(ids[token])
            new_ids[count], new_spans[count, 0], new_spans[count, 1] = word, spans[token, 0], spans[token, 1]
            count += 1
            hashed = extend(hashed, delimiter, words, word)
            if words[word, IS_CONNECTOR]:
                continue
            number = value_of(phrases, split_key(hashed, first_length, words[word, LENGTH])) if opened >= 0 else 0
            if not number:
                opened, hashed, first_length = count - 1, words[word, HASH], words[word, LENGTH]
                continue
            place = place_of(id_of, number)
            if not id_of[place + 1]:
                id_of[place], id_of[place + 1], used[used_count] = number, len(words) + used_count, number - 1
                used_count += 1
            new_ids[opened] = id_of[place + 1]
            for inner in range(opened + 1, count):  # Tokens may overlap or run backwards, as in jieba's search mode.
                new_spans[opened, 0] = min(new_spans[opened, 0], new_spans[inner, 0])
                new_spans[opened, 1] = max(new_spans[opened, 1], new_spans[inner, 1])
            count, opened = opened + 1, -1
        new_rows[row] = count
    return new_ids[:count], new_spans[:count], new_rows, used[:used_count]


@helper
def _power_of_two(least: int) -> int:
    power = 1
    while power < least:
        power *= 2
    return power
