"""A stage around the tokenizers library, for WordPiece, BPE and any tokenizer.json."""

import json
from collections.abc import Sequence
from functools import cached_property
from itertools import groupby
from typing import Any

import tokenizers

import lexiloom as lx
from lexiloom.kernels import collector_paused
from lexiloom_plugins.subwords.options import Subwords
from lexiloom_plugins.subwords.splitting import Scheme, Splitter
from lexiloom_plugins.subwords.stage import Kernel, SubwordStage, check_unicode, flatten

_PADDING_TOKENS = ("[PAD]", "<pad>", "<|pad|>")
_FIRST_TEXT = 2**31  # An id that no token has, to see where a template puts each text.


def parse(content: str, name: str) -> Any:
    try:
        return tokenizers.Tokenizer.from_str(content)
    except Exception as error:  # The library raises nothing more specific.
        raise lx.InputError(f"{name} is not a valid tokenizer.json: {error}.") from None


class LibraryStage(SubwordStage):
    @collector_paused()
    def __init__(self, library: Any, options: Subwords) -> None:
        # Some files carry these settings, and would truncate every text silently.
        padding = library.padding
        library.no_truncation()
        library.no_padding()
        if getattr(library.model, "dropout", None):
            library.model.dropout = None
        for special, tokens in groupby(options.new_tokens, set(options.special).__contains__):
            (library.add_special_tokens if special else library.add_tokens)(list(tokens))
        self._content: str = library.to_str()
        self._config = json.loads(self._content)
        self._added = {token["id"]: token for token in self._config["added_tokens"]}
        self._plain = library
        self._plain.encode_special_tokens = True
        self._with_special: Any = None
        vocab, model = library.get_vocab(), self._config["model"]
        unknown = model.get("unk_token") if model.get("unk_id") is None else model["vocab"][model["unk_id"]][0]
        if unknown and library.model.token_to_id(unknown) is None:
            raise lx.InputError(f"The vocabulary of {options.vocab} lacks its own unknown token, {unknown}.")
        pad = next((token for token in [padding and padding["pad_token"], *_PADDING_TOKENS] if token in vocab), None)
        markers = lx.Markers(
            self._template(1),
            self._template(2),
            vocab[pad] if pad else None,
            unknown or None,
            tuple(token["content"] for token in self._added.values() if token["special"]),
        )
        # A unigram model also has its special tokens among its pieces, and so spells them whatever the library is told.
        special_ids = {number for number, token in self._added.items() if token["special"]}
        self._special_pieces = special_ids - {model["unk_id"]} if model["type"] == "Unigram" else set()
        super().__init__(options, vocab, markers, self._splitter())

    def encode(self, text: str) -> lx.Encoded:
        # Whether special tokens are read is a setting of the library's object, which threads share. So we keep two.
        if self._with_special is None:
            self._with_special = tokenizers.Tokenizer.from_str(self._content)
        try:
            encoded: lx.Encoded = self._with_special.encode(text, None, False, False)
        except TypeError, UnicodeError:
            check_unicode(text)
            raise
        return encoded

    def export(self) -> bytes:
        return self._content.encode()

    def _make_kernel(self) -> Kernel | None:
        from lexiloom_plugins.subwords import byte_level, model_tables

        if not all(token["special"] for token in self._added.values()):
            return None
        if scheme_of(self._config) == "bytes":
            return byte_level.from_model(self._config["model"])
        return model_tables.from_tokenizer_json(self._config_for_text())

    def _encode_ids(self, texts: list[str]) -> tuple[lx.Ints, lx.Longs]:
        encoded = self._plain.encode_batch_fast(texts, add_special_tokens=False)
        return flatten(each.ids for each in self._as_text(texts, encoded))

    def _encode_fully(self, texts: list[str]) -> Sequence[lx.Encoded]:
        return self._as_text(texts, self._plain.encode_batch(texts, add_special_tokens=False))

    def _as_text(self, texts: list[str], encoded: list[lx.Encoded]) -> list[lx.Encoded]:
        """The few texts that spell a special piece are cut again without those pieces."""
        if not self._special_pieces:
            return encoded
        return [
            each if self._special_pieces.isdisjoint(each.ids) else self._for_text.encode(text, add_special_tokens=False)
            for text, each in zip(texts, encoded, strict=True)
        ]

    @cached_property
    def _for_text(self) -> Any:
        library = tokenizers.Tokenizer.from_str(json.dumps(self._config_for_text()))
        library.encode_special_tokens = True
        return library

    def _config_for_text(self) -> dict[str, Any]:
        """The special pieces keep their ids, under names that no text has."""
        if not self._special_pieces:
            return dict(self._config)
        vocab = list(self._config["model"]["vocab"])
        renamed = {number for number in self._special_pieces if number < len(vocab)}
        for number in renamed:
            vocab[number] = [f"\uffff {number}", vocab[number][1]]  # By then a text's spaces are all marks.
        # The library would give the old names new ids, and so move those of the other added tokens.
        added = [token for number, token in self._added.items() if number not in renamed]
        return {**self._config, "added_tokens": added, "model": self._config["model"] | {"vocab": vocab}}

    def _decode(self, ids: list[int]) -> str:
        decoder = self._plain.decoder
        # The library's own decode gives added tokens in their normalised form, as ` 月  光 `.
        tokens = [(number in self._added, self.token_of[number]) for number in ids]
        if not isinstance(decoder, tokenizers.decoders.ByteLevel):
            words = [token for _, token in tokens]
            return str(decoder.decode(words)) if decoder and words else " ".join(words)
        runs = [(added, [token for _, token in run]) for added, run in groupby(tokens, lambda pair: pair[0])]
        return "".join("".join(run) if added else decoder.decode(run) for added, run in runs)

    def _template(self, count: int) -> tuple[lx.Slot, ...]:
        texts = [self._plain.encode("", add_special_tokens=False) for _ in range(count)]
        for number, text in enumerate(texts):
            text.pad(1, pad_id=_FIRST_TEXT + number, pad_type_id=number)
        framed = self._plain.post_process(*texts)
        return tuple(
            lx.Slot(segment, number - _FIRST_TEXT) if number >= _FIRST_TEXT else lx.Slot(segment, None, number)
            for number, segment in zip(framed.ids, framed.type_ids, strict=True)
        )

    def _splitter(self) -> Splitter:
        added = list(self._added.values())
        ordinary = [token for token in added if not token["special"]]
        reaches_outside = ("lstrip", "rstrip", "single_word")
        if any(
            token["content"] != token["content"].strip() or any(map(token.get, reaches_outside)) for token in ordinary
        ):
            return Splitter("never")
        forms = [token["content"] for token in added] if ordinary else []
        if self._plain.normalizer:
            if len(self._plain.normalizer.normalize_str("a b\tc\nd\re").split()) != 5:
                return Splitter("never")  # A SentencePiece model's own table may delete some kind of white space.
            forms += map(self._plain.normalizer.normalize_str, list(forms))
        return Splitter(scheme_of(self._config), forms)


