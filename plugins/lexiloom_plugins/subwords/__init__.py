"""`wordpiece`, `bpe` and `sentencepiece`, on the tokenizers and sentencepiece libraries."""

from __future__ import annotations

from functools import partial

import lexiloom as lx
from lexiloom_plugins.subwords import options


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    table: list[tuple[str, str, type[lx.Options], type[lx.Options]]] = [
        (
            "wordpiece",
            "BERT's subwords: the longest match in a vocabulary.",
            options.WordPiece,
            options.WordPieceTraining,
        ),
        ("bpe", "Byte-pair encoding: common pairs merge into subwords.", options.Subwords, options.BpeTraining),
        ("sentencepiece", "SentencePiece's unigram and BPE models.", options.Subwords, options.SentencePieceTraining),
    ]
    return [
        lx.TokenizerSpec(
            name,
            summary,
            lx.lazily(f"{__name__}.{name}:create"),
            own,
            lx.Trainer(lx.lazily(f"{__name__}.{name}:train"), training),
            partial(lx.lazily(f"{__name__}.files:opens"), name),
        )
        for name, summary, own, training in table
    ]
