"""Results written beside a table's own columns, read back with other libraries."""

import csv
import datetime
import gzip
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

import lexiloom as lx
from lexiloom.api import tables
from lexiloom.corpus.rows import RowReader
from lexiloom.io.tables import columns, spreadsheets

SUFFIXES = ["csv", "xlsx", "parquet", "jsonl"]
AWKWARD = ["=1+1", "007", "110101199003070011", "@张三", "a\x07b", "x\ny", "<r><t>a</t></r>", "_x0041_", " 好 ", "1-2"]


def lengths(texts):
    return {"length": [len(text) for text in texts]}


def read(path):
    if path.suffix == ".csv":
        with path.open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))
    if path.suffix == ".xlsx":
        header, *rows = openpyxl.load_workbook(path).active.values
        return [dict(zip(header, row, strict=True)) for row in rows]
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(columns, "ROWS_AT_ONCE", 3)
    monkeypatch.setattr(tables, "_ROWS_AT_ONCE", 1)


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_rows_stay_aligned_across_batches_and_files(suffix, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.csv").write_text("id,评论\n" + "".join(f"a{n},{'好' * n}\n" for n in range(70)), encoding="gbk")
    (tmp_path / "in/b.csv").write_text("评论,star\n差,five\n", encoding="gbk")
    report = lx.add_columns(tmp_path / "in", tmp_path / f"o.{suffix}", lengths, column="评论", encoding="gbk")
    rows = read(tmp_path / f"o.{suffix}")
    assert report.rows == 71 and [int(row["length"]) for row in rows] == [*range(70), 1]
    assert [row["id"] for row in rows[:70]] == [f"a{n}" for n in range(70)]
    assert (rows[70]["评论"], rows[70]["star"]) == ("差", "five") and not rows[70].get("id")


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "jsonl"])
def test_text_comes_back_exactly(suffix, tmp_path):
    source = json_lines(tmp_path / "in.jsonl", [{"text": text} for text in AWKWARD])
    lx.add_columns(source, tmp_path / f"o.{suffix}", lambda texts: {"copy": texts}, column="text")
    for name in ("text", "copy"):
        assert list(lx.read_rows(tmp_path / f"o.{suffix}", column=name)) == AWKWARD
    if suffix == "xlsx":
        assert {cell.data_type for row in openpyxl.load_workbook(tmp_path / "o.xlsx").active for cell in row} == {"s"}


def test_csv_marks_only_the_cells_that_a_spreadsheet_would_change(tmp_path):
    marked, kept = (
        ["=1+1", "007", "110101199003070011", "@张三", "1-2"],
        ["5", "-1", "4.50", "2024-01-05", "True", "'t"],
    )
    source = json_lines(tmp_path / "in.jsonl", [{"text": text, "id": 2**60} for text in marked + kept])
    report = lx.add_columns(source, tmp_path / "o.csv", lengths, column="text")
    rows = read(tmp_path / "o.csv")
    assert (tmp_path / "o.csv").read_bytes().startswith(b"\xef\xbb\xbftext,id,length")
    assert [row["text"] for row in rows] == [f"'{text}" for text in marked] + kept
    assert rows[0]["id"] == f"'{2**60}" and "before 16 of the cells" in report.notes[0]


def test_parquet_keeps_its_types_and_converts_to_the_other_formats(tmp_path):
    table = pyarrow.table(
        {
            "text": ["a", None],
            "small": pyarrow.array([1, None], pyarrow.int8()),
            "id": pyarrow.array([2**63 + 1, 2], pyarrow.uint64()),
            "time": pyarrow.array([1_700_000_000_123_456_789, 0], pyarrow.timestamp("ns", "UTC")),
            "ratio": pyarrow.array([0.1, None], pyarrow.float32()),
            "price": [Decimal("1.10"), Decimal("2.25")],
            "kind": pyarrow.array(["x", "y"]).dictionary_encode(),
            "nested": [{"a": [1]}, None],
            "raw": [b"\xff", b""],
        }
    )
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")
    for suffix in SUFFIXES:
        lx.add_columns(tmp_path / "in.parquet", tmp_path / f"o.{suffix}", lengths, column="text")
        first = read(tmp_path / f"o.{suffix}")[0]
        assert str(2**63 + 1) in str(first["id"]) and "123456789" in str(first["time"])
        assert first["nested"] in ({"a": [1]}, '{"a":[1]}') and float(first["price"]) == 1.1
    assert read(tmp_path / "o.csv")[0]["ratio"] == "0.1"
    written = pyarrow.parquet.read_table(tmp_path / "o.parquet").drop_columns("length")
    assert written.equals(pyarrow.parquet.read_table(tmp_path / "in.parquet"))


def test_a_workbooks_numbers_and_dates_survive(tmp_path):
    noon, midnight = datetime.datetime(2024, 1, 5, 12), datetime.datetime(2024, 1, 6)
    book = openpyxl.Workbook()
    for row in [
        ["Reviews"],
        ["评论", "分", "分", None, "when"],
        ["好", 5, 1.5, True, midnight],
        ["差", None, 2, False, noon],
    ]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    for suffix in ("xlsx", "parquet"):
        lx.add_columns(tmp_path / "in.xlsx", tmp_path / f"o.{suffix}", lengths, column="评论")
        assert read(tmp_path / f"o.{suffix}") == [
            {"评论": "好", "分": 5, "分_2": 1.5, "column_3": True, "when": midnight, "length": 1},
            {"评论": "差", "分": None, "分_2": 2, "column_3": False, "when": noon, "length": 1},
        ]


