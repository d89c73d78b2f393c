"""BERT's pre-training heads: masked language modelling and next-sentence prediction. They always run in float32."""

import re
from typing import Any

import numpy as np
import torch

import lexiloom as lx
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.padded import load_for_inference, model_inputs
from lexiloom_plugins.bert.weights import Weights

_TYPED_MASK = re.compile(r"[\[［【<]mask[\]］】>]", re.IGNORECASE)


class Heads:
    def __init__(self, weights: Weights, device: Any) -> None:
        self._weights = weights
        self._device = device
        self._models: dict[str, Any] = {}

    def masked_row(self, text: str) -> Row:
        encoding = self._weights.tokenizer.encode(_TYPED_MASK.sub(self._mask, text))
        ids = np.array(encoding.ids)
        if self._weights.tokenizer.vocab[self._mask] not in ids:
            raise lx.InputError(f"The text has no [MASK] to fill: {text[:60]!r}.")
        return Row(ids, np.array(encoding.segments), ids == self._weights.tokenizer.vocab[self._mask])

    def fill(self, row: Row, k: int) -> list[lx.Ranking]:
        model, tokenizer = self._model("AutoModelForMaskedLM", "fill-mask head"), self._weights.tokenizer
        with torch.inference_mode():
            logits = (
                model(**model_inputs(model, [row])).logits[0].cpu()[torch.from_numpy(row.own), : len(tokenizer.vocab)]
            )
        best = logits.softmax(-1).topk(min(k, logits.shape[1]))
        return [
            [
                (tokenizer.decode([token]).strip() or tokenizer.decode([token]), probability)
                for token, probability in zip(*pair, strict=True)
            ]
            for pair in zip(best.indices.tolist(), best.values.tolist(), strict=True)
        ]

    def follows(self, row: Row) -> float:
        model = self._model("AutoModelForNextSentencePrediction", "next-sentence head")
        with torch.inference_mode():
            return float(model(**model_inputs(model, [row])).logits[0].softmax(-1)[0])

    @property
    def _mask(self) -> str:
        for token in ("[MASK]", "<mask>"):
            if token in self._weights.tokenizer.vocab:
                return token
        raise lx.InputError(f"{self._weights.checkpoint.name} has no fill-mask head: its vocabulary has no mask token.")

    def _model(self, auto_class: str, head: str) -> Any:
        if auto_class not in self._models:
            self._models[auto_class] = load_for_inference(self._weights, auto_class, self._device, head)
        return self._models[auto_class]
