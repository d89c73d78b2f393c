"""BERT's pre-training heads: masked language modelling and next-sentence prediction."""

import re
from typing import Protocol

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.weights import Weights

_TYPED_MASK = re.compile(r"[\[［【<]mask[\]］】>]", re.IGNORECASE)


class Logits(Protocol):
    def mask_logits(self, row: Row) -> lx.Floats:
        """For each of the row's own tokens, a score for each token of the vocabulary."""

    def next_sentence_logits(self, row: Row) -> lx.Floats:
        """The scores for "follows" and "does not follow"."""


class Heads:
    def __init__(self, weights: Weights, network: Logits) -> None:
        self._weights = weights
        self._network = network

    def masked_row(self, text: str) -> Row:
        encoding = self._weights.tokenizer.encode(_TYPED_MASK.sub(self._mask, text))
        ids = np.array(encoding.ids)
        if self._weights.tokenizer.vocab[self._mask] not in ids:
            raise lx.InputError(f"The text has no [MASK] to fill: {text[:60]!r}.")
        return Row(ids, np.array(encoding.segments), ids == self._weights.tokenizer.vocab[self._mask])

    def fill(self, row: Row, k: int) -> list[lx.Ranking]:
        tokenizer = self._weights.tokenizer
        return [
            [
                (tokenizer.decode([token]).strip() or tokenizer.decode([token]), float(probabilities[token]))
                for token in np.argsort(-probabilities, kind="stable")[:k].tolist()
            ]
            for probabilities in map(self._softmax, self._network.mask_logits(row)[:, : len(tokenizer.vocab)])
        ]

    def follows(self, row: Row) -> float:
        return float(self._softmax(self._network.next_sentence_logits(row))[0])

    def _softmax(self, logits: lx.Floats) -> lx.Floats:
        if not np.isfinite(logits.max()):
            raise lx.InputError(f"{self._weights.checkpoint.name} gives NaN, so its weights are damaged.")
        powers: lx.Floats = np.exp(logits - logits.max())
        powers /= powers.sum()
        return powers

    @property
    def _mask(self) -> str:
        for token in ("[MASK]", "<mask>"):
            if token in self._weights.tokenizer.vocab:
                return token
        raise lx.InputError(f"{self._weights.checkpoint.name} has no fill-mask head: its vocabulary has no mask token.")
