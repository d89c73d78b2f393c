"""Where a run's result goes: refusing a name before the work, and keeping a result whose save has failed."""

from __future__ import annotations

import shutil
import tempfile
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from lexiloom.base.errors import Cancelled, LexiloomError, OutputError
from lexiloom.base.progress import Progress, advance, watch
from lexiloom.io.cache import cache_folder
from lexiloom.io.paths import StrPath, content_suffix, is_compressed_name
from lexiloom.plugins.registry import Registry
from lexiloom.plugins.specs import FormatSpec
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model
from lexiloom.vectors.storage import format_for


def foreign_format(output: StrPath, trainer: str, plugins: Registry) -> FormatSpec | None:
    """The format, other than `.loom`, in which the trainer's model would be saved under this name."""
    name = format_for(output, plugins, trainer)
    return None if name == "loom" else plugins.format(name)


def check_tokenizer_name(output: StrPath, is_pipeline: bool) -> None:
    if is_compressed_name(output):
        raise OutputError(f"A tokenizer cannot be compressed as {output}. Leave out {Path(output).suffix}.")
    if is_pipeline and content_suffix(output) in (".json", ".model"):
        raise OutputError(
            f"Only a lone subword stage can be a {content_suffix(output)} file, and with `tokenizer` the result has"
            f" several stages. Name the output {Path(output).stem}.loom."
        )


def save_or_rescue(result: Any, output: StrPath) -> None:
    """Save the result. If that fails or is stopped, keep the result elsewhere and say where."""
    try:
        result.save(output)
    except KeyboardInterrupt, Cancelled:
        with watch(cancel=threading.Event()):
            if kept := keep_unsaved(result):
                advance(Progress("Saving", 1, 1, notice=f"Training had finished, so the result is kept at {kept}"))
        raise
    except Exception as error:  # A plugin's writer can raise anything.
        problem = str(error) if isinstance(error, LexiloomError) else f"Cannot write {output}: {error!r}."
        if kept := keep_unsaved(result):
            raise OutputError(f"{problem} Training had finished, so the result is kept at {kept}") from error
        raise OutputError(f"{problem} Neither the cache nor the temporary folder could take the result.") from error


def keep_unsaved(result: Any) -> Path | None:
    """Save a model or a tokenizer in the cache, or else in the temporary folder. None means that neither had room."""
    name = "model.loom" if isinstance(result, Model | Tokenizer) else "model"
    for parent in (cache_folder() / "unsaved", Path(tempfile.gettempdir())):
        with suppress(LexiloomError, OSError):
            parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder = Path(tempfile.mkdtemp(prefix="lexiloom-unsaved-", dir=parent))
            try:
                result.save(folder / name)
            except BaseException:
                shutil.rmtree(folder, ignore_errors=True)
                raise
            return folder / name
    return None


def check_words(format: FormatSpec, words: Sequence[str]) -> None:
    """Only a writer knows which words it can hold, so it is tried on vectors of one number."""
    assert format.write is not None
    with tempfile.TemporaryDirectory(prefix="lexiloom-") as folder, watch(lambda event: None):
        format.write(Model(words, np.ones((len(words), 1), np.float32)), Path(folder, "trial"))
