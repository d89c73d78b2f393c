import asyncio
import functools
import inspect
import time

import numpy as np
import pytest

import lexiloom as lx
from lexiloom_tui.app import Workbench
from lexiloom_tui.app.explore import ExploreTab
from tests.support import TOPICS


def in_event_loop(test):
    @functools.wraps(test)
    def run(*arguments, **fixtures):
        asyncio.run(test(*arguments, **fixtures))

    run.__signature__ = inspect.signature(test)
    return run


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())


async def shows(pilot, *expected):
    deadline = time.monotonic() + 30
    while not all(text in screen_text(pilot.app) for text in expected):
        assert time.monotonic() < deadline, screen_text(pilot.app)
        await pilot.pause(0.02)


async def fill(pilot, selector, value):
    field = pilot.app.screen.query_one(selector)
    field.focus()
    field.value = value
    await pilot.pause()


@in_event_loop
async def test_typing_shows_tokens():
    async with Workbench().run_test(size=(80, 24), notifications=True) as pilot:
        await pilot.press("f7", *"北京大学生 [CLS]")
        await shows(pilot, "北京 大学生 ␣ [ CLS ]", "6 tokens")
        await pilot.press("tab", *"whitespace")
        await shows(pilot, "2 tokens")
        await pilot.press("x")
        await shows(pilot, "no tokenizer or filter named 'whitespacex'")


@in_event_loop
async def test_query_walk_and_go_back(topic_model):
    async with Workbench([("topics", topic_model)]).run_test(size=(80, 24), notifications=True) as pilot:
        await shows(pilot, "Nearest to")
        await pilot.press(*"Cat", "enter")
        await shows(pilot, "Nearest to Cat", *TOPICS[0][1:])
        await pilot.press("down", "enter")
        await shows(pilot, f"Nearest to {topic_model.similar('cat')[0][0]}")
        await pilot.press("escape")
        await shows(pilot, "Nearest to Cat")
        await pilot.press("f1", *"cat:red=dog:?", "enter")
        await shows(pilot, "Nearest to red + dog − cat")
        await pilot.press(*"yelolw", "enter")
        await shows(pilot, "Near spellings: 'yellow'")


@in_event_loop
async def test_words_that_look_like_markup_are_shown_as_they_are():
    model = lx.Model(["[CLS]", "[unused1]", "[/s]", ":smile:", "\x1b[2J"], np.eye(5) + 1)
    async with Workbench([("[b]name", model)], "[CLS]").run_test(size=(80, 24), notifications=True) as pilot:
        await shows(pilot, "[b]name", "Nearest to [CLS]", "[unused1]", "[/s]", ":smile:", "\\x1b[2J")
        await pilot.press("down", "down", "down", "down", "enter")
        await shows(pilot, "Nearest to \\x1b[2J")
        assert "\x1b" not in screen_text(pilot.app)


@pytest.mark.parametrize(("trainer", "option"), [("glove", "x_max"), ("fasttext", "buckets")])
@in_event_loop
async def test_each_trainer_has_a_form(trainer, option, topic_file):
    async with Workbench().run_test(size=(80, 24)) as pilot:
        await pilot.press("f3")
        await fill(pilot, "#trainer", trainer)
        await shows(pilot, option)
        await fill(pilot, f"#option-{option}", "50")
        await fill(pilot, "#corpus", str(topic_file))
        await pilot.press("enter")
        await shows(pilot, "Nearest to")
        training = pilot.app.query_one(ExploreTab).current.model.training
        assert (training.embedder, training.options[option]) == (trainer, 50)


@in_event_loop
async def test_train_save_and_open(topic_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics.loom").write_bytes(b"old")
    async with Workbench().run_test(size=(80, 24), notifications=True) as pilot:
        await pilot.press("f3")
        await fill(pilot, "#corpus", str(topic_file))
        await fill(pilot, "#option-dim", "0")
        await shows(pilot, "dim must be a whole number")
        await pilot.press("ctrl+u", "9", "enter")
        await shows(pilot, "topics.txt  (15 words × 9)", "Nearest to")
        await pilot.press("ctrl+q")
        await shows(pilot, "Not saved: topics.txt")
        await pilot.press("escape", "ctrl+s")
        await shows(pilot, "Save the model as")
        await pilot.press("enter")
        await shows(pilot, "topics.loom exists")
        assert (tmp_path / "topics.loom").read_bytes() == b"old"
        await pilot.press("tab", "enter")
        await shows(pilot, "Saved topics.loom")
        await pilot.press("ctrl+o")
        await shows(pilot, "Open a model", "  topics.loom")
        await pilot.press("tab", "down", "enter")
        await shows(pilot, "topics.loom  (15 words × 9)")


@in_event_loop
async def test_training_shows_progress_and_stops(topic_file):
    async with Workbench().run_test(size=(80, 24), notifications=True) as pilot:
        await pilot.press("f3", *"absent.txt", "enter")
        await shows(pilot, "no file or folder 'absent.txt'")
        await fill(pilot, "#corpus", str(topic_file))
        await fill(pilot, "#option-epochs", "100000")
        await pilot.press("ctrl+r")
        await shows(pilot, "words/s", "loss 0.")
        await pilot.press("escape")
        await shows(pilot, "Stopped.")
        await pilot.press("ctrl+r")
        await shows(pilot, "words/s")
        await pilot.press("ctrl+q")
    assert pilot.app.return_code == 0
