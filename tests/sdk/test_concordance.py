"""Counts, concordances, and the words that tell two others apart."""

import re
from collections import Counter

import pytest

import lexiloom as lx
from tests.support import shared

TEXTS = ["The Cat sat; a category.", "", "İ 我爱北京，cat"]


def test_counts_equal_the_tokenizers_words():
    tokenizer = lx.tokenizer()
    assert lx.count(iter(TEXTS)) == Counter(word for text in TEXTS for word in tokenizer.words(text))
    assert lx.count(TEXTS, min_count=2) == {"cat": 2} and lx.count(TEXTS, "whitespace")["sat;"] == 1
    assert lx.count([]) == lx.count(TEXTS, min_count=9) == Counter()


def test_occurrences_have_their_own_spelling_and_place(tmp_path):
    found = lx.concordance(iter(TEXTS), "CAT", width=4)
    assert found == [("The ", "Cat", " sat", "", 1, 4), ("爱北京，", "cat", "", "", 3, 7)]
    (path := tmp_path / "t.csv").write_text("id,text\n" + "".join(f"1,{text}\n" for text in TEXTS), encoding="utf-8")
    assert [(hit.file, hit.line) for hit in lx.concordance(path, "cat", column="text")] == [
        (str(path), 2),
        (str(path), 4),
    ]
    assert len(lx.concordance(TEXTS, "cat", k=1)) == 1
    assert lx.concordance(TEXTS, "dog") == lx.concordance(TEXTS, "gory") == lx.concordance([], "cat") == []


@pytest.mark.parametrize(
    ("word", "message"),
    [("爱北京", "In text 3 it is cut as '爱' / '北京'"), ("京", "cut as '北京'"), (";", "drops it"), (" ", "one word")],
)
def test_a_word_that_is_never_a_token_says_how_it_is_cut(word, message):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.concordance(TEXTS, word)


def test_a_novels_names_are_counted_and_found_with_the_fitted_tokenizer():
    path, reports = shared("corpora/sanguo.txt"), []
    counts, found = lx.count(path, report=reports.append), lx.concordance(path, "孔明", None, report=reports.append)
    lines = list(lx.read_rows(path))
    assert len(found) == counts["孔明"] > 0.98 * len(re.findall("孔明", "".join(lines)))
    assert all(lines[hit.line - 1].startswith("孔明", hit.start) for hit in found)
    assert all("Fitted the default tokenizer" in report.notes[0] for report in reports)


def test_contrast_lists_both_sides_and_neither_common_nor_chance_words():
    lines = ["the ice solid"] * 300 + ["the steam gas"] * 200 + ["ice cold", "ice cold", "steam hot"] * 9
    counts = lx.cooccurrence([*lines, "ice once", "steam solid", "far away"], min_count=1)
    found = counts.contrast("ice", "steam")
    assert [word for word, _ in found] == ["solid", "cold", "hot", "gas"]
    assert found[0][1] == counts.ratio("solid", "ice", "steam")
    assert [word for word, _ in counts.contrast("steam", "ice", k=2)] == ["gas", "solid"]
    assert counts.contrast("ice", "ice") == counts.contrast("far", "away") == []
