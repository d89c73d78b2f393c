"""The contract of methods that fit a classifier."""

import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.testing.base import TOPICS, Contract, awkward_text, check, sample_lines

_LABEL_OF = {word: label for label, topic in zip(["animal", "colour", "城市"], TOPICS, strict=True) for word in topic}
_TEXTS = st.lists(st.lists(st.sampled_from(list(_LABEL_OF)) | awkward_text, max_size=6).map(" ".join), max_size=5)
_fitted: dict[type, Any] = {}


def _labels(texts: list[str]) -> list[str]:
    return [_LABEL_OF[text.split()[0]] for text in texts]


class PredictorContract(Contract):
    """`spec` is the method's name. `options` should let it learn three plain topics from 300 short texts, quickly."""

    options: ClassVar[Mapping[str, Any]] = {}
    examples = 25
    tolerance = 1e-5
    """How far a probability may move between a text alone and in a batch."""

    def make(self, **more: Any) -> Any:
        names = {field.name for field in lx.registry().predictor(self.name).options.fields()}
        repeatable = {"threads": 1} if "threads" in names else {}
        texts = sorted(sample_lines(300), key=lambda text: _labels([text]))
        return lx.fit(self.name, texts, labels=_labels(texts), **{**repeatable, **self.options, **more})

    def test_it_learns_plain_topics(self) -> None:
        texts = sample_lines(360)[300:]
        right = np.mean(np.array(self._shared.predict(texts)) == _labels(texts))
        check(right > 0.9, f"It gets only {right:.0%} of plain topics right. Are its columns in the order of `labels`?")

    def test_a_batch_equals_its_texts_alone(self) -> None:
        classifier = self._shared

        def test(texts: list[str]) -> None:
            matrix = classifier.probabilities(texts, report=bool)
            check(((matrix >= 0) & (matrix <= 1 + 1e-4)).all(), f"{texts} gives probabilities outside 0 to 1.")
            for text, row, label in zip(texts, matrix, classifier.predict(texts, report=bool), strict=True):
                alone = classifier.probabilities([text], report=bool)[0]
                check(self._same(row, alone), f"{text!r} has other probabilities in a batch. Mask any padding.")
                share = row[classifier.labels.index(label)] if label else 0
                check(self._same(share, row.max()), f"For {text!r}, predict does not give the likeliest label.")

        self.for_all(_TEXTS, test)

    def test_it_survives_saving(self, tmp_path: Path) -> None:
        path = tmp_path / ("saved" if lx.registry().predictor(self.name).folder else "saved.loom")
        self._shared.save(path)
        opened = lx.require(lx.load(path), lx.Classifier)
        check(opened.labels == self._shared.labels, "The saved classifier has other labels.")
        check(self._agrees(opened), "The saved classifier gives other answers. Put all that it needs in `arrays`.")

    def test_it_survives_pickling(self) -> None:
        copy = pickle.loads(pickle.dumps(self._shared))
        check(self._agrees(copy), "A pickled copy, as in a worker, gives other answers.")

    def test_it_is_the_same_each_time(self) -> None:
        advice = "A second one gives other answers. Draw random numbers only from a generator of your own, with a seed."
        check(self._agrees(self.make()), advice)

    def test_threads_can_share_it(self) -> None:
        self.check_threads(self._shared.probabilities, self._same)

    def test_fitting_reports_progress_and_can_be_cancelled(self) -> None:
        self.check_cancel(self.make, sdk_stages={"Tokenizing", "Predicting", "Embedding texts"})

    @property
    def _shared(self) -> Any:
        """One for all the tests of a class, since it may be slow to fit."""
        if type(self) not in _fitted:
            _fitted[type(self)] = self.make()
        return _fitted[type(self)]

    def _agrees(self, other: lx.Classifier) -> bool:
        texts = [*sample_lines(5), "cat red 北京"]
        return self._same(other.probabilities(texts), self._shared.probabilities(texts))

    def _same(self, first: Any, second: Any) -> bool:
        return bool(np.allclose(first, second, rtol=0, atol=self.tolerance))
