"""`wordpiece`: BERT's tokenizer."""

import re
from collections.abc import Callable
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

import lexiloom as lx
from lexiloom_plugins.subwords import files
from lexiloom_plugins.subwords.learning import count_words, learn_merges
from lexiloom_plugins.subwords.library import LibraryStage, parse, scheme_of
from lexiloom_plugins.subwords.options import TRAINED, WordPiece, WordPieceTraining
from lexiloom_plugins.subwords.stage import flatten

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
CONTINUATION = "##"

_PLAIN_WORD = re.compile(" *[a-zA-Z0-9]+|[\u4e00-\u9fff]")
_WORDS_TO_A_TEXT = 200

# The keys of a checkpoint's tokenizer_config.json, and the normalizer's names for them.
_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


class WordPieceStage(LibraryStage):
    """Most pieces are one word that needs no normalising beyond its case, and those take a shortcut.

    The library spends ten times as long setting up each text as on a word, so they go to its bare model many to a
    text. A word's tokens can be found again because only the first lacks the prefix ##.
    """

    def __init__(self, library: Any, options: WordPiece) -> None:
        super().__init__(library, options)
        self._bare: Any = None
        prefix = self._config["model"]["continuing_subword_prefix"]
        only_special = all(token["special"] for token in self._added.values())
        if scheme_of(self._config) == "bert" and prefix == CONTINUATION and only_special:
            self._bare = tokenizers.Tokenizer(library.model)
            self._bare.pre_tokenizer = tokenizers.pre_tokenizers.CharDelimiterSplit(" ")
            self._starts_word = np.ones(max(self.token_of) + 1, np.bool_)
            self._starts_word[[number for token, number in self.vocab.items() if token.startswith(prefix)]] = False

    def _encode_ids(self, texts: list[str]) -> tuple[lx.Ints, lx.Longs]:
        if self._bare is None:
            return super()._encode_ids(texts)
        is_word = np.fromiter(map(_PLAIN_WORD.fullmatch, texts), np.bool_, len(texts))
        words = list(compress(texts, is_word.tolist()))
        fold: Callable[[str], str] = str.lower if self._config["normalizer"]["lowercase"] else str
        lines = [fold(" ".join(words[at : at + _WORDS_TO_A_TEXT])) for at in range(0, len(words), _WORDS_TO_A_TEXT)]
        ids, _ = flatten([encoded.ids for encoded in self._bare.encode_batch_fast(lines)])
        other_ids, other_starts = super()._encode_ids(list(compress(texts, (~is_word).tolist())))
        lengths = np.empty(len(texts), np.int64)
        lengths[is_word] = np.diff(np.flatnonzero(self._starts_word[ids]), append=len(ids))
        lengths[~is_word] = np.diff(other_starts)
        merged, from_word = np.empty(lengths.sum(), np.int32), np.repeat(is_word, lengths)
        merged[from_word], merged[~from_word] = ids, other_ids
        return merged, lx.row_offsets(lengths)


def create(options: WordPiece, resources: lx.Resources) -> LibraryStage:
    content = resources.data(options.vocab, lambda: _read(options.vocab).to_str().encode())
    library = parse(content.decode(errors="replace"), options.vocab)
    if options.lowercase is not None:
        if not isinstance(library.normalizer, tokenizers.normalizers.BertNormalizer):
            raise lx.OptionError(f"{options.vocab} has a normalizer of its own, so its casing cannot be changed.")
        library.normalizer.lowercase = options.lowercase
        library = parse(library.to_str(), options.vocab)  # Added tokens are normalised as they are loaded.
    return WordPieceStage(library, options)


def train(source: lx.Source, options: WordPieceTraining) -> lx.Tokenizer:
    words = count_words(source, _assemble({"[UNK]": 0}, options.lowercase), "bert")
    characters = sorted({character for word in words for character in word})
    continuations = sorted({CONTINUATION + character for word in words for character in word[1:]})
    vocab, _ = learn_merges(words, [*SPECIAL_TOKENS, *characters, *continuations], options.vocab_size, CONTINUATION)
    content = _assemble(vocab, options.lowercase).to_str().encode()
    return source.followed_by("wordpiece", {"vocab": TRAINED}, {TRAINED: content})


def _read(vocab: str) -> Any:
    path = files.locate("wordpiece", vocab)
    files.expect("wordpiece", path)
    named_file = Path(vocab).expanduser().is_file()
    text = lx.read_text(path)
    is_json = text.lstrip().startswith("{")
    if is_json and named_file:
        return parse(text, str(path))

    def beside(name: str) -> dict[str, Any]:
        return files.read_json(lx.checkpoint_file(str(path.parent) if named_file else vocab, name, required=False))

    config = beside("tokenizer_config.json")
    if is_json:
        library = parse(text, str(path))
    else:
        # Only a newline ends an entry: bert-base-chinese has U+2028 among its tokens.
        tokens = [line.rstrip(" \t") for line in text.rstrip("\n").split("\n")]
        has_capitals = any(token.isascii() and token.isalpha() and not token.islower() for token in tokens)
        library = _assemble({token: number for number, token in enumerate(tokens)}, lowercase=not has_capitals)
        _add_listed_tokens(library, beside("added_tokens.json"), config.get("added_tokens_decoder", {}))
    if isinstance(library.normalizer, tokenizers.normalizers.BertNormalizer):
        for key, setting in _SETTINGS.items():
            if config.get(key) is not None:
                setattr(library.normalizer, setting, config[key])
    return library


def _add_listed_tokens(library: Any, ids: dict[str, int], described: dict[str, dict[str, Any]]) -> None:
    """A checkpoint without tokenizer.json lists its added tokens in one of two other files."""
    listed = {number: {"content": token} for token, number in ids.items()}
    listed |= {int(number): token for number, token in described.items()}
    for number, token in sorted(listed.items()):
        (library.add_special_tokens if token.get("special") else library.add_tokens)([token["content"]])
        if library.token_to_id(token["content"]) != number:
            raise lx.InputError(f"The added token {token['content']!r} has id {number}, which vocab.txt contradicts.")


def _assemble(vocab: dict[str, int], lowercase: bool) -> Any:
    library = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocab, unk_token="[UNK]"))
    library.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=lowercase)
    library.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    library.decoder = tokenizers.decoders.WordPiece(CONTINUATION)
    library.add_special_tokens([token for token in SPECIAL_TOKENS if token in vocab])
    if "[CLS]" in vocab and "[SEP]" in vocab:
        library.post_processor = tokenizers.processors.TemplateProcessing(
            single="[CLS] $A [SEP]",
            pair="[CLS] $A [SEP] $B:1 [SEP]:1",
            special_tokens=[(token, vocab[token]) for token in ("[CLS]", "[SEP]")],
        )
    return library
