"""From texts to the ids of their windows, with a checkpoint's casing and prompts."""

import numpy as np

import lexiloom as lx
from lexiloom_plugins.bert.inputs import frame, shared_start, windows


class TextEncoder:
    def __init__(self, tokenizer: lx.Tokenizer, max_length: int, lowercase: bool, truncate: bool) -> None:
        self._tokenizer = tokenizer
        self._stage = lx.require(tokenizer, lx.Encoder)
        self._markers = self._stage.markers
        self._lowercase = lowercase
        self._truncate = truncate
        self.capacity = max_length - len(self._markers.single) + 1
        """The tokens that a window holds besides the special ones."""

    def tokenize(self, text: str) -> list[lx.Token]:
        # İ is the one letter that grows when it is lowered, which would shift the offsets.
        return self._tokenizer.tokenize(_lowered(text.replace("İ", "I")) if self._lowercase else text)

    def ids(self, texts: list[str]) -> list[lx.Ints]:
        if self._lowercase:
            texts = list(map(_lowered, lx.text_list(texts)))
        ids, offsets = self._tokenizer.encode_ids(texts)
        return np.split(ids, offsets[1:-1]) if texts else []

    def prompted_ids(self, texts: list[str], prompt: str) -> list[lx.Ints]:
        """The two are cut as one text, since a token may span the join. A prompt may hold special tokens."""
        if not any(token in prompt for token in self._markers.readable):
            return self.ids([prompt + text for text in texts])
        texts = list(map(_lowered, texts)) if self._lowercase else texts
        return [np.array(self._stage.encode(prompt + text).ids, np.int32) for text in texts]

    def prompted_windows(self, ids: lx.Ints, prompt: lx.Ints) -> list[lx.Ints]:
        """Every window of a long text starts with the prompt."""
        if len(ids) <= self.capacity or self._truncate:
            return [ids[: self.capacity]]
        start = shared_start(ids, prompt)
        return [np.concatenate([ids[:start], part]) for part in windows(ids[start:], self.capacity - start)]

    def prompt_length(self, prompt: lx.Ints) -> int:
        """How many tokens at an input's start belong to the prompt, counted as sentence-transformers counts them."""
        ids = frame(self._markers, prompt).ids
        ends_in_special = self._stage.token_of[int(ids[-1])] in self._markers.readable
        return len(ids) - 1 if ends_in_special else len(ids)

    def knows_any(self, ids: lx.Ints) -> bool:
        return bool((ids != self._tokenizer.vocab.get(self._markers.unknown or "", -1)).any())

    def windows(self, ids: lx.Ints) -> list[lx.Ints]:
        return windows(ids[: self.capacity] if self._truncate else ids, self.capacity)


def _lowered(text: str) -> str:
    """Letter by letter, as the tokenizers library does it, with no special form for a final sigma."""
    return text.replace("Σ", "σ").lower()
