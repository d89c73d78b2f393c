"""The embedder behind `bert` and `gpt`: sentence vectors, token vectors, fill-mask and next-sentence prediction."""

import copy
from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Self, get_args

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert import storage
from lexiloom_plugins.bert.checkpoint import Checkpoint
from lexiloom_plugins.bert.encoding import TextEncoder
from lexiloom_plugins.bert.inputs import Row, frame
from lexiloom_plugins.bert.options import BertOptions, GptOptions, Pooling
from lexiloom_plugins.bert.pooling import combine_windows, pool
from lexiloom_plugins.bert.reader import Reader
from lexiloom_plugins.bert.recipe import choose_recipe


class Transformer(lx.TextEmbedder):
    batch_size = 8192  # The more texts are sorted together, the more have the same length.

    def __init__(self, options: BertOptions, folder: storage.TemporaryFolder | None = None) -> None:
        """`folder` holds a checkpoint that has just been trained, and lives as long as we do."""
        checkpoint = Checkpoint(options.model, options.revision)
        if checkpoint.kind != ("gpt" if isinstance(options, GptOptions) else "bert"):
            ways = "from left to right" if checkpoint.kind == "gpt" else "both ways"
            raise lx.OptionError(f'{options.model} reads {ways}. Use {checkpoint.kind}(model="{options.model}").')
        self.options = options
        self.checkpoint = checkpoint
        self.training, self.report = storage.read_history(checkpoint)
        self._folder = folder
        if options.pooling:
            self._check_pooling(options.pooling)
        self._recipe = choose_recipe(checkpoint, options)
        self.dim = self._recipe.dim
        self._prompt = self._recipe.prompts["text"]
        self._reader = Reader(checkpoint, options)
        self.tolerance = 1e-4 if self._reader.network.precision == "bfloat16" else 1e-6
        self.tokenizer = self._reader.weights.tokenizer
        self._markers = lx.require(self.tokenizer, lx.Encoder).markers
        self._encoder = TextEncoder(self.tokenizer, self._recipe.max_length, self._recipe.lowercase, options.truncate)
        for prompt in filter(None, self._recipe.prompts.values()):
            if len(self._encoder.prompted_ids([""], prompt)[0]) >= self._encoder.capacity:
                raise lx.OptionError(f"The prompt {prompt[:60]!r} leaves no room for a text. Raise max_length.")

    def embed_batch(self, texts: list[str]) -> lx.Floats:
        """A long text's vector combines those of its windows, each weighted by its length."""
        ids = prompted = self._encoder.ids(texts)
        prompt, skipped = np.zeros(0, np.int32), 0
        if self._prompt:
            prompt, *prompted = self._encoder.prompted_ids(["", *texts], self._prompt)
            skipped = 0 if self._recipe.include_prompt else self._encoder.prompt_length(prompt)
        parts = [
            self._encoder.prompted_windows(whole, prompt) if self._encoder.knows_any(own) else []
            for own, whole in zip(ids, prompted, strict=True)
        ]
        distinct = {window.tobytes(): window for some in parts for window in some}
        keys, modes = list(distinct), self._recipe.pooling
        rows = [frame(self._markers, window) for window in distinct.values()]
        pooled = {keys[position]: pool(vectors, modes, skipped) for position, vectors in self._reader.read(rows)}
        known = [row for row, some in enumerate(parts) if some]
        result = np.zeros((len(texts), self.dim), np.float32)
        if known:
            combined = [
                combine_windows([pooled[window.tobytes()] for window in some], list(map(len, some)), modes)
                for some in parts
                if some
            ]
            result[known] = self._recipe.finish(np.array(combined, np.float32))
        return result

    def inspect(self, texts: list[str]) -> lx.Report:
        ids, unknown = self._encoder.ids(texts), self.tokenizer.vocab.get(self._markers.unknown or "")
        with_unknown = [text for text, some in zip(texts, ids, strict=True) if unknown in some]
        notes = []
        if self.options.truncate:
            prompted = self._encoder.prompted_ids(texts, self._prompt) if self._prompt else ids
            if cut := sum(len(some) > self._encoder.capacity for some in prompted):
                notes.append(f"Cut {cut:,} texts short at {self._recipe.max_length:,} tokens.")
        return lx.Report(
            unknown_tokens=dict(
                Counter(
                    text[token.start : token.end]
                    for text in with_unknown
                    for token in self._encoder.tokenize(text)
                    if token.text == self._markers.unknown
                )
            ),
            empty_rows=tuple(row for row, some in enumerate(ids) if not self._encoder.knows_any(some)),
            notes=tuple(notes),
        )

    def pooled_by(self, pooling: str) -> Self:
        self._check_pooling(pooling)
        recipe = self._recipe
        if recipe.pooling != (pooling,) and (len(recipe.pooling) > 1 or recipe.has_weights):
            raise lx.OptionError(
                f"The layers of {self.checkpoint.name} after its pooling fit only its own. To use its transformer"
                f' alone, open it with pooling="{pooling}".'
            )
        changed = copy.copy(self)
        changed._recipe = recipe._replace(pooling=(pooling,))
        return changed

    def for_role(self, role: Literal["query", "document"]) -> Self:
        lx.check_choice("role", role, ["query", "document"])
        changed = copy.copy(self)
        changed._prompt = self._recipe.prompts[role]
        return changed

    def embed_tokens(
        self, text: str, pair: str | None = None, *, words: lx.Tokenizer | str | None = None
    ) -> lx.TokenVectors:
        texts = [text] if pair is None else [text, pair]
        (found,) = self._token_vectors([texts])
        return found if words is None else found.grouped([lx.tokenizer(words).tokenize(one) for one in texts])

    def embed_tokens_batch(self, texts: Iterable[str]) -> list[lx.TokenVectors]:
        return self._token_vectors([[text] for text in lx.text_list(texts)])

    def input_parts(self, text: str, pair: str | None = None) -> lx.InputParts:
        row, weights = (
            self._single_input(*self._encoder.ids([text] if pair is None else [text, pair])),
            self._reader.weights,
        )
        positions = np.arange(len(row.ids)) + self.checkpoint.first_position

        token = self._reader.network.token_rows(row.ids)

        def rows_of(table: Any, rows: lx.Longs) -> Any:
            return np.zeros_like(token) if table is None else table[rows.clip(max=len(table) - 1)]

        return lx.InputParts(
            [lx.require(self.tokenizer, lx.Encoder).token_of[number] for number in row.ids.tolist()],
            row.segments.tolist(),
            token,
            rows_of(weights.table("segment"), row.segments),
            rows_of(weights.table("position"), positions),
        )

    def fill_mask(self, text: str, k: int = 5) -> lx.Ranking:
        first, *others = self.fill_masks(text, k)
        if others:
            raise lx.InputError(f"The text has {1 + len(others)} masks. For several, use fill_masks.")
        return first

    def fill_masks(self, text: str, k: int = 5) -> list[lx.Ranking]:
        lx.check_k(k)
        return self._reader.heads.fill(self._check_length(self._reader.heads.masked_row(lx.text_list([text])[0])), k)

    def next_sentence(self, first: str, second: str) -> float:
        ids = self._encoder.ids([first, second])
        for row, text in enumerate([first, second]):
            if not self._encoder.knows_any(ids[row]):
                raise lx.InputError(f"The model knows no token of the sentence {text[:60]!r}.")
        return self._reader.heads.follows(self._single_input(*ids))

    def fingerprint(self) -> str:
        stages = [(stage.options, stage.resources) for stage in self.tokenizer.stages]
        options = self.options.replace(revision=self.checkpoint.commit)
        return lx.digest(
            self._reader.weights.stamp, self._recipe, self._prompt, options, self._reader.network.precision, stages
        )

    def save(self, path: lx.StrPath) -> None:
        """Write a checkpoint folder, which `lx.load` and transformers both open."""
        storage.copy_checkpoint(self._reader.weights, path, self.training, self.report)

    def __copy__(self) -> Self:
        copied = object.__new__(type(self))
        vars(copied).update(vars(self))
        return copied

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"_prompt": self._prompt, "_recipe": self._recipe}  # `for_role` and `pooled_by` change these.
        if self._folder is None:
            return Transformer, (self.options.replace(revision=self.checkpoint.commit),), state | {"spec": self.spec}
        return from_folder, (self._folder, self.options), state

    def _token_vectors(self, inputs: list[list[str]]) -> list[lx.TokenVectors]:
        """Each input is one text, which may take several windows, or a pair."""
        tokens = [[self._encoder.tokenize(text) for text in texts] for texts in inputs]
        ids = [[np.array([self.tokenizer.vocab[t.text] for t in some], np.int32) for some in each] for each in tokens]
        groups = [
            [self._single_input(*each)]
            if len(each) > 1
            else [frame(self._markers, part) for part in self._encoder.windows(each[0])]
            for each in ids
        ]
        rows = [row for group in groups for row in group if row.own.any()]
        found = {id(rows[position]): vectors[rows[position].own] for position, vectors in self._reader.read(rows)}
        nothing = np.zeros((0, self.checkpoint.dim), np.float32)
        return [
            lx.TokenVectors.of(each, np.concatenate([found.get(id(row), nothing) for row in group]))
            for each, group in zip(tokens, groups, strict=True)
        ]

    def _single_input(self, *texts: lx.Ints) -> Row:
        return self._check_length(frame(self._markers, *texts))

    def _check_length(self, row: Row) -> Row:
        if len(row.ids) > self.checkpoint.positions:
            raise lx.InputError(
                f"This must be read in one piece, but has {len(row.ids):,} tokens, and {self.checkpoint.name} reads"
                f" {self.checkpoint.positions:,}. Shorten it."
            )
        return row

    def _check_pooling(self, pooling: str) -> None:
        # Under one-way attention, the first token knows nothing of the rest.
        choices = [name for name in get_args(Pooling) if name != "cls" or self.checkpoint.kind == "bert"]
        lx.check_choice("pooling", pooling, choices)


def from_folder(folder: storage.TemporaryFolder, options: BertOptions) -> Transformer:
    made = Transformer(options.replace(model=str(folder.path)), folder)
    made.spec = "bert"
    return made
