"""`stopwords`' own lists, `length`, `drop` and `clean`."""

import pickle
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom_plugins.filters import selecting


@pytest.mark.parametrize(
    ("spec", "text", "expected"),
    [
        ("words | stopwords", "The cat doesn’t care: 我们的猫，這個們", ["cat", "care", "猫"]),
        ("words | stopwords", "却说吾等皆在荆州", ["荆州"]),
        ("words | stopwords(language='en')", "the 的", ["的"]),
        ("words | stopwords(words=['cat'])", "the cat 的", ["the", "的"]),
        ("words | stopwords(language='zh', words=['cat'])", "the cat 的", ["the"]),
        ("whitespace | length(min=2)", "a 𠮷 ab 你好", ["ab", "你好"]),
        ("whitespace | length(min=2, max=3)", "a ab abc abcd", ["ab", "abc"]),
        (r"whitespace | drop(pattern='\d+')", "12 a1 １２ 1a", ["a1", "1a"]),
        (r"whitespace | drop(pattern=[r'\P{Han}+', r'(.)\1+'])", "abc 哈哈哈 你好 T恤", ["你好", "T恤"]),
    ],
)
def test_what_is_dropped(spec, text, expected):
    assert lx.tokenizer(spec).words(text) == expected


def test_a_saved_stage_keeps_the_built_in_list_that_it_was_made_with(tmp_path):
    (stage,) = lx.tokenizer("words | stopwords").stages[1:]
    stage.resources["built-in en"] = b"cat"
    lx.Tokenizer([*stage.earlier, stage]).save(tmp_path / "old.loom")
    assert lx.tokenizer(tmp_path / "old.loom").words("the cat") == ["the"]


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("length", "which lengths"),
        ("length(min=3, max=2)", "must not be above"),
        ("drop", "which tokens"),
        ("drop(pattern='(a')", "not a regular expression"),
        ("drop(pattern='((a{999}){999}){999}')", "repeats"),
        ("drop(pattern='*')", "not a regular expression"),
        (r"drop(pattern='(.)\1')", "Put r before"),
        (r"drop(pattern='\bcat')", "Put r before"),
        ("clean(urls=False, mentions=False, emoticons=False, html=False)", "nothing"),
    ],
)
def test_bad_options_are_refused(spec, message):
    with pytest.raises(lx.OptionError, match=message):
        lx.tokenizer(f"words | {spec}")


def test_a_pattern_that_backtracks_for_ever_is_stopped(monkeypatch):
    monkeypatch.setattr(selecting, "MAX_MATCH_SECONDS", 0.05)
    with pytest.raises(lx.InputError, match="took over"):
        lx.tokenizer(r"whitespace | drop(pattern=r'(a|aa)+\1b')").words("a" * 200 + "cb")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("看http://t.cn/A6x?b=1&c=2很好", "看 很好"),
        ("See https://en.wikipedia.org/wiki/C_(language). (www.a.com), OK", "See . ( ), OK"),
        ("转发//@小明_1:好[二哈][doge]吃 ＠john", "转发// :好 吃 "),
        ("<p class='a>b'>自<B>然</B></p><br/>语言", "自然 语言"),
        ("a<script>if (a<b) x()</script>b<!-- <p> -- -->c<style a=1>p{}</STYLE>", "a b c"),
        ("&lt;b&gt; caf&eacute; &#20320;&#x597D; AT&amp;T&amp;nbsp;", "<b> café 你好 AT&T\xa0"),
        ("<!DOCTYPE html><td nowrap>a<img src=http://a.b/c.png alt=don't>", "a"),
    ],
)
def test_clean_removes(text, expected):
    assert lx.tokenizer("clean | whitespace").normalize(text) == expected


@pytest.mark.parametrize(
    "text",
    [
        "a@b.com 5 @ 3",
        "if a<b and c>d, List<int> <unk> <三国演义>",
        "a[i] [1] [CLS] [这是一句很长的话] [链接](/a)",
        "R&D &nosuch; ?a=1&copy=2",
        "awww.that http:// www.",
    ],
)
def test_clean_leaves(text):
    assert lx.tokenizer("clean | whitespace").normalize(text) == text


def test_each_kind_can_stay():
    parts = {"urls": "http://a.b", "mentions": "@a", "emoticons": "[二哈]", "html": "<br>"}
    for option, kept in parts.items():
        assert lx.tokenizer(f"clean({option}=False) | whitespace").words(" ".join(parts.values())) == [kept]


_REMOVED = ["<p>", "<a href='x y'> ", " @小明 ", "[二哈]", " http://t.cn/x ", "<!--é-->", "&nbsp;", "\n"]
_WORDS = {"Cat": "cat", "caf&eacute;": "café", "a<b>b</b>c": "abc", "𠮷&amp;İ": "𠮷&i̇", "ﬁ": "fi"}


@given(st.lists(st.lists(st.tuples(st.sampled_from(list(_WORDS)), st.sampled_from(_REMOVED)), max_size=6), max_size=3))
def test_offsets_point_into_the_original(rows):
    texts = ["".join(word + removed for word, removed in row) for row in rows]
    batch = lx.tokenizer("clean | nfkc | lower | whitespace").tokenize_batch(texts)
    for row, text, tokens in zip(rows, texts, batch.tokens_by_row(), strict=True):
        assert [(text[start:end], word) for word, start, end in tokens] == [(word, _WORDS[word]) for word, _ in row]


@pytest.mark.parametrize(
    "unit",
    ["<", "<a ", '<a x="', "<a x='<a y=\"", "<script>", "<style><!--", "&amp;", "&a", "[二", "@a", "www.", "<p>"],
)
def test_clean_takes_linear_time(unit):
    tokenizer = lx.tokenizer("clean | whitespace")
    tokenizer.tokenize("<p>a")
    for text in (unit * 30_000, unit + " " * 200_000, f"http://{'(' * 100_000}{unit}"):
        started = time.process_time()
        tokenizer.tokenize(text)
        assert time.process_time() - started < 2


def test_all_the_filters_together_are_saved_and_pickled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "aliases.txt").write_text("云长 关羽\n关公 关羽\n", encoding="utf-8")
    spec = 'clean | words | pos(keep=["n", "a"]) | stopwords | length(min=2) | aliases(path="aliases.txt")'
    tokenizer = lx.tokenizer(spec)
    tokenizer.save("tok.loom")
    (tmp_path / "aliases.txt").unlink()
    text = "<p>@小明 关公的大刀，漂亮[二哈]，云长，有关公司 http://t.cn/x</p>"
    for copy in (tokenizer, lx.tokenizer("tok.loom"), pickle.loads(pickle.dumps(tokenizer))):
        assert copy.words(text) == ["关羽", "大刀", "漂亮", "关羽", "公司"]
        assert [text[start:end] for _, start, end in copy.tokenize(text)] == ["关公", "大刀", "漂亮", "云长", "公司"]
