"""BERT's way to descend: AdamW on clipped gradients, at a rate that rises and then falls to 0 in straight lines."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import torch

from lexiloom.training import Tensor

_WEIGHT_DECAY = 0.01
_MAX_GRADIENT_NORM = 1.0


class Optimizer:
    def __init__(self, rates: Mapping[Tensor, float], warm_up: float, betas: tuple[float, float]) -> None:
        """`rates` has each parameter's highest rate, which it reaches after the share `warm_up` of the run."""
        self._parameters = list(rates)
        self._warm_up = warm_up
        self._is_fused = self._parameters[0].device.type != "mps"
        groups = defaultdict(list)
        for parameter, rate in rates.items():  # Biases and layer norms get no weight decay.
            groups[rate, _WEIGHT_DECAY if parameter.ndim > 1 else 0.0].append(parameter)
        self.adam = torch.optim.AdamW(
            [{"params": some, "peak": rate, "weight_decay": decay} for (rate, decay), some in groups.items()],
            betas=betas,
            fused=self._is_fused,
        )

    def step(self, share: float) -> None:
        """Follow the gradients, and clear them. `share` is how much of the run is done."""
        torch.nn.utils.clip_grad_norm_(self._parameters, _MAX_GRADIENT_NORM, foreach=self._is_fused)
        for group in self.adam.param_groups:
            group["lr"] = group["peak"] * min(share / self._warm_up, (1 - share) / (1 - self._warm_up))
        self.adam.step()
        self.adam.zero_grad()


@contextmanager
def seeded(device: Any, seed: int) -> Iterator[None]:
    """Dropout draws on torch's global generator, which is put back afterwards."""
    gpus = []
    generator = torch.default_generator
    if device.type == "cuda":
        gpus, generator = [device], torch.cuda.default_generators[device.index]
    with torch.random.fork_rng(gpus):
        generator.manual_seed(seed)
        yield
