"""`bpe`: byte-pair encoding, over bytes as in GPT-2, or over characters as in Sennrich et al. (2016)."""

import json
from itertools import pairwise
from typing import Any

import tokenizers
from tokenizers import decoders, normalizers, pre_tokenizers

import lexiloom as lx
from lexiloom_plugins.subwords import files
from lexiloom_plugins.subwords.learning import count_words, learn_merges
from lexiloom_plugins.subwords.library import LibraryStage, parse
from lexiloom_plugins.subwords.options import TRAINED, BpeTraining, Subwords
from lexiloom_plugins.subwords.stage import check_unicode

END_OF_WORD = "_"
UNDERSCORE = "‗"
"""What a real underscore becomes in the textbook form, so that the end-of-word marker is a symbol of its own."""
MAX_TRACED_CHARACTERS = 1000


class Bpe(LibraryStage):
    @property
    def merges(self) -> list[tuple[str, str]]:
        return [(left, right) for left, right in self._config["model"]["merges"]]

    def trace(self, word: str) -> list[list[str]]:
        if len(word) > MAX_TRACED_CHARACTERS:
            raise lx.InputError(f"A word to trace may have {MAX_TRACED_CHARACTERS:,} characters.")
        check_unicode(word)
        # The same tokenizer with no merges gives the symbols to start from, in groups that merges do not cross.
        model = self._config["model"] | {"merges": [], "ignore_merges": False}
        start = parse(json.dumps(self._config | {"model": model}), "").encode(word, add_special_tokens=False)
        symbols = list(zip(start.word_ids, start.tokens, strict=True))
        rank = {pair: number for number, pair in enumerate(self.merges)}
        prefix = model.get("continuing_subword_prefix") or ""
        steps = [start.tokens]
        while ranked := [
            (rank[left, right], at)
            for at, ((group, left), (other, right)) in enumerate(pairwise(symbols))
            if group == other and (left, right) in rank
        ]:
            _, at = min(ranked)
            symbols[at : at + 2] = [(symbols[at][0], symbols[at][1] + symbols[at + 1][1].removeprefix(prefix))]
            steps.append([symbol for _, symbol in symbols])
        return steps


def create(options: Subwords, resources: lx.Resources) -> Bpe:
    content = resources.data(options.vocab, lambda: _read(options).encode())
    return Bpe(parse(content.decode(errors="replace"), options.vocab), options)


def train(source: lx.Source, options: BpeTraining) -> lx.Tokenizer:
    assemble = _textbook if options.textbook else _byte_level
    words = count_words(source, assemble({}, []), "spaces" if options.textbook else "bytes")
    if options.textbook:
        special, alphabet = "[UNK]", {character for word in words for character in word}
    else:
        special, alphabet = "[PAD]", set(pre_tokenizers.ByteLevel.alphabet())
    size = options.vocab_size if options.merges is None else 1 + len(alphabet) + options.merges
    library = assemble(*learn_merges(source, words, [special, *sorted(alphabet)], size))
    library.add_special_tokens([special])
    return source.followed_by("bpe", {"vocab": TRAINED}, {TRAINED: library.to_str().encode()})


def _read(options: Subwords) -> str:
    path = files.locate("bpe", options.vocab, options.revision)
    files.expect("bpe", path)
    return lx.read_text(path)


def _byte_level(vocab: dict[str, int], merges: list[tuple[str, str]]) -> Any:
    """Every byte is a symbol, so any text survives a round trip."""
    library = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges))
    library.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    library.decoder = decoders.ByteLevel()
    return library


def _textbook(vocab: dict[str, int], merges: list[tuple[str, str]]) -> Any:
    library = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, merges, unk_token="[UNK]"))
    library.normalizer = normalizers.Sequence(
        [
            normalizers.Replace(UNDERSCORE, "\N{REPLACEMENT CHARACTER}"),
            normalizers.Replace("_", UNDERSCORE),
            normalizers.Replace(tokenizers.Regex(r"(?<=\S)(?!\S)"), END_OF_WORD),
        ]
    )
    library.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    library.decoder = decoders.Sequence(
        [
            decoders.Fuse(),
            decoders.Replace(tokenizers.Regex(rf"{END_OF_WORD}\z"), ""),
            decoders.Replace(END_OF_WORD, " "),
            decoders.Replace(UNDERSCORE, "_"),
        ]
    )
    return library
