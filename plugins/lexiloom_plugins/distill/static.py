"""The embedder behind `static`: a text's vector is the mean of its subwords' vectors."""

import copy
from collections import Counter
from typing import Literal, Self

import numpy as np

import lexiloom as lx
from lexiloom.kernels import add_rows
from lexiloom_plugins.distill import StaticOptions
from lexiloom_plugins.distill.checkpoint import Checkpoint

_SPACES = ("▁", "Ġ")
_TEXTS_IN_A_SUM = 1024


class StaticEmbedder(lx.TextEmbedder):
    batch_size = 1 << 15

    def __init__(self, options: StaticOptions) -> None:
        checkpoint = Checkpoint(options.model, options.revision)
        self.tokenizer = checkpoint.tokenizer
        self._table, self._stamp, self._prompts = checkpoint.table, checkpoint.stamp, checkpoint.prompts()
        self._prompt = self._prompts["text"]
        self._normalize = checkpoint.normalize if options.normalize is None else options.normalize
        self._max_length = checkpoint.max_length if options.truncate else None
        width = self._table.vectors.shape[1]
        self.dim = min(width, checkpoint.settings.truncate_dim or width)
        self._scales_last = bool(options.normalize)
        vocab = self.tokenizer.vocab
        self._unknown = vocab.get(self.tokenizer.unknown_token or "", -1)
        if checkpoint.is_model2vec and self._unknown >= 0:
            self._table.rows[self._unknown] = -1
        # Whether a token says anything about its text. SentencePiece reads an unknown word as a space and <unk>.
        self._is_telling = np.ones(len(self._table.rows), np.bool_)
        silent = [*_SPACES, *filter(None, [self.tokenizer.unknown_token])]
        self._is_telling[[vocab[token] for token in silent if token in vocab]] = False

    def embed_batch(self, texts: list[str]) -> lx.Floats:
        ids, offsets = self.tokenizer.encode_ids(texts)
        is_known = np.diff(lx.row_offsets(self._is_telling[ids].view(np.uint8))[offsets]) > 0
        if self._prompt:
            ids, offsets = self.tokenizer.encode_ids([self._prompt + text for text in texts])
        if self._max_length is not None:
            lengths = np.minimum(np.diff(offsets), self._max_length)
            ids, offsets = ids[lx.ranges(offsets[:-1], lengths)], lx.row_offsets(lengths)
        means = np.zeros((len(texts), self._table.vectors.shape[1]), np.float32)

        def fill(start: int) -> None:
            stop = start + _TEXTS_IN_A_SUM
            counts = add_rows(*self._table, ids, offsets[start : stop + 1], means[start:stop])
            means[start:stop] /= np.maximum(counts, 1)[:, None].astype(np.float32)

        list(lx.threaded_map(fill, range(0, len(texts), _TEXTS_IN_A_SUM)))
        # sentence-transformers cuts a vector to `truncate_dim` after its Normalize module, and before a caller's.
        if self._scales_last:
            means = np.ascontiguousarray(means[:, : self.dim])
        vectors = (lx.unit(means) if self._normalize else means)[:, : self.dim]
        vectors[~is_known] = 0
        return vectors

    def inspect(self, texts: list[str]) -> lx.Report:
        ids, offsets = self.tokenizer.encode_ids(texts)
        with_unknown = np.unique(offsets.searchsorted(np.flatnonzero(ids == self._unknown), "right") - 1).tolist()
        tokens = self.tokenizer.tokenize_batch([texts[row] for row in with_unknown])
        unknown = tokens.select(lambda token: token == self.tokenizer.unknown_token)
        cut = 0 if self._max_length is None else np.count_nonzero(np.diff(offsets) > self._max_length)
        return lx.Report(
            unknown_tokens=dict(Counter(unknown.texts.slices(unknown.spans))),
            notes=(f"Cut {cut:,} texts short at {self._max_length:,} tokens.",) if cut else (),
        )

    def for_role(self, role: Literal["query", "document"]) -> Self:
        lx.check_choice("role", role, ["query", "document"])
        changed = copy.copy(self)
        changed._prompt = self._prompts[role]
        return changed

    def fingerprint(self) -> str:
        return lx.digest(self._stamp, self._prompt, self._normalize, self._scales_last, self._max_length, self.dim)
