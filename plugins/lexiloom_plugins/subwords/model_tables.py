"""From a SentencePiece model, in either library's format, to the tables of our kernels.

A model with a setting that the kernels lack gives None, and is left to its library.
"""

import base64
import re
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np

import lexiloom as lx
from lexiloom.kernels import trie_of
from lexiloom_plugins.subwords import normalizing
from lexiloom_plugins.subwords.marked_words import MarkedWords, Model
from lexiloom_plugins.subwords.merging import is_plain_bpe, pair_table
from lexiloom_plugins.subwords.normalizing import Spacing
from lexiloom_plugins.subwords.unigram import UNKNOWN_PENALTY, Unigram

_MAX_SCORE = 1e20  # Sums of larger ones could overflow.


def from_model_file(content: bytes, pieces: Sequence[str]) -> MarkedWords | None:
    """`pieces` are the model's, which would be slow to read from it again."""
    from sentencepiece import sentencepiece_model_pb2

    proto = sentencepiece_model_pb2.ModelProto.FromString(content)
    training, spec, kind = proto.trainer_spec, proto.normalizer_spec, proto.SentencePiece
    fields = np.fromiter(map(attrgetter("score", "type"), proto.pieces), "f4,i4", len(pieces))
    scores, kinds, spellings = fields["f0"], fields["f1"], np.array(pieces, object)
    normal, user_defined, unknown, byte_ids = (
        np.flatnonzero(kinds == each) for each in (kind.NORMAL, kind.USER_DEFINED, kind.UNKNOWN, kind.BYTE)
    )
    is_bpe, usable = training.model_type == training.BPE, np.append(normal, user_defined)
    first = usable
    if is_bpe:  # It starts from single characters and user-defined symbols.
        first = np.append(normal[np.fromiter(map(len, spellings[normal]), np.int64) == 1], user_defined)
    if (
        training.model_type not in (training.UNIGRAM, training.BPE)
        or training.treat_whitespace_as_suffix
        or not spec.escape_whitespaces
        or not np.abs(scores).max() < _MAX_SCORE
        or "▁" not in spellings[normal].tolist()
        or len(unknown) != 1
        or (is_bpe and (kind.UNUSED in kinds or not set("".join(spellings[normal])) <= set(spellings[first])))
    ):
        return None
    symbols = spellings[user_defined].tolist()
    scores[user_defined] = [0.1 * (len(symbol.encode()) - 1) for symbol in symbols]
    model = Model(
        trie_of(spellings[first].tolist(), first.tolist()),
        is_bpe,
        _unigram(scores, float(scores[normal].min() - np.float32(UNKNOWN_PENALTY)), sums_whole_text=not is_bpe),
        _pairs(dict(zip(spellings[normal], normal.tolist(), strict=True)) if is_bpe else {}, scores),
        int(unknown[0]),
        byte_ids[np.argsort(spellings[byte_ids])].astype(np.int32),
        _stop_at_spaces(spellings[usable].tolist()),
    )
    spacing = Spacing(spec.add_dummy_prefix, spec.remove_extra_whitespaces, spec.remove_extra_whitespaces)
    return MarkedWords(normalizing.as_in_sentencepiece(spec.precompiled_charsmap, symbols, spacing), model)


def from_tokenizer_json(config: Mapping[str, Any]) -> MarkedWords | None:
    steps = [*_steps(config["normalizer"], "normalizers"), *_steps(config["pre_tokenizer"], "pretokenizers")]
    match config["model"]:
        case {"type": "Unigram", "unk_id": int(unknown), "byte_fallback": False, "vocab": vocab}:
            return _from_unigram_json(steps, vocab, unknown)
        case {"type": "BPE", "byte_fallback": True} as model if is_plain_bpe(model):
            return _from_bpe_json(steps, model["vocab"], model["merges"])
    return None


def _steps(step: Mapping[str, Any] | None, members: str) -> list[Mapping[str, Any]]:
    return [] if step is None else step.get(members, [step])


