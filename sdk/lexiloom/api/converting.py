"""`lx.convert`."""

import os
import threading
from collections.abc import Iterable
from typing import Any

from lexiloom.analysis.senses import over_words
from lexiloom.api.loading import embedder
from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import OptionError
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.io.atomic import check_writable
from lexiloom.io.matrix import Precision
from lexiloom.io.paths import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model
from lexiloom.vectors.storage import check_format, format_for
from lexiloom.vectors.vector_files import reading_for


@checks_keywords
def convert(
    source: StrPath,
    output: StrPath,
    format: str | None = None,
    *,
    precision: Precision | None = None,
    training_state: bool = True,
    words: Iterable[str] | None = None,
    tokenizer: StrPath | Tokenizer | None = None,
    limit: int | None = None,
    encoding: str | None = None,
    plugins: Registry | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
) -> Model:
    """`load` and then `save`, for a file of any size: a large matrix waits on the output's disk, and not in memory.

    With `words`, only their vectors are saved, and `source` may be any embedder. Returns the model that was read.
    """
    if not isinstance(source, str | os.PathLike):
        raise OptionError(f"source must be a path or a spec, not {source!r:.60}. An open model has `save`.")
    check_format(output, format, precision, plugins=plugins)
    is_loom = (format or format_for(output, plugins or registry())) == "loom"
    check_writable(output, inputs=[source])
    settings: dict[str, Any] = {"tokenizer": tokenizer, "limit": limit, "encoding": encoding}
    with watch(progress, cancel):
        with reading_for(output, precision or "float32"):
            given = {name: value for name, value in settings.items() if value is not None}
            model = embedder(source, plugins=plugins, **given)
        if words is not None:
            source_model, model = model, over_words(model, words)
            if isinstance(source_model, Model):
                model = model if tokenizer is None else model.with_tokenizer(source_model.tokenizer)
                precision = precision or (source_model.precision if is_loom else None)
        if not isinstance(model, Model):
            raise OptionError(f"{source} has no words of its own. Give a list to save, as `words` or --words FILE.")
        model.save(output, format, precision=precision, training_state=training_state)
    return model
