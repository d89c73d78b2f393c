"""Keywords, against jieba.analyse and the authors' own keywords in CSL."""

import math
import threading
from statistics import mean
from types import SimpleNamespace

import jieba.analyse
import jieba.posseg
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.analysis.keywords import extraction, tokenized
from tests.support import assert_same_ranking, shared

METHODS = ["phrases", "tfidf", "textrank", "keyness"]
AS_JIEBA = {"tokenizer": "jieba", "all_words": True, "stopwords": sorted(jieba.analyse.TFIDF.STOP_WORDS)}
JIEBAS_TAGS = ["ns", "n", "vn", "v"]


def words(ranking):
    return [word for word, _ in ranking]


@pytest.fixture(scope="module")
def csl():
    path = shared("eval/keywords/csl_dev.tsv")
    return list(lx.read_rows(path, column=1)), list(lx.read_rows(path, column=2))


def test_tfidf_equals_jiebas(csl):
    texts = [*csl[0][:150], "", "The cat and THE dog... 3.14 了", "好"]
    for text, ours in zip(texts, lx.keywords(texts, 20, "tfidf", idf="tokenizer", **AS_JIEBA), strict=True):
        assert ours == jieba.analyse.extract_tags(text, 20, withWeight=True)


def test_textrank_equals_jiebas_on_the_same_cuts_and_tags(csl):
    texts, tagger, on_our_cuts = csl[0][:25], lx.tokenizer("jieba"), jieba.analyse.TextRank()
    on_our_cuts.tokenizer = SimpleNamespace(cut=lambda text: [jieba.posseg.pair(*pair) for pair in tagger.tag(text)])
    shared_words = []
    for text, ours in zip(texts, lx.keywords(texts, 999, "textrank", pos=JIEBAS_TAGS, **AS_JIEBA), strict=True):
        assert dict(ours) == pytest.approx(dict(on_our_cuts.textrank(text, None, withWeight=True)), rel=1e-9)
        theirs = jieba.analyse.textrank(text, 10)
        shared_words.append(len(set(theirs) & set(words(ours[:10]))) / len(theirs))
    assert mean(shared_words) > 0.95


def test_key_phrases_match_the_authors_on_the_half_that_was_not_tuned_on(csl):
    texts, answers = (column[500:] for column in csl)
    pairs = [
        (set(words(ours)), set(answer.lower().split("_")))
        for ours, answer in zip(lx.keywords(texts, 5), answers, strict=True)
    ]
    assert mean(2 * len(ours & theirs) / (len(ours) + len(theirs)) for ours, theirs in pairs) >= 0.22


def test_a_novels_chapters_give_their_people():
    chapters, reports = lx.read_documents(shared("corpora/sanguo.txt"), split_at=r"^第\d+章"), []
    rankings = lx.keywords([chapter.text for chapter in chapters], report=reports.append)
    assert len(chapters) == 120 and chapters[94].name.startswith("第95章 马谡") and "Fitted" in reports[0].notes[0]
    assert {"马谡", "街亭", "司马懿", "孔明"} < set(words(rankings[94]))
    assert not [word for ranking in rankings for word in words(ranking) if "曰" in word or len(word) < 2]


def test_keyness_is_the_log_likelihood_ratio_by_label():
    texts = ["clean room clean bed", "dirty room dirty dirty the the", "clean towel"]
    found = lx.keywords(texts, method="keyness", labels=list(np.array([1, 0, 1])))
    assert list(found) == [1, 0] and words(found[0]) == ["dirty"]
    assert_same_ranking(found[1], [("clean", 6 * math.log(2)), ("bed", 2 * math.log(2)), ("towel", 2 * math.log(2))])
    (word, weight), *_ = lx.keywords(["cat cat cat dog", "cat dog dog dog dog dog"], method="keyness")[0]
    assert (word, weight) == ("cat", pytest.approx(2 * (3 * math.log(3 / 1.6) + math.log(1 / 2.4))))


@pytest.mark.parametrize("tokenizer", [None, "jieba | lower"])
def test_english_phrases_stop_at_punctuation_and_stop_words(tokenizer):
    text = "Neural networks, word vectors and the corpus. A neural network is trained on 300 texts; e-mail is not."
    found = words(lx.keywords([text], tokenizer=tokenizer)[0])
    assert found[0] == "neural networks" and set(found[1:]) == {"word vectors", "corpus", "trained", "texts", "e-mail"}


def test_a_short_text_and_texts_with_nothing_to_find():
    assert {"自然语言", "人工智能"} < set(words(lx.keywords(["自然语言处理是人工智能的一个重要方向。"])[0]))
    assert lx.keywords(["", "的了吗？", "the 1984 ..."]) == [[], [], []] and lx.keywords([]) == []


