"""Where `words` goes further than jieba: traditional text, compounds, and lists without frequencies."""

import os
import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from benchmarks.words import gold_words, word_f1
from lexiloom_plugins.jieba import tokenizers
from tests.support import ROOT, shared


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C++, c#; F#. C++17 a++b #tag#", "C++ c# F# C++17 a b tag"),
        ("用C++和C#写的COVID-19模型", "用 C++ 和 C# 写 的 COVID-19 模型"),
        ("the U.S.A. or U.S, e.g. J.Smith. end.Next", "the U.S.A. or U.S e.g. J Smith end Next"),
        ("GPT-3.5 F-16s RTX-4090 mid-1990s 3-2 well-known", "GPT-3.5 F-16s RTX-4090 mid 1990s 3 2 well known"),
        ("See https://a.org/x_(y)?q=1&r=2#top.", "See https://a.org/x_(y)?q=1&r=2#top"),
        ("(www.a.org/b), [http://c.org/] www. d", "www.a.org/b http://c.org/ www d"),
        ("见http://t.cn/Ab3，很好", "见 http://t.cn/Ab3 很 好"),
        ("j.k.smith+x@mail.example.org. bob-1@a.io", "j.k.smith+x@mail.example.org bob-1@a.io"),
        ("发给12345@qq.com吧 me@home @you 3@4.5", "发给 12345@qq.com 吧 me home you 3 4.5"),
    ],
)
def test_compounds_stay_whole(text, words):
    assert lx.tokenizer("words").words(text) == words.split()


@pytest.mark.kernel
@given(
    st.lists(
        st.lists(st.sampled_from([*"aC1.-+#@ 中é_'(", "://", "www", "org", "++"]), max_size=14).map("".join), max_size=3
    ),
    st.sampled_from(["", 'words=["a.a a", "org"], ']),
)
def test_a_compound_only_joins_and_loses_nothing(texts, listed):
    tokenizer, plain = lx.tokenizer(f"words({listed})"), lx.tokenizer(f"words({listed}compounds=False)")
    for text, tokens in zip(texts, tokenizer.tokenize_batch(texts).tokens_by_row(), strict=True):
        assert tokens == tokenizer.tokenize(text)
        assert all(word and text[start:end] == word for word, start, end in tokens)
        assert all(first.end <= second.start for first, second in pairwise(tokens))
        covered = {at for _, start, end in tokens for at in range(start, end)}
        assert covered >= {at for _, start, end in plain.tokenize(text) for at in range(start, end)}


@pytest.mark.parametrize("piece", ["a.", "a@", "a-1", "a://(", "ab.cd@", "a+", "www."])
def test_a_long_run_of_near_compounds_takes_linear_time(piece):
    tokenizer = lx.tokenizer("words")
    tokenizer.words("C++")
    started = time.process_time()
    assert tokenizer.words(piece * 50_000)
    assert time.process_time() - started < 5


def test_traditional_text_is_cut_as_simplified_and_keeps_its_spelling():
    assert lx.tokenizer("words").words("國立臺灣大學，乾隆和哪吒") == ["國立", "臺灣大學", "乾隆", "和", "哪吒"]
    assert lx.tokenizer('words(words=["颱風眼牆 9"])').words("颱風眼牆，台风眼墙") == ["颱風眼牆", "台风眼墙"]
    shared("eval/segmentation/as_testing_gold.utf8")
    assert word_f1(lx.tokenizer("words"), gold_words("as"), punctuation=False) >= 0.80


def test_a_plain_list_of_names_wins_over_stock_words():
    def cut(options):
        return "/".join(lx.tokenizer(f"words({options})").words("玄德问孔明笑北京大学"))

    assert cut('words=["玄德", "孔明", "北京"]') == "玄德/问/孔明/笑/北京大学"
    assert cut('words=["玄德", "孔明"], prefer_listed=False') == "玄德问/孔明笑/北京大学"
    assert cut('words=["孔明", "孔明 1"]') == "玄德问/孔明笑/北京大学"


def test_older_and_imported_vectors_cut_text_as_they_did(tmp_path):
    text, words = "covid-19 u.s.a. c++", ["covid", "19", "u", "s", "a", "c"]
    older = lx.load(ROOT / "tests/fixtures/word2vec-v1.loom")
    older.save(tmp_path / "again.loom")
    for model in (older, lx.load(tmp_path / "again.loom"), lx.Model(["covid"], [[1.0]])):
        assert model.tokenizer.words(text) == words
    assert model.tokenizer.words("國立臺灣大學") == ["國立", "臺", "灣大學"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="This system cannot fork.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_child_forked_while_the_dictionary_loads_can_cut():
    lx.tokenizer("words").words("北京")
    tokenizer = lx.tokenizer("words")
    with tokenizers._loading:
        if (child := os.fork()) == 0:
            os._exit(int(tokenizers._loading.locked() or tokenizer.words("北京") != ["北京"]))
    assert os.waitpid(child, 0)[1] == 0
