"""Any embedder as LangChain's `Embeddings`."""

from typing import Any

from langchain_core.embeddings import Embeddings

from lexiloom.api.loading import embedder as open_embedder
from lexiloom.io.paths import StrPath
from lexiloom.vectors.embedder import Embedder, for_role


class LexiloomEmbeddings(Embeddings):  # type: ignore[misc]
    """`embedder` is anything that `lx.embedder` takes, and `options` go to its `embed`."""

    def __init__(self, embedder: StrPath | Embedder, **options: Any) -> None:
        self.embedder: Embedder = open_embedder(embedder)
        self._options = options

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        vectors: list[list[float]] = for_role(self.embedder, "document").embed(texts, **self._options).tolist()
        return vectors

    def embed_query(self, text: str) -> list[float]:
        vector: list[float] = for_role(self.embedder, "query").embed([text], **self._options)[0].tolist()
        return vector
