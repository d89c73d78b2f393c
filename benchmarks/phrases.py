"""Phrases on one thread, in millions of words a second.

From tokens, each tool is given its own form of them: lists of strings for gensim, and arrays for us. From text, it also
splits lines at spaces, and applying ends with lists of strings.
"""

from collections.abc import Iterator

import lexiloom as lx
from benchmarks.harness import best_seconds, lines_of, print_table

_LINES = 80_000


def run() -> None:
    from gensim.models.phrases import Phrases

    lines = lines_of("corpora/en.txt")[:_LINES]
    sentences, batches = list(map(str.split, lines)), list(lx.Source(lines, "whitespace").batches())
    millions = sum(map(len, sentences)) / 1e6

    class AlreadyCut(lx.Source):
        def batches(self, threads: int | None = None) -> Iterator[lx.TokenBatch]:
            return iter(batches)

    def learn(source: type[lx.Source]) -> lx.Tokenizer:
        trainer = lx.registry().trainer("phrases")
        with lx.watch(lambda event: None):
            trained = trainer.train(source(lines, "whitespace"), trainer.options.parse({"threads": 1}, "phrases"))
        return lx.require(trained, lx.Tokenizer)

    # gensim scores its pairs when it is frozen, which also makes it quicker to apply.
    learned = []
    theirs = best_seconds({"learn, from tokens": lambda: learned.append(Phrases(sentences).freeze())}, 1)
    frozen, tokenizer = learned[0], learn(lx.Source)
    theirs |= best_seconds({"apply, from tokens": lambda: [frozen[sentence] for sentence in sentences]}, 1)
    splitting = best_seconds({"": lambda: sum(map(len, map(str.split, lines)))}, 1)[""]
    theirs |= {step.replace("tokens", "text"): seconds + splitting for step, seconds in theirs.items()}
    stage = lx.require(tokenizer, lx.Joiner)
    ours = best_seconds(
        {
            "learn, from tokens": lambda: learn(AlreadyCut),
            "learn, from text": lambda: learn(lx.Source),
            "apply, from tokens": lambda: list(map(stage.join, batches)),
            "apply, from text": lambda: tokenizer.words_batch(lines, threads=1),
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
