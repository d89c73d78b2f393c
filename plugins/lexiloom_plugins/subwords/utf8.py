"""UTF-8 in kernels, which get text as code points."""

import numpy as np

import lexiloom as lx
from lexiloom.kernels import helper, steps

MAX_BYTES = 4


@helper
def utf8(code: int) -> tuple[int, int]:
    """A character's bytes in one number, with the first lowest, and how many they are."""
    if code < 0x80:
        return code, 1
    last = 0x80 | code & 63
    if code < 0x800:
        return 0xC0 | code >> 6 | last << 8, 2
    last_two = 0x80 | code >> 6 & 63 | last << 8
    if code < 0x10000:
        return 0xE0 | code >> 12 | last_two << 8, 3
    return 0xF0 | code >> 18 | (0x80 | code >> 12 & 63) << 8 | last_two << 16, 4


@helper
def append_bytes(code: int, byte_ids: lx.Ints, ids: lx.Ints, filled: int) -> int:
    """Write the id of each of a character's bytes at `filled`, and return where they end."""
    packed, size = utf8(code)
    for index in steps(0, size, 1):
        ids[np.uint64(filled + index)] = byte_ids[packed >> 8 * index & 0xFF]
    return filled + size
