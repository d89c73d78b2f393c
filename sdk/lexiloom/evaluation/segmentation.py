"""Word segmentation, scored as in the SIGHAN bakeoffs: a word is right if it starts and ends in the right places."""

from itertools import accumulate, pairwise

from lexiloom.base.errors import InputError
from lexiloom.evaluation.score import Score, f1_score
from lexiloom.evaluation.sets import TestSet
from lexiloom.tokens.tokenizer import Tokenizer


def segmentation(tokenizer: Tokenizer, gold: TestSet) -> Score:
    """Coverage is the share of characters that stand in some token: a tokenizer may drop punctuation."""
    sentences = [words for words in map(str.split, gold.lines) if words]
    if not any(len(words) > 1 for words in sentences):
        raise InputError(f"{gold.name} has no spaces between words. Give the segmented (gold) file.")
    right = found = covered = 0
    rows = tokenizer.tokenize_batch(map("".join, sentences)).tokens_by_row()
    for words, tokens in zip(sentences, rows, strict=True):
        spans = {(start, end) for _, start, end in tokens}
        right += len(spans & set(pairwise([0, *accumulate(map(len, words))])))
        found += len(spans)
        covered += len({at for start, end in spans for at in range(start, end)})
    characters = sum(len(word) for words in sentences for word in words)
    return f1_score("segmentation", right, found, sum(map(len, sentences)), covered, characters)
