"""The options that mean the same in every trainer that has them."""

from typing import Annotated

from lexiloom.plugins.options import Options, option

Window = Annotated[int, option("How many words on each side count as context.", ge=1, le=1000)]


class VectorOptions(Options, frozen=True):
    dim: Annotated[int, option("The length of each vector.", ge=1, le=4096)] = 100
    window: Window = 5
    min_count: Annotated[int, option("Leave out words seen fewer times than this.", ge=1)] = 5
    epochs: Annotated[
        int | None, option("Passes over the corpus. By default, more for a smaller corpus.", ge=1, le=100_000)
    ] = None
    lr: Annotated[
        float | None, option("The first learning rate. By default, one that suits the method.", gt=0, le=10**9)
    ] = None
    threads: Annotated[int | None, option("By default, one for each core.", ge=1, le=1024)] = None
    seed: Annotated[int, option("With threads=1, a seed repeats a run bit for bit.", ge=0)] = 1
    runs: Annotated[
        int, option("Train so many times and average the results, for steadier neighbours.", ge=1, le=100)
    ] = 1
