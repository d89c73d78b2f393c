"""`lsa`: latent semantic analysis (Deerwester et al. 1990)."""

from typing import Annotated

import lexiloom as lx

lx.written_for(1)


class LsaOptions(lx.Options, frozen=True):
    dim: Annotated[int, lx.option("The length of each vector.", ge=1, le=4096)] = 100
    min_count: Annotated[int, lx.option("Leave out words seen fewer times than this.", ge=1)] = 5
    power: Annotated[float, lx.option("Scale each axis by its singular value to this power.", ge=0, le=1)] = 0.5
    seed: Annotated[int, lx.option("A seed repeats a run.", ge=0)] = 1


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    trainer = lx.Trainer(lx.lazily("lexiloom_lsa.trainer:train"), LsaOptions)
    return [lx.EmbedderSpec("lsa", "Word vectors from which lines each word occurs in.", trainer)]
