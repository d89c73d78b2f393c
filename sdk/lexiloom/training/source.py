"""What a trainer is given: a corpus to read, the tokenizer to use on it, and the context of the run."""

import copy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from lexiloom.base.arguments import check_k, checks_keywords
from lexiloom.base.capacity import check_disk, check_memory
from lexiloom.base.errors import OptionError
from lexiloom.base.executor import Executor
from lexiloom.base.report import Report
from lexiloom.corpus.building import Recording, choose_vocabulary
from lexiloom.corpus.corpus import Corpus
from lexiloom.corpus.corpus_cache import KeptCorpus
from lexiloom.corpus.options import ReadOptions
from lexiloom.corpus.reader import CorpusInput, CorpusReader
from lexiloom.corpus.shards import shard_paths, tokenize_shards
from lexiloom.io.paths import StrPath
from lexiloom.plugins.extensions import require
from lexiloom.plugins.registry import Registry
from lexiloom.tokens.batch import TokenBatch
from lexiloom.tokens.stage import Stage
from lexiloom.tokens.syntax import Call
from lexiloom.tokens.tokenizer import DEFAULT_SPEC, Tokenizer
from lexiloom.tokens.tokenizer import tokenizer as make_tokenizer
from lexiloom.training.context import RunContext
from lexiloom.training.fitting import PROBE_CHARACTERS, fitting_note, is_worth_fitting
from lexiloom.vectors.embedder import Embedder
from lexiloom.vectors.model import Model


@checks_keywords
class TrainingSource:
    """A corpus to be read once, as `tokenize` or as `texts`. `tokenizer` is the one that the user named, if any."""

    def __init__(
        self,
        reader: CorpusReader,
        tokenizer: Tokenizer | None,
        plugins: Registry,
        keep_corpus: bool = False,
        executor: Executor | None = None,
    ) -> None:
        if keep_corpus and executor is not None:
            raise OptionError("keep_corpus is for one machine; on a cluster, the tokens stay with the workers.")
        self.tokenizer = tokenizer
        self.plugins = plugins
        self.context = RunContext()
        self._reader = reader
        self._keep_corpus = keep_corpus
        self._executor = executor
        self._default: Tokenizer | None = None
        self._notes: tuple[str, ...] = ()

    @property
    def files(self) -> list[Path]:
        """Known only if the corpus is a path, or a list of them."""
        return self._reader.files

    @property
    def start_embedder(self) -> Embedder | None:
        """Whatever is to be trained further."""
        return self.context.start

    @property
    def start_from(self) -> Model | None:
        """The word vectors that are to be trained further."""
        return self.context.start if isinstance(self.context.start, Model) else None

    @property
    def output(self) -> StrPath | None:
        return self.context.output

    def with_context(self, context: RunContext) -> Self:
        return self._changed(context=context)

    def with_tokenizer(self, tokenizer: Tokenizer) -> Self:
        """The same corpus, for a trainer that brings a tokenizer of its own."""
        return self._changed(tokenizer=tokenizer)

    def with_corpus(self, corpus: CorpusInput, **reading: Any) -> Self:
        """The same run on other text, such as a copy that can be read again."""
        return self._changed(_reader=CorpusReader(corpus, ReadOptions.parse(reading, "with_corpus")))

    def tokenize(self, min_count: int = 1, threads: int | None = None) -> Corpus:
        """Tokenize on all cores into ids on disk, leaving out words seen fewer than `min_count` times."""
        check_k(min_count, "min_count")
        if self._executor is not None:
            shard_paths(self.files)  # Refuses a stream before a sample waits for it.
            corpus = tokenize_shards(self._executor, self._reader, self.pipeline(), min_count, self.start_from)
        elif self._keep_corpus:
            settings = self._reader.options.to_dict(), min_count, self.start_from and self.start_from.fingerprint()
            # The files decide how the default is fitted, so the plain one is the key, and a later run fits nothing.
            named = self.tokenizer or make_tokenizer(plugins=self.plugins)
            kept = KeptCorpus(self.files, named, (*settings, self.tokenizer is None))
            corpus = kept.read() or kept.write(self._tokenize_here(min_count, threads))
        else:
            corpus = self._tokenize_here(min_count, threads)
        corpus.report = corpus.report.with_reading(Report(notes=self._notes))
        if self.context.check_words is not None:
            self.context.check_words(corpus.words)
        return corpus

    def batches(self, threads: int | None = None) -> Iterator[TokenBatch]:
        """The tokens as they are cut. The last row of each batch is a line that the next one continues."""
        return self._reader.batches(self.pipeline(), threads)

    def texts(self) -> Iterator[str]:
        """The lines, for trainers that cut text their own way. A very long line comes in parts."""
        return self._reader.texts()

    def sample(self, characters: int) -> list[str]:
        """Lines from all through the corpus, with so many characters at most. The corpus can still be read after."""
        check_k(characters, "characters")
        return self._reader.sample(characters)

    def pipeline(self) -> Tokenizer:
        """What `tokenize` and `batches` cut with: the user's tokenizer, or else the default, fitted to the corpus."""
        if self.tokenizer is not None:
            return self.tokenizer
        if self._default is None:
            self._default = self.fitted(make_tokenizer(plugins=self.plugins))
        return self._default

    def check_room(self, memory: float, saved: float = 0, advice: str = "Lower dim, or raise min_count.") -> None:
        """Refuse a run that needs more bytes of `memory`, or whose `saved` result needs more disk, than there is."""
        check_memory(memory, "Training", advice)
        if self.output is not None:
            check_disk(Path(self.output).expanduser().parent, saved, "The model", advice)

    def followed_by(self, name: str, options: Mapping[str, Any], files: dict[str, bytes]) -> Tokenizer:
        """The user's tokenizer, if any, and then a newly trained stage, which finds `files` among its resources."""
        earlier = self.tokenizer.stages if self.tokenizer else ()
        return Tokenizer([*earlier, Stage.create(Call(name, options), self.plugins, earlier, files)])

    def report(self) -> Report:
        return self._reader.report().with_reading(Report(notes=self._notes))

    def fitted(self, plain: Tokenizer) -> Tokenizer:
        """The pipeline with the corpus's own words found, if it cuts with the default's tokenizer."""
        name = DEFAULT_SPEC.split()[0]
        spec = self.plugins.trainers().get(name) if any(stage.name == name for stage in plain.stages) else None
        # An earlier model that has no tokenizer still has a vocabulary, which other cuts would stray from.
        if spec is None or self.start_from is not None or self._reader.starts_with_tokens:
            return plain
        if not is_worth_fitting(self._reader.glimpse(PROBE_CHARACTERS)):
            return plain
        trainer = self.plugins.trainer(spec.name)
        source: Any = self._changed(tokenizer=plain, context=RunContext())
        fitted = require(trainer.train(source, trainer.options()), Tokenizer)
        if (note := fitting_note(plain, fitted)) is None:
            return plain
        self._notes = (note,)
        return fitted

    def _tokenize_here(self, min_count: int, threads: int | None) -> Corpus:
        tokenizer = self.pipeline()
        recording = Recording(self._reader.batches(tokenizer, threads))
        vocabulary = choose_vocabulary(recording.counts, min_count, self.start_from, self.report())
        came_cut = self.tokenizer is None and self._reader.starts_with_tokens
        return Corpus(vocabulary, recording.ids, recording.finish(vocabulary.words), None if came_cut else tokenizer)

    def _changed(self, **attributes: object) -> Self:
        twin = copy.copy(self)
        vars(twin).update(attributes)
        return twin