def _from_bpe_json(
    steps: Sequence[Mapping[str, Any]], vocab: Mapping[str, int], merges: Sequence[Sequence[str]]
) -> MarkedWords | None:
    """Llama's and Mistral's kind, as older and newer versions of transformers write it."""
    match steps:
        case [{"type": "Prepend", "prepend": "▁"}, {"type": "Replace", "pattern": {"String": " "}, "content": "▁"}]:
            space_is_prefix = False
        case [{"type": "Metaspace", "replacement": "▁", "prepend_scheme": "first" | "always", "split": False}]:
            space_is_prefix = True
        case _:
            return None
    byte_ids = np.array([vocab.get(f"<0x{byte:02X}>", -1) for byte in range(256)], np.int32)
    ids = np.array([(vocab[left], vocab[right], vocab[left + right]) for left, right in merges], np.int64)
    if byte_ids.min() < 0 or np.isin(ids, byte_ids).any():  # The kernel spells a character in bytes after merging.
        return None
    left, right, merged = ids.reshape(-1, 3).T
    characters = [token for token in vocab if len(token) == 1]
    model = Model(
        trie_of(characters, [vocab[character] for character in characters]),
        True,
        _unigram(np.zeros(1), 0.0, sums_whole_text=False),
        pair_table(left, right, np.arange(len(merges)), merged),
        -1,
        byte_ids,
        "▁" in vocab and _stop_at_spaces(vocab),
    )
    spacing = Spacing(adds_prefix=True, squeezes=False, strips_end=False, space_is_prefix=space_is_prefix)
    return MarkedWords(normalizing.as_in_sentencepiece(b"", [], spacing), model)


def _from_unigram_json(steps: Sequence[Mapping[str, Any]], vocab: Sequence[Any], unknown: int) -> MarkedWords | None:
    """T5's and XLM-RoBERTa's kind. Versions of transformers differ in how they squeeze spaces."""
    match steps:
        case [
            {"type": "Precompiled", "precompiled_charsmap": str(encoded_table)},
            *squeezing,
            {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True},
        ]:
            table = base64.b64decode(encoded_table)
        case _:
            return None
    match squeezing:
        case [{"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " " | "▁"}]:
            strips_end = False
        case [{"type": "WhitespaceSplit"}] | [
            {"type": "Strip", "strip_right": True},
            {"type": "Replace", "pattern": {"Regex": " {2,}"}, "content": " " | "▁"},
        ]:
            strips_end = True
        case _:
            return None
    tokens, scores = [token for token, _ in vocab], np.array([score for _, score in vocab], np.float64)
    # The kernel keeps two spaces that one rule writes, as sentencepiece does. This library would not.
    writes_two_spaces = b"  " in table[4 + int.from_bytes(table[:4], "little") :]
    if writes_two_spaces or not np.abs(scores).max() < _MAX_SCORE:
        return None
    unigram = _unigram(scores, float(scores.min()) - UNKNOWN_PENALTY, sums_whole_text=False)
    model = Model(
        trie_of(tokens, range(len(tokens))), False, unigram, _pairs({}, scores), unknown, np.zeros(0, np.int32), True
    )
    return MarkedWords(normalizing.as_in_tokenizers(table, strips_end), model)


def _stop_at_spaces(tokens: Iterable[str]) -> bool:
    """Whether `▁` comes only at the start of tokens."""
    return not re.search("[^▁ ]▁", " ".join(tokens))


def _unigram(scores: lx.Floats | lx.Doubles, unknown_score: float, sums_whole_text: bool) -> Unigram:
    largest = max(float(np.abs(scores).max()), abs(unknown_score))
    return Unigram(scores.astype(np.float64), unknown_score, largest, sums_whole_text)


def _pairs(ids: Mapping[str, int], scores: lx.Floats | lx.Doubles) -> lx.Longs:
    """SentencePiece lists no merges. Any two pieces that spell a third merge, and the highest score goes first."""
    merges: Sequence[tuple[int, int, int]] = [
        (ids[piece[:cut]], ids[piece[cut:]], number)
        for piece, number in ids.items()
        for cut in range(1, len(piece))
        if piece[:cut] in ids and piece[cut:] in ids
    ]
    left, right, merged = np.array(merges, np.int64).reshape(-1, 3).T
    levels = np.unique(-scores[merged], return_inverse=True)[1]
    return pair_table(left, right, 2 * levels + np.signbit(scores[merged]), merged)  # -0.0 goes after 0.0.
