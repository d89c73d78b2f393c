"""`train words` and `train jieba`."""

import json
import math
import pickle
from collections import Counter

import jieba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from benchmarks.words import gold_words, whole_names, word_f1
from lexiloom_plugins.jieba.ngrams import NGramTable
from tests.support import invented_novel, run_cli, shared

NOVEL = invented_novel()
SENTENCE = "靳芜霜问道，滕岚雀便走了"


@given(st.text("甲乙丙，", max_size=60))
def test_the_statistics_equal_their_definitions(text):
    def count(string):
        return sum(text.startswith(string, at) for at in range(len(text)))

    def entropy(string, offset):
        places = [at + offset for at in range(len(text)) if text.startswith(string, at)]
        neighbours = Counter(text[at] if 0 <= at < len(text) and text[at] != "，" else at for at in places)
        return -sum(times / len(places) * math.log(times / len(places)) for times in neighbours.values())

    table, characters = NGramTable(lx.TextBatch([text]).codes, 3), len(text.replace("，", ""))
    for length in (2, 3):
        slices = {text[at : at + length] for at in range(len(text) - length + 1)}
        strings = [string for string in sorted(slices) if "，" not in string and count(string) > 1]
        assert len(table[length].count) == len(strings)
        rows = table.find(length, strings)
        chance = [max(count(each[:at]) * count(each[at:]) for at in range(1, length)) for each in strings]
        counts = np.array(list(map(count, strings)))
        assert table[length].count[rows].tolist() == counts.tolist()
        assert table.cohesion(length, rows) == pytest.approx(np.log(counts * characters / np.array(chance)))
        assert table[length].left_entropy[rows] == pytest.approx([entropy(each, -1) for each in strings], abs=1e-9)
        assert table[length].right_entropy[rows] == pytest.approx([entropy(each, length) for each in strings], abs=1e-9)


@pytest.mark.parametrize("novel", ["sanguo", "xiyouji"])
def test_the_main_names_of_a_novel_are_cut_whole(novel):
    path = shared(f"corpora/{novel}.txt")
    tokenizer = lx.train("words", path)
    assert whole_names(tokenizer, novel, list(lx.read_rows(path)))[0] >= 0.96
    if novel == "sanguo":
        assert "/".join(tokenizer.words("玄德问孔明曰：司马昭、司马师何在")) == "玄德/问/孔明/曰/司马昭/司马师/何在"
    else:
        assert "/".join(tokenizer.words("美猴王与孙悟空")) == "美猴王/与/孙悟空"


@pytest.mark.parametrize(
    ("name", "file", "least"), [("zhuxian", "zhuxian_train.wordpos", 0.815), ("pku", "pku_test_gold.utf8", 0.819)]
)
def test_fitting_raises_word_f1(name, file, least):
    shared(f"eval/segmentation/{file}")
    gold = gold_words(name)
    fitted = lx.train("jieba", map("".join, gold))
    assert word_f1(lx.tokenizer("jieba"), gold) < least <= word_f1(fitted, gold)


def test_the_saved_dictionary_gives_the_same_cuts_here_and_in_jieba(tmp_path, monkeypatch):
    lines = list(lx.read_rows(shared("corpora/sanguo.txt")))
    (tmp_path / "own.txt").write_text("卧龙先生 nr\n玄德 90000\n却说 0\n", encoding="utf-8")
    fitted = lx.train("jieba", lines, user_dict=tmp_path / "own.txt")
    for name in ("words.txt", "words.tsv", "tok.loom"):
        fitted.save(tmp_path / name)
    monkeypatch.setattr(jieba.finalseg, "Force_Split_Words", set())  # jieba keeps removed words in a global.
    theirs = jieba.Tokenizer()
    theirs.load_userdict(str(tmp_path / "words.txt"))
    lines = lines[::5]
    expected = fitted.words_batch(lines)
    assert list(map(theirs.lcut, lines)) == expected
    assert lx.tokenizer(lx.spec_of("jieba", {"user_dict": str(tmp_path / "words.txt")})).words_batch(lines) == expected
    assert lx.tokenizer(tmp_path / "tok.loom").words_batch(lines) == expected
    both = [str(tmp_path / "words.tsv"), str(tmp_path / "own.txt")]
    assert lx.tokenizer(lx.spec_of("jieba", {"user_dict": both})).words_batch(lines) == expected


