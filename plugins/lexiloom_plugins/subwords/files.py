"""Finding a tokenizer's file, and telling which kind it is."""

import json
import os
import re
from pathlib import Path
from typing import Any

import lexiloom as lx
from lexiloom.kernels import collector_paused

FILE_NAMES = {
    "wordpiece": ("tokenizer.json", "vocab.txt"),
    "bpe": ("tokenizer.json",),
    "sentencepiece": ("tokenizer.json", "spiece.model", "tokenizer.model", "sentencepiece.bpe.model", "spm.model"),
}
MAX_FILE_BYTES = 1 << 28


def locate(kind: str, vocab: str, revision: str | None = None) -> Path:
    """The file that `vocab` names, or that its folder or hub id holds."""
    path = Path(os.path.expanduser(vocab))
    if path.is_file() and revision is not None:
        raise lx.OptionError(f"revision applies to a model on the hub, and {vocab} is a file.")
    found = path if path.is_file() else lx.checkpoint_file(vocab, *FILE_NAMES[kind], revision=revision)
    assert found is not None
    if found.stat().st_size > MAX_FILE_BYTES:
        raise lx.InputError(f"{found} is not a tokenizer: it has more than {MAX_FILE_BYTES >> 20} MB.")
    return found


def read_json(path: Path | None) -> dict[str, Any]:
    """An absent file reads as empty."""
    return {} if path is None else _json_object(lx.read_text(path), path)


@collector_paused()
def _json_object(text: str, path: Path) -> dict[str, Any]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise lx.InputError(f"{path} is not valid JSON: {error}.") from None
    if not isinstance(content, dict):
        raise lx.InputError(f"{path} does not hold a JSON object.")
    return content


def kind_of(path: Path) -> str | None:
    """Which of the three tokenizers the file is for, by its content."""
    with path.open("rb") as file:
        head = file.read(64)
    # SentencePiece's protobuf opens with a piece and its score.
    if head[:1] == b"\n" and head[2:3] == b"\n" and b"\x15" in head:
        return "sentencepiece"
    text = lx.read_text(path)
    if not text.lstrip().startswith("{"):
        return "wordpiece" if re.search(r"^\[UNK\][ \t]*$", text, re.MULTILINE) else None
    model = _json_object(text, path).get("model")
    if not isinstance(model, dict):
        return None
    marks = {"merges": "bpe", "max_input_chars_per_word": "wordpiece", "unk_id": "sentencepiece"}
    return next((kind for key, kind in marks.items() if key in model), None)


def expect(kind: str, path: Path) -> None:
    if (found := kind_of(path)) != kind:
        advice = f"Use {found}(vocab=...)." if found else f"That takes a file such as {' or '.join(FILE_NAMES[kind])}."
        raise lx.InputError(f"{path} is not a {kind} tokenizer. {advice}")


def opens(kind: str, path: str) -> dict[str, Any] | None:
    try:
        return {"vocab": path} if kind_of(locate(kind, path)) == kind else None
    except lx.InputError:
        if os.path.isdir(os.path.expanduser(path)):
            return None
        raise
