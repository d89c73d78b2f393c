"""The base of every predictor. A method writes one batch function, and inherits the rest."""

from __future__ import annotations

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Self

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError, OptionError, PluginError
from lexiloom.base.progress import Progress, ProgressCallback, advance, watch
from lexiloom.base.report import Report
from lexiloom.io.paths import StrPath
from lexiloom.prediction.examples import PredictionTask
from lexiloom.tokens.chunks import text_list

if TYPE_CHECKING:
    from lexiloom.io.loom import Loom, Training
    from lexiloom.io.tensors import Arrays
    from lexiloom.tokens.tokenizer import Tokenizer

Pairs = list[Any] | None
Reporter = Callable[[Report], object] | None

_NO_ANSWER = {"classification": "", "multilabel": "", "regression": math.nan}
_PAIR_NAMES = {"answering": "a question for each context", "choice": "a list of endings for each prompt"}


@checks_keywords
class Predictor(ABC):
    """Gives each text a label, a score, its entities, an answer or a choice, as its `task` says."""

    task: PredictionTask
    batch_size = 4096
    takes_pairs: bool | None = False
    """Whether each text comes with a second input. None if it may or may not."""
    tokenizer: Tokenizer | None = None
    training: Training | None = None
    """Set by `lx.fit`. Its `measures` are the scores on the held-back rows."""
    report = Report()
    _embedder_loom: Callable[[StrPath], Loom] | None = None

    @abstractmethod
    def predict_batch(self, texts: list[str], pairs: Pairs) -> list[Any]:
        """The answers for up to `batch_size` texts, with None for one that gives nothing to go on."""

    def arrays(self) -> Arrays:
        """All that `save` must store, besides the tokenizer, labels and options, for the spec's `restore`."""
        raise PluginError(f"{self!r} cannot be saved: it has no `arrays` method.")

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        """Override this for files that carry no tokenizer of their own."""
        raise OptionError(f"{self!r} cuts text as it did when it was fitted, so it takes no other tokenizer.")

    def predict(
        self,
        texts: Iterable[str],
        pairs: Iterable[Any] | None = None,
        *,
        report: Reporter = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> list[Any]:
        """An answer for each text. `pairs` are the second texts, the questions, or the lists of endings.

        A text that is blank, or has no known token, gets the label "", the score NaN, no entities or None. Such rows
        are counted in a notice, or listed for `report`.
        """
        answers: list[Any] = []
        with watch(progress, cancel):
            for some, their_pairs in self._batches(texts, pairs):
                found = self.predict_batch(some, their_pairs)
                if len(found) != len(some):
                    raise PluginError(f"{self!r} gave {len(found):,} answers for {len(some):,} texts.")
                answers += [answer if text.strip() else None for text, answer in zip(some, found, strict=True)]
            empty_rows = [row for row, answer in enumerate(answers) if answer is None]
            self._tell_empty(empty_rows, report)
        for row in empty_rows:
            answers[row] = [] if self.task == "tagging" else _NO_ANSWER.get(self.task)
        return answers

    def columns(self, texts: list[str], pairs: Pairs = None, *, report: Reporter = None) -> Mapping[str, list[Any]]:
        """`predict` as the new columns of a table. A row without an answer has empty cells."""
        answers = self.predict(texts, pairs, report=report)
        match self.task:
            case "regression":
                return {"prediction": [None if math.isnan(score) else round(score, 4) for score in answers]}
            case "tagging":
                fields = {"entities": "text", "labels": "label", "starts": "start", "ends": "end"}
                return {
                    name: [[getattr(entity, field) for entity in entities] for entities in answers]
                    for name, field in fields.items()
                }
            case "answering":
                return {
                    "prediction": [answer and answer.text for answer in answers],
                    "start": [answer and answer.start for answer in answers],
                    "end": [answer and answer.end for answer in answers],
                    "probability": [answer and round(answer.score, 4) for answer in answers],
                }
        chosen = zip(answers, pairs or (), strict=True)
        return {"prediction": answers, "ending": [None if at is None else endings[at] for at, endings in chosen]}

    def save(self, path: StrPath) -> None:
        """Save it, with its tokenizer, for `lx.load`."""
        from lexiloom.prediction.storage import SavedPredictor

        if self.training is None:
            raise PluginError(f"{self!r} was not made by lx.fit, so nothing says which method can open it again.")
        labels = getattr(self, "labels", [])
        saved = SavedPredictor(self.task, labels, self.arrays(), self.tokenizer, self.training, self.report)
        saved.write(path, self._embedder_loom)

    def _batches(self, texts: Iterable[str], pairs: Iterable[Any] | None) -> Iterator[tuple[list[str], Pairs]]:
        listed = text_list(texts)
        seconds = self._checked_pairs(pairs, len(listed))
        for start in range(0, len(listed), self.batch_size):
            advance(Progress("Predicting", start, len(listed), "texts"))
            rows = slice(start, start + self.batch_size)
            yield listed[rows], None if seconds is None else seconds[rows]
        advance(Progress("Predicting", len(listed), len(listed), "texts"))

    def _checked_pairs(self, pairs: Iterable[Any] | None, rows: int) -> Pairs:
        if pairs is None:
            if self.takes_pairs and rows:
                wanted = _PAIR_NAMES.get(self.task, "a second text for each text")
                raise OptionError(f"{self!r} needs {wanted}, as `pairs` (--pair).")
            return None
        if self.takes_pairs is False:
            raise OptionError(f"{self!r} takes single texts, and no `pairs` (--pair).")
        listed: list[Any] = [text_list(row) for row in pairs] if self.task == "choice" else text_list(pairs)
        if len(listed) != rows:
            raise InputError(f"There are {rows:,} texts and {len(listed):,} pairs. Give one for each text.")
        if self.task == "choice" and (short := [row for row, endings in enumerate(listed) if len(endings) < 2]):
            raise InputError(f"Prompt {short[0]} needs at least two endings to choose from.")
        return listed

    @staticmethod
    def _tell_empty(rows: list[int], report: Reporter) -> None:
        if report is not None:
            report(Report(unanswered_rows=tuple(rows)))
        elif rows:
            advance(Progress("Predicting", 1, 1, notice=Report(unanswered_rows=tuple(rows)).lines()[0]))

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<Predictor: {self.training.embedder if self.training else type(self).__name__}, {self.task}>"