def scheme_of(config: dict[str, Any]) -> Scheme:
    """Where a tokenizer is certain to split. Any configuration that is not known here gets the text whole."""
    match config["normalizer"], config["pre_tokenizer"]:
        case {"type": "BertNormalizer", "handle_chinese_chars": True}, {"type": "BertPreTokenizer"}:
            return "bert"
        case None, {"type": "ByteLevel", "add_prefix_space": False, "use_regex": True}:
            return "bytes"
        case None | {"type": "BertNormalizer"}, {"type": "BertPreTokenizer" | "Whitespace" | "WhitespaceSplit"}:
            return "spaces"
        case normalizer, {
            "pretokenizers": [{"type": "WhitespaceSplit"}, {"type": "Metaspace", "prepend_scheme": "always"}]
        } if _works_within_words(normalizer):
            return "spaces"
    return "never"


def _works_within_words(normalizer: dict[str, Any] | None) -> bool:
    match normalizer:
        case None | {"type": "Precompiled" | "NFC" | "NFD" | "NFKC" | "NFKD" | "StripAccents" | "Lowercase"}:
            return True
        case {"type": "Replace", "pattern": {"String": str(pattern)}}:
            return pattern.split() == [pattern]
        case {"type": "Sequence", "normalizers": steps}:
            return all(map(_works_within_words, steps))
    return False
