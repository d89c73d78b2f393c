"""Token ids as a model takes them: with special tokens, a second text, truncation and padding."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable

from lexiloom.base.errors import OptionError

if TYPE_CHECKING:
    from lexiloom.base.arrays import Ints, Longs
    from lexiloom.tokens.batch import TextBatch


MAX_LENGTH = 1 << 24


class Encoded(Protocol):
    """One text's tokens, with nothing added."""

    @property
    def ids(self) -> list[int]: ...
    @property
    def offsets(self) -> list[tuple[int, int]]: ...


class Pieces(NamedTuple):
    """The plainest `Encoded`."""

    ids: list[int]
    offsets: list[tuple[int, int]]


class Slot(NamedTuple):
    """A place in a template. It holds the text numbered `text`, or else the special token `id`."""

    segment: int
    text: int | None = None
    id: int = 0


class Markers(NamedTuple):
    """A vocabulary's special tokens."""

    single: tuple[Slot, ...] = (Slot(0, 0),)
    pair: tuple[Slot, ...] = (Slot(0, 0), Slot(1, 1))
    padding: int | None = None
    unknown: str | None = None
    readable: tuple[str, ...] = ()
    """Those that `encode` recognises in a text."""


@runtime_checkable
class Encoder(Protocol):
    """A tokenizer stage that has a vocabulary. Its tokens are that vocabulary's keys."""

    @property
    def vocab(self) -> Mapping[str, int]: ...
    @property
    def token_of(self) -> Mapping[int, str]: ...
    @property
    def markers(self) -> Markers: ...

    def encode(self, text: str) -> Encoded:
        """The only method that reads special tokens in the text."""

    def encode_batch(self, texts: TextBatch) -> tuple[Ints, Longs]:
        """The ids of all the texts, and where each text's ids start."""

    def decode(self, ids: list[int]) -> str: ...

    def options_with(self, tokens: Sequence[str], special: Sequence[str]) -> Mapping[str, Any]:
        """The changes to the stage's options that add these tokens."""

    def export(self) -> bytes:
        """The stage as a file in its library's own format."""


@runtime_checkable
class Merging(Protocol):
    """A tokenizer stage that builds tokens by merging pairs."""

    @property
    def merges(self) -> Sequence[tuple[str, str]]:
        """In the order in which they were learned."""

    def trace(self, word: str) -> list[list[str]]:
        """The word's symbols at the start, and after each merge."""


class Encoding:
    """What `Tokenizer.encode` returns. Each attribute is a list with an item for each token, made when it is read."""

    __slots__ = ("_encoder", "_kept", "_padding", "_template", "_texts")

    def __init__(self, texts: Sequence[Encoded], encoder: Encoder, max_length: int | None, pad: bool) -> None:
        markers = encoder.markers
        self._encoder = encoder
        self._texts = texts
        self._template = markers.single if len(texts) == 1 else markers.pair
        self._kept: Sequence[int | None] = (None, None)
        self._padding = 0
        if max_length is None:
            return
        added = len(self._template) - len(texts)
        if not hasattr(max_length, "__index__") or not max(added, 1) <= max_length <= MAX_LENGTH:
            raise OptionError(
                f"max_length must be a whole number from {max(added, 1)} to {MAX_LENGTH:,}, not {max_length!r};"
                f" {added} places go to special tokens."
            )
        self._kept = kept = _longest_first([len(text.ids) for text in texts], max_length - added)
        if pad:
            if markers.padding is None:
                raise OptionError('This vocabulary has no padding token. Add one: with_tokens(special=["[PAD]"]).')
            self._padding = max_length - added - sum(kept)
            self._template += (Slot(0, None, markers.padding),) * self._padding

    @property
    def ids(self) -> list[int]:
        return self._laid_out(lambda text, slot: text.ids, lambda slot: slot.id)

    @property
    def tokens(self) -> list[str]:
        return list(map(self._encoder.token_of.__getitem__, self.ids))

    @property
    def offsets(self) -> list[tuple[int, int]]:
        """Each token's start and end in its own text. Tokens that were added have (0, 0)."""
        return self._laid_out(lambda text, slot: text.offsets, lambda slot: (0, 0))

    @property
    def segments(self) -> list[int]:
        """0 for the first text and 1 for the second, in models that tell them apart."""
        return self._laid_out(lambda text, slot: [slot.segment] * len(text.ids), lambda slot: slot.segment)

    @property
    def mask(self) -> list[int]:
        """1 for a token, and 0 for padding."""
        return [1] * (len(self) - self._padding) + [0] * self._padding

    @property
    def truncated(self) -> int:
        """How many tokens `max_length` cut off."""
        return sum(len(text.ids) - 1 for text in self._texts) + len(self._template) - len(self)

    def __len__(self) -> int:
        return len(self.ids)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Encoding) and self._columns() == other._columns()

    def __repr__(self) -> str:
        return f"Encoding(tokens={self.tokens}, ids={self.ids})"

    def _columns(self) -> tuple[object, ...]:
        return self.ids, self.tokens, self.offsets, self.segments, self.mask

    def _laid_out[Value](
        self, of_text: Callable[[Encoded, Slot], list[Value]], of_marker: Callable[[Slot], Value]
    ) -> list[Value]:
        values: list[Value] = []
        for slot in self._template:
            if slot.text is None:
                values.append(of_marker(slot))
            else:
                values += of_text(self._texts[slot.text], slot)[: self._kept[slot.text]]
        return values


def _longest_first(lengths: list[int], capacity: int) -> list[int]:
    """How much of each text to keep. The longer is truncated first, and gets any odd token, as in transformers."""
    if len(lengths) == 1 or sum(lengths) <= capacity:
        return [min(length, capacity) for length in lengths]
    shorter = min(*lengths, capacity // 2)
    return [capacity - shorter, shorter] if lengths[0] > lengths[1] else [shorter, capacity - shorter]


def encode_around(
    special: Iterable[str], vocab: Mapping[str, int], text: str, encode: Callable[[str], Encoded]
) -> Encoded:
    """Take the `special` tokens in a text as they stand, and `encode` what lies between them."""
    present = sorted((token for token in special if token in text), key=len, reverse=True)
    if not present:
        return encode(text)
    whole, start = Pieces([], []), 0
    for index, part in enumerate(re.split(f"({'|'.join(map(re.escape, present))})", text)):
        encoded = Pieces([vocab[part]], [(0, len(part))]) if index % 2 else encode(part)
        whole.ids.extend(encoded.ids)
        whole.offsets.extend((start + begin, start + end) for begin, end in encoded.offsets)
        start += len(part)
    return whole
