"""A torch run's parameters and Adam's moments, as the arrays that `Checkpoints` saves and restores."""

from collections.abc import Iterable
from typing import Any

import torch

from lexiloom.training.devices import Tensor


def checkpoint_arrays(parameters: Iterable[tuple[str, Tensor]], optimizer: Any) -> dict[str, Any]:
    """Adam makes its moments lazily, so it first takes a step that changes nothing. That leaves its rate at 0."""
    named = dict(parameters)
    for parameter in named.values():
        parameter.grad = torch.zeros_like(parameter)
    for group in optimizer.param_groups:
        group["lr"] = 0.0
    optimizer.step()
    optimizer.zero_grad()
    tensors: dict[str, Tensor] = {}
    for name, parameter in named.items():
        moments = optimizer.state[parameter]
        moments["step"].zero_()
        tensors |= {name: parameter, **{f"{name}.{key}": tensor for key, tensor in moments.items()}}
    return {name: _AsArray(tensor) for name, tensor in tensors.items()}


class _AsArray:
    """A tensor on any device, as checkpoints see an array."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor.detach()
        self.nbytes = tensor.nbytes

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._tensor.cpu().numpy()

    def __setitem__(self, _: Any, values: Any) -> None:
        self._tensor.copy_(torch.tensor(values).reshape(self._tensor.shape))
