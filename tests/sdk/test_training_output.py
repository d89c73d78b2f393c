"""A name that cannot take the result is refused before training, and a finished result is never lost."""

import threading
from pathlib import Path

import numpy as np
import pytest

import lexiloom as lx
from tests.support import run_cli

QUICK = {"dim": 8, "epochs": 1, "threads": 1}


def unread():
    pytest.fail("The corpus was read.")
    yield


@pytest.mark.parametrize(
    ("trainer", "tokenizer", "name", "message"),
    [
        ("word2vec", None, "m.loom.zst", "cannot be compressed"),
        ("glove", None, "m.gz", "cannot be compressed"),
        ("bpe", None, "p.json.gz", "cannot be compressed"),
        ("bpe", "jieba", "p.json", "p.loom"),
        ("sentencepiece", "words", "p.MODEL", "p.loom"),
    ],
)
def test_a_name_is_refused_before_the_corpus_is_read(trainer, tokenizer, name, message, tmp_path):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.train(trainer, unread(), tokenizer=tokenizer, output=tmp_path / name)


@pytest.mark.parametrize("name", ["m.loom.zst", "m.vec.gz", "m.BIN"])
def test_the_command_asks_for_a_loom_file(name, tmp_path):
    done = run_cli("train", "word2vec", "-", "-o", name, cwd=tmp_path)
    assert done.returncode == 1 and ".loom" in done.stderr


@pytest.mark.parametrize(("trainer", "name"), [("word2vec", "m.vec"), ("glove", "m.bin"), ("fasttext", "m.txt.gz")])
def test_words_that_the_format_cannot_hold_are_refused_before_training(trainer, name, tmp_path):
    events = []
    with pytest.raises(lx.OutputError, match="new york"):
        lx.train(trainer, [["new york", "is", "big"]] * 9, output=tmp_path / name, progress=events.append, **QUICK)
    assert "Training" not in {event.stage for event in events}


def test_a_format_that_holds_spaces_is_not_refused(tmp_path):
    lx.train("fasttext", [["new york", "is", "big"]] * 99, output=tmp_path / "m.bin", buckets=10, **QUICK)
    assert "new york" in lx.load(tmp_path / "m.bin")


def rescued(trainer, lines, tmp_path, **options):
    """Where the result was kept, when its folder was removed during the run."""
    (folder := tmp_path / "gone").mkdir()

    def corpus():
        yield from lines * 2
        folder.rmdir()

    with pytest.raises(lx.OutputError, match=r"Cannot write .* kept at ") as caught:
        lx.train(trainer, corpus(), output=folder / "out", **options)
    return Path(str(caught.value).partition("kept at ")[2])


def test_a_model_whose_save_fails_is_kept(topic_lines, tmp_path):
    kept = lx.load(rescued("word2vec", topic_lines, tmp_path, **QUICK))
    assert np.array_equal(kept.vectors, lx.train("word2vec", topic_lines * 2, **QUICK).vectors)


def test_a_tokenizer_is_kept_even_without_a_cache(topic_lines, tmp_path, monkeypatch):
    lx.train("bpe", topic_lines, vocab_size=300)
    monkeypatch.setenv("LEXILOOM_CACHE", __file__)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    kept = rescued("bpe", topic_lines, tmp_path, vocab_size=300)
    assert tmp_path in kept.parents and lx.tokenizer(kept).words("cat") == ["cat"]


def test_a_checkpoint_folder_is_kept(topic_lines, tmp_path):
    kept = rescued("bert", topic_lines[:100], tmp_path, dim=16, layers=1, heads=1, epochs=1)
    assert lx.embedder(kept).dim == 16


def test_a_model_is_kept_when_its_save_is_stopped(topic_lines, tmp_path):
    cancel, notices = threading.Event(), []

    def watch(event):
        notices.append(event.notice)
        if event.stage == "Writing":
            cancel.set()

    with pytest.raises(lx.Cancelled):
        lx.train("word2vec", topic_lines, output=tmp_path / "m.vec", progress=watch, cancel=cancel, **QUICK)
    assert "cat" in lx.load("".join(notices).partition("kept at ")[2])
