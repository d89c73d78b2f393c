"""Counting words and pairs of words in bounded memory."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel, prefetch
from lexiloom_plugins.phrases.hashing import (
    HASH,
    IS_CONNECTOR,
    LENGTH,
    PREFETCH_DISTANCE,
    Rules,
    Table,
    copy_entries,
    describe_slices,
    extend,
    home,
    new_table,
    place_of,
    room_in,
    value_of,
)

MAX_PHRASE_CHARACTERS = 200


class Counts:
    """Words and pairs are counted under their hashes. Only those that reach `min_count` are spelt out."""

    def __init__(self, delimiter: str, rules: Rules, min_count: int, max_size: int) -> None:
        self.table = new_table(0)
        self.size = 0
        """Distinct words and pairs."""
        self.words = 0
        self.forgotten_below = 0
        """The count under which entries were forgotten to stay within `max_size`, or 0."""
        self.frequent: list[tuple[lx.Codes, lx.Ints, lx.Longs]] = []
        """In parts: the spellings end to end, their spans and their hashes."""
        self._delimiter = lx.TextBatch([delimiter]).codes
        self._rules, self._min_count, self._max_size = rules, min_count, max_size
        self._open: list[str] = []  # The word, and the connectors after it, with which the last batch broke off a line.

    def add(self, tokens: lx.TokenBatch) -> None:
        carried, lexicon = len(self._open), [*tokens.lexicon, *self._open]
        ids = np.concatenate([np.arange(len(lexicon) - carried, len(lexicon), dtype=np.int32), tokens.ids])
        rows = np.append(0, tokens.rows[1:] + carried)
        texts = lx.TextBatch(lexicon)
        words = describe_slices(texts.codes, texts.spans, self._rules.connectors)
        if (most := self.size + len(lexicon) + len(ids)) > room_in(self.table):
            self._rebuild(most, 1)
        new, reached, hashes = count_batch(
            ids, rows, carried, words, self._rules.delimiter, self.table, self._min_count
        )
        self.frequent.append((*spell(ids, reached, texts.codes, texts.spans, self._delimiter), hashes))
        self.size, self.words = self.size + new, self.words + len(tokens)

        tail = ids[max(rows[-2], len(ids) - MAX_PHRASE_CHARACTERS) :]
        starts = np.flatnonzero(words[tail, IS_CONNECTOR] == 0)
        self._open = [lexicon[word] for word in tail[starts[-1] :].tolist()] if len(starts) else []
        if self.size > self._max_size:
            self._forget_the_rarest()

    def _rebuild(self, room: int, least_count: int) -> None:
        old, self.table = self.table, new_table(room)
        self.size = copy_entries(old, self.table, least_count)

    def _forget_the_rarest(self) -> None:
        counts, kept = self.table[1::2], self._max_size * 3 // 4
        least = 2
        while np.count_nonzero(counts >= least) > kept:
            least += max(1, least // 4)
        self._rebuild(self._max_size, least)
        self.forgotten_below = max(self.forgotten_below, least)
        if least > self._min_count:
            self.frequent = [still_counted(*part, self.table) for part in self.frequent]


@kernel
def count_batch(
    ids: lx.Ints, rows: lx.Longs, carried: int, words: lx.Longs, delimiter: lx.Longs, table: Table, min_count: int
) -> tuple[int, lx.Ints, lx.Longs]:
    """How many entries are new; and for those that reach `min_count`, their first and last tokens and their hashes.

    The first `carried` tokens were counted with the batch before.
    """
    most = len(ids) + len(words)
    keys, places, amounts = np.empty(most, np.int64), np.empty((most, 2), np.int32), np.ones(most, np.int32)
    occurrences, seen_at = np.zeros(len(words), np.int32), np.empty(len(words), np.int32)
    listed = 0
    for row in range(1, len(rows)):
        first, hashed, length = -1, 0, 0
        for token in range(rows[row - 1], rows[row]):
            word = np.uint32(ids[np.uint64(token)])
            hashed, length = extend(hashed, delimiter, words, word), length + delimiter[LENGTH] + words[word, LENGTH]
            if words[word, IS_CONNECTOR]:
                continue
            if token >= carried:
                occurrences[word] += 1
                seen_at[word] = token
            if first >= 0:
                keys[listed] = hashed
                places[listed, 0], places[listed, 1] = first if length <= MAX_PHRASE_CHARACTERS else -1, token
                listed += 1
            first, hashed, length = token, words[word, HASH], words[word, LENGTH]
    for distinct in range(len(words)):
        if occurrences[distinct]:
            keys[listed], amounts[listed] = words[distinct, HASH], occurrences[distinct]
            places[listed, 0] = seen_at[distinct] if words[distinct, LENGTH] <= MAX_PHRASE_CHARACTERS else -1
            places[listed, 1] = seen_at[distinct]
            listed += 1
    # The keys are listed first so that each slot can be asked for ahead.
    new = reached = 0
    for entry in range(listed):
        prefetch(table, home(table, keys[min(entry + PREFETCH_DISTANCE, listed - 1)]))
        key = keys[entry]
        at = place_of(table, key)
        before = table[at + 1]
        table[at], table[at + 1] = key, before + amounts[entry]
        new += before == 0
        if before < min_count <= before + amounts[entry] and places[entry, 0] >= 0:
            keys[reached], places[reached, 0], places[reached, 1] = key, places[entry, 0], places[entry, 1]
            reached += 1
    return new, places[:reached], keys[:reached].copy()


@kernel
def spell(
    ids: lx.Ints, runs: lx.Ints, codes: lx.Codes, spans: lx.Ints, delimiter: lx.Codes
) -> tuple[lx.Codes, lx.Ints]:
    """The words from each run's first token to its last, with the delimiter between; and the span of each run."""
    spelt, places = np.empty(len(runs) * MAX_PHRASE_CHARACTERS, np.uint32), np.empty((len(runs), 2), np.int32)
    size = 0
    for run in range(len(runs)):
        places[run, 0] = size
        for token in range(runs[run, 0], runs[run, 1] + 1):
            if token > runs[run, 0]:
                size = _append(spelt, size, delimiter, 0, len(delimiter))
            size = _append(spelt, size, codes, spans[ids[token], 0], spans[ids[token], 1])
        places[run, 1] = size
    return spelt[:size].copy(), places


@kernel
def still_counted(
    codes: lx.Codes, spans: lx.Ints, hashes: lx.Longs, table: Table
) -> tuple[lx.Codes, lx.Ints, lx.Longs]:
    kept_codes, kept_spans, kept_hashes = np.empty_like(codes), np.empty_like(spans), np.empty_like(hashes)
    size = count = 0
    for entry in range(len(hashes)):
        if value_of(table, hashes[entry]):
            kept_hashes[count], kept_spans[count, 0] = hashes[entry], size
            kept_spans[count, 1] = size = _append(kept_codes, size, codes, spans[entry, 0], spans[entry, 1])
            count += 1
    return kept_codes[:size].copy(), kept_spans[:count].copy(), kept_hashes[:count].copy()


@helper
def _append(target: lx.Codes, size: int, source: lx.Codes, start: int, end: int) -> int:
    for at in range(start, end):
        target[size + at - start] = source[at]
    return int64(size + end - start)
