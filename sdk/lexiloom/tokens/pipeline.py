"""Running a pipeline's stages over a batch of texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from lexiloom.base.errors import SpecError
from lexiloom.plugins.extensions import require
from lexiloom.tokens.alignment import trace_back
from lexiloom.tokens.batch import TextBatch, TokenBatch
from lexiloom.tokens.protocols import BulkCutter, BulkDropper, Cutter, Dropper, Joiner, Rewriter

if TYPE_CHECKING:
    from lexiloom.tokens.protocols import PipelineStage


class Pipeline:
    """Text rewriters, then the first tokenizer, then steps that each turn tokens into tokens."""

    def __init__(self, stages: Sequence[PipelineStage]) -> None:
        first = next((index for index, stage in enumerate(stages) if stage.kind == "tokenizer"), None)
        if first is None:
            filters = " | ".join(stage.text for stage in stages)
            raise SpecError(f"The pipeline has only filters. Add a tokenizer, as in: words | {filters}")
        self._rewrites = [_text_rewrite(stage, stages[first]) for stage in stages[:first]]
        self._cut = _cutter(stages[first])
        self._steps = [_step(stage) for stage in stages[first + 1 :]]

    def run(self, texts: Sequence[str], *, trace: bool) -> TokenBatch:
        """Unless `trace`, spans refer to the rewritten texts, which saves work for callers that ignore them."""
        versions = [texts]
        for rewrite in self._rewrites:
            versions.append([text and rewrite(text) for text in versions[-1]])
        tokens = self._cut(TextBatch(versions.pop()))
        for step in self._steps:
            tokens = step(tokens)
        while trace and versions:
            source = TextBatch(versions.pop())
            spans = trace_back(tokens.spans, source, tokens.texts, self._rewrites[len(versions)])
            tokens = TokenBatch(source, spans, tokens.rows, (tokens.lexicon, tokens.ids))
        return tokens


def _text_rewrite(stage: PipelineStage, tokenizer: PipelineStage) -> Callable[[str], str]:
    if not isinstance(stage.worker, Rewriter):
        raise SpecError(f"{stage.name} drops tokens, so it must follow the tokenizer: {tokenizer.name} | {stage.name}")
    return stage.worker.rewrite


def _cutter(stage: PipelineStage) -> Callable[[TextBatch], TokenBatch]:
    if isinstance(stage.worker, BulkCutter):
        return stage.worker.tokenize_batch
    return partial(TokenBatch.from_tokens, tokenize=require(stage.worker, Cutter).tokenize)


def _step(stage: PipelineStage) -> Callable[[TokenBatch], TokenBatch]:
    worker = stage.worker
    if stage.kind == "tokenizer":
        return worker.join if isinstance(worker, Joiner) else partial(TokenBatch.recut, cut=_cutter(stage))
    if isinstance(worker, Rewriter):
        return partial(TokenBatch.rewrite, rewrite=worker.rewrite)
    if isinstance(worker, BulkDropper):
        return worker.keep_batch
    return partial(TokenBatch.select, keep=require(worker, Dropper).keep)
