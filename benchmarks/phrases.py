"""Phrases on one thread, in millions of words a second. Each tool starts from lines, and splits them at spaces."""

import lexiloom as lx
from benchmarks.harness import best_seconds, lines_of, print_table

_LINES = 80_000


def run() -> None:
    from gensim.models.phrases import Phrases

    lines = lines_of("corpora/en.txt")[:_LINES]
    millions = sum(line.count(" ") + 1 for line in lines) / 1e6
    learned: list[Phrases] = []

    def learn() -> lx.Tokenizer:
        trained = lx.train("phrases", lines, tokenizer="whitespace", threads=1, progress=lambda event: None)
        return lx.require(trained, lx.Tokenizer)

    ours = learn()
    # gensim has learned its counts once it is made, but scores them only when it is frozen.
    theirs = best_seconds({"learn": lambda: learned.append(Phrases(map(str.split, lines)).freeze())}, 1)
    (frozen,) = learned
    theirs |= best_seconds({"apply": lambda: [frozen[line.split()] for line in lines]}, 1)
    seconds = best_seconds(
        {
            "learn": learn,
            "arrays": lambda: list(ours.map_batches(len, lines, threads=1)),
            "lists": lambda: ours.words_batch(lines, threads=1),
        },
        3,
    )
    steps = [
        ("learn", "learn", "learn"),
        ("apply, as arrays", "apply", "arrays"),
        ("apply, as lists", "apply", "lists"),
    ]
    rows = [
        (step, f"{millions / theirs[peer]:.2f}", f"{millions / seconds[own]:.1f} ({theirs[peer] / seconds[own]:.1f}x)")
        for step, peer, own in steps
    ]
    print_table(["step", "gensim", "lexiloom"], rows)
    sample = lines[::20]
    same = ours.words_batch(sample) == [frozen[line.split()] for line in sample]
    print(f"{millions:.1f} million words. The results are {'the same' if same else 'DIFFERENT'}.")
