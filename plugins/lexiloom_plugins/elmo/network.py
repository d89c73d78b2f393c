"""The network, for embedding and for training alike. Its weights keep the names and the layout of the HDF5 file.

A word's bytes pass through convolutions, a maximum over positions, highway layers and a projection. Then each layer
of each direction reads the words in turn, with its state h and its memory c starting from zeros:

    i, j, f, o = [x, h] W + b
    c = clip(sigmoid(f + 1) c + sigmoid(i) tanh(j))
    h = clip((sigmoid(o) tanh(c)) P)
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np
import torch

import lexiloom as lx
from lexiloom.training import Tensor
from lexiloom_plugins.elmo.architecture import Architecture, lstm_weight

START: Final = 0
END: Final = 1
MARKS: Final = 2
"""`encode_words` gives rows to the start and the end of a sentence, and then to the words."""

_SENTENCE_START, _SENTENCE_END, _WORD_START, _WORD_END, _PADDING = range(256, 261)


def word_bytes(word: str) -> bytes:
    return word.encode(errors="surrogatepass")


def framed(ids: lx.Ints, lengths: lx.Longs) -> tuple[lx.Longs, lx.Longs]:
    """For sentences of word numbers that lie end to end: the rows to read, marks included, and the new lengths."""
    offsets = lx.row_offsets(lengths + MARKS)
    rows = np.full(offsets[-1], END, np.int64)
    rows[offsets[:-1]] = START
    rows[lx.ranges(offsets[:-1] + 1, lengths)] = ids + MARKS
    return rows, lengths + MARKS


@dataclass(frozen=True)
class Network:
    architecture: Architecture
    weights: Mapping[str, Tensor]

    def encode_words(self, words: Sequence[str], marks: bool = True) -> Tensor:
        """A row for each word, without context. With `marks`, the rows `START` and `END` come first."""
        cnn, weights = self.architecture.char_cnn, self.weights
        spellings = [[_SENTENCE_START], [_SENTENCE_END]] if marks else []
        spellings += [list(word_bytes(word)[: cnn.word_bytes]) for word in words]
        # Padding counts in the maximum, but all windows that hold nothing else are alike, so one of them is enough.
        length = min(cnn.max_characters_per_token, max(map(len, spellings)) + 2 + cnn.widest)
        ids = np.full((len(spellings), length), _PADDING)
        for row, spelling in zip(ids, spellings, strict=True):
            row[: len(spelling) + 2] = _WORD_START, *spelling, _WORD_END
        characters = torch.nn.functional.embedding(self.tensor(ids), weights["char_embed"]).flatten(1)

        features, size = [], cnn.embedding.dim
        for number, (width, count) in enumerate(cnn.filters):
            windows = characters.unfold(1, width * size, size).contiguous()
            strongest = (windows @ weights[f"CNN/W_cnn_{number}"].reshape(-1, count)).max(dim=1).values
            features.append(strongest + weights[f"CNN/b_cnn_{number}"])
        x = getattr(torch, cnn.activation)(torch.cat(features, dim=1))
        for number in range(cnn.n_highway):
            carry = self._linear(x, f"CNN_high_{number}", "carry").sigmoid()
            x = torch.lerp(x, self._linear(x, f"CNN_high_{number}", "transform").relu(), carry)
        return self._linear(x, "CNN_proj", "proj")

    def read(
        self,
        tokens: Tensor,
        lengths: lx.Longs,
        depth: int,
        dropout: Callable[[Tensor], Tensor] = lambda x: x,
        stepped: Callable[[int], object] = lambda tokens: None,
    ) -> list[Tensor]:
        """The layers from 0 to `depth`, each as [direction, token, feature], for sentences that lie end to end.

        `stepped` is told how many tokens each step of each layer has read.
        """
        slots, sizes = _time_major(lengths)
        x = tokens.index_select(0, self.tensor(np.argsort(slots, axis=1).ravel())).unflatten(0, (2, -1))
        places = self.tensor((slots + np.array([[0], [len(tokens)]])).ravel())
        layers = [tokens.expand(2, -1, -1)]
        for layer in range(depth):
            states = self._lstm(layer, dropout(x), sizes, stepped)
            x = x + states if layer and self.architecture.lstm.use_skip_connections else states
            layers.append(x.flatten(0, 1).index_select(0, places).unflatten(0, (2, -1)))
        return layers

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.weights["char_embed"].device)

    def _linear(self, x: Tensor, group: str, name: str) -> Tensor:
        return torch.addmm(self.weights[f"{group}/b_{name}"], x, self.weights[f"{group}/W_{name}"])

    def _lstm(self, layer: int, x: Tensor, sizes: list[int], stepped: Callable[[int], object]) -> Tensor:
        """Both directions at once. The inputs' part of the gates is one product for all the steps."""
        lstm = self.architecture.lstm
        weight, bias, projection = (self.weights[lstm_weight(layer, name)] for name in ("W_0", "B", "W_P_0"))
        of_input, of_state = weight.chunk(2, dim=1)
        state, memory = x.new_zeros(2, sizes[0], lstm.projection_dim), x.new_zeros(2, sizes[0], lstm.dim)
        states = []
        for inputs in torch.baddbmm(bias[:, None], x, of_input).split(sizes, dim=1):
            if (size := inputs.shape[1]) < state.shape[1]:
                state, memory = state[:, :size], memory[:, :size]
            i, j, f, o = torch.baddbmm(inputs, state, of_state).chunk(4, dim=2)
            memory = _clip(torch.addcmul((f + 1).sigmoid() * memory, i.sigmoid(), j.tanh()), lstm.cell_clip)
            state = _clip((o.sigmoid() * memory.tanh()) @ projection, lstm.proj_clip)
            states.append(state)
            stepped(size)
        return torch.cat(states, dim=1)


def _clip(x: Tensor, limit: float | None) -> Tensor:
    return torch.nn.functional.hardtanh(x, -limit, limit) if limit else x


def _time_major(lengths: lx.Longs) -> tuple[lx.Longs, list[int]]:
    """Each token's slot when it is read forwards and when it is read backwards, and the slots in each step.

    A step holds one token of each sentence that has not ended, longest first, so nothing is padded.
    """
    rank = np.repeat(np.argsort(np.argsort(-lengths, kind="stable")), lengths)
    forwards = lx.ranges(np.zeros_like(lengths), lengths)
    backwards = np.repeat(lengths, lengths) - 1 - forwards
    sizes = np.bincount(forwards)
    return lx.row_offsets(sizes)[np.stack([forwards, backwards])] + rank, sizes.tolist()
