"""`wordpiece`: BERT's tokenizer."""

from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import tokenizers

import lexiloom as lx
from lexiloom.training import has_capitals
from lexiloom_plugins.subwords import checkpoints, files
from lexiloom_plugins.subwords.learning import count_words, learn_merges
from lexiloom_plugins.subwords.library import LibraryStage, parse, scheme_of
from lexiloom_plugins.subwords.memo import Encode
from lexiloom_plugins.subwords.options import TRAINED, WordPiece, WordPieceTraining
from lexiloom_plugins.subwords.plain_words import PlainWords
from lexiloom_plugins.subwords.stage import with_rows

SPECIAL_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
CONTINUATION = "##"

# The keys of a checkpoint's tokenizer_config.json, and the normalizer's names for them.
_SETTINGS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
_LIKE_BERT = {f"{name}Tokenizer" for name in ("Bert", "DistilBert", "Electra", "ConvBert", "MobileBert", "SqueezeBert")}
# These run jieba or MeCab before WordPiece, which a tokenizer.json cannot record.
_CUT_WORDS_FIRST = {"RoFormerTokenizer", "BertJapaneseTokenizer"}


class WordPieceStage(LibraryStage):
    """In bulk, the library gets only the pieces that are not plain words."""

    @cached_property
    def _plain_words(self) -> PlainWords | None:
        model = self._config["model"]
        is_standard = model["type"] == "WordPiece" and model["continuing_subword_prefix"] == CONTINUATION
        only_special = all(token["special"] for token in self._added.values())
        if is_standard and only_special and self.markers.unknown and scheme_of(self._config) == "bert":
            return PlainWords(model, self._config["normalizer"]["lowercase"])
        return None

    def _id_table(self, pieces: list[str]) -> tuple[lx.Ints, lx.Longs]:
        return self._table(pieces, super()._id_table)

    def _offset_table(self, pieces: list[str]) -> tuple[lx.Ints, lx.Longs]:
        return self._table(pieces, super()._offset_table)

    def _table(self, pieces: list[str], ask_library: Encode) -> tuple[lx.Ints, lx.Longs]:
        if not pieces or self._plain_words is None:
            return ask_library(pieces)
        plain, counts = self._plain_words(pieces)
        other_rows = np.flatnonzero(counts == 0)
        others, starts = ask_library([pieces[at] for at in other_rows.tolist()])
        return with_rows(plain[:, : others.shape[1]], counts, other_rows, others, starts)


def create(options: WordPiece, resources: lx.Resources) -> LibraryStage:
    content = resources.data(options.vocab, lambda: _read(options).to_str().encode())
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
    symbols = [*SPECIAL_TOKENS, *characters, *continuations]
    vocab, _ = learn_merges(source, words, symbols, options.vocab_size, CONTINUATION)
    content = _assemble(vocab, options.lowercase).to_str().encode()
    return source.followed_by("wordpiece", {"vocab": TRAINED}, {TRAINED: content})


def _read(options: WordPiece) -> Any:
    path = files.locate("wordpiece", options.vocab, options.revision)
    files.expect("wordpiece", path)
    named_file = Path(options.vocab).expanduser().is_file()
    text = lx.read_text(path)
    is_json = text.lstrip().startswith("{")
    if is_json and named_file:
        return parse(text, str(path))
    config = files.read_json(checkpoints.beside(path, options, "tokenizer_config.json"))
    own_class = str(config.get("tokenizer_class") or "BertTokenizer").removesuffix("Fast")
    if not named_file and (own_class in _CUT_WORDS_FIRST or not (is_json or _is_like_bert(own_class, config))):
        return parse(checkpoints.converted(path, options), options.vocab)
    if is_json:
        library = parse(text, str(path))
    else:
        # Only a newline ends an entry: bert-base-chinese has U+2028 among its tokens.
        tokens = [line.rstrip(" \t") for line in text.rstrip("\n").split("\n")]
        library = _assemble({token: number for number, token in enumerate(tokens)}, lowercase=not has_capitals(tokens))
        added = files.read_json(checkpoints.beside(path, options, "added_tokens.json"))
        _add_listed_tokens(library, added, config.get("added_tokens_decoder", {}))
    if isinstance(library.normalizer, tokenizers.normalizers.BertNormalizer):
        for key, setting in _SETTINGS.items():
            if config.get(key) is not None:
                setattr(library.normalizer, setting, config[key])
    return library


def _is_like_bert(own_class: str, config: dict[str, Any]) -> bool:
    """Whether vocab.txt and the casing are enough to rebuild the tokenizer."""
    named = [config.get(f"{role}_token") for role in ("unk", "cls", "sep")]
    tokens = [token.get("content") if isinstance(token, dict) else token for token in named if token]
    return own_class in _LIKE_BERT and all(token in SPECIAL_TOKENS for token in tokens)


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
