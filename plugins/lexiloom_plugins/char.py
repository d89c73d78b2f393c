"""`char`: characters as people see them, which Unicode calls grapheme clusters."""

from __future__ import annotations

import lexiloom as lx


class Characters:
    def __init__(self) -> None:
        import regex

        # A flag is two regional indicators. Naming it first spares \X from counting back through a long row of them.
        self._cluster = regex.compile(r"\p{RI}\p{RI}(?![\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}])|\X")

    def tokenize_batch(self, texts: lx.TextBatch) -> lx.TokenBatch:
        import numpy as np

        # Nearly every code point is a cluster of its own; only the stretches around the others need Unicode's rules.
        clustering = lx.character_classes().take(texts.codes) & lx.Char.CLUSTERING != 0
        near = np.pad(clustering, 1)
        near = near[:-2] | clustering | near[2:]
        outside = texts.spans[:-1, 1]
        near[outside] = False
        boundaries = np.ones(len(near) + 1, np.bool_)
        for start, end in np.flatnonzero(np.diff(near, prepend=False, append=False)).reshape(-1, 2).tolist():
            for cluster in self._cluster.finditer(texts.text, start, end):
                boundaries[cluster.start() + 1 : cluster.end()] = False
        edges = np.flatnonzero(boundaries).astype(np.int32)
        spans = np.stack([edges[:-1], edges[1:]], axis=1)
        return lx.TokenBatch(texts, np.delete(spans, np.searchsorted(edges, outside), axis=0))


@lx.hookimpl
def lexiloom_tokenizers() -> list[lx.TokenizerSpec]:
    summary = "Single characters. An emoji sequence, or a letter with its accents, counts as one."
    return [lx.TokenizerSpec("char", summary, lambda options, resources: Characters())]
