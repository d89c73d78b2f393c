"""The contracts of pretrained embedders and of trainers."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.testing.base import TOPICS, Contract, awkward_text, check, raising, sample_lines

_WORDS = st.sampled_from([word for topic in TOPICS for word in topic])
_TEXTS = st.lists(st.lists(_WORDS | awkward_text, max_size=6).map(" ".join), max_size=5)
_made: dict[type, Any] = {}


class EmbedderContract(Contract):
    examples = 25

    def make(self) -> Any:
        return lx.embedder(self.spec)

    def test_it_gives_a_float32_row_for_each_text(self) -> None:
        embedder = self._shared

        def test(texts: list[str]) -> None:
            vectors = embedder.embed(texts, on_empty="zeros")
            expected = (len(texts), embedder.dim), np.float32
            check(
                (vectors.shape, vectors.dtype) == expected, f"Expected {expected}, not {vectors.shape} {vectors.dtype}."
            )
            check(np.isfinite(vectors).all(), f"{texts} gives NaN. Look for a division by a length of zero.")

        self.for_all(_TEXTS, test)

    def test_a_batch_equals_its_texts_alone(self) -> None:
        embedder = self._shared

        def test(texts: list[str]) -> None:
            for text, row in zip(texts, embedder.embed(texts, on_empty="zeros"), strict=True):
                advice = f"{text!r} has another vector in a batch. Mask any padding, or state a wider `tolerance`."
                check(self._same(row[None], embedder.embed([text], on_empty="zeros")), advice)

        self.for_all(_TEXTS, test)

    def test_a_text_with_no_token_is_never_a_silent_vector(self) -> None:
        with raising(lx.EmptyTextError, "An empty text got a vector. Give it a row of zeros in `embed_batch`."):
            self._shared.embed([TOPICS[0][0], ""])

    def test_it_survives_pickling(self) -> None:
        embedder, texts = self._shared, sample_lines(5)
        copy = pickle.loads(pickle.dumps(embedder))
        check(
            self._same(copy.embed(texts), embedder.embed(texts)), "A pickled copy, as in a worker, gives other vectors."
        )

    def test_it_is_the_same_each_time(self) -> None:
        texts = sample_lines(5)
        advice = "A second one gives other vectors. Draw random numbers only from a generator of your own, with a seed."
        check(self._same(self.make().embed(texts), self._shared.embed(texts)), advice)

    def test_threads_can_share_it(self) -> None:
        self.check_threads(self._shared.embed, self._same)

    def test_it_can_be_cancelled(self) -> None:
        embedder = self._shared
        self.check_cancel(lambda: embedder.embed(sample_lines(20)))

    @property
    def _shared(self) -> Any:
        """One for all the tests of a class, since it may be slow to make."""
        if type(self) not in _made:
            _made[type(self)] = self.make()
        return _made[type(self)]

    def _same(self, first: lx.Floats, second: lx.Floats) -> bool:
        """A cosine of 1 - t is a distance of sqrt(2 t) between unit vectors."""
        allowed = (2 * getattr(self._shared, "tolerance", 1e-6)) ** 0.5 * np.linalg.norm(first, axis=1)
        return bool((np.linalg.norm(first - second, axis=1) <= allowed).all())


class TrainerContract(EmbedderContract):
    """`spec` is the trainer's name. `options` should make a run on a few thousand words quick."""

    options: ClassVar[Mapping[str, Any]] = {}

    def make(self, **more: Any) -> Any:
        names = {field.name for field in lx.registry().trainer(self.name).options.fields()}
        repeatable = {"threads": 1} if "threads" in names else {}
        return lx.train(self.name, sample_lines(), checkpoint=False, **{**repeatable, **self.options, **more})

    def test_it_survives_saving(self, tmp_path: Path) -> None:
        trained, texts = self._shared, sample_lines(5)
        trained.save(tmp_path / "saved")
        advice = "The saved model gives other vectors. Put all that it needs in its `arrays` and options."
        check(self._same(lx.load(tmp_path / "saved").embed(texts), trained.embed(texts)), advice)

    def test_training_reports_progress_and_can_be_cancelled(self) -> None:
        corpus_events: list[lx.Progress] = []
        with lx.watch(corpus_events.append):
            lx.Source(sample_lines()).tokenize()
        self.check_cancel(self.make, sdk_stages={event.stage for event in corpus_events})
