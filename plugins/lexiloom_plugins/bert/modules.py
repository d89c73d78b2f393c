"""The modules of sentence-transformers that follow the pooling: Dense, LayerNorm and Normalize."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint, Module, file_stamp
from lexiloom_plugins.bert.layers import LayerNorm, apply_gelu
from lexiloom_plugins.bert.tensor_files import read_tensors


def _gelu(x: lx.Floats) -> lx.Floats:
    apply_gelu(x)
    return x


def _sigmoid(x: lx.Floats) -> Any:
    return np.exp(-np.logaddexp(0, -x))


# By the names of torch's classes, with their default settings.
_ACTIVATIONS: dict[str, Callable[[lx.Floats], Any]] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "GELU": _gelu,
    "SiLU": lambda x: x * _sigmoid(x),
    "Sigmoid": _sigmoid,
    "LeakyReLU": lambda x: np.maximum(x, 0.01 * x),
    "ELU": lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)),
    "Softplus": lambda x: np.logaddexp(0, x),
    "Mish": lambda x: x * np.tanh(np.logaddexp(0, x)),
}
_NORM_EPSILON = 1e-5
_POOLED = "sentence_embedding"


@dataclass(frozen=True)
class Step:
    """One module. Its repr goes into the fingerprint."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    stamp: object = None
    tensors: dict[str, lx.Floats] = field(default_factory=dict, repr=False)

    def __call__(self, x: lx.Floats) -> lx.Floats:
        if self.name == "Normalize":
            return lx.unit(x)
        if self.name == "LayerNorm":
            return LayerNorm(self.tensors["norm.weight"], self.tensors["norm.bias"], _NORM_EPSILON)(x.copy())
        linear = x @ self.tensors["linear.weight"].T
        if self.settings.get("bias", True):
            linear += self.tensors["linear.bias"]
        y: lx.Floats = _ACTIVATIONS[_activation(self.settings)](linear)
        if self.settings.get("use_residual"):
            y += x if x.shape == y.shape else x @ self.tensors["residual.weight"].T
        return y


def read_step(checkpoint: Checkpoint, module: Module) -> Step | None:
    """None for a module that we cannot run as sentence-transformers does."""
    if module.name == "Normalize":
        return Step(module.name)
    if module.name not in ("Dense", "LayerNorm"):
        return None
    checkpoint.file(module.file("config.json"))
    settings = checkpoint.settings(module.file("config.json"))
    on_pooled = all((settings.get(key) or _POOLED) == _POOLED for key in ("module_input_name", "module_output_name"))
    if not on_pooled or _activation(settings) not in _ACTIVATIONS:
        return None
    file = checkpoint.file(module.file("model.safetensors"), module.file("pytorch_model.bin"))
    tensors = {name: tensor.read().copy() for name, tensor in read_tensors(file).items()}
    return Step(module.name, settings, file_stamp(file), tensors)


def _activation(settings: dict[str, Any]) -> str:
    path = str(settings.get("activation_function", "torch.nn.Tanh"))
    return path.rpartition(".")[2] if path.startswith("torch.") else path
