"""The stage: joining learned pairs, greedily from the left."""

import json
from typing import NamedTuple

import msgspec
import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel, prefetch
from lexiloom_plugins.phrases import PhraseOptions
from lexiloom_plugins.phrases.hashing import (
    HASH,
    IS_CONNECTOR,
    LENGTH,
    PREFETCH_DISTANCE,
    Rules,
    Table,
    extend,
    home,
    new_table,
    place_of,
    scatter,
    split_key,
    value_of,
)

PHRASES_FILE = "phrases.json"

_SIEVE_BYTES = 2  # For each phrase, at least. The sieve is a Bloom filter with one hash, and fits in the CPU's cache.


class Phrase(NamedTuple):
    """`text` starts with the word `first` and ends with `last`. Connector words lie between."""

    text: str
    first: str
    last: str
    occurrences: int
    score: float


class PhraseColumns(msgspec.Struct):
    """The phrases as they are saved. Columns are read several times as fast as an object for each phrase."""

    texts: list[str] = []
    first_lengths: list[int] = []
    last_lengths: list[int] = []
    occurrences: list[int] = []
    scores: list[float] = []

    def __post_init__(self) -> None:
        if len(set(map(len, msgspec.structs.astuple(self)))) > 1:
            raise ValueError("The columns differ in length.")

    def as_resources(self) -> dict[str, bytes]:
        text = json.dumps(msgspec.structs.asdict(self), ensure_ascii=False)  # msgspec refuses lone surrogates.
        return {PHRASES_FILE: text.encode(errors="surrogatepass")}


class Phrases:
    def __init__(self, options: PhraseOptions, resources: lx.Resources) -> None:
        stored = resources.data(PHRASES_FILE, _untrained)
        try:
            self._columns = columns = msgspec.convert(json.loads(stored), PhraseColumns)
            ends = np.array([columns.first_lengths, columns.last_lengths], np.int64).T.copy()
        except ValueError, OverflowError:
            raise lx.InputError("The saved tokenizer is damaged: its phrases cannot be read.") from None
        self._rules = Rules.of(options.delimiter, options.connector_words)
        self._table = new_table(len(ends))
        self._sieve = np.zeros(_SIEVE_BYTES << len(ends).bit_length(), np.uint8)
        index_phrases(self._rules.describe(columns.texts), ends, self._table, self._sieve)

    @property
    def phrases(self) -> list[Phrase]:
        """What was learned, the best score first."""
        rows = zip(*msgspec.structs.astuple(self._columns), strict=True)
        phrases = [Phrase(text, text[:first], text[-last:], count, score) for text, first, last, count, score in rows]
        return sorted(phrases, key=lambda phrase: (-phrase.score, phrase))

    def join(self, tokens: lx.TokenBatch) -> lx.TokenBatch:
        words = self._rules.describe(tokens.lexicon)
        found = find_phrases(tokens.ids, tokens.rows, words, self._rules.delimiter, self._table, self._sieve)
        if not len(found):
            return tokens
        numbering = new_table(min(len(found), len(self._columns.texts)))
        ids, spans, rows, used = join_found(tokens.ids, tokens.spans, tokens.rows, found, len(words), numbering)
        lexicon = [*tokens.lexicon, *map(self._columns.texts.__getitem__, used.tolist())]
        return lx.TokenBatch(tokens.texts, spans, rows, (lexicon, ids))


def _untrained() -> bytes:
    raise lx.SpecError(
        "phrases must be learned first: lexiloom train phrases CORPUS -o phrases.loom. Then use that file as the spec."
    )


@kernel
def index_phrases(spellings: lx.Longs, ends: lx.Longs, table: Table, sieve: lx.Bytes) -> None:
    """Put each phrase's number, from 1, under its key, and set its bit in the sieve."""
    for phrase in range(len(ends)):
        key = split_key(spellings[phrase, HASH], ends[phrase, 0], ends[phrase, 1])
        at, bit = place_of(table, key), _sieve_bit(sieve, key)
        table[at], table[at + 1] = key, phrase + 1
        sieve[bit >> 3] |= 1 << (bit & 7)


@kernel
def find_phrases(
    ids: lx.Ints, rows: lx.Longs, words: lx.Longs, delimiter: lx.Longs, table: Table, sieve: lx.Bytes
) -> lx.Ints:
    """The first token, the last token and the number of each phrase. Of two that share a word, the first wins."""
    # Every pair is written, and the next overwrites it unless it passes the sieve. So no branch depends on a pair.
    keys, found = np.empty(len(ids) + 1, np.int64), np.empty((len(ids) + 1, 3), np.int32)
    passed = 0
    for row in range(1, len(rows)):
        first, hashed, first_length = -1, 0, 0
        for token in range(rows[row - 1], rows[row]):
            word = np.uint32(ids[np.uint64(token)])
            hashed = extend(hashed, delimiter, words, word)
            if words[word, IS_CONNECTOR]:
                continue
            key, at = split_key(hashed, first_length, words[word, LENGTH]), np.uint64(passed)
            keys[at], found[at, 0], found[at, 1] = key, first, token
            bit = _sieve_bit(sieve, key)
            passed += sieve[np.uint64(bit >> 3)] >> (bit & 7) & 1
            first, hashed, first_length = token, words[word, HASH], words[word, LENGTH]
    count = free = 0
    for pair in range(passed):
        prefetch(table, home(table, keys[min(pair + PREFETCH_DISTANCE, passed - 1)]))
        first, last, number = found[pair, 0], found[pair, 1], value_of(table, keys[pair])
        if number and first >= free:
            found[count, 0], found[count, 1], found[count, 2] = first, last, number - 1
            count, free = count + 1, last + 1
    return found[:count]


@kernel
def join_found(
    ids: lx.Ints, spans: lx.Ints, rows: lx.Longs, found: lx.Ints, word_count: int, numbering: Table
) -> tuple[lx.Ints, lx.Ints, lx.Longs, lx.Ints]:
    """The new ids, spans and rows, and the phrases that occur. Those take the ids that follow the words'."""
    new_ids, new_spans, new_rows = np.empty_like(ids), np.empty_like(spans), rows.copy()
    used = np.empty(len(found), np.int32)
    done = count = used_count = row = 0
    for phrase in range(len(found) + 1):
        first = int64(found[phrase, 0]) if phrase < len(found) else len(ids)
        while row < len(rows) and rows[row] <= first:
            new_rows[row] -= done - count
            row += 1
        for token in range(done, first):
            source, target = np.uint64(token), np.uint64(count + token - done)
            new_ids[target], new_spans[target, 0], new_spans[target, 1] = (
                ids[source],
                spans[source, 0],
                spans[source, 1],
            )
        count += first - done
        if phrase == len(found):
            break
        done, number = found[phrase, 1] + 1, int64(found[phrase, 2])
        at = place_of(numbering, number)
        if not numbering[at + 1]:
            numbering[at], numbering[at + 1], used[used_count] = number, word_count + used_count, number
            used_count += 1
        start, end = spans[first, 0], spans[first, 1]
        for token in range(first + 1, done):  # Tokens may overlap or run backwards, as in jieba's search mode.
            start, end = min(start, spans[token, 0]), max(end, spans[token, 1])
        new_ids[count], new_spans[count, 0], new_spans[count, 1] = numbering[at + 1], start, end
        count += 1
    return new_ids[:count], new_spans[:count], new_rows, used[:used_count]


@helper
def _sieve_bit(sieve: lx.Bytes, key: int) -> int:
    return scatter(key, 8 * len(sieve))
