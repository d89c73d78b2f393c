"""A matrix of float32 rows, which may be stored in fewer bytes: each row as float16 or int8 values times a scale."""

from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from lexiloom.base.arrays import Floats
from lexiloom.base.errors import InputError
from lexiloom.io.mapping import row_blocks

Precision = Literal["float32", "float16", "int8"]
Values = NDArray[Any]
"""Rows in any of the precisions, without their scales. That is enough for a cosine."""

# A float16's bits, moved to their places in a float32, give the same number but for the exponents' different bias.
HALF_SHIFT, HALF_MASK, HALF_BIAS = 13, np.int32(-0x70002000), np.float32(2.0**112)

_NUMBERS_AT_ONCE = 1 << 17
_MAX_CODE = 127
_LARGEST = 1e30  # No value times such a scale overflows float32.
_PLAIN_HALVES = 2.0**-6, 2.0**15  # A row whose largest number lies here keeps float16's 11 bits with a scale of 1.
_HALF_INFINITY = 0x7C00


class Matrix:
    """`matrix[rows]` gives float32 for a row's number, a slice or an array of numbers, and widens only those rows.

    Row i is `values[i] * scales[i]`. A float32 matrix has no scales.
    """

    def __init__(self, values: Values, scales: Floats | None = None) -> None:
        self.values, self.scales = values, scales

    @classmethod
    def narrowed(cls, rows: Floats, precision: Precision) -> Self:
        """Each row gets a scale that suits its own largest number, so none overflows or vanishes."""
        if precision == "float32":
            return cls(rows)
        largest = np.abs(rows).max(axis=1, initial=0)
        if not largest.max(initial=0) <= _LARGEST:
            raise InputError(f"{precision} cannot hold NaN or a number beyond {_LARGEST:g}, which the model has.")
        if precision == "int8":
            scales = largest / np.float32(_MAX_CODE)
            # A subnormal scale has few digits. If it were rounded down, the largest code would overflow.
            scales = np.where(scales < np.finfo(np.float32).tiny, np.nextafter(scales, np.float32(1)), scales)
            scales[largest == 0] = 1
            return cls(np.rint(rows / scales[:, None]).astype(np.int8), scales)
        is_plain = (largest == 0) | ((largest >= _PLAIN_HALVES[0]) & (largest < _PLAIN_HALVES[1]))
        scales = np.ldexp(np.float32(1), np.where(is_plain, 0, np.frexp(largest)[1] - 1))
        return cls((rows / scales[:, None]).astype(np.float16), scales)

    @property
    def precision(self) -> Precision:
        precision: Precision = self.values.dtype.name  # type: ignore[assignment]
        return precision

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Floats:
        if self.scales is None:
            selected: Floats = self.values[rows]
            return selected
        scales = np.asarray(self.scales[rows])
        widened = widen(self.values[rows])
        widened *= scales[..., None]
        return widened

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self[:], dtype, copy=copy)

    def check(self) -> None:
        """Raise unless the values and the scales fit each other."""
        values, scales = self.values, self.scales
        if values.ndim != 2 or values.dtype.name not in (["float32"] if scales is None else ["float16", "int8"]):
            kind = f"{values.dtype} of shape {values.shape}"
            raise InputError(f"A matrix {'without' if scales is None else 'with'} scales cannot be {kind}.")
        if scales is not None:
            fits = scales.dtype == np.float32 and scales.shape == values.shape[:1]
            if not (fits and scales.min(initial=1) > 0 and scales.max(initial=1) <= _LARGEST):
                raise InputError("A matrix needs a positive float32 scale for each row.")

    def take(self, rows: Any) -> Self:
        """Some rows, as they are stored."""
        return type(self)(self.values[rows], None if self.scales is None else self.scales[rows])

    def blocks(self, numbers: int = _NUMBERS_AT_ONCE) -> Iterator[Floats]:
        """All the rows as float32, about so many numbers at a time. The pass does not fill memory with a large file."""
        return (self[rows] for rows in row_blocks(self.values, numbers))


def widen(values: Values) -> Floats:
    """The values as float32. Those of a narrower type come in a new array."""
    # numpy converts float16 one number at a time, which takes several times as long as these passes.
    if values.dtype == np.float16 and values.size > 2048 and (values.view(np.int16) & 0x7FFF).max() < _HALF_INFINITY:
        bits = np.left_shift(values.view(np.int16), HALF_SHIFT, dtype=np.int32)
        bits &= HALF_MASK
        floats: Floats = bits.view(np.float32)
        floats *= HALF_BIAS
        return floats
    return values.astype(np.float32, copy=False)
