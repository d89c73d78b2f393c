import bz2
import gzip
import json
import lzma
from collections import Counter

import opencc
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.corpus import source
from lexiloom.files import text as text_files
from tests.support import awkward_text, corpus_lines, shared

TEXT = "话说天下大势，分久必合，合久必分。\nThe empire, long divided, must unite.\n周末七国分争，并入于秦。\n"
HONG_KONG = "佢哋喺度食嘢，我哋今日去邊度玩呀？\n"


def saved(tmp_path, data, name="corpus.txt"):
    path = tmp_path / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("bom.txt", TEXT.encode("utf-8-sig")),
        ("crlf.txt", TEXT.replace("\n", "\r\n")),
        ("cr.txt", TEXT.replace("\n", "\r")),
        ("unended.txt", TEXT.rstrip()),
        ("utf16.txt", TEXT.replace("\n", "\r\n").encode("utf-16")),
        ("utf16be.txt", ("\ufeff" + TEXT).encode("utf-16-be")),
        ("gbk.txt", TEXT.encode("gbk")),
        ("a.gz", gzip.compress(TEXT.encode("gbk"))),
        ("a.bz2", bz2.compress(TEXT.encode())),
        ("a.xz", lzma.compress(TEXT.encode())),
        ("no-suffix", gzip.compress(TEXT.encode())),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 15 else "",
)
def test_a_file_reads_as_the_clean_one(name, data, tmp_path):
    assert list(lx.read_rows(saved(tmp_path, data, name))) == TEXT.splitlines()


def test_big5_with_its_hong_kong_extension(tmp_path):
    text = opencc.OpenCC("s2t").convert(TEXT) + HONG_KONG
    assert lx.read_text(saved(tmp_path, text.encode("big5hkscs"))) == text


def test_a_real_gbk_file_and_its_report():
    path = shared("formats/encodings/sanguo_head.gbk.txt")
    assert corpus_lines(path) == corpus_lines([path.read_text(encoding="gbk")])
    assert lx.Source(path).tokenize().report.encodings == {"gb18030": 1}


@pytest.mark.parametrize("encoding", ["utf-8", "gbk", "utf-16"])
@pytest.mark.parametrize("padding", range(4))
def test_characters_that_straddle_blocks_and_samples(encoding, padding, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 1001)
    monkeypatch.setattr(text_files, "_SAMPLE_BYTES", 500)
    text = "ascii\n" * 400 + "x" * padding + TEXT * 40
    assert lx.read_text(saved(tmp_path, text.replace("\n", "\r\n").encode(encoding))) == text


@given(st.text(st.characters(exclude_characters="\0\r\ufeff", codec="utf-8")))
def test_valid_utf8_is_always_read_as_such(tmp_path_factory, text):
    assert lx.read_text(saved(tmp_path_factory.getbasetemp(), text)) == text


def test_an_ambiguous_file_is_never_guessed_at(tmp_path):
    path = saved(tmp_path, "孔明".encode("gbk"))
    with pytest.raises(lx.InputError, match=r"(?=.*孔明)(?=.*謂隴).*`encoding`"):
        lx.read_text(path)
    assert lx.read_text(path, "gbk") == "孔明"


@pytest.mark.parametrize("text", ["It’s what they don’t know. " * 50, "plain " * 5000 + "Müller", "a naïve résumé"])
def test_western_text_is_not_read_as_chinese(text, tmp_path):
    path = saved(tmp_path, text.encode("cp1252"))
    with pytest.raises(lx.InputError, match="cp1252"):
        lx.read_text(path)
    assert lx.read_text(path, "cp1252") == text


@pytest.mark.parametrize("copies", [1, 20_000])
def test_a_bad_byte_is_placed(copies, tmp_path):
    good = TEXT.encode() * copies
    with pytest.raises(lx.InputError, match=rf"corpus.txt, line {3 * copies + 1:,}, byte {len(good) + 2:,}:"):
        lx.read_text(saved(tmp_path, good + b"ab\xff\n" + good))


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


CELLS = ['Say "hi", then go', "", "天下；大势\n第二行"]
QUOTED = ['"Say ""hi"", then go"', "", '"天下；大势\n第二行"']


@pytest.mark.parametrize(
    ("name", "data", "column"),
    [
        ("a.csv", "id,text\n" + "".join(f"{n},{cell}\n" for n, cell in enumerate(QUOTED)), "text"),
        ("a.csv", "\ufeffMy title\r\n\r\n Text ;id;\r\n" + "".join(f"{cell};1;\r\n" for cell in QUOTED), "text"),
        ("a.txt", ("id\ttext\n" + "".join(f"1\t{cell}\n" for cell in QUOTED)).encode("utf-16"), "text"),
        ("a.csv.gz", gzip.compress("".join(f"1,{cell}\n" for cell in QUOTED).encode("gbk")), 1),
        ("a.jsonl", "\n\n".join(json.dumps({"id": 1, "text": cell or None}) for cell in CELLS), "text"),
        ("a.txt", "\n".join(json.dumps({"text": cell or float("nan")}) for cell in CELLS), "text"),
    ],
    ids=["plain", "spreadsheet", "unicode-text", "headerless", "jsonl", "pandas"],
)
def test_a_tables_column(name, data, column, tmp_path):
    assert list(lx.read_rows(saved(tmp_path, data, name), column=column)) == CELLS


def test_a_parquet_column(tmp_path):
    pyarrow.parquet.write_table(pyarrow.table({"text": [cell or None for cell in CELLS]}), tmp_path / "a.parquet")
    assert list(lx.read_rows(tmp_path / "a.parquet", column="text")) == CELLS
    assert lx.Source(tmp_path / "a.parquet", column="text").tokenize().report.skipped_rows == 1


def test_a_cell_may_hold_a_whole_document(tmp_path):
    assert list(lx.read_rows(saved(tmp_path, "id,text\n1," + "x" * 500_000, "a.csv"), column="text")) == ["x" * 500_000]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "id,txt\n1,a\n", "Did you mean 'txt'"),
        ("a.csv", "id,text\n1,a\n2,b, and c\n", "line 3: 3 cells"),
        ("a.csv", 'id,text\n1,a\n2,"open\n3,b\n', "line 3: .*quote"),
        ("a.csv", "text,text\na,b\n", "several columns"),
        ("a.jsonl", '{"text": "a"}\n{"text": \n', "line 2"),
        ("a.jsonl", '{"body": "a"}\n', "Choices: body"),
        ("a.jsonl", '{"text": ["a"]}\n', "line 1: .*list"),
        ("a.parquet", "text", "as Parquet"),
    ],
)
def test_a_bad_table_says_where(name, data, message, tmp_path):
    with pytest.raises(lx.InputError, match=message):
        list(lx.read_rows(saved(tmp_path, data, name), column="text"))


def test_a_real_table():
    rows = list(lx.read_rows(shared("eval/classification/ChnSentiCorp_htl_all.csv"), column="review"))
    assert (len(rows), rows.count("")) == (7766, 1)
