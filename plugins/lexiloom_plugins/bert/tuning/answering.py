"""Answers as spans of a context. The best span has the highest sum of its start's logit and its end's, in any window.

A window that does not hold the answer learns to point at its first token, [CLS].
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import lexiloom as lx
from lexiloom_plugins.bert.tuning.task import Lesson, ReadLogits, read_groups, softmax
from lexiloom_plugins.bert.tuning.windows import UNSPACED, Traced, Window, Windows

MAX_ANSWER = 30  # In tokens, as in BERT's own code for SQuAD.
_MAX_UNSPACED_ANSWER = 90  # A Chinese token is one character.


@dataclass(frozen=True)
class Answering:
    max_answer: int | None = None
    abstain: bool = False

    def lessons(self, examples: lx.Examples, windows: Windows, notes: list[str]) -> list[list[Lesson]]:
        contexts, lessons, too_long = windows.traced(examples.texts), [], 0
        for context, own, answers in zip(
            contexts, _lay_out(contexts, examples.pairs, windows), examples.targets, strict=True
        ):
            places = [_token_span(context, answer) for answer in answers]
            targets = [_target(window, places) for window in own]
            if own and answers and not np.any(targets):
                too_long += 1
                own, targets = [], []
            lessons.append(
                [Lesson([window.row], np.array(target)) for window, target in zip(own, targets, strict=True)]
            )
        if too_long:
            notes.append(f"No window holds the whole answer to some questions, {too_long:,} in all. Raise max_length.")
        return lessons

    def answers(self, texts: list[str], pairs: list[Any] | None, windows: Windows, read: ReadLogits) -> list[Any]:
        contexts = windows.traced(texts)
        laid_out = _lay_out(contexts, pairs, windows)
        logits = read_groups([[window.row for window in own] for own in laid_out], read)
        return [self._best(*each) if each[1] else None for each in zip(contexts, laid_out, logits, strict=True)]

    def _best(self, context: Traced, windows: list[Window], logits: list[lx.Floats]) -> lx.Answer:
        longest = self.max_answer or (_MAX_UNSPACED_ANSWER if UNSPACED.search(context.text) else MAX_ANSWER)
        spans, blanks = [], []
        for window, found in zip(windows, logits, strict=True):
            # The starts' logits and the ends', for [CLS] and then the context.
            both = found[np.r_[0, window.offset : window.offset + window.stop - window.start]].T
            probabilities = softmax(both)
            total, first, last = _best_span(both[0, 1:], both[1, 1:], longest)
            start, end = int(context.spans[window.start + first, 0]), int(context.spans[window.start + last, 1])
            score = float(probabilities[0, 1 + first] * probabilities[1, 1 + last])
            spans.append((total, _trimmed(context.text, start, end, score)))
            blanks.append((float(both[:, 0].sum()), lx.Answer("", 0, 0, float(probabilities[:, 0].prod()))))
        if self.abstain:  # Most windows lack the answer, so the one that is least sure of that speaks for all.
            spans.append(min(blanks))
        return max(spans)[1]


def longest_answer(lessons: list[Lesson]) -> int:
    """In tokens, leaving out the longest hundredth."""
    lengths = [lesson.target[1] - lesson.target[0] + 1 for lesson in lessons if lesson.target.any()]
    return max(MAX_ANSWER, int(np.percentile(lengths or [0], 99, method="higher")))


def _lay_out(contexts: list[Traced], questions: list[str] | None, windows: Windows) -> list[list[Window]]:
    return [
        windows.overlapping(context.ids, ids) if windows.knows_any(context.ids) and windows.knows_any(ids) else []
        for context, ids in zip(contexts, windows.ids(questions or []), strict=True)
    ]


def _token_span(context: Traced, answer: lx.Answer) -> tuple[int, int]:
    """The answer's first token and its last."""
    starts, ends = context.spans.T
    return int(ends.searchsorted(answer.start, "right")), int(starts.searchsorted(answer.end)) - 1


def _target(window: Window, places: list[tuple[int, int]]) -> tuple[int, int]:
    shift = window.offset - window.start
    inside = ((first + shift, last + shift) for first, last in places if window.start <= first <= last < window.stop)
    return next(inside, (0, 0))


def _best_span(starts: lx.Floats, ends: lx.Floats, longest: int) -> tuple[float, int, int]:
    """The highest sum of logits, with its first token and its last."""
    longest = min(longest, len(ends))
    totals = starts[:, None] + sliding_window_view(np.pad(ends, (0, longest - 1), constant_values=-np.inf), longest)
    first, further = divmod(int(totals.argmax()), longest)
    return float(totals[first, further]), first, first + further


def _trimmed(text: str, start: int, end: int, score: float) -> lx.Answer:
    """Some vocabularies count a space into the token that follows it."""
    start = end - len(text[start:end].lstrip())
    span = text[start:end].rstrip()
    return lx.Answer(span, start, start + len(span), score)
