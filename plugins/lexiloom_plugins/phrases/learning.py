"""`train phrases`: scoring the pairs that were counted.

For words a and b, with V distinct words and pairs among N words:

    default (Mikolov et al. 2013)   (count(a b) - min_count) / (count(a) count(b)) * V
    npmi (Bouma 2009)               ln(p(a b) / (p(a) p(b))) / -ln p(a b), where p is a count over N
"""

import math

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, int64, kernel
from lexiloom_plugins.phrases import LearningOptions
from lexiloom_plugins.phrases.counting import Counts
from lexiloom_plugins.phrases.hashing import Rules, Table, hash_slice, is_among, value_of
from lexiloom_plugins.phrases.joining import PhraseColumns


def train(source: lx.Source, options: LearningOptions) -> lx.Tokenizer:
    tokenizer = source.pipeline()
    connectors = list(dict.fromkeys(map(tokenizer.normalize, options.connector_words)))
    rules = Rules.of(options.delimiter, connectors)
    counts = Counts(options.delimiter, rules, options.min_count, options.max_vocab_size)
    came_cut = False
    for tokens in source.batches(options.threads):
        counts.add(tokens)
        came_cut = tokens.spans is tokens.texts.spans  # Lists of tokens have no text around them.
    if not counts.words:
        raise lx.TrainingError(f"The corpus has no words for {tokenizer.spec}.")
    if came_cut and source.tokenizer is None:
        tokenizer = lx.tokenizer("whitespace", plugins=source.plugins)
    phrases = _best_phrases(counts, rules, options)
    lx.advance(lx.Progress("Scoring phrases", 1, 1, notice=_summary(phrases, counts)))
    settings = {"delimiter": options.delimiter, "connector_words": connectors}
    return source.with_tokenizer(tokenizer).followed_by("phrases", settings, phrases.as_resources())


def _best_phrases(counts: Counts, rules: Rules, options: LearningOptions) -> PhraseColumns:
    delimiter = lx.TextBatch([options.delimiter]).codes
    scoring = options.scoring == "npmi", options.min_count, counts.size, counts.words
    phrases = PhraseColumns()
    for done, (codes, spans, hashes) in enumerate(counts.frequent):
        lx.advance(lx.Progress("Scoring phrases", done, len(counts.frequent)))
        found = score_splits(
            codes, spans, hashes, counts.table, delimiter, rules.connectors, scoring, options.least_score
        )
        if found:
            starts, ends, first_lengths, last_lengths, occurrences, scores = zip(*found, strict=True)
            text = codes.tobytes().decode("utf-32-le", "surrogatepass")
            phrases.texts += [text[start:end] for start, end in zip(starts, ends, strict=True)]
            phrases.first_lengths += first_lengths
            phrases.last_lengths += last_lengths
            phrases.occurrences += occurrences
            phrases.scores += scores
    return phrases


def _summary(phrases: PhraseColumns, counts: Counts) -> str:
    summary = "Found no phrases. Lower min_count or threshold, or use more text."
    if phrases.texts:
        commonest = [phrases.texts[number] for number in np.argsort(phrases.occurrences)[::-1][:3]]
        summary = f"Found {len(phrases.texts):,} phrases, such as {', '.join(commonest)}."
    if counts.forgotten_below:
        summary += (
            f" To stay within max_vocab_size, pairs seen fewer than {counts.forgotten_below:,} times were forgotten"
            " on the way."
        )
    return summary


@kernel
def score_splits(
    codes: lx.Codes,
    spans: lx.Ints,
    hashes: lx.Longs,
    counts: Table,
    delimiter: lx.Codes,
    connectors: lx.Longs,
    scoring: tuple[bool, int, int, int],
    threshold: float,
) -> list[tuple[int, int, int, int, int, float]]:
    """Each way to divide a spelling into a first word, connectors and a last word that scores above the threshold.

    It gives the start, the end, the lengths of the first and last words, the count and the score.
    """
    found = []
    for entry in range(len(spans)):
        start, end, together = int64(spans[entry, 0]), int64(spans[entry, 1]), value_of(counts, hashes[entry])
        for first_end in range(start + 1, end):
            if not _has_at(codes, first_end, end, delimiter):
                continue
            first, last_start = value_of(counts, hash_slice(codes, start, first_end)), first_end + len(delimiter)
            while first and last_start < end:
                last = value_of(counts, hash_slice(codes, last_start, end))
                score = _score(first, last, together, scoring) if last else -math.inf
                if score > threshold:
                    found.append((start, end, first_end - start, end - last_start, together, score))
                last_start = _past_connector(codes, last_start, end, delimiter, connectors)
    return found


@helper
def _score(first: int, last: int, together: int, scoring: tuple[bool, int, int, int]) -> float:
    is_npmi, min_count, distinct, words = scoring
    if is_npmi:
        return math.log(together / words / (first / words * (last / words))) / -math.log(together / words)
    return float((together - min_count) / (np.float64(first) * last) * distinct)


@helper
def _has_at(codes: lx.Codes, at: int, end: int, delimiter: lx.Codes) -> bool:
    matched = 0
    while matched < len(delimiter) and at + matched < end and codes[at + matched] == delimiter[matched]:
        matched += 1
    return matched == len(delimiter)


@helper
def _past_connector(codes: lx.Codes, start: int, end: int, delimiter: lx.Codes, connectors: lx.Longs) -> int:
    """Where the next word starts if a connector starts here, or else `end`."""
    if len(connectors):
        for at in range(start + 1, end):
            if _has_at(codes, at, end, delimiter) and is_among(hash_slice(codes, start, at), connectors):
                return at + len(delimiter)
    return end
