"""Fitting a tokenizer to a corpus, beside jieba: names, word F1, speed and memory."""

import re
import sys
import tomllib
from collections.abc import Iterator
from itertools import accumulate, pairwise

import lexiloom as lx
from benchmarks.harness import (
    DATA,
    LEXILOOM,
    ROOT,
    best_seconds,
    lines_of,
    print_table,
    run_measured,
    run_process,
    scratch,
    unpacked,
)

GOLD_FILES = {"zhuxian": "zhuxian_train.wordpos", "pku": "pku_test_gold.utf8", "as": "as_testing_gold.utf8"}


def gold_words(name: str) -> list[list[str]]:
    lines = lines_of(f"eval/segmentation/{GOLD_FILES[name]}")
    return [[re.sub(r"_[A-Z]+$", "", word) for word in line.split()] for line in lines if line.strip()]


def raw_text(name: str) -> list[str]:
    return list(map("".join, gold_words(name))) if name in GOLD_FILES else lines_of(f"corpora/{name}.txt")


def word_f1(tokenizer: lx.Tokenizer, gold: list[list[str]], punctuation: bool = True) -> float:
    """As in the SIGHAN bakeoffs, a word is right if it starts and ends in the right places."""
    right = total = 0
    for words, tokens in zip(gold, tokenizer.tokenize_batch(map("".join, gold)).tokens_by_row(), strict=True):
        places = zip(words, pairwise([0, *accumulate(map(len, words))]), strict=True)
        expected, found = (
            {span for word, span in spans if punctuation or re.search(r"\w", word)}
            for spans in (places, [(word, (start, end)) for word, start, end in tokens])
        )
        right, total = right + len(expected & found), total + len(expected) + len(found)
    return 2 * right / total


def whole_names(tokenizer: lx.Tokenizer, novel: str, lines: list[str]) -> tuple[float, float]:
    """The share of the main names' occurrences that are a token, with and without those in a fuller name's token."""
    listed = tomllib.loads((ROOT / "benchmarks/main_names.toml").read_text(encoding="utf-8"))[novel]
    text, tokens = "\n".join(lines), tokenizer.tokenize_batch(lines).words()
    main, fuller = set(listed["main"].split()), listed["fuller"].split()
    occurrences = sum(map(text.count, main))
    alone = sum(token in main for token in tokens)
    inside = sum(tokens.count(longer) * sum(name in longer for name in main) for longer in fuller)
    return (alone + inside) / occurrences, alone / occurrences


def run() -> None:
    print_table(["main names cut whole (alone)", "jieba", "`train jieba`", "fitted default"], _name_rows())
    print_table(["word F1", "jieba", "`train jieba`", "`words`", "`train words`"], _f1_rows())
    print_table(["`train words`", "corpus", "fitting", "whole command", "peak memory"], _speed_rows())
    print_table(["default word2vec on sanguo", "whole process"], _training_rows())


def _name_rows() -> Iterator[list[str]]:
    for novel in ("sanguo", "xiyouji", "zhuxian"):
        lines = raw_text(novel)
        tokenizers = lx.tokenizer("jieba"), lx.train("jieba", lines), lx.default_tokenizer(lines)
        yield [novel, *("{:.3f} ({:.3f})".format(*whole_names(each, novel, lines)) for each in tokenizers)]


def _f1_rows() -> Iterator[list[str]]:
    """`words` drops punctuation, so it is scored only where that is left aside."""
    for name, title in (("zhuxian", "Zhuxian"), ("pku", "PKU"), ("as", "Academia Sinica, punctuation aside")):
        gold, lines = gold_words(name), raw_text(name)
        tokenizers = [lx.tokenizer("jieba"), lx.train("jieba", lines)]
        if name == "as":
            tokenizers += [lx.tokenizer("words"), lx.train("words", lines)]
        scores = [f"{word_f1(each, gold, punctuation=name != 'as'):.3f}" for each in tokenizers]
        yield [title, *scores, *[""] * (4 - len(scores))]


def _speed_rows() -> Iterator[list[str]]:
    """zh_reviews and zh_wiki are larger than the sample, and the rate is the corpus's size over the time."""
    for name in ("sanguo", "zh_news", "zh_reviews", "zh_wiki"):
        path = unpacked(f"corpora/{name}.txt")
        megabytes = path.stat().st_size / 1e6
        seconds = best_seconds({"": lambda path=path: lx.train("words", path)}, 2)[""]
        whole, peak = run_measured([LEXILOOM, "train", "words", path, "-o", scratch("words.loom")])
        yield [name, f"{megabytes:.1f} MB", f"{megabytes / seconds:.1f} MB/s", f"{whole:.2f} s", f"{peak:.0f} MB"]


def _training_rows() -> Iterator[list[str]]:
    novel = DATA / "corpora/sanguo.txt"
    peer = [sys.executable, "-m", "benchmarks.gensim_train", novel, scratch("gensim.kv"), '{"jieba": true}']
    command = [LEXILOOM, "train", "word2vec", novel, "-o", scratch("ours.loom")]
    rounds = [[run_process(each)[0] for each in (peer, command)] for _ in range(2)]
    theirs, ours = map(min, zip(*rounds, strict=True))  # The best leaves out a first run's compiling.
    yield ["jieba + gensim", f"{theirs:.2f} s"]
    yield ["lexiloom, fitting included", f"{ours:.2f} s ({theirs / ours:.1f}x)"]
