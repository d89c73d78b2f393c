"""The tokenizer that users hold."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

from lexiloom.errors import InputError, OptionError
from lexiloom.files.streams import StrPath
from lexiloom.plugins.registry import Registry, registry
from lexiloom.progress import Progress, ProgressCallback, advance, watch
from lexiloom.threads import threaded_map
from lexiloom.tokens.abilities import Rewriter, Token
from lexiloom.tokens.stage import Stage
from lexiloom.tokens.syntax import parse_spec

if TYPE_CHECKING:
    from lexiloom.tokens.batch import TokenBatch
    from lexiloom.tokens.pipeline import Pipeline

Result = TypeVar("Result")

DEFAULT_SPEC = "words | lower"
CHUNK_CHARACTERS = 1 << 21
"""How much text a thread takes at a time. More would meet each distinct token less often, but use more memory."""
_TEXTS_AT_ONCE = 32


class Tokenizer:
    """A pipeline of stages. Make one with `lx.tokenizer`. It is immutable, and safe to share between threads."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = tuple(stages)
        self._pipeline: Pipeline | None = None

    @property
    def spec(self) -> str:
        return " | ".join(stage.text for stage in self.stages)

    def tokenize(self, text: str) -> list[Token]:
        """The tokens, each with its `start` and `end` in `text`."""
        return self._run(_single(text), trace=True).tokens_by_row()[0]

    def words(self, text: str) -> list[str]:
        """The tokens' text alone."""
        return self._run(_single(text), trace=False).words()

    def words_batch(
        self,
        texts: Iterable[str],
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> list[list[str]]:
        """`words` for each text, on all cores."""
        with watch(progress, cancel):
            return list(chain.from_iterable(self.map_batches(lambda tokens: tokens.words_by_row(), texts, threads)))

    def tokenize_batch(self, texts: Iterable[str], *, offsets: bool = True) -> TokenBatch:
        """The tokens of all the texts as arrays. With `offsets=False`, spans are not traced back through rewrites."""
        return self._run(_checked(list(_many(texts)), 0), trace=offsets)

    def map_batches(
        self,
        function: Callable[[TokenBatch], Result],
        texts: Iterable[str],
        threads: int | None = None,
        *,
        offsets: bool = False,
    ) -> Iterator[Result]:
        """Tokenize a stream of texts chunk by chunk, on all cores, and yield `function` of each chunk in order."""

        def work(chunk: list[str]) -> tuple[int, Result]:
            return len(chunk), function(self._run(chunk, trace=offsets))

        done, total = 0, len(texts) if isinstance(texts, Sized) else None
        for count, result in threaded_map(work, text_chunks(texts), threads):
            done += count
            advance(Progress("Tokenizing", done, total, "texts"))
            yield result

    def normalize(self, word: str) -> str:
        """A word as the rewriting stages would leave it. It is never cut or dropped."""
        for stage in self.stages:
            if stage.kind == "filter" and isinstance(stage.worker, Rewriter):
                word = stage.worker.rewrite(word)
        return word

    def save(self, path: StrPath) -> None:
        """Save as a `.loom` file, with the contents of every dictionary that the stages read."""
        from lexiloom.loom import Loom

        Loom(stages=self.stages).write(path)

    def _run(self, texts: Sequence[str], *, trace: bool) -> TokenBatch:
        return (self._pipeline or self._start()).run(texts, trace=trace)

    def _start(self) -> Pipeline:
        from lexiloom.tokens.pipeline import Pipeline

        self._pipeline = Pipeline(self.stages)
        return self._pipeline

    def __repr__(self) -> str:
        return f"Tokenizer({self.spec!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.stages,)


def tokenizer(spec: StrPath | Tokenizer = DEFAULT_SPEC, *, plugins: Registry | None = None) -> Tokenizer:
    """The tokenizer that a spec such as `jieba | no_punct` describes, or the one saved in a file or in a model."""
    if isinstance(spec, Tokenizer):
        return spec
    if not isinstance(spec, str | os.PathLike):
        raise OptionError(f"A tokenizer is a spec such as {DEFAULT_SPEC!r} or a file's path, not {spec!r}.")
    # A file that happens to be named `words` must not stand in for the plugin.
    is_spec = isinstance(spec, str) and (spec.isidentifier() or not os.path.isfile(os.path.expanduser(spec)))
    stages: list[Stage] = []
    for part in parse_spec(os.fspath(spec)) if is_spec else [os.fspath(spec)]:
        stages += _saved_stages(part) if isinstance(part, str) else [Stage.create(part, plugins or registry())]
    made = Tokenizer(stages)
    made._start()
    return made


def text_chunks(texts: Iterable[str]) -> Iterator[list[str]]:
    """The texts in lists of about `CHUNK_CHARACTERS`."""
    remaining = iter(_many(texts))
    chunk: list[str] = []
    done = size = 0
    while some := _checked(list(islice(remaining, _TEXTS_AT_ONCE)), done):
        done += len(some)
        chunk += some
        size += sum(map(len, some)) + len(some)
        if size >= CHUNK_CHARACTERS:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _many(texts: Iterable[str]) -> Iterable[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"Expected a list of texts, not one {type(texts).__name__}. For a single text, pass [text].")
    return texts


def _checked(texts: list[str], first_row: int) -> list[str]:
    if not all(issubclass(kind, str) for kind in set(map(type, texts))):
        row, text = next((row, text) for row, text in enumerate(texts, first_row) if not isinstance(text, str))
        raise InputError(f"Text {row} is of type {type(text).__name__}, not str: {text!r:.60}")
    return texts


def _single(text: str) -> tuple[str]:
    if not isinstance(text, str):
        raise InputError(f"Expected one text as a str, not {type(text).__name__}. For several, use words_batch.")
    return (text,)


def _saved_stages(path: str) -> Sequence[Stage]:
    from lexiloom.loom import Loom

    if stages := Loom.read(path).stages:
        return stages
    raise InputError(f"{path} holds vectors but no tokenizer.")
