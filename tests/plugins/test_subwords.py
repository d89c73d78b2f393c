import json
import pickle
import shutil
from functools import cache

import numpy as np
import pytest
import sentencepiece
import tokenizers
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from tests.plugins.plain_library import plain_library
from tests.support import awkward_text, hub_file, run_cli, shared

CHINESE, UNCASED, GPT2 = "google-bert/bert-base-chinese", "google-bert/bert-base-uncased", "openai-community/gpt2"
ROBERTA = "FacebookAI/roberta-base"
CORPORA = ["sanguo.txt", "zh_news.txt.xz", "zh_reviews.txt.xz", "zh_wiki.txt.xz", "en.txt.xz"]

_PARTS = [
    *"月光希望新aAbé'’s.,-，。 \t\n\u200b\u0301\x1c\xa0",
    "  ",
    "New York",
    "new york",
    "[SEP]",
    "[EOS]",
    "<mask>",
    "n't",
    "end",
]
unicode_text = awkward_text.map(lambda text: text.replace("\ud800", "")) | st.lists(st.sampled_from(_PARTS)).map(
    "".join
)


@cache
def loaded(hub_id):
    hub_file(hub_id, "tokenizer.json")
    return lx.tokenizer(f"{'wordpiece' if hub_id in (CHINESE, UNCASED) else 'bpe'}(vocab={hub_id!r})")


@cache
def oracle(hub_id):
    import transformers

    return transformers.AutoTokenizer.from_pretrained(hub_id)


@cache
def sample(name):
    return list(lx.read_rows(shared(f"corpora/{name}")))[:: {"sanguo.txt": 3, "en.txt.xz": 100}.get(name, 30)]


def rows_of(tokenizer, texts):
    ids, offsets = tokenizer.encode_ids(texts)
    assert ids.dtype == np.int32
    return [row.tolist() for row in np.split(ids, offsets[1:-1])][: len(texts)]


def test_a_unigram_models_special_tokens_are_text():
    tokenizer = lx.tokenizer(
        lx.spec_of("sentencepiece", {"vocab": str(hub_file("google-t5/t5-small", "tokenizer.json"))})
    )
    text, end = "a </s> b", tokenizer.vocab["</s>"]
    assert "</s>" not in tokenizer.words(text) and end not in tokenizer.encode_ids([text])[0]
    assert tokenizer.encode(text).ids.count(end) == 2
    extended = tokenizer.with_tokens(special=["[EOS]"]).with_tokens(["月光"])
    assert extended.words("</s> 月光")[-1] == "月光"


@pytest.mark.parametrize("vocab", ["", "vocab.txt", "tokenizer.json"])
def test_the_worked_examples(vocab):
    wordpiece = lx.tokenizer(f"wordpiece(vocab={str(shared('formats/bert-base-chinese') / vocab)!r})")
    encoded = wordpiece.encode("选择珠江花园的原因就是方便。", pair="笔记本的键盘确实爽。", max_length=30, pad=True)
    first = [101, 6848, 2885, 4403, 3736, 5709, 1736, 4638, 1333, 1728, 2218, 3221, 3175, 912, 511, 102]
    assert encoded.ids == [*first, 5011, 6381, 3315, 4638, 7241, 4669, 4802, 2141, 4272, 511, 102, 0, 0, 0]
    assert (encoded.segments, encoded.mask) == ([0] * 16 + [1] * 11 + [0] * 3, [1] * 27 + [0] * 3)
    assert wordpiece.words("iPhone") == ["[UNK]"]  # The checkpoint is cased, and its vocabulary has no capitals.

    larger = wordpiece.with_tokens(["月光", "希望"], special=["[EOS]"])
    assert (len(wordpiece.vocab), wordpiece.vocab["中"], len(larger.vocab)) == (21128, 704, 21131)
    encoded = larger.encode("月光的新希望[EOS]", max_length=8, pad=True)
    assert encoded.ids == [101, 21128, 4638, 3173, 21129, 21130, 102, 0]
    assert encoded.tokens == ["[CLS]", "月光", "的", "新", "希望", "[EOS]", "[SEP]", "[PAD]"]
    assert larger.decode(encoded.ids) == "[CLS] 月光 的 新 希望 [EOS] [SEP] [PAD]"
    assert list(larger.with_tokens(["星空"]).vocab)[-4:] == ["月光", "希望", "[EOS]", "星空"]


