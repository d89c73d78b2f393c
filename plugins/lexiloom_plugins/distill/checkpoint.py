"""The files of a static checkpoint, as model2vec and sentence-transformers write them."""

from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np
import safetensors
import safetensors.numpy

import lexiloom as lx

Count = Annotated[int, msgspec.Meta(ge=1)]

_STATIC_MODULES = ("StaticEmbedding", "SparseStaticEmbedding")
_MODEL2VEC_LIMIT = 512


class _Module(msgspec.Struct):
    """An entry of modules.json."""

    type: str
    path: str = ""

    @property
    def name(self) -> str:
        return self.type.rpartition(".")[2]


class _Kind(msgspec.Struct):
    model_type: Any = None


class Settings(msgspec.Struct):
    """model2vec's config.json, or config_sentence_transformers.json."""

    normalize: bool | None = None
    max_length: Count | None = _MODEL2VEC_LIMIT
    prompts: dict[str, str | None] = {}
    default_prompt_name: str | None = None
    truncate_dim: Count | None = None


class _Truncation(msgspec.Struct):
    max_length: int


class _TokenizerFile(msgspec.Struct):
    model: dict[str, msgspec.Raw]
    truncation: _Truncation | None = None


class Table(NamedTuple):
    """Token `i` has the vector `weights[i] * vectors[rows[i]]`, or none if `rows[i]` is -1."""

    vectors: lx.Floats
    rows: lx.Ints
    weights: lx.Floats


class Checkpoint:
    def __init__(self, name: str, revision: str | None = None) -> None:
        self.name = name
        self._revision = revision
        modules = self._read("modules.json", list[_Module]) or [_Module("StaticEmbedding")]
        names = [module.name for module in modules]
        if names[0] != "StaticEmbedding" or set(names[1:]) - {"Normalize"}:
            raise lx.InputError(
                f"{name} has the modules {', '.join(names)}. As a static checkpoint, lexiloom opens a StaticEmbedding"
                " alone, or with Normalize after it."
            )
        folder = Path(modules[0].path).name
        self._weights_file = self._file(Path(folder, "model.safetensors").as_posix())
        tokenizer_file = self._file(Path(folder, "tokenizer.json").as_posix())
        tensors = _read_tensors(self._weights_file)
        self.is_model2vec = "embedding.weight" not in tensors
        """Otherwise it is sentence-transformers' own, which gives the unknown token a vector too."""
        described = _parsed(tokenizer_file, _TokenizerFile)
        kind = "bpe" if "merges" in described.model else "sentencepiece" if "unk_id" in described.model else "wordpiece"
        self.tokenizer = lx.tokenizer(lx.spec_of(kind, {"vocab": str(tokenizer_file)}))
        self.table = self._table(tensors, max(self.tokenizer.vocab.values()) + 1)
        file = "config.json" if self.is_model2vec else "config_sentence_transformers.json"
        self.settings = self._read(file, Settings) or Settings()
        self.normalize = bool(self.settings.normalize) if self.is_model2vec else "Normalize" in names
        own_limit = described.truncation.max_length if described.truncation else None
        self.max_length = self.settings.max_length if self.is_model2vec else own_limit
        with lx.reading(name):
            files = (file.resolve() for file in (self._weights_file, tokenizer_file))
            self.stamp = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
            """Changes whenever the files do."""

    def prompts(self) -> dict[str, str]:
        """For a query, for a document, and for a text that is neither, as sentence-transformers chooses them."""
        declared, default = self.settings.prompts, self.settings.default_prompt_name
        if default is not None and default not in declared:
            raise lx.InputError(f"{self.name} lacks its own default prompt, {default!r}.")
        names = {"query": "query", "document": "document", "text": default}
        return {role: "" if name is None else declared.get(name) or "" for role, name in names.items()}

    def _table(self, tensors: dict[str, Any], tokens: int) -> Table:
        vectors = tensors.get("embeddings" if self.is_model2vec else "embedding.weight")
        if vectors is None:
            raise lx.InputError(f"{self._weights_file} has no dense table of vectors. lexiloom opens no sparse model.")
        rows = tensors.get("mapping", np.arange(tokens))
        weights = tensors.get("weights", np.ones(tokens))
        fits = vectors.ndim == 2 and vectors.size and rows.shape == weights.shape == (tokens,)
        if not (fits and rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < len(vectors)):
            raise lx.InputError(f"{self._weights_file} does not fit its tokenizer, which has {tokens:,} tokens.")
        table = Table(np.asarray(vectors, np.float32), rows.astype(np.int32), weights.astype(np.float32))
        if not (np.isfinite(table.vectors).all() and np.isfinite(table.weights).all()):
            raise lx.InputError(f"{self._weights_file} is damaged: it holds NaN or infinity.")
        table.vectors.flags.writeable = False
        return table

    def _file(self, name: str) -> Path:
        found = lx.checkpoint_file(self.name, name, revision=self._revision)
        assert found is not None
        return found

    def _read[Shape](self, file: str, shape: type[Shape]) -> Shape | None:
        return _read_json(self.name, file, shape, self._revision)


def opens(name: str) -> dict[str, Any] | None:
    """Early checkpoints of model2vec have no modules.json."""
    if modules := _read_json(name, "modules.json", list[_Module]):
        is_static = modules[0].name in _STATIC_MODULES
    else:
        is_static = (_read_json(name, "config.json", _Kind) or _Kind()).model_type == "model2vec"
    return {"model": name} if is_static else None


def _read_json[Shape](checkpoint: str, file: str, shape: type[Shape], revision: str | None = None) -> Shape | None:
    path = lx.checkpoint_file(checkpoint, file, required=False, revision=revision)
    return None if path is None else _parsed(path, shape)


def _parsed[Shape](path: Path, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(lx.read_text(path), type=shape)
    except msgspec.DecodeError as error:
        raise lx.InputError(f"{path} is damaged: {error}.") from None


def _read_tensors(file: Path) -> dict[str, Any]:
    with lx.reading(str(file)):
        try:
            return dict(safetensors.numpy.load_file(file))
        except safetensors.SafetensorError as error:
            raise lx.InputError(f"{file} is damaged or cut short: {error}") from None
        except TypeError as error:
            raise lx.InputError(f"{file} cannot be read: {error}. Save the model as float32 or float16.") from None
