"""The workbench's other tabs."""

import shutil
import subprocess
import sys
from types import SimpleNamespace
from typing import Annotated

import pytest

import lexiloom as lx
from lexiloom_tui.app.state import Pipeline, Step
from lexiloom_tui.app.tabs.snippets import snippets
from tests.support import hub_model, run_python, shared
from tests.tui.pilot import choose, command, fill, in_event_loop, running, screen_text, shows


@in_event_loop
async def test_pipelines_tokenize_side_by_side(tmp_path):
    (tmp_path / "text.txt").write_bytes("孔明曰\x1b[2J 天下大势，分久必合，合久必分。".encode("utf-16"))
    vocab = shared("formats/bert-base-chinese/tokenizer.json")
    async with running(size=(100, 24)) as pilot:
        await pilot.press("f2")
        await shows(pilot, "distinct")
        await fill(pilot, "#text", "")
        await pilot.press(*"北京大学生 [CLS]")
        await shows(pilot, "北京 大学生 ␣ [ CLS ]", "6 tokens", "北京 大学生 cls", "大学生 n 2 5")
        await pilot.press("ctrl+n", *"whitespacex")
        await shows(pilot, "Did you mean 'whitespace'")
        pilot.app.focused.value = lx.spec_of("wordpiece", {"vocab": str(vocab)})
        await shows(pilot, "Press Enter")
        await pilot.press("enter")
        await shows(pilot, "[UNK]", "unknown", "北 1266")
        await pilot.press("ctrl+d", "ctrl+l")
        await fill(pilot, "Input", tmp_path / "text.txt")
        await pilot.press("enter")
        await shows(pilot, "孔明曰\\x1b[2J", without=["[UNK]"])


@in_event_loop
async def test_a_sentence_pair_and_a_words_merges():
    hub_model("google-bert/bert-base-chinese"), hub_model("distilbert/distilgpt2")
    async with running() as pilot:
        await pilot.press("f2", "ctrl+t")
        await shows(pilot, "[CLS] 101 0 1", "[SEP] [PAD] [PAD]", "21,128")
        await fill(pilot, "#option-add", "选择, 珠江")
        await shows(pilot, "选择 21128 0 1 0 2", "21,130")
        await pilot.press("ctrl+t")
        await shows(pilot, "1 l + y")
        await pilot.press("tab", "tab", "end")
        await shows(pilot, "Down. un bel iev ably")


class Repeat(lx.Options, frozen=True):
    times: Annotated[int, lx.option("How often to say it.", ge=1)] = 2


@in_event_loop
async def test_compose_with_a_third_party_filter_then_copy_keep_and_use(registered):
    registered(
        lx.FilterSpec("echo", "Echoes.", lambda at, _: SimpleNamespace(rewrite=lambda text: text * at.times), Repeat)
    )
    spec = "jieba | echo(times=3) | lower"
    async with running() as pilot:
        await pilot.press("f3")
        await choose(pilot, "#pick", "jieba")
        await choose(pilot, "#add", "nfkc")
        await shows(pilot, "3 nfkc")
        await pilot.click("#steps", offset=(3, 2))
        await pilot.press("delete")
        await choose(pilot, "#add", "echo")
        await shows(pilot, "Echoes.", "Times", without=["nfkc"])
        await pilot.press("shift+up")
        await fill(pilot, "#option-times", "0")
        await shows(pilot, "times must be a whole number, at least 1")
        await pilot.press("backspace", "3", "ctrl+y")
        await shows(pilot, "天下天下天下", f"spec {spec}")
        assert pilot.app.clipboard == spec
        await choose(pilot, "#embedder", "glove")
        await shows(pilot, "Context window", "7 more")
        await fill(pilot, "#option-dim", "7")
        await shows(pilot, "--dim 7")
        await fill(pilot, "#name", "mine")
        await pilot.press("enter")
        await shows(pilot, "Kept as mine")
    async with running() as pilot:
        await pilot.press("f3")
        await choose(pilot, "#kept", "mine")
        await shows(pilot, "→ glove")
        await pilot.click("#copy-python")
        assert pilot.app.clipboard.endswith(f"""lx.train("glove", "corpus.txt", tokenizer='{spec}', dim=7)""")
        await pilot.press("ctrl+r")
        await shows(pilot, f"pipeline {spec}", "Method glove", "Vector length 7")
        await pilot.press("f2", "ctrl+n", *"mine")
        await shows(pilot, "天下天下天下")


def test_the_copied_command_and_code_do_the_same(topic_file, tmp_path):
    shutil.copy(topic_file, tmp_path / "corpus.txt")
    stages = [Step("words"), Step("stopwords", {"words": ["cat", 'it\'s "$HOME"']})]
    copied = snippets(Pipeline(stages, Step("glove", {"dim": 4, "epochs": 1, "keep_counts": False})))
    typed = copied["command"].replace("lexiloom", f'"{sys.executable}" -m lexiloom_tui', 1)
    subprocess.run(typed, shell=sys.platform != "win32", check=True, cwd=tmp_path)  # Windows splits the line itself.
    printed = run_python("-c", copied["python"].replace("; ", "; print(", 1) + ".fingerprint())", cwd=tmp_path).stdout
    model = lx.load(tmp_path / "model.loom")
    assert printed.strip() == model.fingerprint() and "cat" not in model and not model.arrays


