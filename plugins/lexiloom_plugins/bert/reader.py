"""A checkpoint that is ready to run: it reads rows of ids in batches, on the best network for the device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.extra import EXTRA, may_have_gpu
from lexiloom_plugins.bert.heads import Heads
from lexiloom_plugins.bert.inputs import Row, TaskHead, batches
from lexiloom_plugins.bert.options import BertOptions
from lexiloom_plugins.bert.packed import PackedNetwork, can_pack
from lexiloom_plugins.bert.packed_heads import PackedHeads
from lexiloom_plugins.bert.weights import Weights

if TYPE_CHECKING:
    from lexiloom_plugins.bert.padded import PaddedNetwork


class Reader:
    def __init__(self, checkpoint: Checkpoint, options: BertOptions, head: TaskHead | None = None) -> None:
        """With a `head`, transformers gives its logits, and the packed network gives the vectors that it takes."""
        self._first_only = head is not None and not head.per_token
        mix, device = _mix(checkpoint, options), _torch_device(checkpoint, options)
        self.weights = Weights(checkpoint, checkpoint.tokenizer(options.lowercase), options.added)
        self.network: PackedNetwork | PaddedNetwork
        if device is None:
            self.network = PackedNetwork(self.weights, mix, options.precision == "float32", self._first_only)
        else:
            from lexiloom_plugins.bert import padded  # transformers takes seconds to import.

            self.network = padded.PaddedNetwork(self.weights, mix, options.precision == "bfloat16", device, head)

    @cached_property
    def heads(self) -> Heads:
        network = self.network
        return Heads(
            self.weights, PackedHeads(self.weights, network) if isinstance(network, PackedNetwork) else network
        )

    def read(self, rows: Sequence[Row]) -> Iterator[tuple[int, lx.Floats]]:
        """Each row's position and its tokens' vectors, shortest first."""
        done, total = 0, sum(len(row.ids) for row in rows)
        planned = list(batches(rows, self.network.batch_tokens, self.network.mixes_lengths))
        results = self.network.run([[rows[position] for position in batch] for batch in planned])
        for batch, vectors in zip(planned, results, strict=True):
            if not np.isfinite(vectors.sum()):
                raise lx.InputError(f"{self.weights.checkpoint.name} gives NaN, so its weights are damaged.")
            start = 0
            for position in batch:
                length = len(rows[position].ids)
                yield position, vectors[start : (start := start + (1 if self._first_only else length))]
                done += length
            lx.advance(lx.Progress("Running the model", done, total, "tokens"))


def _torch_device(checkpoint: Checkpoint, options: BertOptions) -> Any:
    """The device on which transformers is to run the model, or None for the packed network."""
    packs = can_pack(checkpoint) and options.precision != "bfloat16"
    if packs and (options.device == "cpu" or (options.device is None and not may_have_gpu())):
        return None
    if not can_pack(checkpoint):
        EXTRA.require(f"Running {checkpoint.name}, a {checkpoint.config['model_type']} model,")
    EXTRA.require(f'device="{options.device}"' if packs else 'precision="bfloat16"')
    from lexiloom.training import choose_device, cpu_has_bfloat16, survive_fork

    survive_fork()
    device = choose_device(options.device)
    if options.precision == "bfloat16" and device.type == "cpu" and not cpu_has_bfloat16():
        raise lx.OptionError('This CPU has no bfloat16 instructions. Use precision="auto".')
    return None if packs and device.type == "cpu" else device


def _mix(checkpoint: Checkpoint, options: BertOptions) -> dict[int, float]:
    """The weight of each chosen layer in the mix. The weights add up to 1."""
    depth, weights = checkpoint.depth, options.weights or [1.0] * len(options.layers)
    shares: dict[int, float] = defaultdict(float)
    for layer, weight in zip(options.layers, weights, strict=True):
        if not -depth - 1 <= layer <= depth:
            raise lx.OptionError(f"{checkpoint.name} has the layers 0 (its input) to {depth}, and no layer {layer}.")
        shares[layer % (depth + 1)] += weight / sum(weights)
    return dict(shares)
