"""The forward pass while tuning. It gives the gradients of transformers' own, and spends less on padding."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch.nn import functional

import lexiloom as lx
from lexiloom.training import Tensor
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.inputs import Row
from lexiloom_plugins.bert.packed import can_pack
from lexiloom_plugins.bert.padded import IGNORE_PADDING, task_logits
from lexiloom_plugins.bert.tuning.heads import HEADS, head_layout
from lexiloom_plugins.bert.weights import plain_name

Forward = Callable[[Sequence[Row]], Tensor]
"""From rows, the longest first, to a line of logits for each row, or for each token of each row."""

# What one more call costs on a CPU, counted in tokens of padding: a call of attention, and one of a whole model.
_ATTENTION_CALL, _MODEL_CALL = 48, 128


def make_forward(model: Any, checkpoint: Checkpoint, task: lx.PredictionTask, seed: int) -> Forward:
    on_cpu = model.device.type == "cpu"
    if on_cpu and can_pack(checkpoint):
        return PackedForward(model, checkpoint, task, seed)
    spare = (_MODEL_CALL if on_cpu else np.inf) if checkpoint.config["model_type"] in IGNORE_PADDING else 0

    def forward(rows: Sequence[Row]) -> Tensor:
        groups = length_groups([len(row.ids) for row in rows], spare)
        return torch.cat([task_logits(model, HEADS[task], rows[group]) for group in groups])

    return forward


def length_groups(lengths: list[int], spare: float) -> list[slice]:
    """Runs of the falling `lengths`, to be padded together. A new one starts where that saves over `spare` tokens."""
    starts = [0]
    for at, length in enumerate(lengths):
        if (lengths[starts[-1]] - length) * (len(lengths) - at) > spare:
            starts.append(at)
    return list(map(slice, starts, [*starts[1:], len(lengths)], strict=False))


class PackedForward:
    """BERT on a CPU, over the parameters of transformers' model, with the tokens laid end to end as in packed.py.

    Only attention is padded. Where the head reads only [CLS], the last layer is computed for that token alone.
    """

    def __init__(self, model: Any, checkpoint: Checkpoint, task: lx.PredictionTask, seed: int) -> None:
        self._modules = {plain_name(f"{name}.").removesuffix("."): module for name, module in model.named_modules()}
        self._checkpoint = checkpoint
        self._layout = head_layout(checkpoint, task)
        self._per_token = HEADS[task].per_token
        self._random = np.random.PCG64(seed)
        self._hidden_rate = self._modules["embeddings.dropout"].p
        # DistilBERT has no dropout after attention, and RoBERTa's classifier has one before its dense layer too.
        if checkpoint.config["model_type"] == "distilbert":
            self._attention_rate, self._attended_rate = model.config.attention_dropout, 0.0
        else:
            self._attention_rate, self._attended_rate = model.config.attention_probs_dropout_prob, self._hidden_rate
        rates = {name: self._modules[name].p for name in ("dropout", "classifier.dropout") if name in self._modules}
        self._dense_rate, self._output_rate = rates.get("classifier.dropout", 0.0), max(rates.values(), default=0.0)

    def __call__(self, rows: Sequence[Row]) -> Tensor:
        lengths = [len(row.ids) for row in rows]
        offsets, groups = lx.row_offsets(lengths), length_groups(lengths, _ATTENTION_CALL)
        x = self._embed(rows, np.arange(offsets[-1]) - offsets[:-1].repeat(lengths))
        for number in range(self._checkpoint.depth):
            layer = f"encoder.layer.{number}"
            first_only = not self._per_token and number == self._checkpoint.depth - 1
            keys, values = (self._modules[f"{layer}.attention.self.{part}"](x) for part in ("key", "value"))
            if first_only:
                x = x[offsets[:-1]]
            queries = self._modules[f"{layer}.attention.self.query"](x)
            sizes = [sum(lengths[group]) for group in groups]
            query_sizes = [len(lengths[group]) for group in groups] if first_only else sizes
            parts = zip(groups, queries.split(query_sizes), keys.split(sizes), values.split(sizes), strict=True)
            attended = torch.cat([self._attend(lengths[group], *part) for group, *part in parts])
            x = self._add_and_norm(f"{layer}.attention.output", x, attended, self._attended_rate)
            inner = functional.gelu(self._modules[f"{layer}.intermediate.dense"](x))
            x = self._add_and_norm(f"{layer}.output", x, inner, self._hidden_rate)
        if self._layout.dense:
            x = self._modules[self._layout.dense](self._dropout(x, self._dense_rate))
            x = getattr(torch, self._layout.activation)(x)
        return self._modules[self._layout.output](self._dropout(x, self._output_rate))

    def _embed(self, rows: Sequence[Row], positions: lx.Longs) -> Tensor:
        modules = self._modules
        x = modules["embeddings.word_embeddings"](torch.from_numpy(np.concatenate([row.ids for row in rows])))
        x = x + modules["embeddings.position_embeddings"](torch.from_numpy(positions + self._checkpoint.first_position))
        if table := modules.get("embeddings.token_type_embeddings"):
            segments = np.concatenate([row.segments for row in rows]).clip(max=table.num_embeddings - 1)
            x = x + table(torch.from_numpy(segments))
        return self._dropout(modules["embeddings.LayerNorm"](x), self._hidden_rate)

    def _attend(self, lengths: list[int], queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """softmax(Q K' / sqrt(d)) V within each row. There is a query for each token, or one for each row."""
        heads, dim = self._checkpoint.attention_heads, keys.shape[1]
        is_token = np.arange(lengths[0]) < np.array(lengths)[:, None]
        is_padded = not is_token.all()
        sources = torch.from_numpy(is_token.cumsum() - 1)  # Padding repeats its row's last token, and is masked.

        def by_head(x: Tensor) -> Tensor:
            if is_padded and len(x) == len(keys):
                x = x.index_select(0, sources)
            return x.view(len(lengths), -1, heads, dim // heads).transpose(1, 2)

        scores = by_head(queries * (dim // heads) ** -0.5) @ by_head(keys).mT
        if is_padded:
            scores += torch.from_numpy(np.where(is_token, np.float32(0), -np.inf))[:, None, None]
        attended = self._dropout(scores.softmax(-1), self._attention_rate) @ by_head(values)
        attended = attended.transpose(1, 2).reshape(-1, dim)
        if len(attended) == len(queries):
            return attended
        return attended.index_select(0, torch.from_numpy(np.flatnonzero(is_token)))

    def _add_and_norm(self, name: str, x: Tensor, branch: Tensor, rate: float) -> Tensor:
        return self._modules[f"{name}.LayerNorm"](x + self._dropout(self._modules[f"{name}.dense"](branch), rate))

    def _dropout(self, x: Tensor, rate: float) -> Tensor:
        """With 16 of numpy's random bits for each number, which is several times as fast as torch's on a CPU."""
        if not rate:
            return x
        bits = self._random.random_raw(-(-x.numel() // 4)).view(np.uint16)[: x.numel()]
        factors = (bits >= round(rate * 2**16)).astype(np.float32)
        factors /= 1 - rate
        return x * torch.from_numpy(factors).view(x.shape)
