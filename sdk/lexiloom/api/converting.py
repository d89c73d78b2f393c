"""`lx.convert`."""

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
from lexiloom.plugins.registry import Registry
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.vectors.model import Model
from lexiloom.vectors.storage import check_format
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
    check_format(output, format, precision, plugins=plugins)
    check_writable(output, inputs=[source])
    settings: dict[str, Any] = {"tokenizer": tokenizer, "limit": limit, "encoding": encoding}
    with watch(progress, cancel):
        with reading_for(output, precision or "float32"):
            given = {name: value for name, value in settings.items() if value is not None}
            model = embedder(source, plugins=plugins, **given)
        if words is not None:
            model = over_words(model, words)
        if not isinstance(model, Model):
            raise OptionError(f"{source} has no words of its own. Give a list to save, as `words` or --words FILE.")
        model.save(output, format, precision=precision, training_state=training_state)
    return model
