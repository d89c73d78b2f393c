"""The kernels behind `encode_ids` give their libraries' ids."""

import io
import json
import random
import time
from functools import cache

import numpy as np
import pytest
import sentencepiece
import tokenizers
from hypothesis import example, given
from hypothesis import strategies as st
from sentencepiece import sentencepiece_model_pb2
from tokenizers import normalizers
from tokenizers.pre_tokenizers import Metaspace

import lexiloom as lx
from lexiloom_plugins.subwords.stage import DECLINED, LONGEST_PIECE
from tests.plugins.plain_library import plain_library
from tests.support import awkward_text, hub_file, shared

_PARTS = [
    *"月光哈新aAbwé'sdmtlrve01²½.,-，。` \t\n\r\u200b\u0301\x1c\x85\xa0\u3000▁ﬁ¨ｶﾞ😀𠮷\0",
    *["  ", "'ll", "'re", " the", "www", "000", "<unk>", "</s>", "<0x41>", "ＡＢ", "\u1100\u1161", "ﷺ" * 9],
    " antidisestablishmentarianism",
]
any_texts = st.lists(
    awkward_text.map(lambda text: text.replace("\ud800", "")) | st.lists(st.sampled_from(_PARTS)).map("".join),
    max_size=6,
)


@cache
def real_lines():
    names = ["corpora/sanguo.txt", "formats/fasttext/lee_background.cor"]
    return [line for name in names for line in list(lx.read_rows(shared(name)))[:300]]


def rows_of(tokenizer, texts):
    ids, offsets = tokenizer.encode_ids(texts)
    return [row.tolist() for row in np.split(ids, offsets[1:-1])][: len(texts)]


