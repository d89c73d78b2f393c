"""`lx.Source`, and `lx.default_tokenizer`."""

from collections.abc import Callable
from typing import Any

from lexiloom.base.report import Report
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


def default_tokenizer(
    corpus: CorpusInput,
    *,
    pipeline: StrPath | Tokenizer | None = None,
    column: str | int | None = None,
    encoding: str | None = None,
    plugins: Registry | None = None,
    report: Callable[[Report], object] | None = None,
    **reading: Any,
) -> Tokenizer:
    """The default pipeline, fitted to a corpus as `lx.train` fits it when it is given no tokenizer.

    A corpus with little or no Chinese gets the plain default. `report` is told what was fitted. An iterator loses the
    texts that the sample is drawn from; `lx.Source(corpus).pipeline()` keeps them to be read. With `pipeline`, such as
    the default one and then stop words, that is fitted in its place if it has the default's tokenizer.
    """
    source = Source(corpus, None, column, encoding, plugins, **reading)
    tokenizer = source.pipeline() if pipeline is None else source.fitted(make_tokenizer(pipeline, plugins=plugins))
    if report is not None:
        report(Report(notes=source.report().notes))
    return tokenizer
