"""The options of the embedder, and of its trainer."""

from typing import Annotated, Literal

import lexiloom as lx

Pooling = Literal["mean", "max"]
Device = Annotated[str | None, lx.option("Such as cpu, cuda:0 or mps. By default, a GPU if there is one.")]


class ElmoOptions(lx.Options, frozen=True):
    model: Annotated[str, lx.option("A folder with options.json and the weights in HDF5, or that file of weights.")]
    layers: Annotated[
        tuple[int, ...], lx.option("The layers to mix: 0 has no context, and -1 is the last. By default, all.")
    ] = ()
    weights: Annotated[tuple[float, ...], lx.option("A weight for each of the layers. By default, equal.", ge=0)] = ()
    pooling: Annotated[Pooling, lx.option("How tokens become one vector.")] = "mean"
    tokenizer: Annotated[
        str | None, lx.option("How to cut text. By default the model's own way, or else elmo_words.")
    ] = None
    max_length: Annotated[int, lx.option("Tokens in a window. A longer text is read in several.", ge=1)] = 1024
    device: Device = None

    def __post_init__(self) -> None:
        if self.weights and not 0 < sum(self.weights) < float("inf"):
            raise ValueError("weights must be finite, and not all 0.")


class ElmoTrainingOptions(lx.Options, frozen=True):
    dim: Annotated[int, lx.option("The length of each vector, half of it from each direction.", ge=2, le=4096)] = 128
    cells: Annotated[int | None, lx.option("Memory cells in each LSTM. By default, twice dim.", ge=1, le=16384)] = None
    layers: Annotated[int, lx.option("LSTM layers in each direction.", ge=2, le=8)] = 2
    vocab_size: Annotated[
        int, lx.option("The most words to predict. The model reads every word, by its characters.", ge=1, le=10**6)
    ] = 20_000
    max_length: Annotated[int, lx.option("Tokens in each training example.", ge=2, le=1024)] = 24
    batch_size: Annotated[int, lx.option("Examples in each step.", ge=1, le=4096)] = 24
    dropout: Annotated[float, lx.option("The share of each layer's inputs to drop.", ge=0, le=0.9)] = 0.1
    epochs: Annotated[
        int | None, lx.option("Passes over the corpus. By default, more for a smaller corpus.", ge=1, le=100_000)
    ] = None
    lr: Annotated[
        float | None, lx.option("The highest learning rate. By default, one that suits the model.", gt=0, le=10**9)
    ] = None
    seed: Annotated[int, lx.option("On one machine's CPU, a seed repeats a run.", ge=0, le=2**63 - 1)] = 1
    device: Device = None

    def __post_init__(self) -> None:
        if self.dim % 2:
            raise ValueError(f"dim must be even, since each direction gives half of a vector; not {self.dim}.")
