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
from lexiloom_plugins.bert.weights import Weights

HISTORY = lx.FOLDER_MARK

_MODEL_FILES = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")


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


def write_history(folder: Path, training: lx.Training | None, report: lx.Report) -> None:
    (folder / HISTORY).write_bytes(msgspec.json.encode(_History(training, report)))


def write_checkpoint(folder: Path, model: Any, tokenizer: lx.Tokenizer, settings: dict[str, Any]) -> None:
    """`settings` go into tokenizer_config.json, from which transformers takes the class, the casing and the length."""
    from lexiloom_plugins.bert.padded import quietly

    with quietly():
        model.save_pretrained(folder)
    tokenizer.save(folder / "tokenizer.json")
    normalizer = json.loads((folder / "tokenizer.json").read_bytes())["normalizer"] or {}
    if normalizer.get("type") == "BertNormalizer":
        settings = settings | {
            "do_lower_case": normalizer["lowercase"],
            "strip_accents": normalizer["strip_accents"],
            "tokenize_chinese_chars": normalizer["handle_chinese_chars"],
        }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings, indent=2))


def copy_checkpoint(weights: Weights, path: lx.StrPath, training: lx.Training | None, report: lx.Report) -> None:
    checkpoint = weights.checkpoint
    if not (checkpoint.folder / HISTORY).is_file() or weights.has_added:
        raise lx.OutputError(f"Only a model that lexiloom trained can be saved. This one is at {checkpoint.folder}.")
    weights.check_unchanged()
    with lx.replacing_folder(path) as scratch:
        for name in _MODEL_FILES:
            shutil.copyfile(checkpoint.folder / name, scratch / name)
        write_history(scratch, training, report)
