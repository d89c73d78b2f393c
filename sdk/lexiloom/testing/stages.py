"""The contracts of tokenizers and filters."""

import operator
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.testing.base import Contract, awkward_text, check, sample_lines

_TEXTS = st.lists(awkward_text, max_size=5)


class _StageContract(Contract):
    def make(self) -> lx.Tokenizer:
        return lx.tokenizer(self.spec)

    def test_a_batch_equals_its_texts_alone(self) -> None:
        tokenizer = self.make()

        def test(texts: list[str]) -> None:
            alone = list(map(tokenizer.tokenize, texts))
            together = tokenizer.tokenize_batch(texts).tokens_by_row()
            check(
                together == alone, f"A batch gives {together}, but its texts give {alone}. No text may affect another."
            )

        self.for_all(_TEXTS, test)

    def test_it_survives_saving_and_pickling(self, tmp_path: Path) -> None:
        tokenizer = self.make()
        tokenizer.save(tmp_path / "saved.loom")
        copies = [lx.tokenizer(tmp_path / "saved.loom"), pickle.loads(pickle.dumps(tokenizer))]
        advice = "A saved copy gives other tokens. Depend only on the options, and read files through `resources`."
        self.for_all(
            awkward_text, lambda text: check(all(c.tokenize(text) == tokenizer.tokenize(text) for c in copies), advice)
        )

    def test_threads_can_share_it(self) -> None:
        tokenizer = self.make()
        self.check_threads(lambda texts: list(map(tokenizer.tokenize, texts)), operator.eq)

    def test_it_can_be_cancelled(self) -> None:
        tokenizer = self.make()
        self.check_cancel(lambda: tokenizer.words_batch(sample_lines()))


class TokenizerContract(_StageContract):
    """Set `slices = False` if a token's text may differ from its place in the original, as `##ing` does."""

    slices = True

    def test_offsets_point_into_the_text(self) -> None:
        tokenizer = self.make()

        def test(text: str) -> None:
            tokens = tokenizer.tokenize(text)
            for word, start, end in tokens:
                check(word, f"{text!r} gives an empty token. Leave those out.")
                check(0 <= start <= end <= len(text), f"{word!r} lies outside {text!r}. Count code points, not bytes.")
                check(
                    text[start:end] == word or not self.slices,
                    f"The token {word!r} points to {text[start:end]!r} in {text!r}. Count code points in the text as it"
                    " was given; or, if tokens are not slices by design, set `slices = False`.",
                )

        self.for_all(awkward_text, test)

    def test_it_finds_tokens(self) -> None:
        tokenizer = self.make()
        check(any(tokenizer.words_batch([*sample_lines(9), "a1 #b, 2!"])), "It finds no token in ordinary text.")
        check(tokenizer.tokenize("") == [], "An empty text must give no tokens.")


class FilterContract(_StageContract):
    def make(self) -> lx.Tokenizer:
        with suppress(lx.SpecError):  # A filter by part of speech needs a tokenizer that tags.
            return lx.tokenizer(f"whitespace | {self.spec}")
        return lx.tokenizer(f"words | {self.spec}")

    def test_its_answer_depends_on_the_token_alone(self) -> None:
        worker = self.make().extension
        method: Callable[[str], object]
        kind: type
        if isinstance(worker, lx.Rewriter):
            method, kind = worker.rewrite, str
        else:
            method, kind = (
                worker.keep_tag if isinstance(worker, lx.TagDropper) else lx.require(worker, lx.Dropper).keep,
                bool,
            )

        def test(token: str) -> None:
            first = method(token or "a")
            check(isinstance(first, kind), f"It must return a {kind.__name__}, and gave {first!r} for {token!r}.")
            check(
                all(method(token or "a") == first for _ in range(9)),
                f"It changed its answer for {token!r}, but is asked only once a batch.",
            )

        self.for_all(awkward_text, test)

    def test_offsets_survive_a_rewrite_of_the_text(self) -> None:
        if not isinstance(self.make().extension, lx.Rewriter):
            return
        tokenizer = lx.tokenizer(f"{self.spec} | whitespace")
        advice = (
            "Before the tokenizer, its offsets leave the text. Rewrite each part of a text without regard to the rest."
        )
        self.for_all(
            awkward_text,
            lambda text: check(all(0 <= t.start <= t.end <= len(text) for t in tokenizer.tokenize(text)), advice),
        )
