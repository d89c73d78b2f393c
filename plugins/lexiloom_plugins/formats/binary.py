"""Reading word2vec's binary form: a word, a space, `dim` little-endian floats, and perhaps a newline."""

import os
import re
from itertools import chain

import numpy as np

import lexiloom as lx
from lexiloom_plugins.formats.layout import layout_of

_LONGEST_WORD = 1 << 16


def read(file: lx.VectorFile) -> lx.Model:
    _, dim, count, start = layout_of(file.head)
    file.check_dim(dim)
    if file.path and min(count, file.wanted) * (4 * dim + 1) > os.path.getsize(file.path) - start:
        raise lx.InputError(
            f"{file.name}, line 1: the header says {count:,} words of {dim:,} numbers, which is more than the"
            f" file's {os.path.getsize(file.path):,} bytes can hold. It is cut short."
        )
    record = re.compile(rb"([^ ]{0,%d}+) (.{%d})|.+" % (_LONGEST_WORD, 4 * dim), re.DOTALL)
    blocks = file.blocks()
    offset, rest = start, b""
    for block in chain([next(blocks)[start:]], blocks):
        data = rest + block
        records = [found for found in record.findall(data) if found[1]][: file.wanted]
        words = [word for word, _ in records]
        vectors = np.frombuffer(b"".join([numbers for _, numbers in records]), "<f4").reshape(-1, dim)
        if not np.isfinite(vectors).all():
            row = int(np.isfinite(vectors).all(axis=1).argmin())
            place = offset + sum(map(len, words[: row + 1])) + row * (4 * dim + 1) + 1
            raise lx.InputError(
                f"{file.name}, byte {place:,}: the vector of {words[row].strip()!r:.40} holds NaN or infinity."
            )
        used = sum(map(len, words)) + len(words) * (4 * dim + 1)
        file.add([word.lstrip(b"\r\n") for word in words], vectors)
        offset, rest = offset + used, data[used:]
        if not file.wanted or len(rest) > _LONGEST_WORD + 4 * dim + 1:
            break
    if file.wanted and rest.strip():
        raise lx.InputError(
            f"{file.name}, byte {offset:,}: expected a word and {dim:,} numbers after {len(file):,} words."
            " The file is cut short, or its header is wrong."
        )
    file.check_count(count)
    return file.model()
