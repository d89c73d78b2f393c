"""The modules of sentence-transformers that follow the pooling: Dense, LayerNorm and Normalize."""

from dataclasses import dataclass, field
from typing import Any

import torch
from torch.nn import functional

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint, Module, file_stamp
from lexiloom_plugins.bert.weights import Tensor, read_tensors

_ACTIVATIONS = ("Identity", "Tanh", "ReLU", "GELU", "SiLU", "Sigmoid", "LeakyReLU", "ELU", "Softplus", "Mish")
_POOLED = "sentence_embedding"


@dataclass(frozen=True)
class Step:
    """One module. Its repr goes into the fingerprint."""

    name: str
    settings: dict[str, Any] = field(default_factory=dict)
    stamp: object = None
    tensors: dict[str, Tensor] = field(default_factory=dict, repr=False)

    def __call__(self, vectors: lx.Floats) -> lx.Floats:
        if self.name == "Normalize":
            return lx.unit(vectors)
        result: lx.Floats = self._apply(torch.from_numpy(vectors)).numpy()
        return result

    def _apply(self, x: Tensor) -> Tensor:
        if self.name == "LayerNorm":
            return functional.layer_norm(x, x.shape[1:], self.tensors["norm.weight"], self.tensors["norm.bias"])
        bias = self.tensors["linear.bias"] if self.settings.get("bias", True) else None
        y = getattr(torch.nn, _activation(self.settings))()(functional.linear(x, self.tensors["linear.weight"], bias))
        if not self.settings.get("use_residual"):
            return y
        return y + (x if x.shape == y.shape else functional.linear(x, self.tensors["residual.weight"]))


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
    tensors = {name: tensor.float().clone() for name, tensor in read_tensors(file).items()}
    return Step(module.name, settings, file_stamp(file), tensors)


def _activation(settings: dict[str, Any]) -> str:
    path = str(settings.get("activation_function", "torch.nn.Tanh"))
    return path.rpartition(".")[2] if path.startswith("torch.") else path
