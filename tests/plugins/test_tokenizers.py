import dataclasses
import pickle
import time
import unicodedata
from concurrent.futures import ThreadPoolExecutor

import opencc
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from tests.support import awkward_text, run_python, shared

SLICING = ["jieba", "words", "whitespace", "char", "ngram(min_n=1, max_n=3)", "jieba | char", "words | no_punct"]
REWRITING = [
    "words | lower",
    "nfkc | simplified | lower | jieba",
    "lower | char",
    "whitespace | nfkc | char",
    'jieba(mode="search") | ngram(max_n=3, boundaries=True)',
    "ngram(boundaries=True)",
]


@pytest.mark.kernel
@pytest.mark.parametrize("spec", SLICING + REWRITING)
@given(texts=st.lists(awkward_text, max_size=4))
def test_every_way_of_calling_agrees(spec, texts):
    tokenizer = lx.tokenizer(spec)
    singly = [tokenizer.tokenize(text) for text in texts]
    assert tokenizer.tokenize_batch(texts).tokens_by_row() == singly
    words = [[token.text for token in tokens] for tokens in singly]
    assert tokenizer.words_batch(iter(texts)) == [tokenizer.words(text) for text in texts] == words
    for text, tokens in zip(texts, singly, strict=True):
        for word, start, end in tokens:
            assert word and 0 <= start <= end <= len(text)
            assert spec in REWRITING or text[start:end] == word


@given(awkward_text)
def test_whitespace_is_str_split(text):
    assert lx.tokenizer("whitespace").words(text) == text.split()


@given(awkward_text)
def test_char_gives_grapheme_clusters(text):
    assert lx.tokenizer("char").words(text) == regex.findall(r"\X", text)


def test_char_keeps_what_looks_like_one_character():
    assert lx.tokenizer("char").words("👨‍👩‍👧e\u0301𠮷🇨🇳🇺🇸") == ["👨‍👩‍👧", "e\u0301", "𠮷", "🇨🇳", "🇺🇸"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("买T恤和A股", "买 T恤 和 A股"),
        ("café, привет! 3.14 １９９８", "café привет 3.14 １９９８"),
        ("增长3.14倍，喝café，１９９８年", "增长 3.14 倍 喝 café １９９８ 年"),
        ("Don't say 'well-known'. End.Next", "Don't say well known End Next"),
        ("1,000 of 1,2,3 snake_case a+b=c", "1,000 of 1 2 3 snake_case a b c"),
        ("हिन्दी cafe\u0301 好👍🏽🇨🇳\ufeff", "हिन्दी cafe\u0301 好 👍🏽 🇨🇳"),
    ],
)
def test_words(text, words):
    assert lx.tokenizer("words").words(text) == words.split()


@given(awkward_text)
def test_words_loses_no_letter_or_digit(text):
    kept = "".join(lx.tokenizer("words").words(text))
    assert regex.findall(r"[\p{L}\p{N}]", kept) == regex.findall(r"[\p{L}\p{N}]", text)


def test_ngram_with_boundaries():
    tokens = lx.tokenizer("ngram(min_n=3, max_n=3, boundaries=True)").tokenize("where a")
    assert [token.text for token in tokens] == ["<wh", "whe", "her", "ere", "re>", "<where>", "<a>"]
    assert [token[1:] for token in tokens] == [(0, 2), (0, 3), (1, 4), (2, 5), (3, 5), (0, 5), (6, 7)]


@given(awkward_text, st.integers(1, 3), st.integers(0, 2))
def test_ngram_joins_the_previous_stages_tokens(text, shortest, more):
    words, sizes = (
        [word for word in lx.tokenizer("jieba").words(text) if word.strip()],
        range(shortest, shortest + more + 1),
    )
    expected = ["_".join(words[at : at + n]) for at in range(len(words)) for n in sizes if at + n <= len(words)]
    assert lx.tokenizer(f"jieba | ngram(min_n={sizes[0]}, max_n={sizes[-1]}, separator='_')").words(text) == expected


def test_no_punct_drops_only_tokens_made_of_punctuation():
    words = lx.tokenizer("jieba | no_punct").words("“你好”——【注】3.14 C++ 50%\ufeff～ 😀")
    assert words == ["你好", "注", "3.14", "C++", "50%", "😀"]


def test_stopwords():
    path = str(shared("formats/stopwords/hit_stopwords.txt"))
    tokenizer = lx.tokenizer(f"jieba | stopwords(path={path!r}, words=['the']) | no_punct")
    assert tokenizer.words("我的书和 The 笔") == ["书", "笔"]
    assert lx.tokenizer("words | stopwords(words='the', ignore_case=False)").words("The the") == ["The"]