def test_options_choose_the_candidates(tmp_path):
    texts, stop = ["曹操在许昌招募军队，刘备在北京种菜。 Python"], tmp_path / "stop.txt"
    stop.write_text("曹操\n", encoding="gbk")
    assert set(words(lx.keywords(texts, method="tfidf", pos="ns")[0])) == {"北京"}
    with pytest.raises(lx.InputError, match="stopwords_encoding"):
        lx.keywords(texts, stopwords_file=stop)
    own = {"stopwords": ["PYTHON"], "stopwords_file": stop, "stopwords_encoding": "gbk"}
    found = words(lx.keywords(texts, method="tfidf", **own)[0])
    assert "刘备" in found and not {"曹操", "python"} & set(found)
    assert words(lx.keywords(texts, method="tfidf", min_length=3)[0]) == ["python"]
    assert words(lx.keywords(["cat dog", "cat eel"], 1, "tfidf", idf="texts")[1]) == ["eel"]


@pytest.mark.parametrize("method", METHODS)
def test_results_do_not_depend_on_how_the_work_is_divided(method, csl, monkeypatch):
    texts = ["", "\n".join(csl[0][:9]), *csl[0][9:80], ""]
    whole = lx.keywords(texts, method=method, tokenizer="words")
    monkeypatch.setattr(extraction, "_TOKENS_AT_ONCE", 500)
    monkeypatch.setattr(tokenized, "CHUNK_CHARACTERS", 500)
    assert lx.keywords(texts, method=method, tokenizer="words", threads=2) == whole


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.sampled_from(["cat", "dog", "eel", "fox", "the", ",", "-"]), max_size=30), max_size=4))
def test_phrases_are_in_their_text_and_none_is_inside_another(rows):
    texts = [" ".join(row) for row in rows]
    for text, ranking in zip(texts, lx.keywords(texts, 10**30), strict=True):
        found = words(ranking)
        assert all(phrase in text and "the" not in phrase for phrase in found)
        assert all(sum(phrase in other for other in found) == 1 for phrase in found)
        assert [weight for _, weight in ranking] == sorted((weight for _, weight in ranking), reverse=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"texts": "one text"}, "pass \\[text\\]"),
        ({"k": 0}, "at least 1"),
        ({"method": "tf-idf"}, "tfidf"),
        ({"method": "keyness"}, "two or more"),
        ({"method": "textrank", "idf": "texts"}, "applies to"),
        ({"pos": ["noun"]}, "no tag 'noun'"),
        ({"pos": ["n"], "tokenizer": "whitespace"}, "a tokenizer that tags"),
        ({"idf": "tokenizer", "tokenizer": "whitespace"}, "no IDF table"),
        ({"labels": [1, 2]}, "2 labels for 1 texts"),
        ({"labels": [math.nan]}, "for a label"),
        ({"stopword": ["a"]}, "no option 'stopword'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.keywords(**{"texts": ["cat dog"], **arguments})


def test_cancelling():
    (cancel := threading.Event()).set()
    with pytest.raises(lx.Cancelled):
        lx.keywords(["cat dog"], cancel=cancel)


def test_documents_are_rows_files_chapters_or_labels(tmp_path):
    def read(path, **options):
        return [document[:2] for document in lx.read_documents(tmp_path / path, **options)]

    (tmp_path / "books").mkdir()
    (tmp_path / "books/a.txt").write_bytes(b"Preface\r\nChapter 1\r\ncat\r\nChapter 2\r\n")
    (tmp_path / "books/b.txt").write_text("dog")
    (tmp_path / "t.csv").write_text("Stars,text\n5,good\n1,bad\n,lost\n5.0 ,fine\ntotal,\n")
    assert read("books") == [("a.txt", "Preface\nChapter 1\ncat\nChapter 2"), ("b.txt", "dog")]
    assert read("books", per="row")[-1] == ("b.txt:1", "dog") and read("books/b.txt") == [("1", "dog")]
    assert read("books/a.txt", split_at=r"^Chapter \d$") == [
        ("Preface", "Preface"),
        ("Chapter 1", "Chapter 1\ncat"),
        ("Chapter 2", "Chapter 2"),
    ]
    reports = []
    assert read("t.csv", column="text", label="stars", report=reports.append) == [("5", "good\nfine"), ("1", "bad")]
    assert reports[0].notes == ("Left out the rows that have no label: 1.",)
    for options, message in [
        ({"split_at": "("}, "not a regular expression"),
        ({"split_at": "x*"}, "between any two characters"),
        ({"split_at": "第.章"}, "matches nothing"),
        ({"split_at": "a", "per": "file"}, "only one"),
        ({"label": "star"}, "no column 'star'"),
    ]:
        with pytest.raises(lx.LexiloomError, match=message):
            read("t.csv", column="text", **options)
