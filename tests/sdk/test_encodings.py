import bz2
import gzip
import lzma

import opencc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.io import text as text_files
from tests.files import saved
from tests.support import corpus_lines, run_cli, shared

TEXT = "话说天下大势，分久必合，合久必分。\nThe empire, long divided, must unite.\n周末七国分争，并入于秦。\n"
HONG_KONG = "佢哋喺度食嘢，我哋今日去邊度玩呀？\n"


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
def test_characters_that_straddle_blocks(encoding, padding, tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 1001)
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


@pytest.mark.parametrize("text", ["It’s what they don’t know. " * 50, "a naïve résumé", "“Müller” – £5…\n"])
def test_what_windows_saved_as_western_text(text, tmp_path):
    assert lx.read_text(saved(tmp_path, text.encode("cp1252"))) == text


@pytest.mark.parametrize("name", ["cn_stopwords.txt", "hit_stopwords.txt"])
@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
def test_lists_of_symbols(name, encoding, tmp_path):
    text = shared(f"formats/stopwords/{name}").read_text(encoding="utf-8")
    assert lx.read_text(saved(tmp_path, text.encode(encoding))) == text


@pytest.mark.parametrize("text", ["倾吐\n阅历", "，\n。\n！\n？\n“\n”\n"])
def test_a_short_gbk_list_is_not_read_as_tidy_big5(text, tmp_path):
    with pytest.raises(lx.InputError, match="several encodings"):
        lx.read_text(saved(tmp_path, text.encode("gbk")))


def test_a_little_chinese_in_much_english(tmp_path):
    text = "plain words\n" * 9000 + TEXT + "plain words\n" * 9000
    assert lx.read_text(saved(tmp_path, text.encode("gbk"))) == text


def test_a_line_end_between_the_ascii_and_the_rest(tmp_path, monkeypatch):
    monkeypatch.setattr(text_files, "_BLOCK_BYTES", 8)
    assert lx.read_text(saved(tmp_path, "1234567\r\n中文")) == "1234567\n中文"


@pytest.mark.parametrize(
    ("good", "damage"),
    [
        (TEXT * 99, b"\xff"),
        (TEXT * 99, b"\0"),
        (TEXT * 99, "好".encode()[:2]),
        ("Müller’s café\n", b"\xff"),
        ("Müller caf", "é".encode()[:1]),
        ("only English\n" * 9000, b"\xff"),
    ],
    ids=["byte", "nul", "cut", "english", "cut english", "ascii"],
)
def test_damage_is_an_error_that_names_the_way_past_it(good, damage, tmp_path):
    path, reports = saved(tmp_path, good.encode() + damage), []
    with pytest.raises(lx.InputError, match=rf'byte {len(good.encode()):,}: .*errors="replace"'):
        list(lx.read_rows(path))
    assert "\n".join(lx.read_rows(path, errors="replace", report=reports.append)) == good + "\ufffd"
    assert reports[0].replaced_characters == 1


def test_damaged_gbk_needs_its_encoding_named(tmp_path):
    path = saved(tmp_path, ("\ufffd" + TEXT).encode("gb18030") + b"\xff\n")
    with pytest.raises(lx.InputError, match="`encoding`"):
        list(lx.read_rows(path, errors="replace"))
    assert lx.Source(path, encoding="gb18030", errors="replace").tokenize().report.replaced_characters == 1


def test_commands_report_what_was_replaced(tmp_path):
    done = run_cli("tokenize", "whitespace", "--errors", "replace", stdin="é b\0\n".encode())
    assert done.stdout == "é b\ufffd\n" and "Replaced 1 damaged character" in done.stderr


@pytest.mark.parametrize("copies", [1, 20_000])
def test_a_bad_byte_is_placed(copies, tmp_path):
    good = TEXT.encode() * copies
    with pytest.raises(lx.InputError, match=rf"corpus.txt, line {3 * copies + 1:,}, byte {len(good) + 2:,}:"):
        lx.read_text(saved(tmp_path, good + b"ab\xff\n" + good))