@pytest.mark.parametrize("hub_id", [CHINESE, UNCASED, ROBERTA])
@given(unicode_text, st.none() | unicode_text, st.none() | st.integers(5, 24), st.booleans())
def test_encode_agrees_with_transformers(hub_id, text, pair, max_length, pad):
    ours = loaded(hub_id).encode(text, pair, max_length, pad)
    theirs = oracle(hub_id)(
        text,
        pair,
        max_length=max_length,
        truncation=max_length is not None,
        padding="max_length" if pad and max_length else False,
        return_offsets_mapping=True,
        return_token_type_ids=True,
    )
    assert (ours.ids, ours.tokens, ours.mask) == (
        theirs["input_ids"],
        oracle(hub_id).convert_ids_to_tokens(theirs["input_ids"]),
        theirs["attention_mask"],
    )
    assert (ours.segments, ours.offsets) == (theirs["token_type_ids"], theirs["offset_mapping"])
    assert ours.truncated == len(loaded(hub_id).encode(text, pair)) - sum(ours.mask)


@pytest.mark.parametrize("hub_id", [CHINESE, UNCASED, GPT2])
@pytest.mark.parametrize("name", CORPORA)
def test_real_text_agrees_with_transformers(hub_id, name):
    lines, ours = sample(name), loaded(hub_id)
    theirs = oracle(hub_id)(lines, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    assert rows_of(ours, lines) == theirs["input_ids"]
    assert [[token[1:] for token in row] for row in ours.tokenize_batch(lines).tokens_by_row()] == theirs[
        "offset_mapping"
    ]
    pairs = oracle(hub_id)(lines[:200], lines[200:400], max_length=64, truncation=True)["input_ids"]
    assert [ours.encode(*pair, max_length=64).ids for pair in zip(lines[:200], lines[200:400], strict=True)] == pairs


@cache
def with_added(hub_id, added):
    tokenizer = loaded(hub_id).with_tokens(added, special=["[EOS]"])
    return tokenizer, plain_library(tokenizer)


@pytest.mark.parametrize("hub_id", [CHINESE, UNCASED, GPT2])
@pytest.mark.parametrize("added", [(), ("月光", "希望", "光希"), ("New York", "a.b", "é月", "end", "新 a"), ("a ",)])
@given(st.lists(unicode_text, max_size=5))
def test_the_bulk_path_gives_the_librarys_ids(hub_id, added, texts):
    ours, library = with_added(hub_id, added)
    expected = [library.encode(text, add_special_tokens=False).ids for text in texts]
    assert rows_of(ours, texts) == expected
    assert [[ours.vocab[word] for word in row] for row in ours.words_batch(texts)] == expected


@pytest.mark.kernel
@given(
    st.sets(st.from_regex(r"(##)?[abA1中é]{1,3}|#|##", fullmatch=True), max_size=30),
    st.lists(st.text("abAZ1@`{/:中文é# ", max_size=12), max_size=5),
    st.booleans(),
)
def test_plain_words_match_as_in_the_library_with_any_vocabulary(tmp_path_factory, tokens, texts, lowercase):
    vocab = {token: number for number, token in enumerate(["[UNK]", *sorted(tokens)])}
    library = tokenizers.Tokenizer(tokenizers.models.WordPiece(vocab, max_input_chars_per_word=4))
    library.normalizer = tokenizers.normalizers.BertNormalizer(lowercase=lowercase)
    library.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    library.save(path := str(tmp_path_factory.getbasetemp() / "any.json"))
    ours, expected = lx.tokenizer(path), list(map(library.encode, texts))
    assert rows_of(ours, texts) == [encoded.ids for encoded in expected]
    assert [[token[1:] for token in ours.tokenize(text)] for text in texts] == [encoded.offsets for encoded in expected]


def test_only_encode_reads_special_tokens():
    wordpiece = loaded(UNCASED)
    assert wordpiece.encode("a [SEP]").ids == [101, 1037, 102, 102]
    assert wordpiece.words("a [SEP]") == ["a", "[", "sep", "]"] and 102 not in wordpiece.encode_ids(["[SEP]"])[0]
    staged = lx.tokenizer(f"nfkc | lower | wordpiece(vocab={UNCASED!r})").encode("ﬁne [MASK] Day")
    assert staged.tokens == ["[CLS]", "fine", "[MASK]", "day", "[SEP]"]
    assert staged.offsets[1:4] == [(0, 3), (4, 10), (11, 14)]


def test_casing_comes_from_the_checkpoint_unless_overridden(tmp_path):
    assert lx.tokenizer(shared("formats/bert-base-uncased/vocab.txt")).words("Héllo") == ["hello"]
    assert lx.tokenizer(f"wordpiece(vocab={CHINESE!r}, lowercase=True)").words("iPhone") == ["iphone"]
    (tmp_path / "vocab.txt").write_bytes("\ufeff[UNK] \r\nHi\r\nhi\r\n".encode())
    (tmp_path / "added_tokens.json").write_text('{"月光": 3}', encoding="utf-8")
    assert lx.tokenizer(tmp_path).encode("Hi hi月光").ids == [1, 2, 3]


def test_a_files_own_truncation_is_not_applied():
    path = hub_file("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    assert len(lx.tokenizer(path).encode("word " * 500)) == 502


@cache
def trained(name, **options):
    return lx.train(name, [*sample("sanguo.txt")[:60], *sample("en.txt.xz")[:200]], **{"vocab_size": 4000} | options)


@given(unicode_text)
def test_bpe_round_trips_any_text(text):
    for bpe in (trained("bpe"), loaded(GPT2), with_added(GPT2, ("é月", "café"))[0]):
        assert bpe.decode(bpe.encode(text).ids) == bpe.decode(bpe.encode_ids([text])[0]) == text


def test_bpe_keeps_characters_that_it_never_saw():
    bpe = lx.train("bpe", ["ab"])
    assert bpe.decode(bpe.encode("a中b").ids) == "a中b"


@pytest.mark.parametrize("name", ["en.txt.xz", "zh_reviews.txt.xz"])
def test_bpe_learns_what_the_library_learns(name):
    lines = sample(name)
    library = tokenizers.Tokenizer(tokenizers.models.BPE())
    library.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = library.pre_tokenizer.alphabet()
    library.train_from_iterator(
        lines, tokenizers.trainers.BpeTrainer(vocab_size=5000, special_tokens=["[PAD]"], initial_alphabet=alphabet)
    )
    assert lx.train("bpe", lines, vocab_size=5000).vocab == library.get_vocab()


@pytest.mark.kernel
@given(st.text("aab中 ", max_size=80).filter(str.strip), st.integers(11, 40))
def test_wordpiece_learns_the_librarys_merges_through_ties_and_overlaps(text, size):
    ours = lx.train("wordpiece", [text], vocab_size=size).vocab
    symbols = [token for token in ours if token.startswith("[") or len(token.removeprefix("##")) == 1]
    library = tokenizers.Tokenizer(tokenizers.models.BPE())
    library.normalizer = tokenizers.normalizers.BertNormalizer()
    library.pre_tokenizer = tokenizers.pre_tokenizers.BertPreTokenizer()
    trainer = tokenizers.trainers.BpeTrainer(vocab_size=size, special_tokens=symbols, continuing_subword_prefix="##")
    library.train_from_iterator([text], trainer)
    assert ours == library.get_vocab()


def test_a_special_token_in_the_corpus_is_learned_under_one_id():
    bpe = lx.train("bpe", ["[UNK]a [UNK]b [UNK]c"], textbook=True)
    assert list(bpe.vocab.values()) == list(range(len(bpe.vocab))) and bpe.words("[UNK]a") == ["[UNK]a_"]


def test_the_textbook_example():
    bpe = lx.train("bpe", ["fast " * 4 + "faster " * 3 + "tall " * 5 + "taller " * 4], textbook=True, merges=10)
    merging = lx.require(bpe, lx.Merging)
    assert len(merging.merges) == 10 and {"fast", "tall", "er_"} <= set(bpe.vocab)
    assert bpe.words("faster tall") == ["fast", "er_", "tall_"]
    assert bpe.words("tall_x") == ["tall", "[UNK]", "[UNK]", "_"]
    steps = merging.trace("faster")
    assert (steps[0], steps[-1], len(steps)) == ([*"faster_"], ["fast", "er_"], 6)
    assert [token[1:] for token in bpe.tokenize(" faster")] == [(1, 5), (5, 7)]


def test_the_end_of_a_word_is_not_an_underscore():
    bpe = lx.train("bpe", ["a_ b a_b _"], textbook=True, merges=1)
    assert bpe.encode("a_b").ids != bpe.encode("a b").ids
    assert bpe.decode(bpe.encode("a_b a b_").ids) == "a_b a b_"


@pytest.mark.parametrize("word", [" unbelievable", "it's 中文", "aaaaa", ""])
def test_a_trace_ends_in_the_tokens(word):
    assert lx.require(loaded(GPT2), lx.Merging).trace(word)[-1] == loaded(GPT2).encode(word).tokens


@pytest.mark.parametrize("name", ["bpe", "wordpiece", "sentencepiece"])
def test_the_same_corpus_gives_the_same_vocabulary(name):
    assert len(trained(name).vocab) == 4000
    assert all(trained.__wrapped__(name).vocab == trained(name).vocab for _ in range(3))


@pytest.mark.parametrize("name", ["bpe", "wordpiece", "sentencepiece"])
def test_training_says_why_it_cannot(name):
    with pytest.raises(lx.OptionError, match="vocab_size=50 is too small"):
        trained(name, vocab_size=50)
    with pytest.raises(lx.TrainingError, match="no text"):
        lx.train(name, [""])


@pytest.mark.parametrize("name", ["bpe", "wordpiece"])
def test_a_saved_stage_opens_in_its_library_and_in_transformers(name, tmp_path):
    ours, text, path = trained(name).with_tokens(["孔明灯"]), "孔明灯 in the Kingdom", tmp_path / "tokenizer.json"
    ours.save(path)
    assert tokenizers.Tokenizer.from_file(str(path)).encode(text).ids == ours.encode(text).ids
    import transformers

    assert transformers.PreTrainedTokenizerFast(tokenizer_file=str(path))(text)["input_ids"] == ours.encode(text).ids
    assert lx.tokenizer(path).encode(text) == lx.tokenizer(tmp_path).encode(text) == ours.encode(text)
    assert pickle.loads(pickle.dumps(ours)).encode(text) == ours.encode(text)


@pytest.mark.parametrize("name", ["bpe", "wordpiece", "sentencepiece"])
def test_a_stage_trains_on_another_tokenizers_words(name, tmp_path):
    text = "玄德与孔明商议军机"
    pipeline = lx.train(name, sample("sanguo.txt")[:200], tokenizer="jieba", vocab_size=6000)
    boundaries = {token.end for token in lx.tokenizer("jieba").tokenize(text)}
    assert boundaries <= {token.end for token in pipeline.tokenize(text)}
    assert [pipeline.encode(text).ids[name == "wordpiece" :][0]] == rows_of(pipeline, [text])[0][:1]
    with pytest.raises(lx.OutputError, match=r"\.loom"):
        pipeline.save(tmp_path / "p.json")
    pipeline.save(tmp_path / "p.loom")
    assert lx.tokenizer(tmp_path / "p.loom").encode(text) == pipeline.encode(text)


@pytest.mark.parametrize("name", ["bpe", "wordpiece", "sentencepiece"])
def test_a_model_carries_its_subword_tokenizer(name, topic_lines, tmp_path):
    lx.train(name, topic_lines, vocab_size=400).save(tmp_path / "t")
    model = lx.train("word2vec", [*topic_lines, "cat ☃"] * 5, tokenizer=tmp_path / "t", dim=8, epochs=1)
    model.save(tmp_path / "m.loom")
    (tmp_path / "t").unlink()
    loaded_model = lx.load(tmp_path / "m.loom")
    assert np.array_equal(loaded_model.embed(["red cat"]), model.embed(["red cat"]))
    assert "cat" in loaded_model
    if name == "wordpiece":
        with pytest.raises(lx.InputError, match="no token"):
            model.embed(["☃"])


@pytest.mark.parametrize("file", ["test_model.model", "t5-small.spiece.model"])
@given(st.lists(unicode_text, max_size=4))
def test_sentencepiece_gives_the_librarys_ids(file, texts):
    ours, library = sentencepiece_pair(file)
    assert rows_of(ours, texts) == [ours.encode(text).ids for text in texts] == [library.encode(text) for text in texts]
    for text in texts:
        encoded = ours.encode(text)
        assert ours.tokenize(text) == [
            (token, *span) for token, span in zip(encoded.tokens, encoded.offsets, strict=True)
        ]
        assert ours.decode(encoded.ids) == library.decode(encoded.ids)


@cache
def sentencepiece_pair(file):
    path = shared(f"formats/sentencepiece/{file}")
    return lx.tokenizer(path), sentencepiece.SentencePieceProcessor(model_file=str(path))


@pytest.mark.parametrize("model", ["unigram", "bpe"])
def test_sentencepiece_rewrites_nothing_and_skips_no_line(model, tmp_path):
    ours = lx.train("sentencepiece", ["你好，世界！"] * 9 + ["zebra " * 5000 + "\u2585"], model=model, vocab_size=400)
    text = " 你好，世界！  ｆｕｌｌ\t😀 "
    assert ours.decode(ours.encode(text).ids) == text
    assert ours.words("zebra") == ["▁zebra"]
    larger = ours.with_tokens(["月光"], special=["[EOS]"])
    assert larger.encode("月光[EOS]").tokens[-2:] == ["月光", "[EOS]"] and "[EOS]" not in larger.words("[EOS]")
    assert larger.decode(larger.encode("月光[EOS]").ids) == "月光[EOS]"
    larger.save(tmp_path / "s.model")
    expected = larger.encode("月光 zebra").ids
    assert sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / "s.model")).encode("月光 zebra") == expected
    import transformers

    backend = transformers.SentencePieceBackend(vocab_file=str(tmp_path / "s.model"))
    assert backend("你好，世界！", add_special_tokens=False)["input_ids"] == larger.encode("你好，世界！").ids


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: lx.tokenizer("jieba").encode("a"), "jieba has none"),
        (lambda: lx.tokenizer("bpe"), "needs the option vocab"),
        (lambda: lx.tokenizer(f"bpe(vocab={CHINESE!r})"), r"Use wordpiece\("),
        (lambda: lx.tokenizer("wordpiece(vocab='private/vocab.txt')"), "no file or folder"),
        (lambda: loaded(GPT2).encode("a", max_length=5, pad=True), "no padding token"),
        (lambda: loaded(CHINESE).encode("a", "b", max_length=2), "3 places"),
        (lambda: loaded(CHINESE).decode([99999]), "id 99999"),
        (lambda: loaded(CHINESE).encode("a\ud800"), "surrogate"),
        (lambda: loaded(CHINESE).encode_ids(["a\ud800"]), "surrogate"),
        (lambda: loaded(CHINESE).encode_ids("a"), r"\[text\]"),
        (lambda: loaded(CHINESE).with_tokens("月光"), r"\[text\]"),
        (lambda: loaded(CHINESE).with_tokens([" "]), "blank"),
    ],
)
def test_mistakes_get_clear_errors(call, message):
    with pytest.raises(lx.LexiloomError, match=message):
        call()
    assert rows_of(loaded(CHINESE), ["中a"]) == [[704, 143]]


