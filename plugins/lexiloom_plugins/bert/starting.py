"""Where pre-training starts: a checkpoint, or a new vocabulary and random weights."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers

import lexiloom as lx
from lexiloom_plugins.bert import padded
from lexiloom_plugins.bert.embedder import Transformer
from lexiloom_plugins.bert.options import PretrainingOptions
from lexiloom_plugins.bert.weights import Weights

_SHAPE_OPTIONS = ("dim", "layers", "heads", "vocab_size")


class Start(NamedTuple):
    model: Any
    tokenizer: lx.Tokenizer
    corpus: lx.Corpus
    notes: list[str]


def from_checkpoint(source: lx.Source, options: PretrainingOptions) -> Start:
    earlier = source.start_embedder
    if not isinstance(earlier, Transformer) or earlier.checkpoint.config["model_type"] != "bert":
        raise lx.OptionError("start_from must be a checkpoint whose model_type is bert.")
    given = [name for name in _SHAPE_OPTIONS if getattr(options, name)]
    if source.tokenizer:
        given.append("tokenizer")
    if given:
        raise lx.OptionError(f"{given[0]} is for training from scratch; a checkpoint has its own.")
    if options.max_length > earlier.checkpoint.positions:
        raise lx.OptionError(f"max_length must be at most {earlier.checkpoint.positions}, the checkpoint's limit.")
    base = earlier.checkpoint.tokenizer(earlier.options.lowercase)
    weights = Weights(earlier.checkpoint, base, (*earlier.options.added, *options.added))
    with padded.quietly():
        torch.default_generator.manual_seed(options.seed)
        model, missing = padded.load(weights, "BertForPreTraining", "layers")
        model.resize_token_embeddings(len(weights.token_table), mean_resizing=False)
    if lacking := sorted(name for name in missing if not name.startswith(("cls.", "bert.pooler."))):
        raise lx.InputError(f"The weights of {earlier.checkpoint.name} lack {lacking[0]}.")
    model.get_input_embeddings().weight.data.copy_(torch.from_numpy(weights.token_table))
    _check_capacity(source, model.num_parameters())
    notes = ["The checkpoint lacked a head, which was trained from scratch."] if missing else []
    return Start(model, weights.tokenizer, source.with_tokenizer(weights.tokenizer).tokenize(), notes)


def from_scratch(source: lx.Source, options: PretrainingOptions, folder: Path) -> Start:
    dim, layers, heads = options.dim or 128, options.layers or 2, options.heads or 4
    if dim % heads:
        raise lx.OptionError(f"dim ({dim}) must be a multiple of heads ({heads}).")
    if source.tokenizer and [stage.name for stage in source.tokenizer.stages] != ["wordpiece"]:
        raise lx.OptionError("BERT's tokenizer must be a lone wordpiece stage, for transformers to read it.")
    text = folder / "corpus.txt"
    if source.tokenizer is None:
        source = _with_new_vocabulary(source, options.vocab_size, text)
    assert source.tokenizer is not None
    tokenizer = source.tokenizer.with_tokens(options.added, special=["[MASK]"])
    corpus = source.with_tokenizer(tokenizer).tokenize()
    text.unlink(missing_ok=True)
    size = max(tokenizer.vocab.values()) + 1
    _check_capacity(source, size * dim + 12 * layers * dim * dim)
    config = transformers.BertConfig(
        vocab_size=size,
        hidden_size=dim,
        num_hidden_layers=layers,
        num_attention_heads=heads,
        intermediate_size=4 * dim,
        max_position_embeddings=options.max_length,
        pad_token_id=tokenizer.vocab.get("[PAD]"),
        # No dropout: on a CPU, a small model runs out of training time long before it overfits.
        hidden_dropout_prob=0.0,
        attention_probs_dropout_prob=0.0,
    )
    with padded.quietly():
        torch.default_generator.manual_seed(options.seed)
        model = transformers.BertForPreTraining(config)
    _init_local_attention(model.bert, heads)
    return Start(model, tokenizer, corpus, [])


def _with_new_vocabulary(source: lx.Source, size: int | None, text: Path) -> lx.Source:
    """The corpus can be read only once, so a copy serves both the vocabulary and the training."""
    characters: set[str] = set()
    with lx.open_output(text) as file:
        for chunk in lx.text_chunks(source.texts()):
            characters.update(*chunk)
            file.write("\n".join([*chunk, ""]).encode(errors="replace"))
    size = size or 8000 + 2 * len(characters)
    tokenizer = lx.train("wordpiece", text, encoding="utf-8", vocab_size=size, lowercase=True, plugins=source.plugins)
    return source.with_corpus(text, encoding="utf-8").with_tokenizer(tokenizer)


def _init_local_attention(bert: Any, heads: int) -> None:
    """Sinusoidal position embeddings, and first-layer heads that attend 1, 2... positions to either side.

    From random weights, a small BERT spends thousands of steps guessing the commonest token before it finds this.
    A position's (sin, cos) pair, rotated by the angle of k steps, is the pair of the position k further on.
    """
    positions = bert.embeddings.position_embeddings.weight.data
    attention = bert.encoder.layer[0].attention.self
    head_size = positions.shape[1] // heads
    frequencies = head_size // 2
    angles = torch.linspace(math.pi / (frequencies + 1), math.pi * frequencies / (frequencies + 1), frequencies) * 0.93
    phases = torch.arange(len(positions))[:, None] * angles
    positions[:] = 0
    positions[:, 0 : 2 * frequencies : 2], positions[:, 1 : 2 * frequencies : 2] = (
        0.06 * phases.sin(),
        0.06 * phases.cos(),
    )
    for head in range(heads):
        step = (head // 2 + 1) * (-1) ** head
        rotations = [
            torch.tensor([[math.cos(a), math.sin(a)], [-math.sin(a), math.cos(a)]]) for a in (step * angles).tolist()
        ]
        rows = slice(head * head_size, head * head_size + 2 * frequencies)
        attention.query.weight.data[rows, : 2 * frequencies] += torch.block_diag(*rotations)
        attention.key.weight.data[rows, : 2 * frequencies] += torch.eye(2 * frequencies)


def _check_capacity(source: lx.Source, parameters: int) -> None:
    """Each float32 parameter also has a gradient, and AdamW's two moments."""
    source.check_room(memory=16 * parameters, saved=4 * parameters)
