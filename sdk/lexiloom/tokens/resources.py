"""What a stage is made from: its files, which are saved with it, and the stages before it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from lexiloom.base.errors import InputError
from lexiloom.io.text import read_text
from lexiloom.tokens.protocols import PipelineStage, Rewriter

if TYPE_CHECKING:
    from lexiloom.io.word_lists import WordEntry
    from lexiloom.tokens.batch import TokenBatch


@dataclass
class _TrialFilter:
    worker: object
    kind: str = "filter"
    name: str = "the new filter"
    text: str = ""


class Resources:
    """Reads and remembers while a new stage is made. For a saved stage it gives back what was read then."""

    def __init__(self, saved: dict[str, bytes] | None = None, earlier: Sequence[PipelineStage] = ()) -> None:
        self.contents = dict(saved or {})
        self.earlier = tuple(earlier)
        self._saved = saved is not None

    def text(self, path: str, encoding: str | None = None) -> str:
        """A text file's contents, with `\\n` line ends."""
        return self.data(path, lambda: read_text(path, encoding).encode(errors="replace")).decode(errors="replace")

    def data(self, key: str, fetch: Callable[[], bytes]) -> bytes:
        """What `fetch` returns. A saved stage never calls it, so opening a model reads no other file."""
        if key not in self.contents:
            if self._saved:
                raise InputError(f"The saved tokenizer is damaged: it lacks the contents of {key!r}.")
            self.contents[key] = fetch()
        return self.contents[key]

    def word_list(self, path: str, encoding: str | None = None, *, dictionary: bool = False) -> list[WordEntry]:
        """A file's entries, each with `word`, `frequency`, `tag` and `line`. A `dictionary` has one to a line."""
        from lexiloom.io.word_lists import parse_word_list

        return parse_word_list(self.text(path, encoding), path, dictionary=dictionary)

    def word_items(self, items: Iterable[str], option: str, *, dictionary: bool = False) -> list[WordEntry]:
        """As `word_list`, for the lines that an option holds in place."""
        from lexiloom.io.word_lists import parse_word_items

        return parse_word_items(items, option, dictionary=dictionary)

    def rewrite(self, word: str) -> str:
        """A word as it reaches this stage, after rewrites such as `lower`."""
        for rewrite in self._rewrites:
            word = word and rewrite(word)
        return word

    def tokenize(self, texts: Sequence[str], then: object = None) -> TokenBatch | None:
        """The tokens that reach this stage from some texts, or None if no tokenizer comes before it.

        With a filter as `then`, they are the tokens that leave it, as if it stood in this stage's place.
        """
        from lexiloom.tokens.pipeline import Pipeline  # This brings numpy.

        if not any(stage.kind == "tokenizer" for stage in self.earlier):
            return None
        return Pipeline(self.earlier if then is None else (*self.earlier, _TrialFilter(then))).run(texts, trace=False)

    def tags(self) -> Sequence[str]:
        """The parts of speech that tokens can have here. It is a `SpecError` if no stage before this one tags."""
        from lexiloom.tokens.pipeline import last_tagger

        return last_tagger(self.earlier).tag_names()

    @cached_property
    def _rewrites(self) -> list[Callable[[str], str]]:
        filters = [stage.worker for stage in self.earlier if stage.kind == "filter"]
        return [worker.rewrite for worker in filters if isinstance(worker, Rewriter)]
