"""The embedder behind `elmo`. Each text is read from a state of zeros, so its vectors depend on nothing else."""

import copy
import hashlib
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Self, get_args

import numpy as np
import torch

import lexiloom as lx
from lexiloom.training import Tensor, choose_device, limited_threads, survive_fork
from lexiloom_plugins.elmo import storage
from lexiloom_plugins.elmo.network import MARKS, Network, framed, word_bytes
from lexiloom_plugins.elmo.options import ElmoOptions, Pooling

_WORDS_AT_ONCE = 256
_GATES_AT_ONCE = 1 << 26  # A batch's gates are its largest array.
_MOST_BATCH_TOKENS = 8192


class Elmo(lx.TextEmbedder):
    batch_size = 4096  # The more texts are read together, the more words they share.

    def __init__(self, model: storage.Stored, options: ElmoOptions) -> None:
        survive_fork()
        self.options = options
        self.dim = 2 * model.architecture.lstm.projection_dim
        self.training, self.report = model.history.training, model.history.report
        self.tokenizer = lx.tokenizer(options.tokenizer or model.tokenizer or "elmo_words")
        self._model = model
        self._mix = _mix(options, model.architecture.lstm.n_layers)
        device = choose_device(options.device)
        weights = {name: torch.from_numpy(array).to(device) for name, array in model.weights.items()}
        self._network = Network(model.architecture, weights)

    def embed_batch(self, texts: list[str]) -> lx.Floats:
        tokens = self._tokenize(texts)
        lengths = np.diff(tokens.rows)
        is_mean = self.options.pooling == "mean"
        pooled = np.full((len(texts), self.dim), 0 if is_mean else -np.inf, np.float32)
        for row, _, vectors in self._read(tokens):
            if is_mean:
                pooled[row] += vectors.sum(axis=0) / lengths[row]
            else:
                np.maximum(pooled[row], vectors.max(axis=0), out=pooled[row])
        pooled[lengths == 0] = 0
        return pooled

    def inspect(self, texts: list[str]) -> lx.Report:
        tokens, most = self._tokenize(texts), self._model.architecture.char_cnn.word_bytes
        notes: tuple[str, ...] = ()
        if cut := tokens.select(lambda word: len(word_bytes(word)) > most).words():
            notes = (f"ELMo reads only a token's first {most} bytes; {len(cut):,} have more, such as {cut[0][:60]!r}.",)
        return lx.Report(empty_rows=tuple(np.flatnonzero(np.diff(tokens.rows) == 0).tolist()), notes=notes)

    def pooled_by(self, pooling: str) -> Self:
        lx.check_choice("pooling", pooling, get_args(Pooling))
        changed = copy.copy(self)
        changed.options = self.options.replace(pooling=pooling)
        return changed

    def embed_tokens(
        self, text: str, pair: str | None = None, *, words: lx.Tokenizer | str | None = None
    ) -> lx.TokenVectors:
        """The two texts of a pair are read apart."""
        texts = lx.text_list([text] if pair is None else [text, pair])
        tokens = self._tokenize(texts, offsets=True)
        found = lx.TokenVectors.of(tokens.tokens_by_row(), self._token_vectors(tokens))
        return found if words is None else found.grouped([lx.tokenizer(words).tokenize(one) for one in texts])

    def embed_tokens_batch(self, texts: Iterable[str]) -> list[lx.TokenVectors]:
        tokens = self._tokenize(lx.text_list(texts), offsets=True)
        vectors = np.split(self._token_vectors(tokens), tokens.rows[1:-1])
        return [lx.TokenVectors.of([some], own) for some, own in zip(tokens.tokens_by_row(), vectors, strict=False)]

    def input_parts(self, text: str, pair: str | None = None) -> lx.InputParts:
        """An LSTM reads in order, so it needs no segment or position embeddings, and those are zeros."""
        tokens = self._tokenize([text] if pair is None else [text, pair])
        ids, lengths = framed(tokens.ids, np.diff(tokens.rows))
        names = ["<S>", "</S>", *tokens.lexicon]
        rows = np.tile(self._encode_words(tokens.lexicon).cpu().numpy()[ids], 2)
        segments = np.repeat(np.arange(len(lengths)), lengths).tolist()
        return lx.InputParts(
            [names[at] for at in ids.tolist()], segments, rows, *np.zeros((2, *rows.shape), rows.dtype)
        )

    def fingerprint(self) -> str:
        stages = [(stage.name, stage.options, stage.resources) for stage in self.tokenizer.stages]
        reading = self._mix, self.options.pooling, self.options.max_length
        return lx.digest(self._model.architecture, self._weights_hash, reading, stages)

    def save(self, path: lx.StrPath) -> None:
        """Write a folder in AllenNLP's format, with the tokenizer beside it."""
        storage.write_model(path, self._model, self.tokenizer)

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __reduce__(self) -> tuple[Any, ...]:
        model, options = self._model._replace(tokenizer=self.tokenizer), self.options.replace(tokenizer=None)
        return Elmo, (model, options), {"spec": self.spec}

    @cached_property
    def _weights_hash(self) -> str:
        digest = hashlib.sha256()
        for array in self._model.weights.values():
            digest.update(array.data)
        return digest.hexdigest()

    def _tokenize(self, texts: list[str], offsets: bool = False) -> lx.TokenBatch:
        """As in training, white space is no token."""
        return self.tokenizer.tokenize_batch(texts, offsets=offsets).select(str.strip)

    def _token_vectors(self, tokens: lx.TokenBatch) -> lx.Floats:
        vectors = np.empty((len(tokens), self.dim), np.float32)
        for _, start, some in self._read(tokens):
            vectors[start : start + len(some)] = some
        return vectors

    def _read(self, tokens: lx.TokenBatch) -> Iterator[tuple[int, int, lx.Floats]]:
        """For each window: its text's row, its first token and its tokens' vectors."""
        rows, starts, lengths = _windows(tokens.rows, self.options.max_length)
        depth, table = max(self._mix), self._encode_words(tokens.lexicon)
        done, total = 0, int(lengths.sum()) + MARKS * len(lengths)

        def stepped(count: int) -> None:
            nonlocal done
            done += count
            lx.advance(lx.Progress("Running the model", done // depth, total, "tokens"))

        batch_tokens = min(_MOST_BATCH_TOKENS, _GATES_AT_ONCE // (8 * self._model.architecture.lstm.dim) + 1)
        order = np.argsort(lengths, kind="stable")
        batch_of = lx.row_offsets(lengths[order] + MARKS)[:-1] // batch_tokens
        for batch in np.split(order, np.flatnonzero(np.diff(batch_of)) + 1) if len(order) else ():
            ids, sizes = framed(tokens.ids[lx.ranges(starts[batch], lengths[batch])], lengths[batch])
            with torch.inference_mode(), limited_threads():
                layers = self._network.read(table[self._network.tensor(ids)], sizes, depth, stepped=stepped)
                mixed: Tensor = sum(share * layers[layer] for layer, share in self._mix.items())
                vectors = torch.cat(list(mixed), dim=1).cpu().numpy()
            for window, some in zip(batch.tolist(), np.split(vectors, np.cumsum(sizes)[:-1]), strict=True):
                yield int(rows[window]), int(starts[window]), some[1:-1]

    def _encode_words(self, words: list[str]) -> Tensor:
        """The marks' rows, and then the words'. Words of like length go together, so that little is padding."""
        survive_fork()
        order = sorted(range(len(words)), key=lambda at: len(word_bytes(words[at])))
        with torch.inference_mode(), limited_threads():
            marks = self._network.encode_words([])
            table = torch.cat([marks, marks.new_empty(len(words), marks.shape[1])])
            for start in range(0, len(words), _WORDS_AT_ONCE):
                some = order[start : start + _WORDS_AT_ONCE]
                table[MARKS:][some] = self._network.encode_words([words[at] for at in some], marks=False)
                lx.advance(lx.Progress("Reading words", start + len(some), len(words), "words"))
        return table


def create(options: ElmoOptions) -> Elmo:
    return Elmo(storage.read_model(options.model), options)


def _mix(options: ElmoOptions, depth: int) -> dict[int, float]:
    """The share of each chosen layer. The shares add up to 1."""
    layers = options.layers or range(depth + 1)
    weights = options.weights or [1.0] * len(layers)
    if len(weights) != len(layers):
        raise lx.OptionError(f"Give a weight for each of the layers {list(layers)}, or none; not {len(weights)}.")
    if lacking := [layer for layer in layers if not -depth - 1 <= layer <= depth]:
        raise lx.OptionError(f"The model has the layers 0 (no context) to {depth}, and no layer {lacking[0]}.")
    shares = np.bincount(np.array(layers) % (depth + 1), weights) / sum(weights)
    return {layer: share for layer, share in enumerate(shares.tolist()) if share}


def _windows(offsets: lx.Longs, most: int) -> tuple[lx.Longs, lx.Longs, lx.Longs]:
    """Each window's row, first token and length. A long text's windows are as equal as they can be."""
    sizes = np.diff(offsets)
    counts = -(-sizes // min(most, max(1, int(offsets[-1]))))
    rows, numbers = np.repeat(np.arange(len(sizes)), counts), lx.ranges(np.zeros_like(counts), counts)
    first, past = (sizes[rows] * edge // counts[rows] for edge in (numbers, numbers + 1))
    return rows, offsets[rows] + first, past - first
