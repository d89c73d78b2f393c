import csv
import gzip
import json

import pandas
import pyarrow
import pyarrow.parquet
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from tests.files import saved
from tests.support import corpus_lines, run_cli, shared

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
        ("a.csv", "id,body,type\n1,hello,text\n2,photo,image\n", "Choices: body, id, type"),
        ("a.csv", "name,type\nhello,text\nphoto,image\n", "Choices: name, type"),
        ("a.csv", "id,type\ntext\n2,image\n", "Choices: id, type"),
        ("a.csv", "id,label,text\n1,0,good, fast\n", "rest_of_line=True"),
        ("a.json", '[{"text": "a"},\n{"text" 1}]', "line 2"),
        ("a.json", "5", "not a table"),
        ("a.xlsx", b"PK\3\4 and no more", "damaged"),
        ("a.xls", b"\xd0\xcf\x11\xe0 and no more", "as a workbook"),
    ],
)
def test_a_bad_table_says_where(name, data, message, tmp_path):
    with pytest.raises(lx.InputError, match=message):
        list(lx.read_rows(saved(tmp_path, data, name), column="text"))


def test_a_real_table():
    rows = list(lx.read_rows(shared("eval/classification/ChnSentiCorp_htl_all.csv"), column="review"))
    assert (len(rows), rows.count("")) == (7766, 1)


@pytest.mark.parametrize(
    ("name", "data", "options", "expected"),
    [
        ("a.csv", "id,Text,type\n1,hello there,text\n2,nice photo,image\n", {}, ["hello there", "nice photo"]),
        ("a.csv", "Reviews, March\ntext,label\na,1\nb,0\n", {}, ["a", "b"]),
        ("a.csv", "Date:,today\n\ntext,label\na,1\nb,0\n", {}, ["a", "b"]),
        ("a.csv", "Text\nid,text\n1,a\n", {}, ["a"]),
        ("a.csv", "sep=;\nid;text\n1;a, b\n", {}, ["a, b"]),
        ("a.csv", ",text\n0,a\n", {}, ["a"]),
        ("a.csv", 'id, text\n1, "a, b"\n2, c\n', {}, ["a, b", "c"]),
        ("a.csv", 'text\ngood, fast\n\n"a, b"\ntext\n', {}, ["good, fast", "", "a, b", "text"]),
        (
            "a.tsv",
            'text\tlabel\n"I loved it\t1\nrow two\t0\nit is 15"\t0\n',
            {},
            ['"I loved it', "row two", 'it is 15"'],
        ),
        ("a.tsv", '"Great" movie\t1\n"Fine."\t0\n', {"column": 0}, ['"Great" movie', '"Fine."']),
        ("a.tsv", 'text\n"Great" movie\n', {}, ['"Great" movie']),
        ("a.csv", "1;good, fast\n2;bad, slow\n", {"column": 1}, ["good, fast", "bad, slow"]),
        ("a.csv", "1;good,fast\n2;bad,slow\n", {"column": 1, "separator": ";"}, ["good,fast", "bad,slow"]),
        ("a.txt", "1 a\tb\n", {"column": 1, "separator": "tab"}, ["b"]),
        (
            "a.csv",
            'id,label,text\n1,"a,b",good, fast\n2,0,"x, ""y"""\n',
            {"rest_of_line": True},
            ["good, fast", 'x, "y"'],
        ),
        ("a.json", '[\n{"text": "a"},\n{"id": 1}\n]', {}, ["a", ""]),
        ("a.json", '{"text": "a"}\n{"text": "b"}\n', {}, ["a", "b"]),
        ("a.json", '{"version": 1, "data": [{"Text": "a"}]}', {}, ["a"]),
        ("a.json", '{"id": {"0": 1, "1": 2}, "text": {"0": "a", "1": "b"}}', {}, ["a", "b"]),
        ("a.json", '["a", "b"]', {"column": 0}, ["a", "b"]),
        ("wiki_00", '{"url": "u", "text": "\\u6570"}\n', {}, ["数"]),
    ],
)
def test_tables_as_people_write_them(name, data, options, expected, tmp_path):
    assert list(lx.read_rows(saved(tmp_path, data, name), **{"column": "text", **options})) == expected


def test_two_separators_that_both_fit_are_never_guessed_between(tmp_path):
    with pytest.raises(lx.InputError, match=r"',' or by ';'.*`separator`"):
        list(lx.read_rows(saved(tmp_path, "1;good,fast\n2;bad,slow\n", "a.csv"), column=1))


