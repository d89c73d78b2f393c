"""Writing checkpoint folders, in the layout that transformers reads."""

import json
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import msgspec

import lexiloom as lx
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.options import BertOptions
from lexiloom_plugins.bert.weights import Weights

HISTORY = lx.FOLDER_MARK


class _History(msgspec.Struct):
    training: lx.Training | None = None
    report: lx.Report = lx.Report()


class TemporaryFolder:
    """Holds a newly trained checkpoint until it is saved. It pickles with its files."""

    def __init__(self, files: dict[str, bytes] | None = None) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="lexiloom-"))
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)
        for name, content in (files or {}).items():
            (self.path / name).write_bytes(content)

    def __reduce__(self) -> tuple[Any, ...]:
        return TemporaryFolder, ({file.name: file.read_bytes() for file in self.path.iterdir()},)


def read_history(checkpoint: Checkpoint) -> tuple[lx.Training | None, lx.Report]:
    is_ours = (checkpoint.folder / HISTORY).is_file()
    try:
        history = msgspec.convert(checkpoint.settings(HISTORY) if is_ours else {}, _History)
    except msgspec.ValidationError as error:
        raise lx.InputError(f"{checkpoint.folder / HISTORY} is damaged: {error}") from None
    return history.training, history.report


def write_checkpoint(
    folder: Path, model: Any, tokenizer: lx.Tokenizer, training: lx.Training, report: lx.Report
) -> None:
    from lexiloom_plugins.bert.padded import quietly

    with quietly():
        model.save_pretrained(folder)
    tokenizer.save(folder / "tokenizer.json")
    normalizer = json.loads((folder / "tokenizer.json").read_bytes())["normalizer"]
    settings = {
        "tokenizer_class": "BertTokenizer",
        "model_max_length": model.config.max_position_embeddings,
        "do_lower_case": normalizer.get("lowercase", False),
        "strip_accents": normalizer.get("strip_accents"),
        "tokenize_chinese_chars": normalizer.get("handle_chinese_chars", True),
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))
    (folder / HISTORY).write_bytes(msgspec.json.encode(_History(training, report)))


def copy_checkpoint(weights: Weights, options: BertOptions, path: lx.StrPath) -> None:
    checkpoint = weights.checkpoint
    if not (checkpoint.folder / HISTORY).is_file() or options.added:
        raise lx.OutputError(f"Only a model that lexiloom trained can be saved. This one is at {checkpoint.folder}.")
    weights.check_unchanged()
    names = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors", HISTORY]
    with lx.replacing_folder(path) as scratch:
        for name in names:
            shutil.copyfile(checkpoint.folder / name, scratch / name)
