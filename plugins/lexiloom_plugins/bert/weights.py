"""A checkpoint's weights, with rows for added tokens."""

import math

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.tensor_files import StoredTensor, read_tensors

_TABLES = {
    "token": tuple(
        f"{name}.weight" for name in ("word_embeddings", "tok_embeddings", "wte", "embed_tokens", "embed_in", "shared")
    ),
    "segment": ("token_type_embeddings.weight",),
    "position": ("position_embeddings.weight", "wpe.weight"),
}
# DistilBERT is BERT under other names, without the segments' rows.
_DISTILBERT_NAMES = {
    "transformer.layer.": "encoder.layer.",
    ".q_lin.": ".self.query.",
    ".k_lin.": ".self.key.",
    ".v_lin.": ".self.value.",
    ".out_lin.": ".output.dense.",
    ".sa_layer_norm.": ".attention.output.LayerNorm.",
    ".ffn.lin1.": ".intermediate.dense.",
    ".ffn.lin2.": ".output.dense.",
    ".output_layer_norm.": ".output.LayerNorm.",
    "vocab_transform.": "cls.predictions.transform.dense.",
    "vocab_layer_norm.": "cls.predictions.transform.LayerNorm.",
    "vocab_projector.": "cls.predictions.decoder.",
}


class Weights:
    """The tensors by name, mapped if their file is large. `tokenizer` is `base` with the `added` tokens."""

    def __init__(self, checkpoint: Checkpoint, base: lx.Tokenizer, added: tuple[str, ...]) -> None:
        self.checkpoint = checkpoint
        self.stamp = checkpoint.stamp()
        self.identity = _identity(checkpoint)
        self.tokenizer = base.with_tokens(added) if added else base
        self._tensors: dict[str, StoredTensor] = {}
        for file in checkpoint.weight_files:
            self._tensors |= {plain_name(name): tensor for name, tensor in read_tensors(file).items()}
        table = self.table("token")
        if table is None:
            raise lx.InputError(f"{checkpoint.name} is not like BERT or GPT: its weights have no table of tokens.")
        if len(table) <= max(base.vocab.values()):
            raise lx.InputError(f"The weights of {checkpoint.name} do not have a row for each token of its tokenizer.")
        self.has_added = self.tokenizer is not base
        self.token_table = with_added_rows(table, base, self.tokenizer)

    def __contains__(self, name: str) -> bool:
        return name in self._tensors

    @property
    def size(self) -> int:
        """How many numbers the tensors hold."""
        return sum(math.prod(tensor.shape) for tensor in self._tensors.values())

    def check_shape(self, name: str, *sizes: int | None) -> tuple[int, ...]:
        """A tensor's shape, which must have these sizes. None stands for any but 0."""
        if name not in self._tensors:
            raise lx.InputError(f"The weights of {self.checkpoint.name} lack {name}.")
        shape = self._tensors[name].shape
        if (
            0 in shape
            or len(shape) != len(sizes)
            or any(size not in (None, own) for size, own in zip(sizes, shape, strict=True))
        ):
            raise lx.InputError(
                f"The weights of {self.checkpoint.name} do not fit its config.json: {name} has the shape {shape}."
            )
        return shape

    def shaped(self, name: str, *sizes: int | None) -> lx.Floats:
        self.check_shape(name, *sizes)
        return self._tensors[name].read()

    def table(self, part: str) -> lx.Floats | None:
        """The rows for each token, segment or position, if the model has them."""
        return next((tensor.read() for name, tensor in self._tensors.items() if name.endswith(_TABLES[part])), None)

    def check_unchanged(self) -> None:
        if self.checkpoint.stamp() != self.stamp:
            raise lx.InputError(f"{self.checkpoint.name} has changed since it was opened. Open it again.")


def _identity(checkpoint: Checkpoint) -> str:
    """The stamp, and what also changes when a file is swapped for one of the same size and date."""
    return repr(
        (checkpoint.stamp(), [(file.stat().st_ino, file.stat().st_ctime_ns) for file in checkpoint.weight_files])
    )


def with_added_rows(table: lx.Floats, base: lx.Tokenizer, extended: lx.Tokenizer) -> lx.Floats:
    """Each new token's row is the mean of the rows of the pieces that it used to be cut into."""
    new = {} if extended is base else {token: at for token, at in extended.vocab.items() if token not in base.vocab}
    if not new:
        return table
    grown = np.pad(table, [(0, max(0, max(new.values()) + 1 - len(table))), (0, 0)])
    for token, row in new.items():
        pieces = base.encode_ids([token])[0].tolist()
        grown[row] = (table[pieces] if pieces else table).mean(0)
    return grown


def plain_name(name: str) -> str:
    """A tensor's name in BERT. Checkpoints with heads add a prefix, and the oldest use TensorFlow's words."""
    for prefix in ("bert.", "roberta.", "distilbert."):
        name = name.removeprefix(prefix)
    for own, plain in _DISTILBERT_NAMES.items():
        name = name.replace(own, plain)
    return name.replace(".gamma", ".weight").replace(".beta", ".bias")
