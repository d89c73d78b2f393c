"""To and from gensim and torch."""

from typing import Any

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError
from lexiloom.base.report import Report
from lexiloom.io.paths import StrPath
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model


@checks_keywords
def to_torch(model: Model, *, freeze: bool = True, padding: bool = False) -> Any:
    """A `torch.nn.Embedding` with a copy of the vectors. A word's id is `model.index(word)`.

    `padding` adds a row of zeros at the end, as `padding_idx`. `model.encode_ids` gives the ids of whole texts.
    """
    import torch

    weights = torch.nn.functional.pad(torch.tensor(model.matrix()[:]), (0, 0, 0, int(padding)))
    return torch.nn.Embedding.from_pretrained(weights, freeze, len(model) if padding else None)


@checks_keywords
def to_gensim(model: Model) -> Any:
    """gensim's `KeyedVectors`, with the counts if they are known. It holds only the vocabulary's vectors."""
    from gensim.models import KeyedVectors

    keyed = KeyedVectors(model.dim)
    keyed.add_vectors(list(model), model.matrix()[:])
    if model.counts is not None:
        keyed.expandos["count"] = model.counts.copy()
    return keyed


@checks_keywords
def from_gensim(vectors: Any, *, tokenizer: StrPath | Tokenizer | None = None) -> Model:
    """A model from gensim's `KeyedVectors`, or from a model that has them as `.wv`."""
    keyed = getattr(vectors, "wv", vectors)
    if not hasattr(keyed, "index_to_key"):
        raise InputError(f"Expected gensim's KeyedVectors, not {type(vectors).__name__}.")
    counts = keyed.expandos.get("count")
    # For a file without counts, gensim makes some up, from the vocabulary's size down to 1.
    made_up = counts is not None and counts.tolist() == list(range(len(counts), 0, -1))
    has_ngrams = hasattr(keyed, "vectors_ngrams")
    notes = ("The n-gram vectors were left behind; save a .bin to keep them.",) if has_ngrams else ()
    return Model(
        keyed.index_to_key,
        keyed.vectors,
        counts=None if made_up else counts,
        tokenizer=tokenizer,
        report=Report(notes=notes),
    )
