"""A checkpoint that is ready to run: it reads rows of ids in batches, on the best network for the device."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from threadpoolctl import ThreadpoolController

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.inputs import Row, batches
from lexiloom_plugins.bert.options import BertOptions
from lexiloom_plugins.bert.packed import PackedNetwork, can_pack
from lexiloom_plugins.bert.weights import Weights, choose_device, cpu_has_bfloat16, survive_fork

if TYPE_CHECKING:
    from lexiloom_plugins.bert.padded import PaddedNetwork


class Reader:
    def __init__(self, checkpoint: Checkpoint, options: BertOptions) -> None:
        survive_fork()
        mix = _mix(checkpoint, options)
        self.device = choose_device(options.device)
        self.weights = Weights(checkpoint, checkpoint.tokenizer(options.lowercase), options.added)
        packs = self.device.type == "cpu" and can_pack(checkpoint)
        emulated = self.device.type == "cpu" and not cpu_has_bfloat16()
        if options.precision == "bfloat16" and emulated:
            raise lx.OptionError('This CPU has no bfloat16 instructions. Use precision="auto".')
        # Only on the packed network is bfloat16 known to stay within 0.9999 of float32.
        self.bfloat16 = options.precision == "bfloat16" or (options.precision == "auto" and packs and not emulated)
        self._network: PackedNetwork | PaddedNetwork
        if packs:
            self._network = PackedNetwork(self.weights, mix, self.bfloat16)
        else:
            from lexiloom_plugins.bert import padded  # transformers takes seconds to import.

            self._network = padded.PaddedNetwork(self.weights, mix, self.bfloat16, self.device)

    def token_rows(self, ids: lx.Longs) -> lx.Floats:
        """What the input layer makes of these tokens, with any scale that it applies."""
        with torch.inference_mode():
            rows: lx.Floats = self._network.token_rows(torch.from_numpy(ids)).numpy()
        return rows

    def read(self, rows: Sequence[Row]) -> Iterator[tuple[int, lx.Floats]]:
        """Each row's position and its tokens' vectors, shortest first."""
        survive_fork()
        network = self._network
        done, total = 0, sum(len(row.ids) for row in rows)
        planned, threads = list(batches(rows, network.batch_tokens, network.mixes_lengths)), torch.get_num_threads()
        # A batch for each core beats all the cores on one batch, where they wait for each other after every step.
        in_parallel = self.device.type == "cpu" and 1 < threads <= len(planned)

        def run(batch: list[int]) -> lx.Floats:
            torch.get_num_threads()  # torch sets a new thread's count at first use, and would undo our limit.
            with _openmp().limit(limits=1) if in_parallel else nullcontext(), torch.inference_mode():
                vectors: lx.Floats = self._network([rows[position] for position in batch]).numpy()
            return vectors

        for batch, vectors in zip(planned, lx.threaded_map(run, planned, threads if in_parallel else 1), strict=True):
            if not np.isfinite(vectors.sum()):
                raise lx.InputError(f"{self.weights.checkpoint.name} gives NaN, so its weights are damaged.")
            start = 0
            for position in batch:
                yield position, vectors[start : (start := start + len(rows[position].ids))]
            done += len(vectors)
            lx.advance(lx.Progress("Running the model", done, total, "tokens"))


@cache
def _openmp() -> Any:
    """OpenMP's count of threads is each calling thread's own, unlike the one that torch sets."""
    return ThreadpoolController().select(user_api="openmp")


def _mix(checkpoint: Checkpoint, options: BertOptions) -> dict[int, float]:
    """The weight of each chosen layer in the mix. The weights add up to 1."""
    depth, weights = checkpoint.depth, options.weights or [1.0] * len(options.layers)
    shares: dict[int, float] = defaultdict(float)
    for layer, weight in zip(options.layers, weights, strict=True):
        if not -depth - 1 <= layer <= depth:
            raise lx.OptionError(f"{checkpoint.name} has the layers 0 (its input) to {depth}, and no layer {layer}.")
        shares[layer % (depth + 1)] += weight / sum(weights)
    return dict(shares)
