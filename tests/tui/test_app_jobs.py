"""Whole jobs in the workbench, from a file to a result."""

import csv

import numpy as np
from textual.events import Key

import lexiloom as lx
from tests.support import TOPICS
from tests.tui.pilot import choose, command, fill, in_event_loop, running, shows


def type_at_once(pilot, *keys):
    """As a terminal delivers keys that were typed while the app was busy."""
    for key in keys:
        pilot.app.post_message(Key(key, key if len(key) == 1 else None))


@in_event_loop
async def test_train_uses_the_current_pipeline_which_a_restart_keeps(topic_file):
    async with running() as pilot:
        await pilot.press("f3")
        await choose(pilot, "#add", "stopwords")
        await pilot.press("tab", *"cat", "f4")
        await shows(pilot, 'pipeline words | lower | stopwords(words=["cat"])')
        await fill(pilot, "#option-file", topic_file)
        await shows(pilot, "first lines")
        await pilot.press("ctrl+r")
        await shows(pilot, "Nearest to")
        assert "cat" not in pilot.app.session.current.thing and "dog" in pilot.app.session.current.thing
    async with running() as pilot:
        await pilot.press("f4")
        await shows(pilot, 'stopwords(words=["cat"])', "first lines")


@in_event_loop
async def test_a_word_that_is_cut_apart_is_added_and_trained_again(tmp_path):
    (tmp_path / "notes.txt").write_text("我们喜欢红色苹果\n他们不吃红色苹果\n" * 20, encoding="utf-8")
    async with running() as pilot:
        await command(pilot, "Study a text")
        await fill(pilot, "#option-file", tmp_path / "notes.txt")
        await shows(pilot, "红色 40", "The first lines that have")
        await fill(pilot, "#word", "喜欢")
        await pilot.press("enter")
        await shows(pilot, "1 我们 喜欢 红色苹果")
        await pilot.press(*["ctrl+t"] * 3, "ctrl+r")
        await shows(pilot, "Nearest to")
        await pilot.press(*"红色苹果", "enter")
        await shows(pilot, "cuts it into 红色 / 苹果")
        await pilot.press("ctrl+n")
        await shows(pilot, "Nearest to 红色苹果", 'words(words=["红色苹果"])')


@in_event_loop
async def test_a_classifier_is_fitted_tried_used_and_saved_on_quitting(topic_lines, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {word: name for name, topic in zip(["pet", "hue", "city"], TOPICS, strict=True) for word in topic}
    rows = [f"{number},{names[line.split()[0]]},{line}" for number, line in enumerate(topic_lines[:100])]
    (tmp_path / "rows.csv").write_text("\n".join(["no,kind,said", *rows]), encoding="utf-8")
    async with running() as pilot:
        await command(pilot, "Classify texts")
        await pilot.press(*"rows.csv", "enter")
        await shows(pilot, "Text column said", "Label column kind", "no kind said")
        await pilot.press("ctrl+r")
        await shows(pilot, "accuracy 1.000", "right city hue pet")
        await pilot.press(*"goat")
        await shows(pilot, "Because of: goat", "pet 0.")
        await pilot.press("ctrl+r")
        await shows(pilot, "rows-labelled.xlsx")
        await pilot.press(*"out.csv", "enter")
        await shows(pilot, "Saved out.csv: 100 rows")
        await pilot.press("ctrl+q")
        await shows(pilot, "Not saved: rows-linear")
        await pilot.press("ctrl+s")
        await shows(pilot, "rows-linear.loom")
        await pilot.press("enter")
        await pilot.app.workers.wait_for_complete()
        while pilot.app.return_code is None:
            await pilot.pause(0.05)
    with open("out.csv", encoding="utf-8-sig") as file:
        assert all(row["kind"] == row["prediction"] for row in csv.DictReader(file))
    assert lx.load("rows-linear.loom").predict(["red"]) == ["hue"]


@in_event_loop
async def test_two_models_are_compared_mapped_and_exported(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    words, vectors = [f"w{number}" for number in range(200)], np.random.default_rng(0).normal(size=(200, 8))
    swapped = lx.Model(words, vectors[[*range(7), 8, 7, *range(9, 200)]])
    async with running(query="w0", before=lx.Model(words, vectors), after=swapped) as pilot:
        await shows(pilot, "─ before ─", "─ after ─", "Nearest to w0")
        await pilot.press("ctrl+e")
        await shows(pilot, "table.csv")
        await pilot.press("enter")
        await shows(pilot, "Saved table.csv")
        await pilot.press(*"w1 w2 zz w3", "enter", "ctrl+t")
        await shows(pilot, "Not in the vocabulary: zz", without=["dictionary"])
        await pilot.press("ctrl+e")
        await shows(pilot, "map.png")
        await pilot.press(*"map.svg", "enter")
        await shows(pilot, "Saved map.svg")
        await pilot.press(*["ctrl+t"] * 3)
        await shows(pilot, "shift shared after before", "1 w1", " w7 ", " w8 ")
    with open("table.csv", encoding="utf-8-sig") as file:
        assert [row["source"] for row in csv.DictReader(file)] == ["after"] * 50 + ["before"] * 50
    assert ">w3<" in (tmp_path / "map.svg").read_text(encoding="utf-8")


@in_event_loop
async def test_no_key_is_lost_while_a_page_is_first_built(topic_model):
    async with running(topics=topic_model) as pilot:
        await shows(pilot, "Nearest to")
        type_at_once(pilot, "f4", *"abc")
        await shows(pilot, "File abc")
        type_at_once(pilot, "ctrl+t", *"def")
        await shows(pilot, "Commonest words ▼ def")
        type_at_once(pilot, "f1", *"goat", "enter")
        await shows(pilot, "Nearest to goat")
        await pilot.press("?")
        await shows(pilot, "Esc closes")