def test_a_missing_model_and_no_network_are_told_apart(server, tmp_path):
    def tokenize(hub_id, **environment):
        return run_cli("tokenize", f"wordpiece(vocab={hub_id!r})", "中", "--ids", **environment)

    address, _ = server
    assert "no such model" in tokenize("nobody/nothing", HF_ENDPOINT=address, HF_HOME=str(tmp_path / "hub")).stderr
    assert "network cannot be reached" in tokenize("nobody/nothing", HF_HUB_OFFLINE="1").stderr
    loaded(CHINESE)
    assert tokenize(CHINESE, HF_HUB_OFFLINE="1").stdout == "中\t0\t1\t704\n"


def test_the_commands(topic_file, tmp_path):
    shutil.copy(shared("formats/bert-base-chinese/tokenizer.json"), tmp_path / "bert.json")
    assert (
        "tokens"
        in run_cli("train", "bpe", topic_file, "-o", "b.json", "--textbook", "--merges", 99, cwd=tmp_path).stdout
    )
    assert run_cli("merges", "b.json", "cat", cwd=tmp_path).stdout.splitlines()[::3] == ["0\tc a t _", "3\tcat_"]
    assert run_cli("tokenize", "bert.json", "--ids", "--offsets", stdin="中 文\n".encode(), cwd=tmp_path).stdout == (
        "704@0:1 3152@2:3\n"
    )
    compared = json.loads(run_cli("compare", "jieba", "bert.json", "-t", "北京大学ABCD", "--json", cwd=tmp_path).stdout)
    assert [(row["tokens"], row["characters_per_token"], row["unknown_rate"]) for row in compared] == [
        (2, 4, 0),
        (5, 1.6, 0.2),
    ]
    refused = run_cli("train", "bpe", topic_file, "-o", "p.json", "--tokenizer", "jieba", cwd=tmp_path)
    assert "p.loom" in refused.stderr
