"""BERT's encoder on a CPU, with a batch's tokens laid end to end, so that no work is spent on padding.

    x = norm(token + segment + position)
    each layer:   x = norm(x + attention(x))        x = norm(x + down(gelu(up(x))))

The linear layers are nine tenths of the work, and may run in int16. All else is float32. It needs no torch.
"""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import HAS_INT16_PRODUCT, Team, aligned_zeros, pack_linear, packed_shape
from lexiloom_plugins.bert.attention import attend
from lexiloom_plugins.bert.checkpoint import PLAIN_BERT, Checkpoint
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.layers import LayerNorm, NumpyLinear, TiledLinear
from lexiloom_plugins.bert.panel_cache import cached_panels
from lexiloom_plugins.bert.weights import Weights

Linear = TiledLinear | NumpyLinear


class _Layer(NamedTuple):
    query_key_value: Linear
    attention_output: Linear
    up: Linear
    down: Linear
    first_norm: LayerNorm
    second_norm: LayerNorm


class _Dense(NamedTuple):
    """Linear layers of one shape in a checkpoint, which are fused into one matrix product."""

    names: list[str]
    outputs: int
    inputs: int


def can_pack(checkpoint: Checkpoint) -> bool:
    config = checkpoint.config
    activation = config.get("activation" if config["model_type"] == "distilbert" else "hidden_act", "gelu")
    return config["model_type"] in PLAIN_BERT and activation == "gelu" and checkpoint.kind == "bert"


def read_norm(weights: Weights, name: str) -> LayerNorm:
    weight, bias = (weights.shaped(f"{name}.{part}", weights.checkpoint.dim).copy() for part in ("weight", "bias"))
    return LayerNorm(weight, bias, weights.checkpoint.norm_epsilon)


class PackedNetwork:
    batch_tokens = 512  # A larger batch's activations fall out of the cache.
    mixes_lengths = True

    def __init__(self, weights: Weights, mix: Mapping[int, float], exact: bool, first_only: bool = False) -> None:
        """With `first_only`, each row gives only its first token's vector, which spares most of the last layer."""
        checkpoint, dim = weights.checkpoint, weights.checkpoint.dim
        self.precision = "int16" if HAS_INT16_PRODUCT and not exact else "float32"
        self.mix = mix
        self._weights = weights
        self._first_only = first_only
        self._heads = checkpoint.attention_heads
        weights.check_shape("embeddings.word_embeddings.weight", None, dim)
        self._segments = np.zeros((1, dim), np.float32)
        if checkpoint.config["model_type"] != "distilbert":
            self._segments = weights.shaped("embeddings.token_type_embeddings.weight", None, dim)
        positions = checkpoint.first_position + checkpoint.positions
        self._positions = weights.shaped("embeddings.position_embeddings.weight", positions, dim)
        self._input_norm = read_norm(weights, "embeddings.LayerNorm")
        self._inner_dim = weights.check_shape("encoder.layer.0.intermediate.dense.weight", None, dim)[0]
        names = [f"encoder.layer.{number}" for number in range(max(mix))]
        linears = iter(self._linears([dense for name in names for dense in self._denses(name)]))
        self._layers = [
            _Layer(
                next(linears),
                next(linears),
                next(linears),
                next(linears),
                read_norm(weights, f"{name}.attention.output.LayerNorm"),
                read_norm(weights, f"{name}.output.LayerNorm"),
            )
            for name in names
        ]

    def run(self, batches: Sequence[Sequence[Row]]) -> Iterator[lx.Floats]:
        """For each batch, the mix of layers, with a vector for each token of each row."""
        # A batch for each core beats all the cores on one batch, where they wait for each other after every step.
        # Only the batches that are left over share the cores out. numpy's BLAS takes all of them for itself.
        cores = Team().size
        side_by_side = cores if HAS_INT16_PRODUCT else 1
        left_over = len(batches) % side_by_side

        def run_one(number: int) -> lx.Floats:
            with Team(cores // (side_by_side if number < len(batches) - left_over else left_over)) as team:
                return self._forward(batches[number], team)

        return lx.threaded_map(run_one, range(len(batches)), side_by_side)

    def token_rows(self, ids: lx.Longs) -> lx.Floats:
        return self._weights.token_table[ids]

    def _forward(self, rows: Sequence[Row], team: Team) -> lx.Floats:
        lengths = [len(row.ids) for row in rows]
        offsets, dim = lx.row_offsets(lengths), self._weights.checkpoint.dim
        x, attended, projected, inner = (
            aligned_zeros(sum(lengths), width) for width in (dim, dim, 3 * dim, self._inner_dim)
        )
        segments = np.concatenate([row.segments for row in rows]).clip(max=len(self._segments) - 1)
        np.add(self.token_rows(np.concatenate([row.ids for row in rows])), self._segments[segments], out=x)
        x += self._positions[np.arange(len(x)) - offsets[:-1].repeat(lengths) + self._weights.checkpoint.first_position]
        mixed = self._input_norm(x) * np.float32(self.mix.get(0, 0))
        attention = partial(attend, projected, offsets, dim // self._heads, attended=attended)
        attention_products = 2 * dim * sum(length * length for length in lengths)
        for number, layer in enumerate(self._layers, 1):
            layer.query_key_value(x, projected, team)
            team.share(attention, self._heads, attention_products)
            if self._first_only and number == len(self._layers):
                x, attended, mixed, inner = (array[offsets[:-1]] for array in (x, attended, mixed, inner))
            layer.attention_output(attended, x, team, add=True)
            layer.up(layer.first_norm(x), inner, team, with_gelu=True)
            layer.down(inner, x, team, add=True)
            layer.second_norm(x)
            if number in self.mix:
                mixed += x * np.float32(self.mix[number])
        return mixed

    def _denses(self, layer: str) -> list[_Dense]:
        dim = self._weights.checkpoint.dim
        return [
            _Dense([f"{layer}.attention.self.{part}" for part in ("query", "key", "value")], dim, dim),
            _Dense([f"{layer}.attention.output.dense"], dim, dim),
            _Dense([f"{layer}.intermediate.dense"], self._inner_dim, dim),
            _Dense([f"{layer}.output.dense"], dim, self._inner_dim),
        ]

    def _linears(self, denses: list[_Dense]) -> list[Linear]:
        weights, int16 = self._weights, self.precision == "int16"

        def read(dense: _Dense) -> tuple[lx.Floats, lx.Floats]:
            matrices = [weights.shaped(f"{name}.weight", dense.outputs, dense.inputs) for name in dense.names]
            biases = [weights.shaped(f"{name}.bias", dense.outputs) for name in dense.names]
            return np.concatenate(matrices) if len(matrices) > 1 else matrices[0], np.concatenate(biases)

        def pack() -> Iterator[lx.Floats]:
            for done, panels in enumerate(lx.threaded_map(lambda dense: pack_linear(*read(dense), int16), denses), 1):
                lx.advance(lx.Progress("Packing the weights", done, len(denses), "matrices"))
                yield panels

        if not HAS_INT16_PRODUCT:
            return [NumpyLinear(*read(dense)) for dense in denses]
        shapes = [packed_shape(len(dense.names) * dense.outputs, dense.inputs, int16) for dense in denses]
        packed = cached_panels(weights.identity, shapes, pack) if int16 else list(pack())
        weights.check_unchanged()
        return [TiledLinear(panels, int16) for panels in packed]
