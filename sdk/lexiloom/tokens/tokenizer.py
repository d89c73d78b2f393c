"""The tokenizer that users hold."""

from __future__ import annotations

import operator
import os
import re
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError, OptionError, OutputError, PluginError, SpecError
from lexiloom.base.notebook import html_table
from lexiloom.base.progress import ProgressCallback, watch
from lexiloom.io.atomic import replacing
from lexiloom.io.paths import StrPath
from lexiloom.plugins.extensions import find
from lexiloom.plugins.registry import Registry, registry
from lexiloom.plugins.specs import FilterSpec, TokenizerSpec
from lexiloom.tokens.chunks import map_chunks, one_text, text_list
from lexiloom.tokens.encoding import Encoded, Encoder, Encoding, Pieces, encode_around
from lexiloom.tokens.fitted import DICTIONARY_SUFFIXES, FittedDictionary
from lexiloom.tokens.protocols import Joiner, Rewriter
from lexiloom.tokens.stage import Stage, in_order
from lexiloom.tokens.syntax import QUOTING_ADVICE, Call, parse_spec
from lexiloom.tokens.token import Token

if TYPE_CHECKING:
    from lexiloom.base.arrays import Ints, Longs
    from lexiloom.tokens.batch import TokenBatch
    from lexiloom.tokens.pipeline import Pipeline


DEFAULT_SPEC = "words | lower"


