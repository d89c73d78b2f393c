"""What users type for a corpus, a column or a model, in both interfaces."""

import os
from pathlib import Path

import lexiloom as lx

DEFAULT_TRAINER = "word2vec"
DEFAULT_METHOD = "linear"


def corpus_paths(names: list[str]) -> list[Path]:
    return [lx.file_or_download(name) for name in names]


def column_choice(typed: str | None) -> str | int | None:
    """A number is a position, and anything else a name."""
    return int(typed) if typed and typed.isdecimal() else typed or None


def open_subject(name: str, limit: int | None = None) -> "lx.Embedder | lx.Tokenizer | lx.Predictor":
    """A predictor or a model, unless the name is only good as a tokenizer."""
    try:
        if not limit and (predictor := lx.find_predictor(name)) is not None:
            return predictor
        opened: lx.Embedder = lx.embedder(name, limit=limit) if limit else lx.embedder(name)
        return opened
    except (lx.InputError, lx.SpecError) as error:
        try:
            return lx.tokenizer(name)
        except lx.LexiloomError as second_error:
            is_spec = name.partition("(")[0].partition("|")[0].strip() in lx.registry().specs(
                lx.TokenizerSpec, lx.FilterSpec
            )
            raise (second_error if is_spec and not os.path.exists(name) else error) from None
