"""The entry point of fastText, which lives in the word2vec package."""

from lexiloom_plugins.word2vec.fasttext import lexiloom_embedders, lexiloom_formats

__all__ = ["lexiloom_embedders", "lexiloom_formats"]
