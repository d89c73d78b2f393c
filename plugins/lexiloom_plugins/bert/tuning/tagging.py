"""Tags for tokens. A word has the tag of its first piece, and B- and I- tags join words into entities."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.tuning.task import IGNORED, Lesson, ReadLogits, read_groups, softmax
from lexiloom_plugins.bert.tuning.windows import UNSPACED, Traced, Window, Windows

OUTSIDE = "O"
_PREFIXES = tuple(f"{letter}-" for letter in "BIMESUL")


class _Words(NamedTuple):
    first_pieces: lx.Longs
    starts: lx.Longs
    ends: lx.Longs


def tags_for(labels: list[str]) -> list[str]:
    return [OUTSIDE, *(f"{prefix}-{label}" for label in labels for prefix in "BI")]


@dataclass(frozen=True)
class Tagging:
    tags: list[str]

    @property
    def labels(self) -> list[str]:
        return sorted({tag[2:] for tag in self._prefixed_tags if tag != OUTSIDE})

    def lessons(self, examples: lx.Examples, windows: Windows, notes: list[str]) -> list[list[Lesson]]:
        lessons: list[list[Lesson]] = []
        misfits: list[lx.Entity] = []
        for traced, entities in zip(windows.traced(examples.texts), examples.targets, strict=True):
            lessons.append([])
            if not windows.knows_any(traced.ids):
                continue
            words, targets = _words(traced, windows.tokenizer), np.full(len(traced.ids), IGNORED)
            targets[words.first_pieces] = self._word_tags(words, entities, misfits)
            for window, in_text, in_row in _middles(windows.overlapping(traced.ids)):
                target = np.full(len(window.row.ids), IGNORED)
                target[in_row] = targets[in_text]
                if tagged := np.count_nonzero(target != IGNORED):
                    lessons[-1].append(Lesson([window.row], target, float(tagged)))
        if misfits:
            notes.append(
                "Some entities overlap another, or start or end inside a word, and cannot be learned exactly:"
                f" {len(misfits):,} in all, such as {misfits[0].text[:40]!r}."
            )
        return lessons

    def answers(self, texts: list[str], pairs: list[Any] | None, windows: Windows, read: ReadLogits) -> list[Any]:
        traced, tags = windows.traced(texts), self._prefixed_tags
        laid_out = [windows.overlapping(each.ids) if windows.knows_any(each.ids) else [] for each in traced]
        logits = read_groups([[window.row for window in own] for own in laid_out], read)
        answers: list[list[lx.Entity] | None] = []
        for each, own, found in zip(traced, laid_out, logits, strict=True):
            if own:
                joined = np.concatenate(
                    [part[in_row] for part, (_, _, in_row) in zip(found, _middles(own), strict=True)]
                )
                words = _words(each, windows.tokenizer)
                answers.append(_entities(each.text, words, softmax(joined[words.first_pieces]), tags))
            else:
                answers.append(None)
        return answers

    @property
    def _prefixed_tags(self) -> list[str]:
        """As in transformers, neighbours that share a tag without a prefix are one entity."""
        return [tag if tag == OUTSIDE or tag.startswith(_PREFIXES) else f"I-{tag}" for tag in self.tags]

    def _word_tags(self, words: _Words, entities: list[lx.Entity], misfits: list[lx.Entity]) -> lx.Longs:
        """Where entities overlap, the first and longest is kept."""
        tags, taken = np.full(len(words.starts), self.tags.index(OUTSIDE)), 0
        for entity in sorted(entities, key=lambda entity: (entity.start, -entity.end)):
            first, stop = (
                int(words.ends.searchsorted(entity.start, "right")),
                int(words.starts.searchsorted(entity.end)),
            )
            is_free = taken <= first < stop
            if is_free:
                tags[first] = self.tags.index(f"B-{entity.label}")
                tags[first + 1 : stop] = self.tags.index(f"I-{entity.label}")
                taken = stop
            if not is_free or (words.starts[first], words.ends[stop - 1]) != (entity.start, entity.end):
                misfits.append(entity)
        return tags


def _entities(text: str, words: _Words, probabilities: lx.Floats, tags: list[str]) -> list[lx.Entity]:
    chosen, scores = [tags[at] for at in probabilities.argmax(axis=1).tolist()], probabilities.max(axis=1)
    entities = []
    for label, first, stop in lx.entity_spans(chosen, [0] * len(chosen)):
        start, end = int(words.starts[first]), int(words.ends[stop - 1])
        entities.append(lx.Entity(text[start:end], label, start, end, float(scores[first:stop].mean())))
    return entities


def _middles(windows: list[Window]) -> list[tuple[Window, slice, slice]]:
    """Each window, with the tokens for which it has the most context: their places in the text, and in its row."""
    borders = [0, *((later.start + earlier.stop) // 2 for earlier, later in pairwise(windows)), windows[-1].stop]
    return [
        (window, slice(start, stop), slice(start + (shift := window.offset - window.start), stop + shift))
        for window, (start, stop) in zip(windows, pairwise(borders), strict=True)
    ]


def _words(traced: Traced, tokenizer: lx.Tokenizer) -> _Words:
    """Where a script has no spaces, each token is a word, since an entity may start at any of them."""
    text, token_of = traced.text, lx.require(tokenizer, lx.Encoder).token_of
    marks_pieces = tokenizer.stages[0].name == "wordpiece"
    words: list[list[int]] = []
    for at, (number, (start, end)) in enumerate(zip(traced.ids.tolist(), traced.spans.tolist(), strict=True)):
        start = end - len(text[start:end].lstrip())
        is_piece = token_of[number].startswith("##") if marks_pieces else text[max(0, start - 1) : start + 1].isalnum()
        continues = is_piece and not UNSPACED.search(text, start - 1, start + 1)
        # Several tokens may spell one character, and a word's first may be only the mark of a space.
        if words and (continues or start < words[-1][2] or start == words[-1][1]):
            words[-1][2] = max(end, words[-1][2])
        else:
            words.append([at, start, end])
    return _Words(*np.array([word for word in words if word[1] < word[2]], np.int64).reshape(-1, 3).T)
