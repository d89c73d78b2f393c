"""A small application that passes `mypy --strict`: it answers a question with the nearest line of a help page."""

from typing import assert_type

import lexiloom as lx

HELP = ["Reset your password on the account page", "Shipping takes three days", "Refunds reach your card in a week"]


def answer(embedder: lx.Embedder, question: str) -> str:
    hits = lx.TextIndex(embedder, HELP).search(question, k=1)
    return hits[0].text


def suggest(embedder: lx.Embedder, text: str) -> list[str]:
    """Only some embedders can fill a mask, and `find` tells the type checker which this is."""
    filler = lx.find(embedder, lx.MaskFiller)
    return [token for token, _ in filler.fill_mask(text)] if filler else []


def show(event: lx.Progress) -> None:
    if event.done == event.total:
        print(event.stage)


def main() -> None:
    tokenizer = lx.tokenizer("words | lower")
    model = lx.require(lx.train("fasttext", HELP * 20, tokenizer=tokenizer, dim=16, progress=show), lx.Model)
    assert_type(tokenizer.tokenize("你好")[0].start, int)
    assert_type(model.similar("password"), list[tuple[str, float]])
    assert_type(model.embed(HELP), lx.Floats)
    try:
        model.index("pasword")
    except lx.UnknownWordError as error:
        print("Did you mean", error.suggestions[0])
    print(answer(model, "how long does shipping take"), suggest(model, "Shipping takes [MASK] days"))


if __name__ == "__main__":
    main()