def test_json_rows_with_differing_keys_lose_nothing(tmp_path):
    records = [{"text": "a", "n": 2**60, "mixed": 1, "empty": {}}] * 1200
    records += [{"text": "b", "n": 0.5, "mixed": "x", "late": [1], "null": None}, {"other": True}]
    source = json_lines(tmp_path / "in.jsonl", records)
    for suffix in SUFFIXES:
        lx.add_columns(source, tmp_path / f"o.{suffix}", lengths, column="text")
        rows = read(tmp_path / f"o.{suffix}")
        assert rows[-2]["late"] in ([1], "[1]") and rows[-1]["other"] in (True, "True")
        assert str(2**60) in str(rows[0]["n"]) and float(rows[-2]["n"]) == 0.5
    assert read(tmp_path / "o.jsonl") == [record | {"length": len(record.get("text", ""))} for record in records]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_new_column_takes_a_free_name_and_an_empty_table_keeps_its_header(suffix, tmp_path):
    (tmp_path / "in.csv").write_text("text,length,length_2\nabc,long,longer\n")
    report = lx.add_columns(tmp_path / "in.csv", tmp_path / f"o.{suffix}", lengths, column="text")
    assert [*map(str, read(tmp_path / f"o.{suffix}")[0].values())] == ["abc", "long", "longer", "3"]
    assert "'length_3'" in report.notes[0]
    (tmp_path / "in.csv").write_text("text,id\n")
    assert lx.add_columns(tmp_path / "in.csv", tmp_path / f"o.{suffix}", lengths, column="text").rows == 0
    assert read(tmp_path / f"o.{suffix}") == []


def test_lists_that_start_late_and_half_a_surrogate_pair(tmp_path):
    source = json_lines(tmp_path / "in.jsonl", [{"text": ""}] * 40 + [{"text": "a \ud83d"}])

    def split(texts):
        return {"words": [text.split() for text in texts], "sizes": [[*map(len, text.split())] for text in texts]}

    report = lx.add_columns(source, tmp_path / "o.parquet", split, column="text")
    assert read(tmp_path / "o.parquet")[-1] == {"text": "a \ufffd", "words": ["a", "\ufffd"], "sizes": [1, 1]}
    assert report.replaced_characters == 1
    lx.add_columns(source, tmp_path / "o.csv.gz", split, column="text", join="; ")
    assert gzip.decompress((tmp_path / "o.csv.gz").read_bytes()).decode().endswith("a; \ufffd,1; 1\r\n")


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    source, output = tmp_path / "in.csv", tmp_path / "o.xlsx"
    source.write_text("text\na\n" + "😀" * 17_000, encoding="utf-8")
    output.write_text("old")
    for target, compute, message in [
        (output, lengths, "32,767 characters, and row 3 has more in the column 'text'"),
        (output, lambda texts: {"n": [1]}, "1 values of 'n' for 2 texts"),
        (output, lambda texts: texts, "must return a dict"),
        (source, lengths, "also an input"),
        (tmp_path / "o.xls", lengths, "ends in .csv, .xlsx"),
    ]:
        with pytest.raises(lx.LexiloomError, match=message):
            lx.add_columns(source, target, compute, column="text")
    monkeypatch.setattr(spreadsheets, "_EXCEL_ROWS", 2)
    with pytest.raises(lx.OutputError, match="the input has more"):
        lx.add_columns(source, output, pytest.fail, column="text")
    assert output.read_text() == "old" and sorted(tmp_path.iterdir()) == [source, output]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_embed_keeps_the_tables_columns_and_its_own_two_names(suffix, topic_model, tmp_path):
    (tmp_path / "in.csv").write_text("body,text,vector\ncat,title,old\n")
    lx.embed_file(topic_model, tmp_path / "in.csv", tmp_path / f"o.{suffix}", column="body")
    (row,) = read(tmp_path / f"o.{suffix}")
    if suffix in ("csv", "xlsx"):
        vector = [row.pop(f"vector_{at}") for at in range(topic_model.dim)]
        assert row == {"body": "cat", "text": "title", "vector": "old"}
    else:
        vector = row.pop("vector")
        assert row == {"body": "cat", "text_input": "title", "vector_input": "old", "text": "cat"}
    assert np.array_equal(np.array(vector, np.float32), topic_model.embed(["cat"])[0])


@pytest.mark.parametrize("suffix", ["jsonl", "xlsx", "parquet"])
def test_columns_that_cannot_be_saved_leave_no_file(suffix, tmp_path):
    for wrong in ({"a": ["half \ud800"]}, {"a": 3}, {}):
        with pytest.raises(lx.LexiloomError):
            lx.save_table(tmp_path / f"out.{suffix}", wrong)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_long_rows_are_held_a_few_at_a_time(suffix, tmp_path):
    texts = [f"{number} " + "x" * 200_000 for number in range(100)]
    lx.save_table(tmp_path / f"in.{suffix}", {"text": texts})
    batches = list(RowReader(lx.ReadOptions(column="text")).batches(tmp_path / f"in.{suffix}"))
    assert max(len(batch.texts) for batch in batches) < 50
    assert [text for batch in batches for text in batch.texts] == texts