@checks_keywords
class Tokenizer:
    """A pipeline of stages. Make one with `lx.tokenizer`. It is immutable, and safe to share between threads."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self.stages = in_order(stages)
        self._pipeline: Pipeline | None = None
        self._last_encoder: Encoder | None = None

    @property
    def spec(self) -> str:
        return " | ".join(stage.text for stage in self.stages)

    @property
    def extension(self) -> object:
        """The last stage, where `lx.require` looks for optional abilities."""
        return self.stages[-1].worker

    def tokenize(self, text: str) -> list[Token]:
        """The tokens, each with its `start` and `end` in `text`."""
        return self._run((one_text(text),), trace=True).tokens_by_row()[0]

    def words(self, text: str) -> list[str]:
        """The tokens' text alone."""
        return self._run((one_text(text),), trace=False).words()

    def __call__(self, text: str) -> list[str]:
        """`words`, so that a tokenizer can be the `analyzer` of scikit-learn's vectorizers."""
        return self.words(text)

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
        return self._run(text_list(texts), trace=offsets)

    def map_batches[Result](
        self,
        function: Callable[[TokenBatch], Result],
        texts: Iterable[str],
        threads: int | None = None,
        *,
        offsets: bool = False,
    ) -> Iterator[Result]:
        """Tokenize a stream of texts chunk by chunk, on all cores, and yield `function` of each chunk in order."""
        return map_chunks(lambda chunk: function(self._run(chunk, trace=offsets)), texts, threads)

    @property
    def tags(self) -> tuple[str, ...]:
        """The parts of speech that `tag` can give. It is a `SpecError` if no stage tags."""
        return (self._pipeline or self._start()).tags

    def tag(self, text: str) -> list[tuple[str, str]]:
        """The same words as `words` gives, each with its part of speech."""
        pipeline = self._pipeline or self._start()
        tokens, tags = pipeline.run_tagged((one_text(text),), trace=False)
        return list(zip(tokens.words(), map(pipeline.tags.__getitem__, tags.tolist()), strict=True))

    def tag_batch(
        self,
        texts: Iterable[str],
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> list[list[tuple[str, str]]]:
        """`tag` for each text, on all cores."""
        with watch(progress, cancel):
            return list(chain.from_iterable(self.map_tagged(lambda rows: rows, texts, threads)))

    def map_tagged[Result](
        self,
        function: Callable[[list[list[tuple[str, str]]]], Result],
        texts: Iterable[str],
        threads: int | None = None,
    ) -> Iterator[Result]:
        """As `map_batches`, where `function` takes what `tag` gives for each text of a chunk."""
        from lexiloom.tokens.tagging import pairs_by_row

        names = self.tags
        return map_chunks(
            lambda chunk: function(pairs_by_row(*self.tag_ids(chunk, offsets=False), names)), texts, threads
        )

    def tag_ids(self, texts: Iterable[str], *, offsets: bool = True) -> tuple[TokenBatch, Ints]:
        """`tokenize_batch`, and each token's part of speech as an index into `tags`."""
        return (self._pipeline or self._start()).run_tagged(text_list(texts), trace=offsets)

    def normalize(self, word: str) -> str:
        """A word as the rewriting stages would leave it, or joined if it is a phrase. It is never cut or dropped."""
        later_tokenizers = [stage for stage in self.stages if stage.kind == "tokenizer"][1:]
        if any(isinstance(stage.worker, Joiner) for stage in later_tokenizers):
            tokens = self.tokenize(word)
            if len(tokens) == 1 and word[tokens[0].start : tokens[0].end] == word.strip():
                return tokens[0].text
        for stage in self.stages:
            if stage.kind == "filter" and isinstance(stage.worker, Rewriter):
                word = stage.worker.rewrite(word)
        return word

    @property
    def unknown_token(self) -> str | None:
        """The token that stands for text outside the vocabulary, if the pipeline has one."""
        encoders = [stage.worker for stage in self.stages if isinstance(stage.worker, Encoder)]
        return self.normalize(token) if encoders and (token := encoders[-1].markers.unknown) else None

    @property
    def vocab(self) -> Mapping[str, int]:
        """Each token's id."""
        return self._encoder.vocab

    def encode(self, text: str, pair: str | None = None, max_length: int | None = None, pad: bool = False) -> Encoding:
        """A text, or a pair of texts, as a model takes it. Special tokens written in the text count as such.

        `max_length` truncates, and `pad` fills up to it.
        """
        encoder = self._last_encoder or self._encoder
        encode = encoder.encode if len(self.stages) == 1 else self._encode_through_stages
        texts = (encode(one_text(text)), encode(one_text(pair))) if pair else (encode(one_text(text)),)
        return Encoding(texts, encoder, max_length, pad)

    def encode_ids(
        self,
        texts: Iterable[str],
        *,
        threads: int | None = None,
        progress: ProgressCallback | None = None,
        cancel: threading.Event | None = None,
    ) -> tuple[Ints, Longs]:
        """All the texts' ids, and offsets: text `i` has `ids[offsets[i]:offsets[i + 1]]`. No token is special."""
        import numpy as np

        from lexiloom.tokens.batch import TextBatch, joined_rows

        encoder = self._encoder

        def encode(chunk: list[str]) -> tuple[Ints, Longs]:
            if len(self.stages) == 1:
                return encoder.encode_batch(TextBatch(chunk))
            tokens = self._run(chunk, trace=False)
            return np.array([encoder.vocab[token] for token in tokens.lexicon], np.int32)[tokens.ids], tokens.rows

        with watch(progress, cancel):
            return joined_rows(list(map_chunks(encode, texts, threads)), threads)

    def decode(self, ids: Iterable[int]) -> str:
        """The text that the ids stand for, special tokens included."""
        try:
            numbers = list(map(operator.index, ids))
        except TypeError:
            raise InputError(f"decode takes the ids of one text, as whole numbers, not {ids!r:.60}.") from None
        return self._encoder.decode(numbers)

    def with_tokens(self, tokens: Iterable[str] = (), special: Iterable[str] = ()) -> Tokenizer:
        """A new tokenizer, whose vocabulary goes on with `tokens` and then with the `special` ones."""
        changes = self._encoder.options_with(text_list(tokens), text_list(special))
        return Tokenizer([*self.stages[:-1], self.stages[-1].with_options(changes)])

    def save(self, path: StrPath) -> None:
        """Save as `.loom`, with every dictionary inside. A lone subword stage otherwise saves in its own format.

        A tokenizer that was fitted to a corpus's words also saves as a `.txt` dictionary, or a `.tsv` of the evidence.
        """
        from lexiloom.io.loom import Loom
        from lexiloom.tokens.storage import saved_stages

        suffix = Path(path).suffix.lower()
        if suffix != ".loom" and len(self.stages) == 1 and isinstance(self.extension, Encoder):
            exported = self.extension.export()
            if suffix == ".model" and exported.startswith(b"{"):
                raise OutputError(f"{self.spec} is not a SentencePiece model. Save it as .json or .loom.")
            with replacing(path) as scratch:
                scratch.write_bytes(exported)
        elif suffix in (*DICTIONARY_SUFFIXES, ".tsv") and (fitted := self._fitted_dictionary()):
            with replacing(path) as scratch:
                scratch.write_bytes((fitted.table_text() if suffix == ".tsv" else fitted.dictionary_text()).encode())
        elif suffix in (".json", ".model"):
            raise OutputError(f"Only a lone subword stage can be a {suffix} file. Save {self.spec} as .loom.")
        else:
            Loom(saved_stages(self.stages)).write(path)

    def _fitted_dictionary(self) -> FittedDictionary | None:
        """None if a dictionary would leave out what another tokenizer stage has learned."""
        is_only_cutter = sum(stage.kind == "tokenizer" for stage in self.stages) == 1
        return find(self, FittedDictionary) if is_only_cutter else None

    @property
    def _encoder(self) -> Encoder:
        if self._last_encoder is None:
            if not isinstance(self.extension, Encoder):
                raise PluginError(f"Ids need a last stage that has a vocabulary, and {self.stages[-1].name} has none.")
            self._last_encoder = self.extension
        return self._last_encoder

    def _encode_through_stages(self, text: str) -> Encoded:
        def encode(plain: str) -> Encoded:
            tokens = self.tokenize(plain)
            return Pieces([self.vocab[token.text] for token in tokens], [token[1:] for token in tokens])

        return encode_around(self._encoder.markers.readable, self.vocab, text, encode)

    def _run(self, texts: Sequence[str], *, trace: bool) -> TokenBatch:
        return (self._pipeline or self._start()).run(texts, trace=trace)

    def _start(self) -> Pipeline:
        from lexiloom.tokens.pipeline import Pipeline

        self._pipeline = Pipeline(self.stages)
        return self._pipeline

    def __repr__(self) -> str:
        return f"Tokenizer({self.spec!r})"

    def _repr_html_(self) -> str:
        rows = [(number, stage.kind, stage.text) for number, stage in enumerate(self.stages, 1)]
        return html_table("Tokenizer", rows, ["stage", "kind", "spec"])

    def __deepcopy__(self, memo: object) -> Tokenizer:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.stages,)


