"""fastText is word2vec in which a word's input is the mean of its own row and of its n-grams' rows."""

import numpy as np

import lexiloom as lx
from lexiloom_plugins.word2vec.defaults import is_chinese, is_small
from lexiloom_plugins.word2vec.fasttext import FastTextOptions
from lexiloom_plugins.word2vec.fasttext.hashing import hash_words
from lexiloom_plugins.word2vec.fasttext.ngrams import Ngrams, Tables, positions_in
from lexiloom_plugins.word2vec.inputs import Parts
from lexiloom_plugins.word2vec.trainer import Word2VecTrainer

# Most Chinese words have two characters, so n-grams of three or more could never be shared through one of them.
_LENGTHS, _CHINESE_LENGTHS = (3, 6), (1, 2)
_SMALL_CHINESE_CAP = 5


def train(source: lx.Source, options: FastTextOptions) -> lx.Model:
    if source.start_from and lx.find(source.start_from, Ngrams) is None:
        raise lx.OptionError(
            "start_from has no n-grams, so fasttext cannot train it further. Use its .bin file, or train word2vec."
        )
    earlier = source.start_from and lx.require(source.start_from, Ngrams).tables
    corpus = source.tokenize(options.min_count, options.threads)
    size, dim = len(corpus.words), options.dim
    chinese = is_chinese(corpus)
    min_n, max_n = _lengths(options, chinese)
    cap = options.ngram_cap or 0
    if options.ngram_cap is None and chinese and is_small(corpus.tokens) and not earlier:
        cap = _SMALL_CHINESE_CAP
    # With some twenty n-grams in each word, CBOW learns little but spelling from a small corpus.
    mode = options.mode if chinese else options.mode or "skipgram"
    source.check_room(memory=40 * (max_n - min_n + 1) * sum(map(len, corpus.words)))
    offsets, hashes = hash_words(corpus.words, min_n, max_n)
    buckets = hashes % np.uint32(options.buckets)
    kept = np.zeros(0, np.uint32)
    if earlier:  # All of Facebook's buckets stay, so that its vectors for unknown words stay as they were.
        kept = np.arange(earlier.buckets, dtype=np.uint32) if earlier.used is None else earlier.used
    used = _distinct(np.concatenate([buckets, kept]))
    ngrams = positions_in(used, buckets)
    places = _places_by_first_use(ngrams, len(used))

    trainer = Word2VecTrainer(
        source, corpus, options.replace(min_n=min_n, max_n=max_n, ngram_cap=cap, mode=mode), extra_rows=len(used)
    )
    if earlier:
        trainer.inputs[size:] = 0  # A new bucket was a row of zeros until now.
        trainer.inputs[corpus.earlier_rows, :dim] = earlier.word_rows[: len(corpus.earlier_rows)]
        trainer.inputs[size + places[positions_in(used, kept)], :dim] = earlier.ngram_rows
    rows = np.insert(size + places[ngrams], offsets[:-1], np.arange(size)).astype(np.int32)
    parts = Parts(offsets + np.arange(size + 1), rows)
    if cap:
        parts = parts._replace(shares=capped_shares(corpus.counts, offsets, cap))
    learned = trainer.run("fasttext", parts, extra_order=places)

    arrays = {"word_rows": learned.inputs[:size], "ngram_rows": learned.inputs[size:], "used": used}
    arrays |= learned.arrays
    if not earlier or earlier.hashes is not None:  # Facebook's files do not say which n-grams were trained.
        arrays["hashes"] = _distinct(hashes)
    vectors, _ = Tables.of(arrays, learned.options.to_dict()).compose(corpus.words, np.arange(size, dtype=np.int32))
    return corpus.model(vectors, "fasttext", learned.options, learned.losses, arrays, learned.measures)


def capped_shares(counts: lx.Longs, offsets: lx.Longs, cap: int) -> lx.Floats:
    """For each word in turn, the shares of its changes that its own row takes, and then each of its n-grams' rows.

    In a small corpus one common word can outnumber all the others that have its n-grams. It then fills those rows with
    its own meaning, and rare words that are spelt like it become its neighbours. So the n-grams of a word with a count
    c take only min(1, cap / c) of each change, and its own row takes the rest.
    """
    ngrams = np.diff(offsets)
    shared = np.minimum(cap / counts, 1)
    own = 1 + ngrams * (1 - shared)
    return np.insert(np.repeat(shared, ngrams), offsets[:-1], own).astype(np.float32)


def _places_by_first_use(ngrams: lx.Longs, rows: int) -> lx.Longs:
    """Where each row stands during training.

    The commonest words come first, so their n-grams fill few pages of memory, and a rare word's own lie side by side.
    """
    first_use = np.full(rows, len(ngrams))
    np.minimum.at(first_use, ngrams, np.arange(len(ngrams)))
    places = np.empty(rows, np.int64)
    places[np.argsort(first_use, kind="stable")] = np.arange(rows)
    return places


def _lengths(options: FastTextOptions, chinese: bool) -> tuple[int, int]:
    shortest, longest = _CHINESE_LENGTHS if chinese else _LENGTHS
    min_n = options.min_n or min(shortest, options.max_n or shortest)
    return min_n, options.max_n or max(longest, min_n)


def _distinct(values: lx.Codes) -> lx.Codes:
    ascending = np.sort(values)
    return np.compress(np.diff(ascending, prepend=-1) != 0, ascending)
