"""Phrases on one thread, in millions of words a second.

From text, each tool starts with lines and splits them at spaces. From tokens, it starts and ends with its own form of
them: lists of strings for gensim, and arrays for us.
"""

import lexiloom as lx
from benchmarks.harness import best_seconds, lines_of, print_table

_LINES = 80_000


def run() -> None:
    from gensim.models.phrases import Phrases

    lines = lines_of("corpora/en.txt")[:_LINES]
    sentences = list(map(str.split, lines))
    batches = list(lx.tokenizer("whitespace").map_batches(lambda tokens: tokens.select(bool), lines))
    millions = sum(map(len, sentences)) / 1e6

    def learn() -> lx.Tokenizer:
        trained = lx.train("phrases", lines, tokenizer="whitespace", threads=1, progress=lambda event: None)
        return lx.require(trained, lx.Tokenizer)

    # gensim scores its pairs when it is frozen, which also makes it quicker to apply.
    learned = []
    theirs = best_seconds({"learn, from text": lambda: learned.append(Phrases(map(str.split, lines)).freeze())}, 1)
    frozen, tokenizer = learned[0], learn()
    theirs |= best_seconds(
        {
            "apply, from tokens": lambda: [frozen[sentence] for sentence in sentences],
            "apply, from text to lists": lambda: [frozen[line.split()] for line in lines],
        },
        1,
    )
    stage = lx.require(tokenizer, lx.Joiner)
    ours = best_seconds(
        {
            "learn, from text": learn,
            "apply, from tokens": lambda: list(map(stage.join, batches)),
            "apply, from text to lists": lambda: tokenizer.words_batch(lines, threads=1),
        },
        3,
    )
    rows = [
        (step, f"{millions / theirs[step]:.2f}", f"{millions / seconds:.1f} ({theirs[step] / seconds:.1f}x)")
        for step, seconds in ours.items()
    ]
    print_table(["step", "gensim", "lexiloom"], rows)
    is_same = tokenizer.words_batch(lines[::20]) == [frozen[sentence] for sentence in sentences[::20]]
    print(f"{millions:.1f} million words. The results are {'the same' if is_same else 'DIFFERENT'}.")
