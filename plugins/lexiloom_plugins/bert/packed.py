"""BERT's encoder on a CPU, with a batch's tokens laid end to end, so that no work is spent on padding.

    x = norm(token + segment + position)
    each layer:   x = norm(x + attention(x))        x = norm(x + down(gelu(up(x))))

The linear layers are nine tenths of the work, and may run in bfloat16. The sums and norms stay in float32: casting
those too takes the cosine to the exact result from 0.99997 down to 0.995.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

import lexiloom as lx
from lexiloom_plugins.bert.attention import attend
from lexiloom_plugins.bert.checkpoint import PLAIN_BERT, Checkpoint
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.weights import Tensor, Weights

Step = Callable[[Tensor], Tensor]


class _Layer(NamedTuple):
    query_key_value: Step
    attention_output: Step
    first_norm: Step
    up_and_gelu: Step
    down: Step
    second_norm: Step


def can_pack(checkpoint: Checkpoint) -> bool:
    config = checkpoint.config
    return (
        config["model_type"] in PLAIN_BERT and config.get("hidden_act", "gelu") == "gelu" and checkpoint.kind == "bert"
    )


class PackedNetwork:
    batch_tokens = 768  # A larger batch's activations fall out of the cache.
    mixes_lengths = True

    def __init__(self, weights: Weights, mix: Mapping[int, float], bfloat16: bool) -> None:
        self._weights = weights
        self._mix = mix
        self._dtype = torch.bfloat16 if bfloat16 else torch.float32
        self._heads = weights.checkpoint.config["num_attention_heads"]
        if self._heads < 1 or weights.token_table.shape[1] % self._heads:
            raise lx.InputError(f"The config.json of {weights.checkpoint.name} has a wrong num_attention_heads.")
        self._segments = weights["embeddings.token_type_embeddings.weight"]
        self._positions = weights["embeddings.position_embeddings.weight"][weights.checkpoint.first_position :]
        self._input_norm = self._norm("embeddings.LayerNorm")
        self._layers = [self._layer(f"encoder.layer.{number}") for number in range(max(mix))]

    def __call__(self, rows: Sequence[Row]) -> Tensor:
        """The mix of layers, with a vector for each token of each row."""
        lengths = [len(row.ids) for row in rows]
        offsets = lx.row_offsets(lengths)
        ids, segments = (torch.from_numpy(np.concatenate([row[part] for row in rows])) for part in (0, 1))
        x = self._weights.token_table[ids] + self._segments[segments.clamp(max=len(self._segments) - 1)]
        x = self._input_norm(x + torch.cat([self._positions[:length] for length in lengths]))
        mixed = x * self._mix.get(0, 0.0)
        for number, layer in enumerate(self._layers, 1):
            x = layer.first_norm(x.add_(layer.attention_output(self._attend(layer.query_key_value(x), offsets))))
            x = layer.second_norm(x.add_(layer.down(layer.up_and_gelu(x))))
            if number in self._mix:
                mixed.add_(x, alpha=self._mix[number])
        return mixed

    def token_rows(self, ids: Tensor) -> Tensor:
        return self._weights.token_table[ids]

    def _attend(self, projected: Tensor, offsets: lx.Longs) -> Tensor:
        attended = torch.empty(len(projected), projected.shape[1] // 3, dtype=torch.float32)
        attend(projected.float().numpy(), offsets, self._heads, attended.numpy())
        return attended

    def _layer(self, name: str) -> _Layer:
        return _Layer(
            self._linear(*(f"{name}.attention.self.{part}" for part in ("query", "key", "value"))),
            self._linear(f"{name}.attention.output.dense"),
            self._norm(f"{name}.attention.output.LayerNorm"),
            self._linear(f"{name}.intermediate.dense", gelu=True),
            self._linear(f"{name}.output.dense"),
            self._norm(f"{name}.output.LayerNorm"),
        )

    def _linear(self, *names: str, gelu: bool = False) -> Step:
        """The named linear layers, fused into one matrix product."""
        weight = torch.cat([self._weights[f"{name}.weight"].to(self._dtype) for name in names])
        bias = torch.cat([self._weights[f"{name}.bias"] for name in names])
        if not torch.backends.mkldnn.is_available():
            plain = partial(functional.linear, weight=weight, bias=bias.to(self._dtype))
            return lambda x: functional.gelu(plain(x.to(self._dtype))) if gelu else plain(x.to(self._dtype))
        # oneDNN would otherwise rearrange the weights for its kernel at every call.
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, self.batch_tokens)
        after: tuple[object, ...] = ("gelu", [], "none") if gelu else ("none", [], "")
        return lambda x: torch.ops.mkldnn._linear_pointwise(x.to(self._dtype), packed, bias, *after)

    def _norm(self, name: str) -> Step:
        weight, bias = self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]
        epsilon = self._weights.checkpoint.config.get("layer_norm_eps", 1e-12)
        return lambda x: functional.layer_norm(x, weight.shape, weight, bias, epsilon)
