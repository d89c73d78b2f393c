"""The linear layers and norms of the packed network."""

from typing import NamedTuple

import numpy as np

import lexiloom as lx
from lexiloom.kernels import (
    LANES,
    Team,
    apply_linear,
    gelu,
    kernel,
    linear_input,
    load_some,
    splat,
    steps,
    store_some,
    total,
)


class TiledLinear(NamedTuple):
    """On an x86 CPU, from what `pack_linear` gives."""

    panels: lx.Floats
    int16: bool

    def __call__(self, x: lx.Floats, out: lx.Floats, team: Team, *, with_gelu: bool = False, add: bool = False) -> None:
        rows = linear_input(x, self.int16)
        products = x.size * out.shape[1]
        team.share(lambda part: apply_linear(rows, self.panels, out, part, with_gelu, add), len(self.panels), products)


class NumpyLinear(NamedTuple):
    """On any other CPU, through numpy's BLAS, which has threads of its own."""

    weight: lx.Floats
    bias: lx.Floats

    def __call__(self, x: lx.Floats, out: lx.Floats, team: Team, *, with_gelu: bool = False, add: bool = False) -> None:
        y = np.matmul(x, self.weight.T, out=None if add else out)
        y += self.bias
        if with_gelu:
            apply_gelu(y)
        if add:
            out += y


class LayerNorm(NamedTuple):
    weight: lx.Floats
    bias: lx.Floats
    epsilon: float

    def __call__(self, x: lx.Floats) -> lx.Floats:
        """In place."""
        if not x.shape[1:] == self.weight.shape == self.bias.shape:
            raise ValueError(f"A norm of shape {self.weight.shape} does not fit rows of shape {x.shape}.")
        normalize_rows(x, self.weight, self.bias, float(self.epsilon))
        return x


@kernel
def normalize_rows(x: lx.Floats, weight: lx.Floats, bias: lx.Floats, epsilon: float) -> None:
    """x = (x - mean) / sqrt(variance + epsilon) * weight + bias"""
    dim, zero = x.shape[1], splat(0)
    for start in steps(0, x.size, dim):
        sums = squares = zero
        for d in steps(0, dim, LANES):
            sums += load_some(x, start + d, dim - d, zero)
        mean = splat(total(sums) / dim)
        for d in steps(0, dim, LANES):
            centred = load_some(x, start + d, dim - d, mean) - mean
            squares += centred * centred
        scale = splat(1 / np.sqrt(total(squares) / dim + epsilon))
        for d in steps(0, dim, LANES):
            scaled = (load_some(x, start + d, dim - d, zero) - mean) * scale
            shifted = scaled * load_some(weight, d, dim - d, zero) + load_some(bias, d, dim - d, zero)
            store_some(x, start + d, dim - d, shifted)


@kernel
def apply_gelu(x: lx.Floats) -> None:
    for at in steps(0, x.size, LANES):
        store_some(x, at, x.size - at, gelu(load_some(x, at, x.size - at, splat(0))))
