"""The start of Facebook's .bin. Files from before 2017 lack the magic number, the version and the last field."""

import struct
from typing import Any, NamedTuple

MAGIC = struct.pack("<i", 793712314)
VERSION = 12
LOSSES = {1: "hierarchical", 2: "negative", 3: "softmax", 4: "one-vs-all"}
MODES = {1: "cbow", 2: "skipgram", 3: "supervised"}


class Header(NamedTuple):
    dim: int
    window: int
    epochs: int
    min_count: int
    negative: int
    word_ngrams: int
    loss: int
    mode: int
    buckets: int
    min_n: int
    max_n: int
    rate_updates: int
    sample: float
    entries: int
    words: int
    labels: int
    tokens: int

    @property
    def is_supervised(self) -> bool:
        return MODES.get(self.mode) == "supervised"

    def options(self) -> dict[str, Any]:
        """Under lexiloom's names."""
        same = ("dim", "window", "epochs", "min_count", "negative", "buckets", "min_n", "max_n", "sample")
        return {name: getattr(self, name) for name in same} | {"mode": MODES[self.mode], "loss": LOSSES[self.loss]}


FIELDS = struct.Struct("<12id3iq")


def is_fasttext(head: bytes) -> bool:
    if head.startswith(MAGIC):
        return True
    return len(head) >= FIELDS.size and is_plausible(Header(*FIELDS.unpack_from(head)))


def is_classifier(head: bytes) -> bool:
    start = len(MAGIC) + 4 if head.startswith(MAGIC) else 0
    return (
        is_fasttext(head)
        and len(head) >= start + FIELDS.size
        and Header(*FIELDS.unpack_from(head, start)).is_supervised
    )


def is_plausible(header: Header) -> bool:
    known_method = header.loss in LOSSES and header.mode in MODES
    return known_method and min(header) >= 0 and 0 < header.words == header.entries - header.labels
