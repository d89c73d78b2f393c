"""All the texts as one array of word numbers, which every method works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Final

import numpy as np

from lexiloom.base.arrays import Bytes, Codes, Ints, Longs
from lexiloom.kernels.jit import helper, int64, kernel
from lexiloom.tokens.batch import TextBatch, row_offsets
from lexiloom.tokens.characters import Char, character_classes
from lexiloom.tokens.chunks import CHUNK_CHARACTERS, map_chunks
from lexiloom.tokens.interner import Interner
from lexiloom.tokens.tokenizer import Tokenizer

LINKS: Final = ("", " ", "-", "·")
"""What may stand between two words of a phrase."""
BREAK: Final = len(LINKS)

TOUCHING, SPACE, HYPHEN, DOT = range(len(LINKS))
_HAN = Char.HAN


@dataclass(frozen=True)
class TokenizedTexts:
    """Token `i` is `words[ids[i]]`, and text `t` has the tokens from `offsets[t]` up to `offsets[t + 1]`."""

    words: list[str]
    ids: Ints
    offsets: Longs
    links: Bytes
    """What stands before each token, as an index into `LINKS`, or `BREAK`. It is empty unless it was asked for."""
    tags: Ints
    """Each token's index into the tokenizer's `tags`. It is empty unless it was asked for."""

    def __len__(self) -> int:
        return len(self.offsets) - 1


def tokenize_texts(
    texts: Sequence[str], tokenizer: Tokenizer, threads: int | None, *, with_tags: bool, with_links: bool
) -> TokenizedTexts:
    no_tags, no_links, piece_counts = np.zeros(0, np.int32), np.zeros(0, np.uint8), list[int]()

    def pieces() -> Iterator[str]:
        for text in texts:  # A whole book is shared among the threads, line by line.
            lines = text.splitlines(keepends=True) if len(text) > CHUNK_CHARACTERS else [text]
            piece_counts.append(len(lines))
            yield from lines

    def cut(chunk: list[str]) -> tuple[TextBatch, Ints, Longs, Bytes, Ints]:
        if with_tags:
            tokens, tags = tokenizer.tag_ids(chunk, offsets=False)
        else:
            tokens, tags = tokenizer.tokenize_batch(chunk, offsets=False), no_tags
        lexicon, ids, spans, rows, links = tokens.lexicon, tokens.ids, tokens.spans, tokens.rows, no_links
        if with_links:  # Some tokenizers give the space in a phrase as a token.
            is_link = np.fromiter(map(LINKS.__contains__, lexicon), np.bool_, len(lexicon))
            if is_link.any():
                kept = np.flatnonzero(~is_link[ids])
                ids, spans, rows, tags = (
                    ids[kept],
                    spans[kept],
                    kept.searchsorted(rows),
                    tags[kept] if with_tags else tags,
                )
            links = find_links(tokens.texts.codes, spans, character_classes())
        return TextBatch(lexicon), ids, np.diff(rows), links, tags

    interner = Interner()
    parts = [(no_tags, np.zeros(0, np.int64), no_links, no_tags)]
    for lexicon, ids, lengths, links, tags in map_chunks(cut, pieces(), threads):
        parts.append((interner.add(lexicon.codes, lexicon.spans)[ids], lengths, links, tags))
    ids, lengths, links, tags = map(np.concatenate, zip(*parts, strict=True))
    return TokenizedTexts(interner.strings(), ids, row_offsets(lengths)[row_offsets(piece_counts)], links, tags)


@kernel
def find_links(codes: Codes, spans: Ints, classes: Bytes) -> Bytes:
    links = np.full(len(spans), BREAK, np.uint8)
    for token in range(1, len(spans)):
        end, start = int64(spans[token - 1, 1]), int64(spans[token, 0])
        if 0 < end <= start < len(codes):
            links[token] = _link(codes, end, start, classes)
    return links


@helper
def _link(codes: Codes, end: int, start: int, classes: Bytes) -> int:
    if start == end:
        return TOUCHING
    if start > end + 1:
        return BREAK
    if codes[end] == ord("·"):
        return DOT
    if (classes[codes[end - 1]] | classes[codes[start]]) & _HAN:  # In Chinese, a space is a pause.
        return BREAK
    if codes[end] == ord(" "):
        return SPACE
    return HYPHEN if codes[end] == ord("-") else BREAK
