"""Tags that mark chunks of tokens, such as O, B-person and I-person."""

import re
from collections.abc import Iterator

_CHUNK_TAG = re.compile(r"O|[BIMESUL]-\S+")


def is_chunk_tag(tag: str) -> bool:
    return bool(_CHUNK_TAG.fullmatch(tag))


def entity_spans(tags: list[str], sentence_of: list[int]) -> Iterator[tuple[str, int, int]]:
    """Each entity's kind, start and end. As in conlleval, an I- tag that continues nothing starts an entity."""
    start = 0
    for at in range(1, len(tags) + 1):
        before = tags[at - 1]
        same = at < len(tags) and sentence_of[at] == sentence_of[at - 1] and tags[at][2:] == before[2:]
        if not (same and tags[at][0] in "IMEL" and before[0] in "BIM"):
            if before != "O":
                yield before[2:], start, at
            start = at
