"""The vectors of the texts to search. They can be kept in the cache for as long as they stay valid."""

import hashlib
from contextlib import suppress
from typing import Any

import numpy as np

from lexiloom.analysis.embedding import Tally
from lexiloom.base.arrays import Floats
from lexiloom.io.cache import cache_folder, keep_newest, read_checked, write_checked
from lexiloom.plugins.fingerprint import code_fingerprint
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model

_STORED_FILES = 8


def embed_all(embedder: Embedder, texts: list[str], options: dict[str, Any]) -> Floats:
    """Zeros for a text with no known token."""
    vectors, done = np.empty((len(texts), embedder.dim), np.float32), 0
    for _, batch in Tally().embed(embedder, texts, on_empty="zeros", **options):
        vectors[done : (done := done + len(batch))] = batch
    return vectors


def embed_through_cache(embedder: Embedder, texts: list[str], options: dict[str, Any]) -> tuple[Floats, bool]:
    """The vectors, and whether they were in the cache."""
    digest = hashlib.sha256(repr((embedder.fingerprint(), _code_of(embedder), sorted(options.items()))).encode())
    digest.update(np.fromiter(map(len, texts), np.int64).data)
    digest.update("".join(texts).encode(errors="surrogatepass"))
    path = cache_folder() / "search" / f"{digest.hexdigest()}.safetensors"
    if (stored := read_checked(path)) is not None:
        with suppress(OSError):
            path.touch()
        return stored["vectors"], True
    vectors = embed_all(embedder, texts, options)
    write_checked(path, {"vectors": vectors})
    keep_newest(path.parent, _STORED_FILES)
    return vectors, False


def _code_of(embedder: Embedder) -> str:
    stages = embedder.tokenizer.stages if isinstance(embedder, Model) else ()
    return code_fingerprint(embedder, getattr(embedder, "extension", None), *(stage.worker for stage in stages))
