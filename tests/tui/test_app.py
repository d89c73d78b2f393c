"""The workbench as a whole, and its Explore tab."""

import csv
import json

import numpy as np
import pytest
from textual.events import Paste

import lexiloom as lx
from lexiloom_tui.app.state import state_path
from lexiloom_tui.app.tables import Column, Table, export
from lexiloom_tui.app.widgets.sheet import Sheet
from tests.support import TOPICS
from tests.tui.pilot import command, fill, in_event_loop, running, screen_text, shows


@in_event_loop
async def test_query_walk_and_go_back(topic_model):
    async with running(topics=topic_model) as pilot:
        await shows(pilot, "Nearest to")
        await pilot.press(*"Cat", "enter")
        await shows(pilot, "Nearest to Cat", *TOPICS[0][1:], "━━")
        await pilot.press("down", "enter")
        await shows(pilot, f"Nearest to {topic_model.similar('cat')[0][0]}")
        await pilot.press("escape")
        await shows(pilot, "Nearest to Cat")
        await pilot.click(Sheet, offset=(6, 2))
        await shows(pilot, f"Nearest to {topic_model.similar('cat')[1][0]}")
        await pilot.press("f1", *"cat:red=dog:?", "enter")
        await shows(pilot, "Nearest to red + dog − cat")
        await pilot.press(*"yelolw", "enter")
        await shows(pilot, "not in the vocabulary", "near spellings 1 yellow")
        await pilot.press("down", "enter")
        await shows(pilot, "Nearest to yellow")


@in_event_loop
async def test_completion_history_and_pasted_chinese(topic_model):
    async with running(topics=topic_model) as pilot:
        await shows(pilot, "Nearest to")
        await pilot.press(*"cat + pur")
        await shows(pilot, "cat + purple")
        await pilot.press("right", "enter")
        await shows(pilot, "Nearest to cat + purple")
        pilot.app.post_message(Paste("北京＋上海－广州"))
        await pilot.press("enter")
        await shows(pilot, "Nearest to 北京 + 上海 − 广州")
        await pilot.press("up", "enter")
        await shows(pilot, "Nearest to cat + purple")


@in_event_loop
async def test_models_answer_side_by_side_and_show_their_insides(topic_file):
    models = {name: lx.train(name, topic_file, dim=8) for name in ("glove", "fasttext")}
    async with running(**models) as pilot:
        await shows(pilot, "Nearest to")
        await pilot.press(*"horses", "enter")
        await shows(pilot, "─ fasttext ─", "─ glove ─", "made from", "1 horse")
        await pilot.press("ctrl+t")
        await shows(pilot, "PCA", "horses", "sheep")
        await pilot.press("ctrl+t", "ctrl+t")
        await shows(pilot, "Each n-gram's share", "<h", "%")
        await pilot.press("f9", *"cat red", "enter")
        await shows(pilot, "P(k|cat) P(k|red) ratio", "∞")
    async with running(size=(200, 50), query="cat", **models) as pilot:
        await shows(pilot, "Nearest to cat", "─ Map ─", "Each n-gram's share")


@in_event_loop
async def test_a_huge_vocabulary_is_browsed_by_the_rows_in_view():
    words = [f"w{number}" for number in range(400_000)]
    async with running(big=lx.Model(words, np.ones((400_000, 2)), counts=range(400_000, 0, -1))) as pilot:
        await shows(pilot, "Nearest to")
        await pilot.press("ctrl+t", "ctrl+t", *"w250000", "enter")
        await shows(pilot, "400,000 words", "250,001 w250000 150,000")
        await pilot.press("down", "end")
        await shows(pilot, "400,000 w399999 1")


@in_event_loop
async def test_words_that_look_like_markup_are_shown_as_they_are():
    words = ["[CLS]", "[unused1]", "[/s]", ":smile:", "\x1b[2J"]
    async with running(query="[CLS]", **{"[b]name": lx.Model(words, np.eye(5) + 1)}) as pilot:
        await shows(pilot, "─ [b]name ─", "[b]name (5", "Nearest to [CLS]", *words[1:4], "\\x1b[2J")
        await pilot.press("down", "down", "down", "down", "enter")
        await shows(pilot, "Nearest to \\x1b[2J")
        for key in ("ctrl+t", "ctrl+t", "f6"):
            assert "\x1b" not in screen_text(pilot.app)
            await pilot.press(key)
            await shows(pilot, "[b]name" if key == "f6" else "[/s]")


