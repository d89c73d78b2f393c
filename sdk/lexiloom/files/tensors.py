"""safetensors files: written atomically, and mapped rather than copied when read."""

import json
import mmap
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from lexiloom.errors import InputError
from lexiloom.files.atomic import replacing
from lexiloom.files.streams import StrPath, reading

Arrays = dict[str, NDArray[Any]]

_DTYPES = {
    "BOOL": "?",
    **{f"{kind}{bits}": f"<{kind.lower()}{bits // 8}" for kind in "IU" for bits in (8, 16, 32, 64)},
    **{f"F{bits}": f"<f{bits // 8}" for bits in (16, 32, 64)},
}


def write_tensors(path: StrPath, arrays: Mapping[str, NDArray[Any]], metadata: dict[str, str]) -> None:
    # The library writes an array's buffer as it lies, so a strided view would be saved scrambled.
    dense = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with replacing(path) as scratch:
        try:
            safetensors.numpy.save_file(dense, scratch, metadata)
        except safetensors.SafetensorError as error:
            raise OSError(str(error)) from error


def map_tensors(path: StrPath) -> tuple[Arrays, dict[str, str]]:
    """Read-only views of the file's arrays, and its metadata."""
    with reading(str(path)), open(path, "rb") as file:
        try:
            # The library checks the header against the file's size, but can only hand out copies.
            with safetensors.safe_open(path, "numpy"):
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            data_start = 8 + int.from_bytes(mapped[:8], "little")
            header = json.loads(mapped[8:data_start])
            metadata = header.pop("__metadata__", None) or {}
            arrays: Arrays = {
                name: np.ndarray(info["shape"], _DTYPES[info["dtype"]], mapped, data_start + info["data_offsets"][0])
                for name, info in header.items()
            }
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged or cut short: {error}") from error
    return arrays, metadata
