import gzip
import lzma
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.corpus import reader as source
from tests.files import saved
from tests.support import awkward_text, corpus_lines

TEXT = "话说天下大势，分久必合，合久必分。\nThe empire, long divided, must unite.\n周末七国分争，并入于秦。\n"


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.bin", b"\x7fELF\2\1\1\0\0\xfe\xff\x80", "byte 7: .*binary"),
        ("a.txt", "text".encode("utf-16-le"), "utf-16-le"),
        ("a.gz", gzip.compress(TEXT.encode() * 99)[:-20], "cut short"),
        ("b.gz", gzip.compress(TEXT.encode() * 99)[:30] + b"\xff" * 99, "Cannot (unpack|read)"),
        ("a.xz", lzma.compress(TEXT.encode())[:40] + b"x" * 99, "Cannot unpack"),
        ("empty.txt", b"", "no words"),
        ("blank.txt", " \n。\n", "no words"),
        ("a.csv", "text\nhello", "`column`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unusable_file_says_why(name, data, message, tmp_path):
    with pytest.raises(lx.LexiloomError, match=message):
        corpus_lines(saved(tmp_path, data, name))


def test_min_count_is_named_when_no_word_reaches_it():
    with pytest.raises(lx.TrainingError, match="min_count=5"):
        lx.train("word2vec", ["a b a"])


def test_a_folder_is_read_in_order_without_hidden_files(tmp_path):
    for name in ["b.txt", "a/z.txt", "a/c/d.txt", ".hidden", ".git/config"]:
        saved(tmp_path, name, name)
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    assert corpus_lines(tmp_path, tokenizer="whitespace") == [["a/c/d.txt"], ["a/z.txt"], ["b.txt"]]


def test_every_kind_of_iterable_gives_the_same_corpus(tmp_path):
    lines = TEXT.splitlines()
    expected = lx.tokenizer("words | lower").words_batch(lines)
    paths = [saved(tmp_path, line, f"{number}.txt") for number, line in enumerate(lines)]
    for corpus in (lines, [TEXT], map(str, lines), paths, iter(paths), expected, map(tuple, expected)):
        assert corpus_lines(corpus) == expected
    with pytest.raises(lx.InputError, match="Path"):
        corpus_lines([str(path) for path in paths])


def test_token_lists_are_used_as_given_except_for_white_space():
    assert corpus_lines([["New York", " ", "A", ""], [], ["北京大学生", "a\nb"]]) == [
        ["New York", "A"],
        ["北京大学生", "a\nb"],
    ]


@pytest.mark.parametrize("corpus", [5, {"a": "b"}, b"text", ["a", None], [[1, 2]], "absent.txt", "some text itself"])
def test_what_is_not_a_corpus_is_refused(corpus):
    with pytest.raises(lx.InputError):
        corpus_lines(corpus)


@given(st.lists(awkward_text, min_size=1), st.integers(1, 3))
def test_ids_and_counts_equal_a_plain_count(texts, min_count):
    lines = [line.split() for text in [*texts, "a a a"] for line in text.replace("\r", "\n").split("\n")]
    counts = Counter(word for line in lines for word in line)
    corpus = lx.Source([*texts, "a a a"], "whitespace").tokenize(min_count)
    assert list(zip(corpus.words, corpus.counts, strict=True)) == [
        pair for pair in counts.most_common() if pair[1] >= min_count
    ]
    kept = [[word for word in line if counts[word] >= min_count] for line in lines]
    assert [[corpus.words[index] for index in line] for line in corpus.sentences()] == [line for line in kept if line]
    assert corpus.tokens + corpus.report.rare_tokens == counts.total()


@pytest.mark.parametrize(
    "line", ["the quick brown fox " * 3000, "天下大势，分久必合。" * 3000], ids=["english", "chinese"]
)
def test_a_line_longer_than_a_chunk_stays_one_line_of_whole_words(line, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_CHARACTERS", 997)
    assert corpus_lines([line, "end"]) == [lx.tokenizer("words").words(line), ["end"]]
