"""`keywords`, `concordance`, `cooccur` with no probes, and `-o` for tables."""

import json

import pytest
from rich.cells import cell_len
from typer.testing import CliRunner

import lexiloom as lx
from lexiloom_tui.cli import build
from lexiloom_tui.cli.concordance import aligned_lines


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("id,stars,text\n007,5,clean room\n008,1,dirty room\n009,5,\n")
    (tmp_path / "books").mkdir()
    (tmp_path / "books/a.txt").write_text("Part 1\nwhales, whales\nPart 2\nships\n")
    (tmp_path / "books/b.txt").write_text("horses\n")
    return lambda line: CliRunner().invoke(build(), line.split(), catch_exceptions=False).stdout


def records(path):
    with open(path, encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def test_keywords_of_rows_labels_files_and_chapters(run):
    assert run("keywords -i t.csv --column text") == "2\tclean room\n3\tdirty room\n4\t\n"
    assert run("keywords -i t.csv --column text --label stars") == "5\tclean\n1\tdirty\n"
    assert run("keywords -i books -k 1") == "a.txt\twhales\nb.txt\thorses\n"
    assert run("keywords -i books/a.txt --split-at ^Part") == "Part 1\twhales\nPart 2\tships\n"
    assert json.loads(run("keywords whales --json"))[0]["keywords"][0]["keyword"] == "whales"


def test_results_go_beside_the_input_and_never_over_it(run):
    run("keywords -i t.csv --column text -o k.jsonl --method tfidf")
    run("tokenize words -i k.jsonl --column text --offsets -o both.jsonl")
    first, _, empty = records("both.jsonl")
    assert list(first) == ["id", "stars", "text", "keywords", "weights", "tokens", "starts", "ends"]
    assert (first["id"], first["keywords"], first["starts"]) == ("007", ["clean", "room"], [0, 6])
    assert empty["keywords"] == empty["tokens"] == []
    run("keywords -i books -o files.xlsx")
    assert list(lx.read_rows("files.xlsx", column="file")) == ["a.txt", "b.txt"]
    assert list(lx.read_rows("files.xlsx", column="keywords")) == ["whales; ships", "horses"]
    for line in ("keywords -i t.csv --column text --label stars -o t.csv", "tokenize words -i t.csv -o t.csv"):
        with pytest.raises(lx.OutputError, match="also an input"):
            run(line)


def test_concordance_names_the_file_in_a_folder(run):
    assert run("concordance books whales") == "a.txt:2\t\twhales\t, whales\na.txt:2\twhales, \twhales\t\n"
    assert json.loads(run("concordance t.csv room --column text -k 1 --json"))[0]["line"] == 2


def test_concordance_lines_are_aligned_in_cells_and_fit_the_terminal():
    found = lx.concordance(["孔明，来了", "玄德问 a [b]\x1b" * 9 + "，孔明，" + "大笑" * 40, "x 孔明"], "孔明")
    lines = [line.plain for line in aligned_lines(["1", "22", "333"], found, 41)]
    assert len({cell_len(line.partition("孔明")[0]) for line in lines}) == 1
    assert max(map(cell_len, lines)) <= 41 and "[b]\\x1b" in lines[1]


def test_cooccur_tells_two_words_apart(run, tmp_path):
    (tmp_path / "w.txt").write_text("the ice solid\nthe steam gas\n" * 30)
    assert [line.split()[0] for line in run("cooccur w.txt ice steam").splitlines()] == ["solid", "gas"]
