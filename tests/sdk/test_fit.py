"""What every method gets from `lx.fit`, `predict` and `evaluate`, tried through `linear`."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

import lexiloom as lx
from lexiloom.evaluation.labelled import read_examples
from lexiloom.evaluation.predictions import score_predictor
from lexiloom.evaluation.sets import TestSet as SetFile
from lexiloom.prediction.fitting import held_back_rows
from lexiloom.testing.base import TOPICS, sample_lines
from tests.support import run_cli

TEXTS = sample_lines(120)
LABELS = [next(name for name, topic in zip("ABC", TOPICS, strict=True) if text.split()[0] in topic) for text in TEXTS]


@pytest.fixture(scope="module")
def classifier():
    return lx.fit("linear", TEXTS, labels=LABELS)


def read(tmp_path, name, content, task=None, **columns):
    (tmp_path / name).write_text(content, encoding="utf-8")
    file = SetFile(tmp_path / name, lx.ReadOptions(column=columns.pop("column", None)), **columns)
    return read_examples(file, task), file


@pytest.mark.parametrize(
    ("name", "content", "columns"),
    [
        ("a.csv", "text,label\nfine,1\nawful,0\nnice,1\n", {}),
        ("a.csv", "label,review\n1.0,fine\n0.0,awful\n,unread\n1.0,nice\n", {}),
        ("a.csv", "text,label\nfine,１\nawful,0\nnice,1\n", {}),
        ("a.tsv", "fine\t1\nawful\t0\nnice\t1\n", {}),
        ("a.csv", "意见表\n\n序号,意见,好坏\n1,fine,1\n2,awful,0\n3,nice,1\n", {"column": "意见", "label": "好坏"}),
        ("a.csv", "意见,好坏\nfine,1\nawful,0\nnice,1\n", {"label": "好坏"}),
        ("a.jsonl", "".join(f'{{"a": "{a}", "b": {b}}}\n' for a, b in [("fine", 1), ("awful", 0), ("nice", 1)]), {}),
        ("a.txt", "__label__1 fine\nawful __label__0\n\n__label__1\u3000nice \n", {}),
    ],
)
def test_a_file_in_any_usual_form_gives_the_same_examples(tmp_path, name, content, columns):
    examples, _ = read(tmp_path, name, content, **columns)
    assert examples == lx.Examples("classification", ["fine", "awful", "nice"], ["1", "0", "1"])


@pytest.mark.parametrize("start", ["E-mail me" + " soon" * 3000, "A line, and more.\n" * 300], ids=["long", "lines"])
def test_long_documents_are_examples_like_any_other(tmp_path, start):
    frame = pd.DataFrame({"text": [f"{start * 2}{number}" for number in range(6)], "label": list("ababab")})
    examples, _ = read(tmp_path, "a.tsv", frame.to_csv(sep="\t", index=False, lineterminator="\n"))
    assert examples == lx.Examples("classification", frame.text.tolist(), frame.label.tolist())


def test_json_may_hold_lists_of_labels_and_columns_that_are_not_text(tmp_path):
    rows = [{"text": "a", "meta": {"b": 1}, "tags": ["x", "y"], "label": 1}, {"text": "c", "tags": [], "label": 0}]
    content = "\n".join(map(json.dumps, rows))
    assert read(tmp_path, "a.jsonl", content)[0] == lx.Examples("classification", ["a", "c"], ["1", "0"])
    assert read(tmp_path, "a.jsonl", content, label="tags")[0] == lx.Examples("multilabel", ["a"], [("x", "y")])
    assert lx.preview(tmp_path / "a.jsonl").text == "text"
    with pytest.raises(lx.InputError, match="line 1: column 2 holds a list, not text"):
        read(tmp_path, "a.jsonl", content, column="tags")
    with pytest.raises(lx.InputError, match="line 1: expected a label or a list"):
        read(tmp_path, "a.jsonl", content, label="meta")


@pytest.mark.parametrize("headings", ["A,B", "option A,option B"])
def test_an_exam_names_its_endings_by_letter(tmp_path, headings):
    examples, _ = read(tmp_path, "a.csv", f"id,question,{headings},answer\n1,Who?,me,you,B\n2,Why?,so,no,a\n")
    assert examples == lx.Examples("choice", ["Who?", "Why?"], [1, 0], [("me", "you"), ("so", "no")])


def test_endings_are_counted_in_the_order_of_their_headings(tmp_path):
    examples, _ = read(tmp_path, "a.csv", "label,ending1,prompt,ending0\n1,sat,She,ran\n0,fell,He,ate\n")
    assert examples == lx.Examples("choice", ["She", "He"], [1, 0], [("ran", "sat"), ("ate", "fell")])


def test_without_headings_an_ending_is_never_taken_for_the_prompt(tmp_path):
    def table(answers):
        return "".join(f"Then {n}\tit ran {n}\tit sat {n}\tit fell {n}\t{at}\n" for n, at in enumerate(answers))

    assert read(tmp_path, "a.tsv", table([0, 2.0, 1, 0]))[0].targets == [0, 2, 1, 0]
    with pytest.raises(lx.InputError, match="Name their columns"):
        read(tmp_path, "a.tsv", table([0, 1, 0, 1]))


def test_a_workbooks_examples_are_on_the_sheet_that_has_their_column(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"about": ["reviews"]}).to_excel(book, sheet_name="Notes", index=False)
        pd.DataFrame({"意见": ["fine", "awful"], "类": [1, 0]}).to_excel(book, sheet_name="Data", startrow=7)
    file = SetFile(tmp_path / "a.xlsx", lx.ReadOptions(column="意见"), label="类")
    assert read_examples(file) == lx.Examples("classification", ["fine", "awful"], ["1", "0"])
    assert file.headings == {"column": "意见", "label": "类"}
    with pytest.raises(lx.InputError, match="sheet 'Notes' does not have"):
        lx.fit("linear", tmp_path / "a.xlsx")


def test_the_other_tasks_are_detected(tmp_path):
    assert read(tmp_path, "a.txt", "__label__a __label__b x\n__label__a y\n")[0].targets == [("a", "b"), ("a",)]
    scores = read(tmp_path, "a.csv", "".join(f"a cat {n},a dog {n},{n / 4}\n" for n in range(12)))[0]
    assert (scores.task, scores.pairs[1], scores.targets[1]) == ("regression", "a dog 1", 0.25)
    tagged = read(tmp_path, "a.conll", "in O\nNew B-loc\nYork I-loc\n\n去 O\n北 B-loc\n京 E-loc\n")[0]
    assert tagged.texts == ["in New York", "去北京"]
    assert tagged.targets == [[lx.Entity("New York", "loc", 3, 11)], [lx.Entity("北京", "loc", 1, 3)]]
    choice = read(tmp_path, "a.csv", "id,startphrase,ending0,ending1,label\n7,She,ran,sat,1\n8,He,ate,fell,0\n")[0]
    assert choice == lx.Examples("choice", ["She", "He"], [1, 0], [("ran", "sat"), ("ate", "fell")])
    questions = [{"question": "?", "answers": [{"text": text, "answer_start": "5"}]} for text in ("ab", "zz")]
    squad, file = read(
        tmp_path, "a.json", json.dumps({"data": [{"paragraphs": [{"context": "ab cd ab", "qas": questions}]}]})
    )
    assert squad.targets == [[lx.Answer("ab", 6, 8)]] and "not in their context, 1 in all" in file.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("text,label\nfine,1\nnice,1\n", "Every row has the label '1'"),
        ("text,label\n", "no row with both"),
        ("", "is empty"),
        ("in O 0.9\nYork B-loc 0.8\n", "line 1: expected a token"),
        ("id,text\n1,fine\n2,awful\n", "does not have a column of labels"),
        ("a,b,c\nfine,1,x\nawful,0,y\n", "Name their columns"),
        ("text,label\nfine,1\ngood, cheap,0\n", "line 3"),
        ("text,label\n" + "".join(f"t,id{n}\n" for n in range(60)), "a label of its own"),
        ("text,label\n" + "".join(f"t,{n / 7}\n" for n in range(60)), "cannot learn from scores"),
        ("sentence1,sentence2,label\na,b,1\nc,d,0\n", "cannot learn from pairs"),
    ],
)
def test_data_that_cannot_be_learned_is_refused(tmp_path, content, message):
    (tmp_path / "a.csv").write_text(content)
    with pytest.raises(lx.LexiloomError, match=message):
        lx.fit("linear", tmp_path / "a.csv")


def test_missing_labels_and_empty_texts_are_counted():
    frame = pd.DataFrame({"text": [*TEXTS, None, " ", "cat"], "label": [*LABELS, "A", "B", None]}).convert_dtypes()
    report = lx.fit("linear", frame.text, labels=frame.label).report
    assert report.rows == len(TEXTS)
    assert report.notes[:2] == (
        "Left out the texts that have no label, 1 in all.",
        "Left out the rows that have no text, 2 in all.",
    )
    with pytest.raises(lx.InputError, match="3 texts and 2 labels"):
        lx.fit("linear", ["a", "b", "c"], labels=[0, 1])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({"a": "x", "b": "y"}, "a list with one for each text"),
        (["x", {"y": 1}], "Label 1 must be a name"),
        ([[None], ["x"]], "Label 0 must be a name"),
        (np.eye(2), "one-hot"),
        (["\ud800", "x"], "not valid Unicode"),
    ],
    ids=["dict", "objects", "none", "one-hot", "surrogate"],
)
def test_what_are_not_labels_are_refused(labels, message):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.fit("linear", ["a", "b"], labels=labels)


def test_a_bad_output_is_refused_before_the_work(tmp_path):
    (tmp_path / "a.csv").write_text("text,label\nfine,1\n")
    for output in ("model.bin", "a.csv"):
        with pytest.raises(lx.OutputError):
            lx.fit("linear", tmp_path / "a.csv", output=tmp_path / output)


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from("abc")), min_size=1), st.floats(0, 0.5))
def test_held_back_rows_share_no_text_and_take_no_whole_label(rows, share):
    texts, labels = np.array(rows).T
    held = held_back_rows(lx.Examples("classification", texts.tolist(), labels.tolist()), share)
    assert not set(texts[held]) & set(texts[~held]) and set(labels[~held]) == set(labels)


def test_a_text_with_nothing_to_go_on_keeps_its_row(classifier, caplog):
    texts, reports = ["cat", " ", "☃", "red"], []
    assert classifier.predict(texts, report=reports.append) == ["A", "", "", "B"]
    assert reports[0].unanswered_rows == (1, 2)
    assert classifier.probabilities(texts).sum(axis=1) == pytest.approx([1, 0, 0, 1])
    assert "No prediction for 2 texts" in caplog.text
    assert classifier.predict([]) == [] and classifier.probabilities([]).shape == (0, 3)


class Parrot(lx.Predictor):
    """Gives the answers that it was made with."""

    takes_pairs = None

    def __init__(self, task, answers):
        self.task, self.answers = task, answers

    def predict_batch(self, texts, pairs):
        return list(self.answers)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from("abcd")), min_size=1, max_size=30))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_measures_are_scikit_learns(rows):
    right, predicted = map(list, zip(*rows, strict=True))
    score = score_predictor(Parrot("classification", predicted), lx.Examples("classification", right, right))
    assert score.score == pytest.approx(metrics.accuracy_score(right, predicted))
    assert score.details["macro F1"] == pytest.approx(metrics.f1_score(right, predicted, average="macro"))
    assert score.details["Matthews"] == pytest.approx(metrics.matthews_corrcoef(right, predicted))
    assert score.confusion[right[0]][predicted[0]] == rows.count(rows[0])


def test_answers_are_scored_as_in_squad_and_by_character_in_chinese():
    ours, theirs = ([lx.Answer(text, 0, 0) for text in some] for some in (["The Cat!", "北京市"], ["cat", "北京"]))
    examples = lx.Examples("answering", ["a", "b"], [[answer] for answer in theirs], ["?", "?"])
    score = score_predictor(Parrot("answering", ours), examples)
    assert (score.score, score.details["exact match"]) == (pytest.approx((1 + 0.8) / 2), 0.5)
    assert math.isnan(Parrot("regression", [1.0]).predict([" "], report=bool)[0])


def test_from_a_spreadsheet_to_a_labelled_one(tmp_path):
    pd.DataFrame({"序号": range(120), "意见": TEXTS, "类": LABELS}).to_excel(tmp_path / "train.xlsx", index=False)
    (tmp_path / "new.csv").write_text("id,意见\n1,cat dog\n2,\n3,=red\n", encoding="utf-8")

    def run(*arguments):
        done = run_cli(*arguments, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        return done

    fitted = run("fit", "linear", "train.xlsx", "--column", "意见", "--label", "类", "-o", "clf.loom")
    assert "held-back rows: accuracy 1.000, macro F1 1.000" in fitted.stdout
    assert "No prediction for 1 text" in run("predict", "clf.loom", "-i", "new.csv", "-o", "out.xlsx").stderr
    table = pd.read_excel(tmp_path / "out.xlsx", dtype=str, engine="openpyxl").fillna("")
    assert table[["id", "意见", "prediction"]].values.tolist() == [
        ["1", "cat dog", "A"],
        ["2", "", ""],
        ["3", "=red", "B"],
    ]
    assert f"A\t{LABELS.count('A')}\t0\t0\n" in run("eval", "clf.loom", "train.xlsx").stdout
    with pytest.raises(lx.InputError, match="is a predictor"):
        lx.embedder(tmp_path / "clf.loom")


def test_a_test_set_with_other_labels_is_refused(classifier, tmp_path):
    (tmp_path / "a.csv").write_text("text,label\ncat,x\nred,y\n")
    with pytest.raises(lx.InputError, match="has labels such as 'x'"):
        lx.evaluate(classifier, tmp_path / "a.csv")
    (tmp_path / "a.csv").write_text("text,label\ncat,a\nred,b\n")
    assert lx.evaluate(classifier, tmp_path / "a.csv").score == 1


def test_a_damaged_file_is_refused(classifier, tmp_path):
    classifier.save(tmp_path / "a.loom")
    data = (tmp_path / "a.loom").read_bytes()
    expected = classifier.predict(TEXTS[:5])
    for at in range(0, len(data), len(data) // 97):
        (tmp_path / "b.loom").write_bytes(data[:at] + bytes([data[at] ^ 4]) + data[at + 1 :])
        try:
            opened = lx.load(tmp_path / "b.loom")
        except lx.LexiloomError:
            continue
        assert opened.predict(TEXTS[:5]) == expected
