"""The options of the two embedders, and of pre-training."""

from typing import Annotated, Literal

import lexiloom as lx

Pooling = Literal["mean", "cls", "max", "last"]
Checkpoint = Annotated[str, lx.option("A hub id, or a checkpoint's folder.")]
Device = Annotated[str | None, lx.option("Such as cpu, cuda:0 or mps. By default, a GPU if there is one.")]
Added = Annotated[tuple[str, ...], lx.option("Tokens to add. Each starts as the mean of its pieces.")]


class BertOptions(lx.Options, frozen=True):
    model: Checkpoint = "google-bert/bert-base-chinese"
    revision: Annotated[str | None, lx.option("For a hub id: a branch, a tag or a commit. By default, main.")] = None
    pooling: Annotated[
        Pooling | None, lx.option("How tokens become one vector. By default the checkpoint's own way, or mean.")
    ] = None
    normalize: Annotated[bool | None, lx.option("Scale vectors to length 1. By default, as the checkpoint does.")] = (
        None
    )
    prompt: Annotated[
        str | None, lx.option("Put before each text, as 'passage: ' is for e5. By default, the checkpoint's own.")
    ] = None
    query_prompt: Annotated[
        str | None, lx.option("Put before a search's query, in place of prompt. By default, the checkpoint's own.")
    ] = None
    layers: Annotated[tuple[int, ...], lx.option("The layers to mix: 0 is the input, and -1 the last.")] = (-1,)
    weights: Annotated[tuple[float, ...], lx.option("A weight for each of the layers. By default, equal.", gt=0)] = ()
    max_length: Annotated[int | None, lx.option("Tokens in a window. By default, the checkpoint's limit.", ge=4)] = None
    truncate: Annotated[bool, lx.option("Read only the first window of a long text.")] = False
    lowercase: Annotated[bool | None, lx.option("By default, yes for a vocabulary without capitals.")] = None
    added: Added = ()
    precision: Annotated[
        Literal["auto", "float32", "bfloat16"],
        lx.option("Of the linear layers. auto is int16 for BERT and RoBERTa on an x86 CPU, and otherwise float32."),
    ] = "auto"
    device: Device = None

    def __post_init__(self) -> None:
        if not self.layers or len(self.weights) not in (0, len(self.layers)):
            raise ValueError("give at least one of layers, and either no weights or one for each layer.")


class GptOptions(BertOptions, frozen=True):
    model: Checkpoint = "openai-community/gpt2"


class PretrainingOptions(lx.Options, frozen=True):
    dim: Annotated[int | None, lx.option("From scratch: the length of each vector. By default 128.", ge=8, le=4096)] = (
        None
    )
    layers: Annotated[int | None, lx.option("From scratch: how many layers. By default 2.", ge=1, le=48)] = None
    heads: Annotated[int | None, lx.option("From scratch: attention heads. By default 4.", ge=1, le=64)] = None
    vocab_size: Annotated[
        int | None, lx.option("From scratch: the most tokens. By default 8,000 beyond the characters.", ge=1, le=10**6)
    ] = None
    added: Added = ()
    max_length: Annotated[int, lx.option("Tokens in each pair of sentences.", ge=8, le=4096)] = 64
    batch_size: Annotated[int, lx.option("Pairs in each step.", ge=1, le=4096)] = 16
    epochs: Annotated[
        int | None, lx.option("Passes over the corpus. By default, more for a smaller corpus.", ge=1, le=100_000)
    ] = None
    lr: Annotated[
        float | None, lx.option("The highest learning rate. By default, one that suits the model.", gt=0, le=10**9)
    ] = None
    seed: Annotated[int, lx.option("On one machine's CPU, a seed repeats a run.", ge=0, le=2**63 - 1)] = 1
    device: Device = None
