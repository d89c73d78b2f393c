import gzip
import shutil
import zipfile

import pandas
import pytest

import lexiloom as lx
from lexiloom.io.paths import is_hub_id
from tests.files import saved
from tests.support import corpus_lines

FORMATS = ["zip", "tar", "gztar", "bztar", "xztar"]


def packed(folder, format):
    return shutil.make_archive(str(folder), format, folder.parent, folder.name)


@pytest.mark.parametrize("format", FORMATS)
def test_an_archive_reads_as_its_folder(format, tmp_path):
    for name in ["b.txt", "a.txt", "a/z.txt", "a/中文.txt", ".DS_Store", "__MACOSX/b.txt", "Thumbs.db"]:
        saved(tmp_path, name, f"texts/{name}")
    saved(tmp_path, gzip.compress("话说天下大势，分久必合，合久必分。".encode("gbk")), "texts/c.gz")
    archive = packed(tmp_path / "texts", format)
    expected = ["a/z.txt", "a/中文.txt", "a.txt", "b.txt", "话说天下大势，分久必合，合久必分。"]
    assert list(lx.read_rows(archive)) == list(lx.read_rows(tmp_path / "texts")) == expected
    assert list(lx.read_rows(f"{archive}/texts/a")) == expected[:2]
    assert lx.read_text(f"{archive}/texts/b.txt") == "b.txt"
    with pytest.raises(lx.InputError, match=r"has no 'b.txt'. It holds texts/a/z.txt"):
        lx.read_text(f"{archive}/b.txt")


@pytest.mark.parametrize("format", FORMATS)
def test_vectors_and_tables_in_an_archive(format, tmp_path):
    saved(tmp_path, "a 1 2\nb 3 4\n", "vectors/v.txt")
    saved(tmp_path, "About these.", "vectors/README.md")
    assert lx.load(packed(tmp_path / "vectors", format)).vectors.tolist() == [[1, 2], [3, 4]]
    folder = saved(tmp_path, "text\na\n", "tables/a.csv").parent
    pandas.DataFrame({"text": ["b"]}).to_excel(folder / "b.xlsx")
    pandas.DataFrame({"text": ["c"]}).to_parquet(folder / "c.parquet")
    assert list(lx.read_rows(packed(folder, format), column="text")) == ["a", "b", "c"]


def test_names_that_chinese_windows_wrote(tmp_path):
    name = "三国演义第一回宴桃园豪杰三结义".encode("gbk")
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("x" * len(name), "text")
    saved(tmp_path, (tmp_path / "a.zip").read_bytes().replace(b"x" * len(name), name), "a.zip")
    assert lx.read_text(tmp_path / "a.zip" / name.decode("gbk")) == "text"


def test_a_word_file_is_not_read_as_a_folder_of_xml(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w") as archive:
        archive.writestr("[Content_Types].xml", "<Types/>")
        archive.writestr("word/document.xml", "<p>text</p>")
    with pytest.raises(lx.InputError, match="or as text"):
        corpus_lines(tmp_path / "a.docx")


def test_a_cut_archive_is_refused(tmp_path):
    saved(tmp_path, "text\n" * 9000, "texts/a.txt")
    for format in FORMATS:
        with open(packed(tmp_path / "texts", format), "r+b") as archive:
            archive.truncate(archive.seek(0, 2) // 2)
        with pytest.raises(lx.InputError, match="cut short"):
            corpus_lines(archive.name)


def test_members_of_one_name_are_kept_apart(tmp_path):
    saved(tmp_path, "english", "d/en/text.txt")
    saved(tmp_path, "中文", "d/zh/text.txt")
    archive = packed(tmp_path / "d", "zip")
    for language, word in [("en", "english"), ("zh", "中文")]:
        assert lx.Source(f"{archive}/d/{language}/text.txt", keep_corpus=True).tokenize().words == [word]


def test_a_name_whose_first_part_exists_is_local(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert is_hub_id("sgns.zip/sgns.wiki.word") and not is_hub_id("data/reviews.xlsx")
    with zipfile.ZipFile("sgns.zip", "w") as archive:
        archive.writestr("sgns.wiki.word", "1 2\n中 1 2\n")
    assert lx.load("sgns.zip/sgns.wiki.word").words == ["中"]