@pytest.mark.parametrize(
    ("name", "data"),
    [("a.csv", "id,body\n1,a\n"), ("wiki_00", '{"id": 1, "body": "a"}\n'), ("a.json", '[{"id": 1, "body": "a"}]')],
)
def test_a_table_without_a_column_lists_them(name, data, tmp_path):
    with pytest.raises(lx.InputError, match=r"--column.*'id', 'body'"):
        corpus_lines(saved(tmp_path, data, name))


@given(
    st.lists(st.text('ab "\t\n,;', max_size=6), min_size=1, max_size=5),
    st.sampled_from("\t,"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_pandas_wrote_reads_back_exactly(tmp_path_factory, texts, separator, quoting):
    path = tmp_path_factory.getbasetemp() / "pandas.txt"
    frame = pandas.DataFrame({"id": 1, "text": texts, "label": 0})
    frame.to_csv(path, sep=separator, index=False, quoting=quoting, lineterminator="\n")
    assert list(lx.read_rows(path, column="text")) == texts


def test_glue_keeps_its_quotes():
    path = shared("eval/pairs/rte_train.tsv")
    expected = pandas.read_csv(path, sep="\t", quoting=csv.QUOTE_NONE)
    assert list(lx.read_rows(path, column="sentence1")) == expected["sentence1"].tolist()


def test_a_workbook(tmp_path):
    path, reports = tmp_path / "a.xlsx", []
    with pandas.ExcelWriter(path) as book:
        pandas.DataFrame({"about": ["x"]}).to_excel(book, sheet_name="说明", index=False)
        pandas.DataFrame({"评论": ["很好", None, 5], "n": 1}).to_excel(book, sheet_name="2023", startrow=2, startcol=1)
        pandas.DataFrame({"评论": ["a"]}).to_excel(book, sheet_name="2024", index=False)
    assert list(lx.read_rows(path, column="评论", report=reports.append)) == ["很好", "", "5"]
    assert "'2024'" in reports[0].notes[0]
    assert [list(lx.read_rows(path, column="评论", sheet=sheet)) for sheet in (2, "2024", 2024)] == [["a"]] * 3
    with pytest.raises(lx.InputError, match="Choices: 2023, 2024, 说明"):
        list(lx.read_rows(path, column="评论", sheet="2025"))


def test_search_gives_the_row_that_a_spreadsheet_shows(topic_loom, tmp_path):
    path = saved(tmp_path, 'A title\n\nid,text\n1,"red\nblue"\n\n2,cat\n', "texts/a.csv")
    assert run_cli("search", topic_loom, "cat", "-i", path, "--column", "text", "-k", 1).stdout == "6\t1.000\tcat\n"
    hit = lx.search(lx.load(topic_loom), "cat", path.parent, 1, column="text")[0]
    assert (hit.row, hit.file, hit.line) == (1, str(path), 6)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (
            "标题\n\n序号,意见,类\n1,很干净,好\n2,太吵,差\n3,不错,好\n4,脏,差\n",
            (["序号", "意见", "类"], "意见", None, "类"),
        ),
        ("a fine film\t1\nan awful one\t0\n", ([0, 1], 0, None, 1)),
        (
            "id,sentence1,sentence2,label\n1,a b c,d,y\n",
            (["id", "sentence1", "sentence2", "label"], "sentence1", "sentence2", "label"),
        ),
    ],
)
def test_a_preview_offers_the_columns(tmp_path, content, expected):
    (tmp_path / "a.csv").write_text(content, encoding="utf-8")
    assert lx.preview(tmp_path / "a.csv")[1:] == expected


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("document", ["word " * 3000, "A line, with a comma.\n" * 300], ids=["long", "many-lines"])
def test_the_separator_is_found_beyond_a_long_document(document, separator, tmp_path):
    texts = [f"{document}{number}" for number in range(4)]
    pandas.DataFrame({"text": texts, "label": 1}).to_csv(tmp_path / "a.csv", sep=separator, index=False, header=False)
    assert list(lx.read_rows(tmp_path / "a.csv", column=0)) == texts
    assert list(lx.read_rows(tmp_path / "a.csv", column=1)) == ["1"] * 4


def test_a_stray_cell_in_a_sheets_far_corner_is_named_as_the_cause(tmp_path):
    with pandas.ExcelWriter(tmp_path / "a.xlsx", engine="xlsxwriter") as book:
        pandas.DataFrame({"text": ["a"]}).to_excel(book, sheet_name="one")
        book.sheets["one"].write("XFD1048576", "x")
    with pytest.raises(lx.InputError, match="stray cell"):
        list(lx.read_rows(tmp_path / "a.xlsx", column="text"))
