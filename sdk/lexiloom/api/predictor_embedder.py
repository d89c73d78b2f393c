"""How a saved predictor keeps the embedder that it was fitted on: in the same way as an index does.

An index knows its embedder by the vectors of its texts. A predictor uses fixed texts, and so gives away none of its
examples.
"""

from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from lexiloom.analysis.index.rows import Rows
from lexiloom.analysis.index.storage import Contents, EmbedderRecord
from lexiloom.api.saved_embedder import Advice, SavedEmbedder, describe, option_paths
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import OutputError
from lexiloom.io.loom import Loom
from lexiloom.io.paths import StrPath
from lexiloom.io.tensors import Arrays
from lexiloom.plugins.registry import Registry
from lexiloom.vectors.embedder import Embedder, for_role
from lexiloom.vectors.model import Model

_RECORD, _VECTORS = "embedder.record", "embedder.vectors"
_TEXTS = [
    "The train leaves at 9, Anna said. 火车九点从北京开往上海。",
    "One word leads to another. 一句接着一句。" * 40 + "The end.",
]
_ADVICE = Advice(
    if_absent="Put the embedder back, or fit the predictor again.",
    if_different="Put the earlier embedder back in its place, or fit the predictor again.",
)


class EmbedderKeeper:
    """Called with a path, it gives the part of a predictor's file that carries or names the embedder."""

    def __init__(self, embedder: Embedder, plugins: Registry) -> None:
        self._embedder = embedder
        self._paths = option_paths(embedder, plugins)

    def __call__(self, path: StrPath) -> Loom:
        if isinstance(self._embedder, Model):
            vectors = np.zeros((len(_TEXTS), self._embedder.dim), np.float32)
        else:
            vectors = for_role(self._embedder, "document").embed(_TEXTS, on_empty="zeros")
        record, model = describe(self._embedder, self._paths, _contents(vectors), Path(path))
        if not (model or record.spec or record.paths):
            raise OutputError(
                f"{path} could not open its embedder, {record.name}, again. Save the embedder, and fit on its path."
            )
        loom = model or Loom()
        own: Arrays = {_RECORD: np.frombuffer(msgspec.json.encode(record), np.uint8), _VECTORS: vectors}
        return replace(loom, arrays=loom.arrays | own)


def kept_embedder(loom: Loom, path: str, plugins: Registry) -> Embedder:
    record = msgspec.json.decode(loom.arrays[_RECORD].tobytes(), type=EmbedderRecord)
    carried = loom if "vectors" in loom.arrays else None
    return SavedEmbedder(path, record, carried, _contents(loom.arrays[_VECTORS]), plugins, _ADVICE).open()


def _contents(vectors: Floats) -> Contents:
    return Contents(Rows.of(_TEXTS, {}), vectors, np.arange(len(_TEXTS)), {})
