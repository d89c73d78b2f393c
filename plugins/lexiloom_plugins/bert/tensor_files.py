"""A checkpoint's files of tensors, as numpy arrays. Only a pytorch_model.bin needs torch."""

import json
import mmap
import pickle
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import safetensors

import lexiloom as lx
from lexiloom_plugins.bert.extra import EXTRA

_MAPPED_ABOVE_BYTES = 1 << 28  # As for vector files: shortening a mapped file kills the process.
_FLOAT_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "BF16": "<u2"}


class StoredTensor(NamedTuple):
    shape: tuple[int, ...]
    read: Callable[[], lx.Floats]
    """As float32, which is a view of the file's bytes if they are that already."""


def read_tensors(file: Path) -> dict[str, StoredTensor]:
    """From safetensors, or from torch's pickle through the reader that builds only tensors and runs no code."""
    is_pickle = file.suffix != ".safetensors"
    if is_pickle:
        EXTRA.require(f"Reading {file}")
    try:
        is_large = file.stat().st_size > _MAPPED_ABOVE_BYTES
        return _read_pickle(file, is_large) if is_pickle else _read_safetensors(file, is_large)
    except pickle.UnpicklingError:
        problem = "is damaged, or holds more than tensors. lexiloom runs no code in a file."
        if not zipfile.is_zipfile(file):
            problem += (
                " torch cannot safely read its own format from before version 1.6. If you trust such a file, open it in"
                " transformers and save it again, as safetensors."
            )
        raise lx.InputError(f"{file} {problem}") from None
    except Exception as error:  # Unpickling a damaged file can raise anything.
        raise lx.InputError(f"{file} is damaged or cut short: {str(error).partition(chr(10))[0][:200]}") from None


def _read_safetensors(file: Path, is_large: bool) -> dict[str, StoredTensor]:
    # The library checks the header against the file's size, but gives numpy only copies, and no bfloat16.
    with safetensors.safe_open(file, "numpy"), file.open("rb") as opened:
        if is_large:
            data = np.frombuffer(mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_COPY), np.uint8)
        else:
            data = np.fromfile(opened, np.uint8)
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)

    def read(name: str) -> lx.Floats:
        kind, shape, offsets = (header[name][key] for key in ("dtype", "shape", "data_offsets"))
        if kind not in _FLOAT_TYPES:
            raise lx.InputError(f"{file} holds {name} as {kind}. Use a checkpoint that is not quantized.")
        array: Any = np.ndarray(shape, _FLOAT_TYPES[kind], data, start + offsets[0])
        if kind == "BF16":  # It is the upper half of a float32.
            array = np.left_shift(array, 16, dtype=np.uint32).view(np.float32)
        return np.require(array, np.float32, ["ALIGNED"])

    return {name: StoredTensor(tuple(entry["shape"]), partial(read, name)) for name, entry in header.items()}


def _read_pickle(file: Path, is_large: bool) -> dict[str, StoredTensor]:
    import torch

    from lexiloom.training import survive_fork

    def read(tensor: Any) -> lx.Floats:
        survive_fork()
        return np.ascontiguousarray(tensor.detach().float().numpy())

    tensors = dict(torch.load(file, "cpu", weights_only=True, mmap=is_large and zipfile.is_zipfile(file)))
    return {
        name: StoredTensor(tuple(tensor.shape), partial(read, tensor))
        for name, tensor in tensors.items()
        if torch.is_tensor(tensor)
    }