def with_kernel(tokenizer):
    """A tokenizer makes its kernel once it has been given enough text."""
    tokenizer.encode_ids(["a few words " * 100] * (len(tokenizer.vocab) // 18))
    return tokenizer


def library_of(tokenizer):
    content = lx.require(tokenizer, lx.Encoder).export()
    if not content.startswith(b"{"):
        return sentencepiece.SentencePieceProcessor(model_proto=content).encode
    library = plain_library(tokenizer)
    return lambda texts: [encoded.ids for encoded in library.encode_batch(texts, add_special_tokens=False)]


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A named tokenizer whose kernel is made, and its library's way to encode texts."""

    def trained(**settings):
        model, path = io.BytesIO(), tmp_path_factory.mktemp("trained") / "s.model"
        lines = [*real_lines()[:8], *real_lines()[300:330], "a   b    c"]
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines), model_writer=model, vocab_size=1500, minloglevel=2, **settings
        )
        path.write_bytes(model.getvalue())
        return path

    def rewritten(library, normalizer, pre_tokenizer):
        library.normalizer, library.pre_tokenizer = normalizers.Sequence(normalizer), pre_tokenizer
        library.save(path := str(tmp_path_factory.mktemp("rewritten") / "tokenizer.json"))
        return path

    def t5_json(*squeezing):
        library = tokenizers.Tokenizer.from_file(str(specs["t5.json"]()))
        return rewritten(library, [library.normalizer, *squeezing], Metaspace())

    def llama_json(*steps):
        vocab = dict(made("llama")[0].vocab)
        splits = [(token[:cut], token[cut:]) for token in vocab for cut in range(1, len(token))]
        model = tokenizers.models.BPE(vocab, [pair for pair in splits if vocab.keys() >= {*pair}], byte_fallback=True)
        return rewritten(tokenizers.Tokenizer(model), *steps)

    spaces = tokenizers.Regex(" {2,}")
    symbols = ["ＡＢ", "ww", "月光", "▁a", "-"]
    as_llama = {"byte_fallback": True, "normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    specs = {
        "gpt2": lambda: hub_file("openai-community/gpt2", "tokenizer.json"),
        "bytes": lambda: lx.train("bpe", real_lines()[280:320], vocab_size=2000),
        "t5.json": lambda: hub_file("google-t5/t5-small", "tokenizer.json"),
        "flan.json": lambda: t5_json(normalizers.Replace(spaces, " ")),
        "stripped.json": lambda: t5_json(normalizers.Strip(left=False), normalizers.Replace(spaces, "▁")),
        "llama.json": lambda: llama_json([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")], None),
        "mistral.json": lambda: llama_json([], Metaspace(prepend_scheme="first", split=False)),
        "t5.model": lambda: shared("formats/sentencepiece/t5-small.spiece.model"),
        "unigram": lambda: trained(user_defined_symbols=symbols, byte_fallback=True, add_dummy_prefix=False),
        "across spaces": lambda: trained(split_by_whitespace=False, remove_extra_whitespaces=False),
        "bpe": lambda: trained(model_type="bpe", user_defined_symbols=symbols),
        "llama": lambda: trained(model_type="bpe", allow_whitespace_only_pieces=True, **as_llama),
    }

    @cache
    def made(name):
        tokenizer = with_kernel(lx.tokenizer(specs[name]()))
        assert tokenizer.extension._kernel is not None
        return tokenizer, library_of(tokenizer)

    return made


NAMES = [
    "gpt2",
    "t5.json",
    "flan.json",
    "stripped.json",
    "llama.json",
    "mistral.json",
    "t5.model",
    "across spaces",
    "bpe",
    *(pytest.param(name, marks=pytest.mark.kernel) for name in ("bytes", "unigram", "llama")),
]


@pytest.mark.parametrize("name", NAMES)
@example(texts=["", " ", "  ", "\x01", "\x01 ", " a", "  a  b ", "▁a", "a  ", "\x01 a", "\0▁"])
@given(texts=any_texts)
def test_any_text(pair, name, texts):
    ours, library = pair(name)
    assert rows_of(ours, texts) == library(texts)


@pytest.mark.parametrize("name", NAMES)
def test_real_text_is_not_left_to_the_library(pair, name):
    ours, library = pair(name)
    assert rows_of(ours, real_lines()) == library(real_lines())
    assert DECLINED not in ours.extension._kernel(lx.TextBatch(real_lines()))[1]


@pytest.mark.parametrize("name", ["t5.model", "t5.json", "unigram"])
def test_ties_fall_as_the_librarys_rounding_makes_them(pair, name):
    ours, library = pair(name)
    words = [start + letter * count for start in ("", "x", "(") for letter in "wa0.-el哈" for count in range(2, 9)]
    texts = [" ".join(random.Random(count).choices(words, k=count)) for count in (*range(50), 20_000)]
    assert rows_of(ours, texts) == library(texts)


@pytest.mark.parametrize("name", ["t5.json", "t5.model", "across spaces", "llama.json", *NAMES[-3:]])
def test_long_pieces_take_no_quadratic_time(pair, name):
    ours, library = pair(name)
    texts = ["a b", "l" * (LONGEST_PIECE - 1), "l" * (LONGEST_PIECE + 1), "", "哈" * 20_000, " " * 20_000 + "c"]
    started = time.process_time()
    rows = rows_of(ours, texts)
    assert time.process_time() - started < 2
    assert rows == library(texts)


@pytest.mark.parametrize("name", ["gpt2", "t5.json", "t5.model"])
@pytest.mark.parametrize("text", ["a\ud800", " \udfff b", "中\ud800中"])
def test_a_lone_surrogate_is_refused(pair, name, text):
    with pytest.raises(lx.InputError, match="surrogate"):
        pair(name)[0].encode_ids(["fine", text])


@given(
    st.lists(st.tuples(*[st.integers(0, 30)] * 2), max_size=25), st.lists(st.text("ab 中文", max_size=20), max_size=4)
)
def test_any_merges_in_any_order(tmp_path_factory, choices, texts):
    spell = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    parts = list("".join(piece for piece, _ in spell.pre_tokenize_str("ab 中文")))
    merges = []
    for left, right in choices:
        merges.append((parts[left % len(parts)], parts[right % len(parts)]))
        parts.append("".join(merges[-1]))
    random.Random(len(merges)).shuffle(merges)
    vocab = {token: number for number, token in enumerate(sorted({*spell.alphabet(), *parts}))}
    library = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, list(dict.fromkeys(merges))))
    library.pre_tokenizer = spell
    library.save(path := str(tmp_path_factory.getbasetemp() / "merges.json"))
    assert rows_of(lx.tokenizer(path), ["a " * 2000, *texts])[1:] == [library.encode(t).ids for t in texts]


def test_settings_that_the_kernels_lack_are_left_to_the_library(pair, tmp_path):
    tokenizers_ = [pair("bytes")[0].with_tokens(["the U"])]
    config = json.loads(pair("bytes")[0].extension.export())
    config["pre_tokenizer"]["add_prefix_space"] = True
    (tmp_path / "t.json").write_text(json.dumps(config))
    tokenizers_.append(lx.tokenizer(tmp_path / "t.json"))
    for change in (
        lambda model: setattr(model.trainer_spec, "treat_whitespace_as_suffix", True),
        lambda model: setattr(model.normalizer_spec, "escape_whitespaces", False),
        lambda model: setattr(model.pieces[20], "type", model.SentencePiece.UNUSED),
    ):
        model = sentencepiece_model_pb2.ModelProto.FromString(pair("bpe")[0].extension.export())
        change(model)
        (tmp_path / "s.model").write_bytes(model.SerializeToString())
        tokenizers_.append(lx.tokenizer(tmp_path / "s.model"))
    for ours in map(with_kernel, tokenizers_):
        assert rows_of(ours, real_lines()[290:320]) == library_of(ours)(real_lines()[290:320])


@cache
def albert():
    tokenizer = lx.tokenizer(hub_file("albert/albert-base-v2", "tokenizer.json"))
    return tokenizer, library_of(tokenizer)


@given(any_texts)
def test_cutting_at_spaces_is_safe_after_several_normalizers(texts):
    ours, library = albert()
    assert rows_of(ours, texts) == library(texts)
