"""`whitespace`: for text that is already segmented."""

from __future__ import annotations

import lexiloom as lx


class Whitespace:
    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        import numpy as np

        filled = lx.character_classes().take(texts.codes) & lx.Char.SPACE == 0
        edges = np.flatnonzero(np.diff(filled, prepend=False, append=False))
        return lx.TokenBatch(texts, edges.astype(np.int32).reshape(-1, 2))


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    return [lx.TokenizerSpec("whitespace", "Whatever stands between spaces.", lambda options, resources: Whitespace())]
