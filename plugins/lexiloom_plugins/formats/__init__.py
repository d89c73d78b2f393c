"""Other tools' vector files: word2vec text and binary, GloVe, and the TensorBoard projector's TSV.

fastText's .vec is word2vec text.
"""

from __future__ import annotations

from functools import partial

import lexiloom as lx
from lexiloom_plugins.formats.layout import layout_of


@lx.hookimpl
def lexiloom_formats() -> list[lx.FormatSpec]:
    read_text, read_binary = lx.lazily(f"{__name__}.text:read"), lx.lazily(f"{__name__}.binary:read")
    read_projector = lx.lazily(f"{__name__}.projector:read")
    table = [
        ("word2vec", "Text with a header line, as in fastText's .vec.", read_text, "write_word2vec", (".vec", ".txt")),
        ("word2vec-binary", "The binary form, as in GoogleNews.", read_binary, "write_binary", (".bin",)),
        ("glove", "Text without a header line.", read_text, "write_glove", ()),
        ("projector", "Two TSV files for TensorBoard's projector.", read_projector, "write_projector", (".tsv",)),
    ]
    return [
        lx.FormatSpec(name, summary, partial(_is, name), read, lx.lazily(f"{__name__}.writers:{write}"), suffixes)
        for name, summary, read, write, suffixes in table
    ]


def _is(name: str, head: bytes) -> bool:
    return layout_of(head).format == name
