"""`glove`: vectors fitted to the logarithms of co-occurrence counts (Pennington et al. 2014)."""

from __future__ import annotations

from typing import Annotated

import lexiloom as lx
from lexiloom.training import VectorOptions, Window


class GloveOptions(VectorOptions, frozen=True):
    window: Window = 10
    x_max: Annotated[
        float | None,
        lx.option("Pairs counted less than this weigh less. By default 10, or 100 for a huge corpus.", gt=0, le=10**9),
    ] = None
    memory: Annotated[int, lx.option("Megabytes for the counts. The rest go to temporary files.", ge=1)] = 2048
    keep_counts: Annotated[
        bool | None, lx.option("Save the counts in the model, to query them. By default, if they take under 64 MB.")
    ] = None


def _counts(model: lx.Model) -> lx.Cooccurrence | None:
    arrays = model.arrays
    return (
        lx.Cooccurrence(model, arrays["offsets"], arrays["columns"], arrays["counts"]) if "counts" in arrays else None
    )


@lx.hookimpl
def lexiloom_embedders() -> list[lx.EmbedderSpec]:
    trainer = lx.Trainer(lx.lazily(f"{__name__}.trainer:train"), GloveOptions, resumes=True, clusters=True)
    return [lx.EmbedderSpec("glove", "Word vectors fitted to how often words occur together.", trainer, _counts)]
