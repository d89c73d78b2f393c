"""`lx.train`."""

from __future__ import annotations

import threading
from typing import TYPE_CHECKING, Any

from lexiloom.files.streams import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.progress import ProgressCallback, watch

if TYPE_CHECKING:
    from lexiloom.corpus.source import CorpusInput
    from lexiloom.tokens.tokenizer import Tokenizer


def train(
    name: str,
    /,
    corpus: CorpusInput,
    *,
    tokenizer: StrPath | Tokenizer | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    progress: ProgressCallback | None = None,
    cancel: threading.Event | None = None,
    plugins: Registry | None = None,
    **options: Any,
) -> Any:
    """Train the embedder or tokenizer called `name`, and return a `Model` or a `Tokenizer`.

    `corpus` is a path (a file, a compressed file, a folder, or `-` for standard input), or an iterable of `Path`s,
    of texts or of token lists. `column` reads one column of CSV, JSON Lines or Parquet files. `options` are the
    trainer's own. Narrow the result for a type checker with `lx.require(result, lx.Model)`.
    """
    trainer = (plugins or registry()).trainer(name)
    checked = trainer.options.parse(options, name)

    from lexiloom.corpus.source import Source

    with watch(progress, cancel):
        return trainer.train(Source(corpus, tokenizer, column, encoding, plugins), checked)
