"""A checkpoint's weights, with rows for added tokens, and the device that they run on."""

import os
import pickle
import zipfile
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint

Tensor = Any

_TABLES = {
    "token": tuple(
        f"{name}.weight" for name in ("word_embeddings", "tok_embeddings", "wte", "embed_tokens", "embed_in", "shared")
    ),
    "segment": ("token_type_embeddings.weight",),
    "position": ("position_embeddings.weight", "wpe.weight"),
}
_FIRST_PROCESS = os.getpid()
_MAPPED_ABOVE_BYTES = 1 << 28  # As for vector files: shortening a mapped file kills the process.


class Weights:
    """The tensors by name, mapped if their file is large. `tokenizer` is `base` with the `added` tokens."""

    def __init__(self, checkpoint: Checkpoint, base: lx.Tokenizer, added: tuple[str, ...]) -> None:
        self.checkpoint = checkpoint
        self.stamp = checkpoint.stamp()
        self.tokenizer = base.with_tokens(added) if added else base
        self._tensors: dict[str, Tensor] = {}
        for file in checkpoint.weight_files:
            self._tensors |= {_plain_name(name): tensor for name, tensor in read_tensors(file).items()}
        table = self.table("token")
        if table is None:
            raise lx.InputError(f"{checkpoint.name} is not like BERT or GPT: its weights have no table of tokens.")
        if len(table) <= max(base.vocab.values()):
            raise lx.InputError(f"The weights of {checkpoint.name} do not have a row for each token of its tokenizer.")
        self.has_added = self.tokenizer is not base
        self.token_table = with_added_rows(table, base, self.tokenizer)

    def __getitem__(self, name: str) -> Tensor:
        if name not in self._tensors:
            raise lx.InputError(f"The weights of {self.checkpoint.name} lack {name}.")
        return self._tensors[name].float()

    def table(self, part: str) -> Tensor | None:
        """The rows for each token, segment or position, if the model has them."""
        return next((self[name] for name in self._tensors if name.endswith(_TABLES[part])), None)


def read_tensors(file: Path) -> dict[str, Tensor]:
    """From safetensors, or from torch's pickle through the reader that builds only tensors and runs no code."""
    try:
        is_large = file.stat().st_size > _MAPPED_ABOVE_BYTES
        if file.suffix == ".safetensors":
            return dict(safetensors.torch.load_file(file, backend="mmap" if is_large else "pread"))
        return dict(torch.load(file, "cpu", weights_only=True, mmap=is_large and zipfile.is_zipfile(file)))
    except pickle.UnpicklingError:
        raise lx.InputError(
            f"{file} is damaged, or holds more than tensors. lexiloom runs no code in a file."
        ) from None
    except Exception as error:  # Unpickling a damaged file can raise anything.
        raise lx.InputError(f"{file} is damaged or cut short: {str(error).partition(chr(10))[0][:200]}") from None


def with_added_rows(table: Tensor, base: lx.Tokenizer, extended: lx.Tokenizer) -> Tensor:
    """Each new token's row is the mean of the rows of the pieces that it used to be cut into."""
    new = {} if extended is base else {token: at for token, at in extended.vocab.items() if token not in base.vocab}
    if not new:
        return table
    grown = torch.cat([table, table.new_zeros(max(0, max(new.values()) + 1 - len(table)), table.shape[1])])
    for token, row in new.items():
        pieces = base.encode_ids([token])[0].tolist()
        grown[row] = (table[pieces] if pieces else table).mean(0)
    return grown


def choose_device(name: str | None) -> Any:
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise lx.OptionError(f"The device {name!r} cannot be used: {str(error).splitlines()[0][:200]}") from None
    return torch.device(name)


def cpu_has_bfloat16() -> bool:
    """Other CPUs only emulate it, more slowly than float32."""
    return bool(torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported())


def survive_fork() -> None:
    """A forked process would wait for ever for its parent's OpenMP threads, which it does not have."""
    if os.getpid() != _FIRST_PROCESS:
        torch.set_num_threads(1)


def _plain_name(name: str) -> str:
    """Checkpoints with heads prefix their names, and the oldest use TensorFlow's words for a layer norm."""
    return name.removeprefix("bert.").removeprefix("roberta.").replace(".gamma", ".weight").replace(".beta", ".bias")
