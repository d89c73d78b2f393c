"""`lx.Source`."""

from typing import Any

from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.reader import CorpusInput, CorpusReader
from lexiloom.distributed.dask import Client, DaskExecutor
from lexiloom.io.paths import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.tokens.tokenizer import Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.training.source import TrainingSource


class Source(TrainingSource):
    """A corpus to be read once, as `tokenize` or as `texts`. `lx.train` gives one to the trainer.

    The arguments are those of `lx.train`, and `reading` are the other `ReadOptions`.
    """

    def __init__(
        self,
        corpus: CorpusInput,
        tokenizer: StrPath | Tokenizer | None = None,
        column: str | int | None = None,
        encoding: str | None = None,
        plugins: Registry | None = None,
        *,
        keep_corpus: bool = False,
        client: Client = None,
        **reading: Any,
    ) -> None:
        options = ReadOptions.parse({"column": column, "encoding": encoding, **reading}, "Source")
        pipeline = None if tokenizer is None else make_tokenizer(tokenizer, plugins=plugins)
        reader, executor = CorpusReader(corpus, options), None if client is None else DaskExecutor(client)
        super().__init__(reader, pipeline, plugins or registry(), keep_corpus, executor)
