"""A model's sizes, as options.json gives them, and the weights that those sizes call for."""

from typing import Annotated, Literal

import msgspec

CHARACTERS = 261
"""The 256 bytes, and five marks: the start and end of a sentence, those of a word, and padding."""

Size = Annotated[int, msgspec.Meta(ge=1, le=1 << 20)]
Limit = Annotated[float, msgspec.Meta(ge=0)]


class Embedding(msgspec.Struct, frozen=True):
    dim: Size


class CharacterCnn(msgspec.Struct, frozen=True, kw_only=True):
    activation: Literal["relu", "tanh"]
    embedding: Embedding
    filters: Annotated[tuple[tuple[Size, Size], ...], msgspec.Meta(min_length=1, max_length=64)]
    """Each width, and how many filters have it."""
    max_characters_per_token: Annotated[int, msgspec.Meta(ge=3, le=1024)] = 50
    n_characters: int = CHARACTERS + 1  # Other readers keep an id for masking.
    n_highway: Annotated[int, msgspec.Meta(ge=0, le=64)]

    def __post_init__(self) -> None:
        if self.widest > self.max_characters_per_token:
            raise ValueError("A filter is wider than max_characters_per_token")

    @property
    def widest(self) -> int:
        return max(width for width, _ in self.filters)

    @property
    def word_bytes(self) -> int:
        """How much of a word is read."""
        return self.max_characters_per_token - 2


class Lstm(msgspec.Struct, frozen=True, kw_only=True):
    dim: Size
    projection_dim: Size
    n_layers: Annotated[int, msgspec.Meta(ge=1, le=64)]
    cell_clip: Limit | None = None
    proj_clip: Limit | None = None
    use_skip_connections: bool = False


class Architecture(msgspec.Struct, frozen=True):
    char_cnn: CharacterCnn
    lstm: Lstm

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Each weight's name in the HDF5 file. Where it has `{}`, the first axis is the direction, which goes there."""
        cnn, cells, projection = self.char_cnn, self.lstm.dim, self.lstm.projection_dim
        features = sum(count for _, count in cnn.filters)
        shapes: dict[str, tuple[int, ...]] = {"char_embed": (CHARACTERS, cnn.embedding.dim)}
        for number, (width, count) in enumerate(cnn.filters):
            shapes[f"CNN/W_cnn_{number}"] = 1, width, cnn.embedding.dim, count
            shapes[f"CNN/b_cnn_{number}"] = (count,)
        for number in range(cnn.n_highway):
            for part in ("carry", "transform"):
                shapes[f"CNN_high_{number}/W_{part}"] = features, features
                shapes[f"CNN_high_{number}/b_{part}"] = (features,)
        shapes |= {"CNN_proj/W_proj": (features, projection), "CNN_proj/b_proj": (projection,)}
        for layer in range(self.lstm.n_layers):
            shapes[lstm_weight(layer, "W_0")] = 2, 2 * projection, 4 * cells
            shapes[lstm_weight(layer, "B")] = 2, 4 * cells
            shapes[lstm_weight(layer, "W_P_0")] = 2, cells, projection
        return shapes


def lstm_weight(layer: int, name: str) -> str:
    return f"RNN_{{}}/RNN/MultiRNNCell/Cell{layer}/LSTMCell/{name}"
