"""A checkpoint's files: its configuration, its tokenizer and where its weights are. Nothing here needs torch."""

import json
from functools import cached_property
from pathlib import Path
from typing import Any

import lexiloom as lx

_WEIGHTS, _SHARDS = "model.safetensors", "model.safetensors.index.json"
_COUNT_FROM_PADDING = {"roberta", "xlm-roberta", "camembert", "mpnet"}


class Checkpoint:
    def __init__(self, name: str) -> None:
        self.name = name
        self.folder = self.file("config.json").parent
        self.config = self.settings("config.json")
        if "model_type" not in self.config:
            raise lx.InputError(f"The config.json of {name} does not say which model_type it is for.")

    @property
    def kind(self) -> str:
        """The embedder that it belongs to."""
        classes = self.config.get("architectures") or []
        causal = any(name.endswith(("LMHeadModel", "ForCausalLM")) for name in classes) or self.config.get("is_decoder")
        return "gpt" if causal or "gpt" in self.config["model_type"] else "bert"

    @property
    def dim(self) -> int:
        return self._size("hidden_size", "n_embd", "dim")

    @property
    def depth(self) -> int:
        return self._size("num_hidden_layers", "n_layer", "n_layers")

    @property
    def first_position(self) -> int:
        """RoBERTa and its kin number their positions from after the padding token's id."""
        return self.config.get("pad_token_id", 1) + 1 if self.config["model_type"] in _COUNT_FROM_PADDING else 0

    @property
    def positions(self) -> int:
        return self._size("max_position_embeddings", "n_positions") - self.first_position

    @cached_property
    def weight_files(self) -> list[Path]:
        try:
            found = self.file(_WEIGHTS, _SHARDS)
        except lx.InputError as error:
            raise lx.InputError(f"{error} Weights in a .bin file are a pickle, which lexiloom never opens.") from None
        if found.name == _WEIGHTS:
            return [found]
        return [self.file(Path(shard).name) for shard in sorted(set(self.settings(_SHARDS)["weight_map"].values()))]

    def stamp(self) -> str:
        """Changes whenever the weights do."""
        with lx.reading(self.name):
            stats = [(file.resolve(), file.stat().st_size, file.stat().st_mtime_ns) for file in self.weight_files]
        return repr((self.config, stats))

    def tokenizer(self, lowercase: bool | None = None) -> lx.Tokenizer:
        found = lx.tokenizer(self.file("tokenizer.json", "vocab.txt"))
        if found.stages[0].name != "wordpiece":
            if lowercase is not None:
                raise lx.OptionError(f"lowercase applies to WordPiece, and {self.name} has {found.stages[0].name}.")
            return found
        # bert-base-chinese is set not to fold case, yet has no capitals: iPhone and Android would both be [UNK].
        if lowercase is None and not any(
            token.isascii() and token.istitle() for token in found.vocab if token.isalpha()
        ):
            lowercase = True
        return lx.tokenizer(lx.spec_of("wordpiece", {"vocab": self.name, "lowercase": lowercase}))

    def file(self, *names: str) -> Path:
        found = lx.checkpoint_file(self.name, *names)
        assert found is not None
        return found

    def settings(self, name: str) -> Any:
        """A JSON file's contents. One that the checkpoint lacks reads as empty."""
        path = lx.checkpoint_file(self.name, name, required=False)
        try:
            return {} if path is None else json.loads(lx.read_text(path))
        except json.JSONDecodeError as error:
            raise lx.InputError(f"{path} is not valid JSON: {error}.") from None

    def _size(self, *names: str) -> int:
        size = next((self.config[name] for name in names if name in self.config), None)
        if not isinstance(size, int) or self.config.get("is_encoder_decoder"):
            raise lx.InputError(f"{self.name} is a {self.config['model_type']} model, which is not like BERT or GPT.")
        return size


def opens(kind: str, name: str) -> dict[str, Any] | None:
    if Path(name).expanduser().is_dir() and not (Path(name).expanduser() / "config.json").is_file():
        return None
    return {"model": name} if Checkpoint(name).kind == kind else None