@in_event_loop
async def test_train_save_and_open(topic_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "topics-glove.loom").write_bytes(b"old")
    async with running() as pilot:
        await pilot.press("f4")
        await choose(pilot, "#trainer", "glove")
        await shows(pilot, "Method glove", "9 more")
        await fill(pilot, "#option-file", topic_file)
        await fill(pilot, "#option-epochs", "5")
        await fill(pilot, "#option-dim", "0")
        await shows(pilot, "dim must be a whole number")
        await pilot.press("ctrl+u", "9", "enter")
        await shows(pilot, "topics-glove (15 words × 9) · not saved", "Nearest to")

        await pilot.press("ctrl+q")
        await shows(pilot, "Not saved: topics-glove", "Save (Ctrl+S)")
        await pilot.press("escape")
        await command(pilot, "Close the current")
        await shows(pilot, "Close anyway")
        await pilot.press("escape", "ctrl+s")
        await shows(pilot, "Save the model as")
        await pilot.press("enter")
        await shows(pilot, "topics-glove.loom exists")
        assert (tmp_path / "topics-glove.loom").read_bytes() == b"old"
        await pilot.press("tab", "enter")
        await shows(pilot, "Saved topics-glove.loom", without=["not saved"])

        await pilot.press("ctrl+o")
        await shows(pilot, "Open a model", "▾ ", "topics-glove.loom")
        await pilot.press("tab", "down", "enter")
        await shows(pilot, "topics-glove.loom (15 words × 9)")


@in_event_loop
async def test_a_trained_tokenizer_opens_in_tokenize(topic_file):
    async with running() as pilot:
        await pilot.press("f4")
        await choose(pilot, "#trainer", "wordpiece")
        await shows(pilot, "Vocabulary size")
        await fill(pilot, "#option-file", topic_file)
        await pilot.press("ctrl+r")
        await shows(pilot, "topics-wordpiece (tokenizer)", "[UNK]")


@in_event_loop
async def test_training_shows_progress_stops_and_resumes(topic_file, tmp_path, monkeypatch):
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path))  # Other tests stop the same run, and leave its checkpoint.
    async with running() as pilot:
        await pilot.press("f4", *"absent.txt", "enter")
        await shows(pilot, "absent.txt'")
        await fill(pilot, "#option-file", topic_file)
        await fill(pilot, "#option-epochs", "100000")
        await pilot.press("ctrl+g")
        await shows(pilot, "no checkpoint of this run")
        await pilot.press("ctrl+r")
        await shows(pilot, "words/s", "left", "loss 0.", "50%")
        assert any("\u2801" <= character <= "\u28ff" for character in screen_text(pilot.app))
        await pilot.press("escape")
        await shows(pilot, "Stopped.")
        await pilot.click("#resume")
        await shows(pilot, "words/s")
        await pilot.press("ctrl+q")
    assert pilot.app.return_code == 0


@in_event_loop
async def test_context_with_a_hub_model(tmp_path):
    (tmp_path / "lines.txt").write_text("股票大跌\n今天下雨了\n我喜欢足球", encoding="utf-8")
    async with running() as pilot:
        await pilot.press("f5")
        await shows(pilot, "No open model can do this")
        await pilot.press("ctrl+o")
        await fill(pilot, "Input", hub_model("google-bert/bert-base-chinese"))
        await pilot.press("enter")
        await shows(pilot, "1 中 0.9")
        await pilot.press("ctrl+t")
        await shows(pilot, "我们去公园散步吧。 0.99", "二次方程有两个根。 0.0")
        await pilot.press("ctrl+t")
        await shows(pilot, "1 1.000 0.", "1.000 苹果的股价上涨了。")
        await pilot.press("ctrl+t", *"天气不好")
        await fill(pilot, "#option-file", tmp_path / "lines.txt")
        await pilot.press("enter")
        await shows(pilot, "line cosine text 2 0.")
        await pilot.press("f1", "ctrl+s")
        await shows(pilot, "no words of its own", "nothing to save", without=["Save the model as"])
        await command(pilot, "a list of words")
        await fill(pilot, "Input", tmp_path / "lines.txt")
        await pilot.press("enter")
        await shows(pilot, "Nearest to 股票大跌", "我喜欢足球")


@in_event_loop
async def test_models_are_scored_in_one_table(glove, topic_model):
    async with running(glove=glove, topics=topic_model) as pilot:
        await pilot.press("f6", "ctrl+r")
        await shows(pilot, "Choose at least one", "google-analogy")
        for path in (shared("eval/similarity/wordsim353.tsv"), "absent.tsv"):
            await fill(pilot, "#option-add_a_set", path)
            await pilot.press("enter")
        await pilot.press("ctrl+r")
        await shows(
            pilot,
            "wordsim353.tsv glove Spearman 0.503 100.0%",
            "topics Spearman 0.0%",
            "▐✓▌ glove",
            "▐·▌ stsb-zh",
            "no file 'absent.tsv'",
        )


@pytest.mark.usefixtures("registered")
@in_event_loop
async def test_plugins_are_listed_with_their_options_and_failures():
    lx.registry().register(object(), "hollow")
    async with running() as pilot:
        await pilot.press("f7")
        await shows(pilot, "FAILED hollow", "It announces nothing. Is each hook marked")
        await pilot.press("down")
        await shows(pilot, "embedder bert lexiloom 0.1.0", "pooling None")