def test_simplified_is_opencc():
    text = "".join(list(lx.read_rows(shared("corpora/zh_wiki.txt.xz")))[:200])
    assert "".join(lx.tokenizer("simplified | jieba").words(text)) == opencc.OpenCC("t2s").convert(text)


def test_offsets_refer_to_the_original_after_a_rewrite():
    text = "ﬁne cafe\u0301 İS ｶﾞ 漢語１２"
    tokens = lx.tokenizer("nfkc | lower | simplified | words").tokenize(text)
    assert [token.text for token in tokens] == ["fine", "café", "i\u0307s", "ガ", "汉语", "12"]
    assert [text[start:end] for _, start, end in tokens] == ["ﬁne", "cafe\u0301", "İS", "ｶﾞ", "漢語", "１２"]


@given(awkward_text)
def test_a_tokens_slice_rewrites_to_the_token(text):
    for word, start, end in lx.tokenizer("nfkc | whitespace").tokenize(text):
        assert word in unicodedata.normalize("NFKC", text[start:end])


@pytest.mark.parametrize("spec", [*SLICING, "nfkc | simplified | jieba", 'jieba(mode="full")'])
@pytest.mark.parametrize("character", ["的", "a", "\u0301", "🇨", " "])
def test_one_repeated_character_takes_linear_time(spec, character):
    tokenizer = lx.tokenizer(spec)
    tokenizer.tokenize_batch([character * 10])
    started = time.process_time()
    assert len(tokenizer.tokenize_batch([character * 200_000]).rows) == 2
    assert time.process_time() - started < 20  # Quadratic time would take minutes.


def test_batches_refuse_a_bare_string_and_name_a_bad_row():
    tokenizer = lx.tokenizer("words")
    with pytest.raises(lx.InputError, match=r"\[text\]"):
        tokenizer.words_batch("one text")
    with pytest.raises(lx.InputError, match="Text 40 is of type float"):
        tokenizer.words_batch(["a"] * 40 + [float("nan")])
    with pytest.raises(lx.InputError, match="words_batch"):
        tokenizer.words(["a"])


def test_threads_can_share_a_tokenizer(sanguo):
    lines, tokenizer = list(lx.read_rows(sanguo)), lx.tokenizer("words | lower")
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(tokenizer.words, lines)) * 5 == tokenizer.words_batch(lines * 5, threads=3)


def test_a_saved_or_pickled_tokenizer_needs_no_other_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "names.txt").write_text("韩玉赏鉴", encoding="utf-8")
    (tmp_path / "stop.txt").write_text("与", encoding="utf-8")
    tokenizer = lx.tokenizer('jieba(user_dict="names.txt") | stopwords(path="stop.txt")')
    tokenizer.save("t.loom")
    (tmp_path / "names.txt").unlink()
    (tmp_path / "stop.txt").write_text("韩玉赏鉴", encoding="utf-8")
    for copy in (lx.tokenizer("t.loom"), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.words("韩玉赏鉴与AB") == ["韩玉赏鉴", "AB"]
        assert copy.spec == tokenizer.spec
    assert lx.tokenizer('"t.loom" | lower').words("韩玉赏鉴与AB") == ["韩玉赏鉴", "ab"]


def test_a_private_registry_serves_added_tokens_and_a_copy_in_another_process(tmp_path):
    mine = dataclasses.replace(lx.registry().stage("wordpiece"), name="mine")
    plugins = lx.Registry()
    plugins.register(type("Mine", (), {"lexiloom_tokenizers": lx.hookimpl(lambda: [mine])}), "mine")
    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\ncat\n")
    tokenizer = lx.tokenizer(lx.spec_of("mine", {"vocab": tmp_path / "vocab.txt"}), plugins=plugins)
    assert tokenizer.with_tokens(["dog"]).words("cat dog") == ["cat", "dog"]
    (tmp_path / "copy.pickle").write_bytes(pickle.dumps(tokenizer))
    program = """if True:
        import dataclasses, pickle, lexiloom as lx
        mine = dataclasses.replace(lx.registry().stage("wordpiece"), name="mine")
        plugins = lx.Registry()
        plugins.register(type("Mine", (), {"lexiloom_tokenizers": lx.hookimpl(lambda: [mine])}), "mine")
        print(*lx.tokenizer(pickle.load(open("copy.pickle", "rb")), plugins=plugins).words("cat dog"))
    """
    assert run_python("-c", program, cwd=tmp_path).stdout.strip() == "cat [UNK]"
