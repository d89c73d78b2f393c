"""A checkpoint's files: its configuration, its tokenizer and where its weights are. Nothing here needs torch."""

import json
import re
from pathlib import Path
from typing import Any

import msgspec

import lexiloom as lx
from lexiloom.training import has_capitals

PLAIN_BERT = ("bert", "roberta", "xlm-roberta", "distilbert")
_T5 = ("t5", "mt5", "umt5")  # Only the encoder is run, as in sentence-transformers.
_T5_POSITIONS = 512  # T5's positions are relative, and this is the length that it was trained on.
_COUNT_FROM_PADDING = {
    *("roberta", "xlm-roberta", "camembert", "xlm-roberta-xl", "roberta-prelayernorm"),
    *("data2vec-text", "longformer", "ibert", "luke", "xmod"),
}
_WEIGHTS = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_VOCABULARIES = (
    "tokenizer.json",
    "vocab.txt",
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
    "spm.model",
)
_STATIC = re.compile(r'"model_type":\s*"model2vec"|\.(Sparse)?StaticEmbedding"')
_TRANSFORMER_SETTINGS = [
    f"sentence_{name}_config.json" for name in ("bert", "roberta", "distilbert", "camembert", "albert", "xlm-roberta")
]


class Module(msgspec.Struct):
    """An entry of modules.json."""

    type: str
    path: str

    @property
    def name(self) -> str:
        """The class, in full unless it is one of sentence-transformers' own."""
        return self.type.rpartition(".")[2] if self.type.startswith("sentence_transformers.") else self.type

    def file(self, name: str) -> str:
        return f"{Path(self.path).name}/{name}".removeprefix("/")


class _TokenizerFile(msgspec.Struct):
    model: dict[str, msgspec.Raw]


