"""Comparing tokenizers on the same texts: token counts, unknown rate and speed."""

import time
from collections.abc import Iterable
from dataclasses import dataclass

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.progress import Progress, advance
from lexiloom.io.paths import StrPath
from lexiloom.tokens.chunks import text_chunks
from lexiloom.tokens.tokenizer import Tokenizer, tokenizer


@dataclass(frozen=True)
class Comparison:
    """How one tokenizer fared."""

    spec: str
    tokens: int
    characters_per_token: float
    unknown_rate: float
    """The share of tokens that stand for text outside the vocabulary."""
    megabytes_per_second: float


@checks_keywords
def compare_tokenizers(specs: Iterable[StrPath | Tokenizer], texts: Iterable[str]) -> list[Comparison]:
    """Run each tokenizer over the texts, which are read only once. Speed is that of `tokenize_batch`."""
    import numpy as np

    tokenizers = [tokenizer(spec) for spec in specs]
    for each in tokenizers:
        each.tokenize_batch(["Start up, 不计时。"]).words_by_row()
    totals = np.zeros((len(tokenizers), 3))
    characters = size = 0
    for chunk in text_chunks(texts):
        characters += sum(map(len, chunk))
        size += len("".join(chunk).encode(errors="replace"))
        for total, each in zip(totals, tokenizers, strict=True):
            started = time.perf_counter()
            tokens = each.tokenize_batch(chunk)
            ids, seconds, unknown = tokens.ids, time.perf_counter() - started, each.unknown_token
            unknown_count = np.array([token == unknown for token in tokens.lexicon], np.bool_)[ids].sum()
            total += np.array([len(ids), unknown_count, seconds])
            advance(Progress("Comparing", size, None, "bytes"))
    advance(Progress("Comparing", size, size, "bytes"))
    return [
        Comparison(
            each.spec, int(count), characters / max(count, 1), unknown / max(count, 1), size / 1e6 / max(seconds, 1e-9)
        )
        for each, (count, unknown, seconds) in zip(tokenizers, totals.tolist(), strict=True)
    ]