def test_the_evidence_is_an_ability_that_is_saved(tmp_path):
    tokenizer = lx.train("words", NOVEL, tokenizer="nfkc | words(hmm=False) | lower")
    assert [stage.name for stage in tokenizer.stages] == ["nfkc", "words", "lower"]
    assert tokenizer.words(SENTENCE)[0] == "靳芜霜"
    found = lx.require(tokenizer, lx.FittedDictionary).found
    entry = next(entry for entry in found if entry.word == "靳芜霜")
    assert (entry.change, entry.tag, entry.occurrences) == ("added", "nr", "".join(set(NOVEL)).count("靳芜霜"))
    assert tokenizer.tag(SENTENCE)[0] == ("靳芜霜", "nr")
    tokenizer.save(tmp_path / "tok.loom")
    for copy in (lx.tokenizer(tmp_path / "tok.loom"), pickle.loads(pickle.dumps(tokenizer))):
        assert lx.require(copy, lx.FittedDictionary).found == found
    assert lx.find(lx.tokenizer(), lx.FittedDictionary) is None


def test_a_second_fit_replaces_the_first_and_keeps_the_users_words():
    first = lx.train("words", NOVEL, tokenizer='words(words=["New York", "滕岚雀 0"])')
    assert "滕岚雀" not in first.words(SENTENCE)
    second = lx.train("words", ["no Chinese here"], tokenizer=first)
    assert lx.require(second, lx.FittedDictionary).dictionary_text() == '"New York"\n滕岚雀 0\n'


def test_a_dictionary_never_stands_for_a_pipeline_that_learned_more(tmp_path):
    lx.train("bpe", NOVEL, tokenizer=lx.train("words", NOVEL), vocab_size=600, output=tmp_path / "vocab.txt")
    assert [stage.name for stage in lx.tokenizer(tmp_path / "vocab.txt").stages] == ["words", "bpe"]


def test_a_corpus_with_nothing_to_find_gives_an_empty_dictionary(tmp_path):
    lx.train("words", ["plain English", "短"], output=tmp_path / "words.txt")
    assert (tmp_path / "words.txt").read_bytes() == b""
    assert lx.tokenizer(lx.spec_of("words", {"user_dict": str(tmp_path / "words.txt")})).words("a b") == ["a", "b"]
    with pytest.raises(lx.TrainingError, match="no text"):
        lx.train("words", [""])


def test_only_a_mixed_corpus_is_folded_to_one_script():
    simplified, traditional, japanese = "这个国家的学生", "這個國家的學生", "この国の東の学生は言語を話す"

    def cut(lines, **options):
        return "".join(lx.train("words", lines, **options).words(traditional))

    assert cut([simplified, traditional]) == simplified
    assert cut([simplified, traditional], one_script=False) == traditional
    assert cut([traditional]) == cut([simplified]) == cut([japanese]) == traditional


def test_words_found_in_traditional_text_keep_their_spelling():
    fitted = lx.train("words", [line.replace("岚", "嵐") for line in NOVEL], one_script=False)
    assert "滕嵐雀" in lx.require(fitted, lx.FittedDictionary).words("added")
    assert fitted.words("滕嵐雀") == ["滕嵐雀"]


def test_the_command_shows_why_each_word_is_there(tmp_path):
    (tmp_path / "novel.txt").write_text("\n".join(NOVEL), encoding="gbk")
    done = run_cli("train", "jieba", tmp_path / "novel.txt", "-o", tmp_path / "words.txt")
    assert "靳芜霜\tadded\t" in done.stdout
    assert "靳芜霜 " in (tmp_path / "words.txt").read_text(encoding="utf-8")
    done = run_cli("train", "words", tmp_path / "novel.txt", "-o", tmp_path / "tok.loom", "--json")
    assert json.loads(done.stdout)["found"][0].keys() == set(lx.FoundWord._fields)