class Checkpoint:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name = name
        self.commit = revision
        """On the hub, the commit that every file is read from."""
        self.folder = self.file("config.json").parent
        if not Path(name).expanduser().is_dir():
            self.commit = self.folder.name
        self.config: dict[str, Any] = self.settings("config.json")
        self._check_config()

    @property
    def kind(self) -> str:
        """The embedder that opens it: gpt for a causal model, and bert for a bidirectional one."""
        classes = self.config.get("architectures") or []
        causal = any(name.endswith(("LMHeadModel", "ForCausalLM")) for name in classes) or self.config.get("is_decoder")
        return "gpt" if causal or "gpt" in self.config["model_type"] else "bert"

    @property
    def dim(self) -> int:
        return self._size("hidden_size", "n_embd", "dim", "d_model")

    @property
    def depth(self) -> int:
        return self._size("num_hidden_layers", "n_layer", "n_layers", "num_layers")

    @property
    def attention_heads(self) -> int:
        heads = self._size("num_attention_heads", "n_heads")
        if heads < 1 or self.dim % heads:
            raise lx.InputError(f"The config.json of {self.name} has a wrong number of attention heads.")
        return heads

    @property
    def norm_epsilon(self) -> float:
        return float(self.config.get("layer_norm_eps", 1e-12))

    @property
    def first_position(self) -> int:
        """RoBERTa and its kin number their positions from after the padding token's id."""
        if self.config["model_type"] == "mpnet":
            return 2
        return (self.config.get("pad_token_id", 1) or 0) + 1 if self.config["model_type"] in _COUNT_FROM_PADDING else 0

    @property
    def is_t5(self) -> bool:
        return self.config["model_type"] in _T5

    @property
    def positions(self) -> int:
        if self.is_t5:
            return self.config.get("n_positions") or _T5_POSITIONS
        return self._size("max_position_embeddings", "n_positions") - self.first_position

    @property
    def weight_files(self) -> list[Path]:
        found = self.file(*_WEIGHTS)
        if found.suffix != ".json":
            return [found]
        shards = self.settings(found.name).get("weight_map")
        if not shards:
            raise lx.InputError(f"{found} is damaged: it has no weight_map.")
        return [self.file(Path(shard).name) for shard in sorted(set(shards.values()))]

    def stamp(self) -> str:
        """Changes whenever the weights do."""
        return repr((self.config, list(map(file_stamp, self.weight_files))))

    def tokenizer(self, lowercase: bool | None = None) -> lx.Tokenizer:
        kind = self._tokenizer_kind()
        source = {"vocab": self.name, "revision": self.commit}
        if kind != "wordpiece":
            if lowercase is not None:
                raise lx.OptionError(f"lowercase applies to WordPiece, and {self.name} has {kind}.")
            return lx.tokenizer(lx.spec_of(kind, source))
        if self.config["model_type"] == "roformer" and not self.settings("tokenizer_config.json").get(
            "tokenizer_class"
        ):
            raise lx.InputError(f"{self.name} cuts text with Python code of its own, so lexiloom cannot give its ids.")
        found = lx.tokenizer(lx.spec_of(kind, source | {"lowercase": lowercase}))
        # bert-base-chinese is set not to fold case, yet has no capitals: iPhone and Android would both be [UNK].
        if lowercase is None and not has_capitals(found.vocab) and not self.transformer_settings().get("do_lower_case"):
            return lx.tokenizer(lx.spec_of(kind, source | {"lowercase": True}))
        return found

    def file(self, *names: str) -> Path:
        found = lx.checkpoint_file(self.name, *names, revision=self.commit)
        assert found is not None
        return found

    def settings(self, *names: str, shape: Any = dict[str, Any]) -> Any:
        """The contents of the first of these JSON files that the checkpoint has. If it has none, they are empty."""
        path = lx.checkpoint_file(self.name, *names, required=False, revision=self.commit)
        try:
            return shape() if path is None else msgspec.convert(json.loads(lx.read_text(path)), shape)
        except json.JSONDecodeError as error:
            raise lx.InputError(f"{path} is not valid JSON: {error}.") from None
        except msgspec.ValidationError as error:
            raise lx.InputError(f"{path} is damaged: {error}.") from None

    def modules(self) -> list[Module]:
        """The steps of a sentence-transformers checkpoint. Any other has none."""
        listed: list[Module] = self.settings("modules.json", shape=list[Module])
        return listed

    def transformer_settings(self) -> dict[str, Any]:
        """What sentence-transformers records about its first module."""
        return self.settings(*_TRANSFORMER_SETTINGS) if self.modules() else {}

    def _tokenizer_kind(self) -> str:
        path = self.file(*_VOCABULARIES)
        if path.suffix != ".json":
            return "wordpiece" if path.suffix == ".txt" else "sentencepiece"
        try:
            model = msgspec.json.decode(lx.read_text(path), type=_TokenizerFile).model
        except msgspec.DecodeError as error:
            raise lx.InputError(f"{path} is not a valid tokenizer.json: {error}.") from None
        return "bpe" if "merges" in model else "sentencepiece" if "unk_id" in model else "wordpiece"

    def _check_config(self) -> None:
        if "model_type" not in self.config:
            raise lx.InputError(f"The config.json of {self.name} does not say which model_type it is for.")
        # transformers itself now runs BERT with absolute positions, whatever this says.
        positions = str(self.config.get("position_embedding_type") or "absolute")
        if positions.startswith("relative_key") or (
            positions != "absolute" and self.config["model_type"] in PLAIN_BERT
        ):
            raise lx.InputError(
                f"{self.name} has the position_embedding_type {positions}, and lexiloom runs only absolute."
            )
        if self.config.get("quantization_config"):
            raise lx.InputError(f"{self.name} is quantized. Use the checkpoint that it was made from.")

    def _size(self, *names: str) -> int:
        size = next((self.config[name] for name in names if name in self.config), None)
        if not isinstance(size, int) or (self.config.get("is_encoder_decoder") and not self.is_t5):
            raise lx.InputError(f"{self.name} is a {self.config['model_type']} model, which is not like BERT or GPT.")
        return size


def file_stamp(file: Path) -> tuple[Path, int, int]:
    with lx.reading(str(file)):
        return file.resolve(), file.stat().st_size, file.stat().st_mtime_ns


def is_transformer(name: str) -> bool:
    """Checkpoints of static vectors, such as model2vec's, may have a config.json too."""
    if lx.checkpoint_file(name, "config.json", required=False) is None:
        return False
    files = (lx.checkpoint_file(name, file, required=False) for file in ("config.json", "modules.json"))
    return not any(_STATIC.search(lx.read_text(file)) for file in files if file)


def opens(kind: str, name: str) -> dict[str, Any] | None:
    return {"model": name} if is_transformer(name) and Checkpoint(name).kind == kind else None
