"""The pre-training heads on top of the packed network.

fill-mask:       norm(gelu(dense(x))) @ tokens.T + bias
next sentence:   dense(tanh(dense(x[0])))
"""

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.layers import apply_gelu
from lexiloom_plugins.bert.packed import PackedNetwork, read_norm
from lexiloom_plugins.bert.weights import Weights


class PackedHeads:
    def __init__(self, weights: Weights, network: PackedNetwork) -> None:
        last_layer = {weights.checkpoint.depth: 1.0}
        if network.mix != last_layer:
            network = PackedNetwork(weights, last_layer, exact=network.precision == "float32")
        self._weights = weights
        self._network = network
        self._dim = weights.checkpoint.dim

    def mask_logits(self, row: Row) -> lx.Floats:
        weights = self._weights
        if weights.checkpoint.config["model_type"] in ("bert", "distilbert"):
            head, dense, norm = (
                "cls.predictions",
                "cls.predictions.transform.dense",
                "cls.predictions.transform.LayerNorm",
            )
        else:
            head, dense, norm = "lm_head", "lm_head.dense", "lm_head.layer_norm"
        # A checkpoint need not store a tensor twice. An added token is not trained, and so is never predicted.
        decoder, bias = f"{head}.decoder.weight", f"{head}.decoder.bias"
        if decoder not in weights and weights.checkpoint.config.get("tie_word_embeddings", True):
            decoder = "embeddings.word_embeddings.weight"
        if bias not in weights:
            bias = f"{head}.bias"
        self._require("fill-mask head", f"{dense}.weight", f"{norm}.weight", decoder, bias)
        x = self._dense(dense, self._last_layer(row)[row.own], self._dim)
        apply_gelu(x)
        tokens = weights.shaped(decoder, None, self._dim)
        return read_norm(weights, norm)(x) @ tokens.T + weights.shaped(bias, len(tokens))

    def next_sentence_logits(self, row: Row) -> lx.Floats:
        self._require("next-sentence head", "cls.seq_relationship.weight", "pooler.dense.weight")
        pooled = np.tanh(self._dense("pooler.dense", self._last_layer(row)[0], self._dim))
        return self._dense("cls.seq_relationship", pooled, 2)

    def _last_layer(self, row: Row) -> lx.Floats:
        (vectors,) = self._network.run([[row]])
        return vectors

    def _dense(self, name: str, x: lx.Floats, outputs: int) -> lx.Floats:
        weight = self._weights.shaped(f"{name}.weight", outputs, self._dim)
        return x @ weight.T + self._weights.shaped(f"{name}.bias", outputs)

    def _require(self, head: str, *names: str) -> None:
        for name in names:
            if name not in self._weights:
                raise lx.InputError(f"{self._weights.checkpoint.name} has no {head}: its weights lack {name}.")
