"""Detecting a text's encoding, among those that Chinese and English files come in."""

import codecs
import re
from typing import TYPE_CHECKING

from lexiloom.base.errors import InputError, OptionError

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
WIDE_MARKS = tuple(_MARKS)
_CANDIDATES = ["gb18030", "big5hkscs", "cp1252"]
_MOST_CHAOS = 1.2  # Chaos is charset-normalizer's measure of mess. Its own limit, 0.2, rejects lists of symbols.
_CLEAN_CHAOS, _EQUALLY_GOOD = 0.2, 0.01
_SHORT_BYTES, _BYTES_TO_A_STRAY_ONE = 64, 1 << 14
_OTHER_SCRIPTS = re.compile(r"[\u0370-\u04ff\u3040-\u312f]")  # Greek, Cyrillic, kana and bopomofo.


def detect_encoding(data: bytes, name: str) -> str | None:
    """None if no candidate fits. Where several fit equally well, the error shows them."""
    if data.startswith(WIDE_MARKS):
        return next(encoding for mark, encoding in _MARKS.items() if data.startswith(mark))
    if _is_mostly_utf8(data):
        return "utf-8"
    if len(data) > _SHORT_BYTES:  # The library measures a few places, and the candidates agree on ASCII.
        data = b" ".join(word for word in data.split() if not word.isascii())
    from charset_normalizer import from_bytes

    matches = from_bytes(data, cp_isolation=_CANDIDATES, threshold=_MOST_CHAOS, preemptive_behaviour=False)
    ranked = sorted(matches, key=lambda match: match.chaos)
    best = [match for match in ranked if match.chaos <= ranked[0].chaos + _EQUALLY_GOOD or _is_doubtful(ranked[0])]
    if len(best) > 1:
        shown = "; ".join(f"as {match.encoding} it has {str(match)[:60]!r}" for match in best)
        raise InputError(f"{name} fits several encodings: {shown}. Name the right one with `encoding`.")
    return check_encoding(best[0].encoding) if best else None


def check_encoding(name: str) -> str:
    """The codec's standard name."""
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except LookupError, ValueError:
        raise OptionError(f"Unknown encoding {name!r}. Common ones are utf-8, utf-16, gb18030 and cp1252.") from None


def _is_doubtful(match: "CharsetMatch") -> bool:
    """A word or two of GBK can be tidy kana in Big5, and the reverse."""
    return match.chaos > _CLEAN_CHAOS or (len(match.raw) <= _SHORT_BYTES and bool(_OTHER_SCRIPTS.search(str(match))))


def _is_mostly_utf8(data: bytes) -> bool:
    """Damaged UTF-8 is valid cp1252, so the library would turn every é of such a file into Ã©."""
    text = data.decode(errors="ignore")
    invalid_bytes = len(data) - len(text.encode())
    valid_characters = len(text) - len(text.encode("ascii", "ignore"))
    return invalid_bytes <= valid_characters + len(data) // _BYTES_TO_A_STRAY_ONE