@in_event_loop
async def test_a_table_is_exported_and_nothing_is_overwritten_unasked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "table.csv").write_text("old")
    async with running(query="a", sums=lx.Model(["a", "=1+1"], [[1, 0], [1, 0]])) as pilot:
        await shows(pilot, "=1+1")
        await pilot.press("ctrl+e")
        await shows(pilot, "Export the table")
        await pilot.press("enter")
        await shows(pilot, "table.csv exists")
        assert (tmp_path / "table.csv").read_text() == "old"
        await pilot.press("tab", "enter")
        await shows(pilot, "Saved table.csv")
    assert (tmp_path / "table.csv").read_bytes() == b"\xef\xbb\xbf#,word,cosine\r\n1,'=1+1,1.0\r\n"


def test_text_stays_text_in_a_spreadsheet_and_exact_in_json(tmp_path):
    risky, safe = ["=1+1", " @SUM(A1)", "-2", "+a", "007", "1/2", "TRUE", "'quoted", "\tx"], ["孔明", "a,b", "3d"]
    table = Table([Column("word"), Column("score")], [(word, -0.5) for word in [*risky, *safe]])
    for name in ("t.csv", "t.json"):
        export(table, str(tmp_path / name))
    with (tmp_path / "t.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1:] == [[word, "-0.5"] for word in [*(f"'{word}" for word in risky), *safe]]
    assert [row["word"] for row in json.loads((tmp_path / "t.json").read_bytes())] == [*risky, *safe]


@in_event_loop
async def test_models_history_theme_and_language_come_back(topic_loom):
    async with running() as pilot:
        await shows(pilot, "Try the demo", "Download sanguo")
        await pilot.press("ctrl+o", *"absent.loom", "enter")
        await shows(pilot, "There is no file")
        await pilot.press("ctrl+o")
        await fill(pilot, "Input", topic_loom)
        await pilot.press("enter")
        await shows(pilot, "topics.loom (15 words × 16)", "Nearest to")
        await pilot.press(*"red + blue", "enter")
        await command(pilot, "light and dark")
        await command(pilot, "简体中文")
        await shows(pilot, "F1 探索", "最相近", "退出")
    async with running() as pilot:
        await shows(pilot, "topics.loom (15 词 × 16)", "最相近")
        await shows(pilot, "与 red + blue 最相近")
        assert not pilot.app.current_theme.dark
        await command(pilot, "关闭当前")
        await shows(pilot, "欢迎使用")
    assert json.loads(state_path().read_bytes())["models"] == []


@in_event_loop
async def test_damaged_settings_are_a_message_and_are_left_alone(topic_loom):
    state_path().parent.mkdir()
    state_path().write_text('{"pipelines": {"mine"')
    async with running(topic_loom) as pilot:
        await shows(pilot, "Cannot read", "Nearest to")
    assert state_path().read_text() == '{"pipelines": {"mine"'


@in_event_loop
async def test_help_and_the_demo():
    async with running() as pilot:
        await pilot.press("?")
        await shows(pilot, "save the map as a figure")
        await pilot.press("escape", "enter")
        await shows(pilot, "Nearest to file", "not saved")


@pytest.mark.parametrize(("tab", "size"), [("f1", (80, 24)), ("f3", (80, 24)), ("f4", (80, 24)), ("f1", (200, 50))])
@in_event_loop
async def test_snapshots(tab, size, snapshot):
    model = lx.Model(
        ["孔明", "玄德", "Kongming", "曹操"], [[3, 1, 0], [3, 0, 1], [5, 1, 0], [0, 2, 1]], counts=[9, 7, 5, 3]
    )
    async with running(size=size, query="孔明", novel=model) as pilot:
        await shows(pilot, "0.900", *["PCA"] * (size[0] > 80))
        await pilot.press(tab)
        await shows(
            pilot, *{"f1": ["^t View"], "f3": ["From:", "^r Use", "Own words"], "f4": ["Passes", "^r Run"]}[tab]
        )
        await pilot.pause(0.3)
        assert "\n".join(map(str.rstrip, screen_text(pilot.app).split("\n"))) == snapshot
