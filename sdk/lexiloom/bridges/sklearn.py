"""Texts to vectors as a step of a scikit-learn pipeline."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lexiloom.api.loading import embedder as open_embedder
from lexiloom.api.train import train
from lexiloom.base.arguments import checks_keywords
from lexiloom.base.arrays import Floats
from lexiloom.base.errors import OptionError
from lexiloom.io.paths import StrPath
from lexiloom.plugins.registry import registry
from lexiloom.plugins.specs import EmbedderSpec
from lexiloom.tokens.chunks import text_list
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model


@checks_keywords
class TextVectorizer(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """`embedder` is a trainer's name, which `fit` trains on the texts, or anything that `lx.embedder` takes.

    `options` are the trainer's or the embedder's. A grid search reaches each as `options__NAME`.
    """

    def __init__(
        self,
        embedder: StrPath | Embedder = "word2vec",
        tokenizer: StrPath | Tokenizer | None = None,
        options: Mapping[str, Any] | None = None,
        pooling: str | None = None,
        on_empty: Literal["error", "zeros"] = "error",
    ) -> None:
        self.embedder = embedder
        self.tokenizer = tokenizer
        self.options = options
        self.pooling = pooling
        self.on_empty = on_empty

    def fit(self, X: Iterable[str], y: object = None) -> Self:
        options, name = self.options or {}, self.embedder if isinstance(self.embedder, str) else ""
        spec = registry().specs(EmbedderSpec).get(name)
        if spec and not spec.create:
            self.embedder_ = train(name, text_list(X), tokenizer=self.tokenizer, checkpoint=False, **options)
            return self
        self.embedder_ = open_embedder(self.embedder, **options)
        if self.tokenizer is not None:
            if not isinstance(self.embedder_, Model):
                raise OptionError(f"{self.embedder_!r} has a tokenizer of its own, which cannot be replaced.")
            self.embedder_ = self.embedder_.with_tokenizer(self.tokenizer)
        return self

    def transform(self, X: Iterable[str]) -> Floats:
        check_is_fitted(self)
        pooling = {} if self.pooling is None else {"pooling": self.pooling}
        vectors: Floats = self.embedder_.embed(X, on_empty=self.on_empty, **pooling)
        return vectors

    def fit_transform(self, X: Iterable[str], y: object = None) -> Floats:
        texts = text_list(X)  # An iterator would be spent by `fit`.
        return self.fit(texts).transform(texts)

    def set_params(self, **parameters: Any) -> Self:
        nested = {
            name.removeprefix("options__"): parameters.pop(name)
            for name in list(parameters)
            if name.startswith("options__")
        }
        super().set_params(**parameters)
        self.options = {**(self.options or {}), **nested} if nested else self.options
        return self

    def get_feature_names_out(self, input_features: object = None) -> Any:
        check_is_fitted(self)
        return np.array([f"dimension{number}" for number in range(self.embedder_.dim)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags
