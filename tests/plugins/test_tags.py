"""Parts of speech, against jieba.posseg."""

import json
from functools import cache

import jieba.posseg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexiloom as lx
from tests.support import run_cli, shared

TEXT = "小明在北京买了3本漂亮的Python书"


@pytest.mark.parametrize("name", ["sanguo.txt", "zh_reviews.txt.xz", "zh_wiki.txt.xz"])
def test_tokens_that_are_cut_alike_agree_with_jieba(name):
    tokenizer, agreed = lx.tokenizer("jieba"), []
    text = lx.read_text(shared(f"corpora/{name}"))
    for line in (text[at : at + 100] for at in range(0, len(text), len(text) // 40)):
        theirs, at = {}, 0
        for word, tag in jieba.posseg.cut(line):
            theirs[at, at + len(word)], at = tag, at + len(word)
        for (_, *span), (_, tag) in zip(tokenizer.tokenize(line), tokenizer.tag(line), strict=True):
            if tuple(span) in theirs:
                agreed.append(tag == theirs[tuple(span)])
    assert len(agreed) > 1500 and sum(agreed) >= 0.99 * len(agreed)


@pytest.mark.kernel
@pytest.mark.parametrize("spec", ["jieba", "jieba(mode='search') | no_punct", "lower | words | ngram", "words | char"])
@settings(max_examples=40)
@given(st.lists(st.text("小明在北京大学买了的傕𠮷國Aİ3.，\0 \n", max_size=20), max_size=4))
def test_every_form_gives_the_same_tags_on_the_pipelines_cuts(spec, texts):
    tokenizer = _made(spec)
    tagged = list(map(tokenizer.tag, texts))
    assert [[word for word, _ in row] for row in tagged] == tokenizer.words_batch(texts)
    assert tokenizer.tag_batch(texts) == tagged
    tokens, tags = tokenizer.tag_ids(texts)
    assert tokens.tokens_by_row() == list(map(tokenizer.tokenize, texts))
    assert [tokenizer.tags[tag] for tag in tags] == [tag for row in tagged for _, tag in row]


_made = cache(lx.tokenizer)


def test_later_filters_do_not_change_a_tag():
    tagged = [(word.lower(), tag) for word, tag in lx.tokenizer("words").tag(TEXT) if word not in "在了的"]
    assert lx.tokenizer("words | lower | stopwords(words=['在', '了', '的'])").tag(TEXT) == tagged
    assert {("小明", "nr"), ("北京", "ns"), ("3", "m"), ("python", "eng")} <= set(tagged)


@pytest.mark.parametrize("spec", ["words", "simplified | jieba", "words | simplified"])
def test_traditional_text_has_the_tags_of_simplified(spec):
    tags = [tag for _, tag in lx.tokenizer(spec).tag("我們在臺灣學習語言")]
    assert tags == [tag for _, tag in jieba.posseg.cut("我们在台湾学习语言")]


def test_a_users_tags_hold(tmp_path):
    (tmp_path / "user.txt").write_text("QQ音乐 product\n北京 9999 nz\n的 n\n雲長 nr\nNew York ns\n欧阳小明\n", "utf-8")
    lx.tokenizer("lower | " + lx.spec_of("words", {"user_dict": tmp_path / "user.txt"})).save(tmp_path / "t.loom")
    tagged = dict(lx.tokenizer(tmp_path / "t.loom").tag("QQ音乐，北京，他的书，云长，New York，欧阳小明"))
    assert [tagged[word] for word in ("qq音乐", "北京", "的", "云长", "new york")] == ["product", "nz", "n", "nr", "ns"]
    assert tagged["欧阳小明"] == "nr"  # By the model, since its line has no tag.


def test_a_dictionary_that_replaces_jiebas_brings_its_tags(tmp_path):
    (tmp_path / "dict.txt").write_text("北京 10 city\n大学 10\n", encoding="utf-8")
    tokenizer = lx.tokenizer(lx.spec_of("jieba", {"dictionary": tmp_path / "dict.txt"}))
    assert tokenizer.tag("北京大学") == [("北京", "city"), ("大学", "n")]


@pytest.mark.kernel
def test_runs_and_words_of_any_length():
    tokenizer = lx.tokenizer("jieba")
    for text in ("的了" * 5000, "傕" * 3000, "鑫" * 3000):
        assert "".join(word for word, _ in tokenizer.tag(text)) == text


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("keep=['n', 'a']", "小明 北京 漂亮 书"),
        ("keep='n', exact=True", "书"),
        ("keep='n', drop='nr'", "北京 书"),
        ("keep=['e', 'u']", "了 的"),
        ("keep='eng'", "Python"),
    ],
)
def test_pos_keeps_the_tags_asked_for(options, expected):
    text = "小明，北京，漂亮，书，了，的，Python"
    assert lx.tokenizer(f"words | pos({options})").words(text) == expected.split()


def test_pos_takes_a_users_own_tag():
    assert lx.tokenizer("words(words=['小米手机 product']) | pos(keep='product')").words("在用小米手机") == ["小米手机"]


def test_what_cannot_be_tagged_is_refused():
    with pytest.raises(lx.OptionError, match=r"no tag 'noun'.* nr, nrfg"):
        lx.tokenizer("words | pos(keep='noun')")
    for spec in ("whitespace | pos(keep='n')", "pos(keep='n') | words"):
        with pytest.raises(lx.SpecError, match="tokenizer that tags"):
            lx.tokenizer(spec)
    with pytest.raises(lx.SpecError, match="whitespace has none"):
        lx.tokenizer("whitespace").tag("a")


def test_the_command(tmp_path):
    assert run_cli("tag", "words", "我爱北京").stdout == "我\tr\n爱\tv\n北京\tns\n"
    (tmp_path / "a.csv").write_text("id,text\n1,北京 大学\n2,\n", encoding="utf-8")
    reading = "tag", "jieba", "-i", tmp_path / "a.csv", "--column", "text"
    assert run_cli(*reading).stdout == "北京/ns 大学/n\n\n"
    assert json.loads(run_cli(*reading, "--json").stdout)[0][0] == {"word": "北京", "tag": "ns"}
    run_cli(*reading, "-o", tmp_path / "b.jsonl")
    first = json.loads((tmp_path / "b.jsonl").read_text(encoding="utf-8").splitlines()[0])
    assert first == {"id": "1", "text": "北京 大学", "tokens": ["北京", "大学"], "tags": ["ns", "n"]}
