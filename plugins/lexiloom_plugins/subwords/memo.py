"""Memoizing the tokens of each distinct piece of text, in arrays."""

import os
import threading
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lexiloom as lx
from lexiloom.kernels import kernel, steps

Encode = Callable[[list[str]], tuple[lx.Ints, lx.Longs]]
"""From pieces to a table with a row for each token, and where each piece's rows start.

A row is the token's id, and may go on with its start and end in the piece.
"""

_MAX_TOKENS = 1 << 22  # Past this the memo starts afresh, which bounds its memory.


class Memo:
    _table: lx.Ints
    _starts: lx.Longs
    _known: int

    def __init__(self, encode: Encode) -> None:
        self._encode = encode
        self._lock = threading.Lock()
        self._clear()
        _memos.add(self)

    def __call__(self, pieces: lx.TokenBatch) -> tuple[lx.Ints, lx.Longs]:
        """The table for whole texts, with positions in `pieces.texts.text`, and where each text's rows start."""
        distinct = lx.Interner()
        ids = distinct.add(pieces.texts.codes, pieces.spans)
        with self._lock:
            # A look-up that was interrupted has left pieces without rows.
            if len(self._pieces) != self._known or max(self._known, self._starts[self._known]) > _MAX_TOKENS:
                self._clear()
            entries = self._pieces.merge(distinct)
            if len(self._pieces) > self._known:
                table, starts = self._encode(self._pieces.strings(self._known))
                filled = int(self._starts[self._known])
                self._table = _appended(self._table, filled, table)
                self._starts = _appended(self._starts, self._known, filled + starts)
                self._known = len(self._pieces)
            table, extents = self._table, np.stack([self._starts[entries], self._starts[entries + 1]], axis=1)
        return gather_tokens(ids, pieces.spans, pieces.rows, extents, table)

    def _clear(self) -> None:
        self._pieces = lx.Interner()
        self._table, self._starts = self._encode([])
        self._known = 0


_memos: weakref.WeakSet[Memo] = weakref.WeakSet()


def _recover_from_fork() -> None:
    """A thread that was inside a memo does not exist in the child: its lock stays held, and its work half done."""
    for memo in _memos:
        if memo._lock.locked():
            memo._lock, memo._known = threading.Lock(), -1  # No count of pieces matches, so the memo starts afresh.


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_recover_from_fork)


def _appended(array: NDArray[Any], at: int, more: NDArray[Any]) -> NDArray[Any]:
    """The capacity doubles, so that many small calls do not each copy the whole memo."""
    if at + len(more) > len(array):
        larger = np.empty((2 * at + len(more), *array.shape[1:]), array.dtype)
        larger[:at] = array[:at]
        array = larger
    array[at : at + len(more)] = more
    return array


@kernel
def gather_tokens(
    ids: lx.Ints, spans: lx.Ints, rows: lx.Longs, extents: lx.Longs, table: lx.Ints
) -> tuple[lx.Ints, lx.Longs]:
    size = 0
    for piece in range(len(ids)):
        size += extents[np.uint64(ids[piece]), 1] - extents[np.uint64(ids[piece]), 0]
    tokens = np.empty((size, table.shape[1]), np.int32)
    token_rows = np.zeros(len(rows), np.int64)
    at = 0
    for row in range(1, len(rows)):
        for piece in range(rows[row - 1], rows[row]):
            entry = np.uint64(ids[np.uint64(piece)])
            for source in steps(extents[entry, 0], extents[entry, 1], 1):
                tokens[np.uint64(at), 0] = table[np.uint64(source), 0]
                if table.shape[1] > 1:
                    tokens[at, 1] = spans[piece, 0] + table[source, 1]
                    tokens[at, 2] = spans[piece, 0] + table[source, 2]
                at += 1
        token_rows[row] = at
    return tokens, token_rows
