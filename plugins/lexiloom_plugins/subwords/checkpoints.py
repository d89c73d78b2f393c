"""A tokenizer's files in a checkpoint, where its settings may matter as much as its vocabulary."""

import os
from pathlib import Path
from typing import Any

import lexiloom as lx
from lexiloom_plugins.subwords.options import Subwords


def beside(path: Path, options: Subwords, name: str) -> Path | None:
    """Another file of the checkpoint that `path` was found in. On the hub, it is of the same commit."""
    if os.path.exists(os.path.expanduser(options.vocab)):
        return lx.checkpoint_file(str(path.parent), name, required=False)
    return lx.checkpoint_file(options.vocab, name, required=False, revision=path.parent.name)


def converted(path: Path, options: Subwords) -> str:
    """The tokenizer.json that a checkpoint lacks. Only its class in transformers knows its ids and special tokens."""
    advice = f"For the ids of {path.name} alone, which may not be the model's, give that file: {path}"
    try:
        import transformers
    except ImportError:
        raise lx.InputError(
            f"{options.vocab} has no tokenizer.json, so reading it takes transformers: pip install transformers."
            f" {advice}"
        ) from None
    for name in ("config.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"):
        beside(path, options, name)
    try:
        made: Any = transformers.AutoTokenizer.from_pretrained(
            path.parent, local_files_only=True, trust_remote_code=False
        )
        return str(made.backend_tokenizer.to_str())
    except Exception as error:  # The tokenizers library raises nothing more specific.
        raise lx.InputError(
            f"{options.vocab} cuts text with Python code of its own, or its files are damaged, so lexiloom cannot give"
            f" its ids. {advice}"
        ) from error