@checks_keywords
def tokenizer(spec: StrPath | Tokenizer = DEFAULT_SPEC, *, plugins: Registry | None = None) -> Tokenizer:
    """The tokenizer that a spec such as `jieba | no_punct` describes, or the one saved in a file or in a model."""
    if isinstance(spec, Tokenizer):
        placed = in_order(spec.stages, plugins)
        return spec if placed == spec.stages else Tokenizer(placed)
    if not isinstance(spec, str | os.PathLike):
        raise OptionError(f"A tokenizer is a spec such as {DEFAULT_SPEC!r} or a file's path, not {spec!r}.")
    plugins = plugins or registry()
    # A file that happens to be named `words` must not stand in for the plugin.
    is_spec = isinstance(spec, str) and (
        spec in plugins.specs(TokenizerSpec) or not os.path.exists(os.path.expanduser(spec))
    )
    stages: list[Stage] = []
    for part in parse_spec(os.fspath(spec)) if is_spec else [os.fspath(spec)]:
        if isinstance(part, str):
            stages += _saved_stages(part, plugins)
        else:
            stages.append(Stage.create(part, plugins, stages))
    made = Tokenizer(stages)
    made._start()
    return made


def _saved_stages(path: str, plugins: Registry) -> Sequence[Stage]:
    from lexiloom.io.loom import Loom, is_safetensors
    from lexiloom.tokens.storage import restored_stages

    first = re.split(r"[(|]", path)[0].strip()
    if first in plugins.specs(TokenizerSpec, FilterSpec) and not os.path.exists(path):
        raise SpecError(f"The spec {path[:200]!r} kept the quotes around it, so it names a file. {QUOTING_ADVICE}")
    if not os.path.isdir(os.path.expanduser(path)) and is_safetensors(path):
        if stages := restored_stages(Loom.read(path), path, plugins):
            return stages
        raise InputError(f"{path} holds vectors but no tokenizer.")
    for spec in plugins.specs(TokenizerSpec).values():
        if spec.opens and (options := spec.opens(path)) is not None:
            return [Stage.create(Call(spec.name, options), plugins)]
    raise InputError(f"{path} is not a saved tokenizer: a .loom file, tokenizer.json, vocab.txt or a .model file.")
