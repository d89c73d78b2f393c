"""The loop of fine-tuning. Batches are drawn at random, and each is run in parts of similar length."""

import math
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import accumulate
from statistics import fmean
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import lexiloom as lx
from lexiloom.training import Tensor, diverged
from lexiloom_plugins.bert.optimizer import Optimizer
from lexiloom_plugins.bert.tuning.heads import HEADS
from lexiloom_plugins.bert.tuning.network import Forward
from lexiloom_plugins.bert.tuning.task import IGNORED, Lesson

_WARM_UP = 0.1
_STEPS_IN_THE_SHOWN_LOSS = 32
# As multiples of the first step's loss, or of 1 if that is more: for one step, and for an epoch's mean.
_HOPELESS_LOSS, _FAILED_LOSS = 100, 3


class Loop:
    def __init__(
        self, forward: Forward, task: lx.PredictionTask, rates: Mapping[Tensor, float], part_tokens: int
    ) -> None:
        """`rates` has each parameter's learning rate. About `part_tokens` tokens are run at once."""
        self._forward, self._task, self._part_tokens = forward, task, part_tokens
        self._optimizer = Optimizer(rates, _WARM_UP, (0.9, 0.999))
        self._lr = min(rates.values())
        self.first_loss = 0.0

    def run(self, lessons: list[Lesson], epochs: int, batch_size: int, seed: int) -> list[float]:
        """Returns each epoch's mean loss."""
        random, steps = np.random.default_rng(seed), math.ceil(len(lessons) / batch_size)
        done, total = 0, epochs * sum(lesson.tokens for lesson in lessons)
        recent: deque[float] = deque(maxlen=_STEPS_IN_THE_SHOWN_LOSS)
        # A score that lies far from the others has a huge loss of its own, which is no sign of divergence.
        outlier = max(lesson.target.item() ** 2 for lesson in lessons) if self._task == "regression" else 1.0
        means = []
        for epoch in range(epochs):
            losses = []
            # Equal batches, since a last one of a few lessons would take a whole step on their say.
            for step, positions in enumerate(np.array_split(random.permutation(len(lessons)), steps)):
                batch, loss = [lessons[at] for at in positions.tolist()], 0.0
                weight = sum(lesson.weight for lesson in batch)
                for part in self._parts(batch):
                    lx.advance(lx.Progress("Training", done, total, "tokens", fmean(recent) if recent else None))
                    own = self._loss(part) / weight
                    own.backward()
                    loss += own.item()
                    done += sum(lesson.tokens for lesson in part)
                self.first_loss = self.first_loss or loss
                self._check(loss, _HOPELESS_LOSS * max(outlier, 1.0))
                self._optimizer.step((epoch * steps + step + 0.5) / (epochs * steps))
                losses.append(loss)
                recent.append(loss)
            means.append(fmean(losses))
            self._check(means[-1], _FAILED_LOSS)
        lx.advance(lx.Progress("Training", total, total, "tokens", fmean(recent)))
        return means

    def _check(self, loss: float, most: float) -> None:
        if not loss < most * max(self.first_loss, 1.0):
            raise diverged(self._lr)

    def _parts(self, batch: list[Lesson]) -> list[list[Lesson]]:
        """Parts of about equal size, whose gradients add up to the batch's."""
        batch = sorted(batch, key=lambda lesson: -lesson.tokens)
        total = sum(lesson.tokens for lesson in batch)
        size = total / math.ceil(total / self._part_tokens)
        parts: dict[int, list[Lesson]] = {}
        for lesson, end in zip(batch, accumulate(lesson.tokens for lesson in batch), strict=True):
            parts.setdefault(int((end - lesson.tokens / 2) / size), []).append(lesson)
        return list(parts.values())

    def _loss(self, lessons: list[Lesson]) -> Tensor:
        """The weighted sum of the lessons' losses."""
        rows = [row for lesson in lessons for row in lesson.rows]
        order = sorted(range(len(rows)), key=lambda at: -len(rows[at].ids))
        sizes = [len(rows[at].ids) if HEADS[self._task].per_token else 1 for at in order]
        found = dict(zip(order, self._forward([rows[at] for at in order]).split(sizes), strict=True))
        return _summed_loss(self._task, lessons, torch.cat([found[at] for at in range(len(rows))]))


def _summed_loss(task: lx.PredictionTask, lessons: list[Lesson], logits: Tensor) -> Tensor:
    """All the lessons are taken at once, since on a GPU each call costs more than its arithmetic."""
    on_device = partial(torch.as_tensor, device=logits.device)
    if task == "tagging":  # A lesson's weight is its count of tagged tokens.
        targets = on_device(np.concatenate([lesson.target for lesson in lessons]))
        return functional.cross_entropy(logits, targets, ignore_index=IGNORED, reduction="sum")
    targets = on_device(np.stack([lesson.target for lesson in lessons]))
    if mixes := [torch.from_numpy(lesson.mix) for lesson in lessons if lesson.mix is not None]:
        logits = on_device(torch.block_diag(*mixes)) @ logits
    match task:
        case "classification":
            losses = functional.cross_entropy(logits[:, :, None], targets, reduction="none")
        case "multilabel":
            losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        case "regression":
            losses = (logits - targets) ** 2
        case _:  # Each lesson chooses among its own lines, which are endings or tokens.
            counts = np.array([len(mix) for mix in mixes] or [lesson.tokens for lesson in lessons])
            places = on_device(np.argwhere(np.arange(counts.max()) < counts[:, None]))
            padded = logits.new_full((len(lessons), counts.max(), logits.shape[1]), -math.inf)
            losses = functional.cross_entropy(padded.index_put(places.unbind(1), logits), targets, reduction="none")
    return losses.mean(1) @ on_device([lesson.weight for lesson in lessons], dtype=losses.dtype)


@contextmanager
def only_used_rows(model: Any, used: lx.Longs) -> Iterator[None]:
    """Until the block ends, the table of tokens has only the `used` rows.

    The others would get no gradient, yet be most of AdamW's work and memory in a small or a multilingual model.
    """
    layer = model.get_input_embeddings()
    whole, padding = layer.weight, layer.padding_idx
    rows = torch.from_numpy(used)
    places = torch.zeros(len(whole), dtype=torch.long)  # Padding gets any row, since it is masked.
    places[rows] = torch.arange(len(rows))
    layer.weight, layer.padding_idx = torch.nn.Parameter(whole.detach()[rows]), None
    hook = layer.register_forward_pre_hook(lambda _, inputs: (places.to(inputs[0].device)[inputs[0]],))
    try:
        yield
    finally:
        hook.remove()
        whole.data[rows] = layer.weight.detach().cpu()
        layer.weight, layer.padding_idx = whole, padding
