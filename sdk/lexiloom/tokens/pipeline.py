"""Running a pipeline's stages over a batch of texts."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from lexiloom.base.errors import SpecError
from lexiloom.plugins.extensions import require
from lexiloom.tokens.alignment import trace_back, trace_edits
from lexiloom.tokens.batch import TextBatch, TokenBatch
from lexiloom.tokens.protocols import (
    BulkCutter,
    BulkDropper,
    Cutter,
    Dropper,
    Editor,
    Joiner,
    Mender,
    Rewriter,
    TagDropper,
    Tagger,
)
from lexiloom.tokens.tagging import TaggedCut

if TYPE_CHECKING:
    from lexiloom.base.arrays import Bools, Ints
    from lexiloom.tokens.protocols import PipelineStage


class _Step(NamedTuple):
    """Turns tokens into tokens with `apply` or, for a filter by part of speech, with `kept_tags`."""

    apply: Callable[[TokenBatch], TokenBatch] | None = None
    tagger: Tagger | None = None
    kept_tags: Bools | None = None


class Pipeline:
    """Text rewriters, then the first tokenizer, then steps that each turn tokens into tokens."""

    def __init__(self, stages: Sequence[PipelineStage]) -> None:
        first = next((index for index, stage in enumerate(stages) if stage.kind == "tokenizer"), None)
        if first is None:
            filters = " | ".join(stage.text for stage in stages)
            raise SpecError(f"The pipeline has only filters. Add a tokenizer, as in: words | {filters}")
        self._stages = stages
        self._rewrites = [_text_rewrite(stage, stages[first]) for stage in stages[:first]]
        self._editors = [stage.worker if isinstance(stage.worker, Editor) else None for stage in stages[:first]]
        self._cut = _cutter(stages[first])
        self._first_tagger = _tagger(stages[first])
        self._steps: list[_Step] = []
        after_cut = 0
        for index, stage in enumerate(stages[first + 1 :], first + 1):
            if isinstance(stage.worker, Mender):
                self._steps.insert(after_cut, _Step(stage.worker.mend))
                after_cut += 1
            self._steps.append(_step(stage, stages[:index]))
            if stage.kind == "tokenizer":
                after_cut = len(self._steps)

    @cached_property
    def tags(self) -> tuple[str, ...]:
        return tuple(last_tagger(self._stages).tag_names())

    def run(self, texts: Sequence[str], *, trace: bool) -> TokenBatch:
        """Unless `trace`, spans refer to the rewritten texts, which saves work for callers that ignore them."""
        versions = self._versions(texts)
        tokens, _ = self._tokenize(versions[-1])
        return self._traced(tokens, versions) if trace else tokens

    def run_tagged(self, texts: Sequence[str], *, trace: bool) -> tuple[TokenBatch, Ints]:
        """As `run`, with each token's index into `tags`."""
        versions = self._versions(texts)
        tokens, cut = self._tokenize(versions[-1])
        if cut is None:
            raise _no_tagger(self._stages)
        return self._traced(tokens, versions) if trace else tokens, cut.tags_of(tokens)

    def _versions(self, texts: Sequence[str]) -> list[Sequence[str]]:
        """The texts as given, and after each rewrite."""
        versions = [texts]
        for rewrite in self._rewrites:
            versions.append([text and rewrite(text) for text in versions[-1]])
        return versions

    def _tokenize(self, texts: Sequence[str]) -> tuple[TokenBatch, TaggedCut | None]:
        tokens = self._cut(TextBatch(texts))
        cut = None if self._first_tagger is None else TaggedCut(self._first_tagger, tokens)
        for apply, tagger, kept_tags in self._steps:
            if apply is not None:
                tokens = apply(tokens)
            if tagger is not None:
                cut = TaggedCut(tagger, tokens)
            if kept_tags is not None and cut is not None:
                tokens = cut.select(tokens, kept_tags)
        return tokens, cut

    def _traced(self, tokens: TokenBatch, versions: list[Sequence[str]]) -> TokenBatch:
        for index in reversed(range(len(self._rewrites))):
            source = TextBatch(versions[index])
            if (editor := self._editors[index]) is not None:
                spans = trace_edits(tokens.spans, source, tokens.texts, editor.edits)
            else:
                spans = trace_back(tokens.spans, source, tokens.texts, self._rewrites[index])
            tokens = TokenBatch(source, spans, tokens.rows, (tokens.lexicon, tokens.ids))
        return tokens


def last_tagger(stages: Sequence[PipelineStage]) -> Tagger:
    """The stage whose tags the tokens carry after all of these."""
    for stage in reversed(stages):
        if (tagger := _tagger(stage)) is not None:
            return tagger
    raise _no_tagger(stages)


def _tagger(stage: PipelineStage) -> Tagger | None:
    return stage.worker if stage.kind == "tokenizer" and isinstance(stage.worker, Tagger) else None


def _no_tagger(stages: Sequence[PipelineStage]) -> SpecError:
    names = " | ".join(stage.name for stage in stages)
    lacking = f"{names} has none" if stages else "none comes first"
    return SpecError(f"Parts of speech need a tokenizer that tags, and {lacking}. Start with `words` or `jieba`.")


def _text_rewrite(stage: PipelineStage, tokenizer: PipelineStage) -> Callable[[str], str]:
    if not isinstance(stage.worker, Rewriter):
        raise SpecError(f"{stage.name} drops tokens, so it must follow the tokenizer: {tokenizer.name} | {stage.name}")
    return stage.worker.rewrite


def _cutter(stage: PipelineStage) -> Callable[[TextBatch], TokenBatch]:
    if isinstance(stage.worker, BulkCutter):
        return stage.worker.tokenize_batch
    return partial(TokenBatch.from_tokens, tokenize=require(stage.worker, Cutter).tokenize)


def _step(stage: PipelineStage, earlier: Sequence[PipelineStage]) -> _Step:
    if isinstance(stage.worker, TagDropper):
        names = last_tagger(earlier).tag_names()
        return _Step(kept_tags=np.array([stage.worker.keep_tag(name) for name in names], np.bool_))
    return _Step(_token_function(stage), _tagger(stage))


def _token_function(stage: PipelineStage) -> Callable[[TokenBatch], TokenBatch]:
    worker = stage.worker
    if stage.kind == "tokenizer":
        return worker.join if isinstance(worker, Joiner) else partial(TokenBatch.recut, cut=_cutter(stage))
    if isinstance(worker, Rewriter):
        return partial(TokenBatch.rewrite, rewrite=worker.rewrite)
    if isinstance(worker, BulkDropper):
        return worker.keep_batch
    return partial(TokenBatch.select, keep=require(worker, Dropper).keep)
