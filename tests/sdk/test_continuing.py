import itertools
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

import lexiloom as lx
from lexiloom.training import checkpoints
from tests.support import TOPICS, run_cli, shared

TRAINERS = ["word2vec", "glove", "fasttext"]
IS_DUE = checkpoints.Checkpoints.is_due
FRUIT = [" ".join(line) for line in np.random.default_rng(0).choice(["apple", "pear", "fig"], (300, 6))] + ["cat"] * 3


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache/checkpoints"


def stop_at(share, name, corpus, interrupt=False, **options):
    """Returns the notices."""
    cancel, notices = threading.Event(), []

    def progress(event):
        notices.append(event.notice)
        if event.stage == "Training" and event.done >= share * event.total:
            if interrupt:
                raise KeyboardInterrupt
            cancel.set()

    with pytest.raises(KeyboardInterrupt if interrupt else lx.Cancelled):
        lx.train(name, corpus, progress=progress, cancel=cancel, **options)
    return "".join(notices)


@pytest.mark.parametrize("name", TRAINERS)
def test_a_run_that_is_stopped_twice_equals_an_unbroken_one(name, folder):
    corpus, options = shared("formats/fasttext/lee_background.cor"), {"dim": 12, "epochs": 4, "threads": 1}
    unbroken = lx.train(name, corpus, **options)
    stop_at(0.3, name, corpus, **options)
    stop_at(0.6, name, corpus, interrupt=True, resume=True, **options)
    events = []
    resumed = lx.train(name, corpus, resume=True, progress=events.append, **options)
    first = next(event for event in events if event.stage == "Training")
    assert first.done > 0.6 * first.total
    assert np.array_equal(resumed.vectors, unbroken.vectors) and resumed.training == unbroken.training
    assert list(folder.iterdir()) == []


@pytest.mark.parametrize("name", TRAINERS)
def test_a_checkpoint_at_every_step_changes_nothing(name, topic_lines, monkeypatch):
    unbroken = lx.train(name, topic_lines, dim=8, epochs=3, threads=1)
    monkeypatch.setattr(checkpoints.Checkpoints, "is_due", lambda self, share: True)
    assert np.array_equal(lx.train(name, topic_lines, dim=8, epochs=3, threads=1).vectors, unbroken.vectors)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_command_resumes_after_a_kill(topic_file, folder, tmp_path):
    arguments = [
        "train",
        "word2vec",
        topic_file,
        "-o",
        tmp_path / "m.loom",
        "--epochs",
        1500,
        "--dim",
        8,
        "--threads",
        1,
    ]
    sooner = (
        "from lexiloom.training import checkpoints; checkpoints._FIRST_SECONDS = 0.05; import lexiloom_tui.__main__"
    )
    with subprocess.Popen([sys.executable, "-c", sooner, *map(str, arguments)]) as process:
        while process.poll() is None and not list(folder.glob("word2vec-*")):
            time.sleep(0.01)
        process.kill()
    assert process.returncode == -signal.SIGKILL and not (tmp_path / "m.loom").exists()
    assert run_cli(*arguments, "--resume").returncode == 0
    assert np.array_equal(
        lx.load(tmp_path / "m.loom").vectors, lx.train("word2vec", topic_file, epochs=1500, dim=8, threads=1).vectors
    )


@pytest.mark.parametrize("name", TRAINERS)
def test_another_runs_checkpoint_is_refused_and_left_whole(name, topic_lines):
    with pytest.raises(lx.InputError, match="no checkpoint"):
        lx.train(name, topic_lines, dim=8, resume=True)
    stop_at(0.5, name, topic_lines, dim=8, epochs=9)
    with pytest.raises(lx.InputError, match=r"differs in window \(it had"):
        lx.train(name, topic_lines, dim=8, epochs=9, window=2, resume=True)
    with pytest.raises(lx.InputError, match="differs in the corpus"):
        lx.train(name, topic_lines[::-1], dim=8, epochs=9, resume=True)
    lx.train(name, topic_lines, dim=4, epochs=1)
    assert len(lx.train(name, topic_lines, dim=8, epochs=9, threads=2, resume=True).training.losses) == 9


def resumed_share(name, corpus, **options):
    events = []
    lx.train(name, corpus, resume=True, progress=events.append, **options)
    return next(event.done / event.total for event in events if event.stage == "Training")


@pytest.mark.parametrize("name", [*TRAINERS, "bert"])
@pytest.mark.parametrize(("first", "second"), [(0.6, 0.1), (0.1, 0.6)])
def test_the_further_checkpoint_is_kept(name, first, second, topic_lines, monkeypatch):
    options = {"dim": 8, "epochs": 4, **({"layers": 1, "heads": 1} if name == "bert" else {"threads": 1})}
    monkeypatch.setattr(checkpoints.Checkpoints, "is_due", lambda self, share, real=IS_DUE: real(self, share) or True)
    stop_at(first, name, topic_lines[:200], **options)
    assert "--resume" in stop_at(second, name, topic_lines[:200], **options)
    assert resumed_share(name, topic_lines[:200], **options) >= 0.6


def test_a_damaged_checkpoint_gives_way(topic_lines, folder):
    stop_at(0.8, "word2vec", topic_lines, epochs=20)
    (path,) = folder.iterdir()
    content = bytearray(path.read_bytes())
    content[-9] ^= 1
    path.write_bytes(content)
    assert stop_at(0.2, "word2vec", topic_lines, epochs=20) == ""
    assert 0.2 <= resumed_share("word2vec", topic_lines, epochs=20) < 0.8


def test_short_trials_do_not_evict_a_long_run(topic_lines, folder, monkeypatch):
    monkeypatch.setattr(checkpoints, "_KEPT", 1)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "time", SimpleNamespace(monotonic=itertools.count(step=60).__next__))
        stop_at(0.5, "word2vec", topic_lines, epochs=9)
    for dim in (4, 5, 6):
        stop_at(0.5, "word2vec", topic_lines, epochs=9, dim=dim)
    assert len(list(folder.iterdir())) == 2 and resumed_share("word2vec", topic_lines, epochs=9) >= 0.5


def test_a_large_model_also_writes_a_checkpoint_when_stopped(topic_lines, monkeypatch):
    monkeypatch.setattr(checkpoints, "_QUICK_BYTES", 0)
    assert "before stopping" in stop_at(0.5, "word2vec", topic_lines, epochs=9)
    assert resumed_share("word2vec", topic_lines, epochs=9) >= 0.5


def test_checkpoints_can_be_turned_off(topic_lines, folder):
    stop_at(0.5, "word2vec", topic_lines, checkpoint=False)
    assert not folder.exists()


@pytest.mark.parametrize("name", ["word2vec", "fasttext"])
@pytest.mark.parametrize("loss", ["negative", "hierarchical"])
def test_further_training_adds_words_and_keeps_what_was_learned(name, loss, topic_lines, tmp_path):
    first = lx.train(
        name,
        topic_lines,
        tokenizer="nfkc | words | lower",
        dim=12,
        window=3,
        epochs=9,
        loss=loss,
        output=tmp_path / "m.loom",
    )
    before = first.vectors.copy()
    second = lx.train(name, FRUIT, start_from=tmp_path / "m.loom")
    assert set(second.words) == {*first.words, "apple", "pear", "fig"}
    assert second.counts[second.index("cat")] == first.counts[first.index("cat")] + 3
    assert (second.dim, second.training.options["window"], second.tokenizer.spec) == (12, 3, first.tokenizer.spec)
    assert {word for word, _ in second.similar("apple", k=2)} == {"pear", "fig"}
    assert {word for word, _ in second.similar("北京", k=4)} == set(TOPICS[2][1:])
    np.testing.assert_allclose(second["上海"], first["上海"], atol=1e-6)
    lx.train(name, FRUIT, start_from=first, epochs=1)
    assert np.array_equal(first.vectors, before)


def test_other_tools_models_can_be_trained_further():
    facebook = lx.load(shared("formats/fasttext/lee_fasttext_new.bin"))
    further = lx.train("fasttext", FRUIT, start_from=facebook, epochs=1, lr=1e-9)
    assert "fig" in further and further.similarity("government", facebook["government"]) > 0.9999
    assert further.similarity("中文", facebook["中文"]) > 0.9999
    plain = lx.train("word2vec", FRUIT, start_from=lx.load(shared("formats/glove/test_glove.txt")), epochs=1)
    assert (len(plain), plain.dim) == (79, 50)


def test_a_little_text_keeps_imported_vectors_and_learns_new_words_among_them(glove):
    held_out = ["taliban", "hamas", "wickets", "airline", "firefighters", "kandahar"]
    words = [word for word in glove.words[:30_000] if word not in held_out]
    earlier = lx.Model(words, np.array([glove[word] for word in words]))
    further, tests = earlier, [shared("eval/analogy/questions-words.txt"), shared("eval/similarity/wordsim353.tsv")]
    for _ in range(2):  # The second run must not take the first one's counts for all there is.
        further = lx.train("word2vec", shared("formats/fasttext/lee_background.cor"), start_from=further, threads=1)
    after = lx.Model(words, np.array([further[word] for word in words]))
    for test in tests:
        assert lx.evaluate(after, test).score == pytest.approx(lx.evaluate(earlier, test).score, abs=0.02)
    found = [word in dict(glove.similar(further[word], k=100)) for word in held_out]
    assert sum(found) >= 5


@pytest.mark.parametrize("name", ["word2vec", "fasttext"])
def test_a_word_moves_with_the_weight_of_the_new_text(name, topic_lines):
    earlier = lx.train(name, topic_lines, dim=12, epochs=9, threads=1)
    swapped = [line.replace("cat", "#").replace("red", "cat").replace("#", "red") for line in topic_lines]

    def is_a_colour(lines, **options):
        further = lx.train(name, lines, start_from=earlier, threads=1, **options)
        return further.similarity("cat", "blue") > further.similarity("cat", "dog")

    assert not is_a_colour(swapped[:100])
    assert is_a_colour(swapped[:100], start_weight=0)
    assert is_a_colour(swapped * 10)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("word2vec", {"dim": 9}, "dim cannot change"),
        ("fasttext", {}, "is a word2vec model"),
        ("glove", {}, "cannot train a model further"),
    ],
)
def test_further_training_refuses_what_cannot_work(name, options, message, topic_model):
    with pytest.raises(lx.OptionError, match=message):
        lx.train(name, FRUIT, start_from=topic_model, **options)


@pytest.mark.parametrize("name", TRAINERS)
def test_a_run_too_large_for_the_machine_is_refused_with_the_estimate(name, sanguo, tmp_path, monkeypatch):
    def progress(event):
        assert event.stage != "Training"

    with monkeypatch.context() as patch:
        patch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=200e6))
        with pytest.raises(lx.OptionError, match=r"need about [\d.]+ [MG]B of memory, and this machine has 200.0 MB"):
            lx.train(name, sanguo, dim=4096, progress=progress)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1e6))
    with pytest.raises(lx.OptionError, match=r"The model would need about [\d.]+ MB of disk"):
        lx.train(name, sanguo, output=tmp_path / "m.loom", progress=progress)
    with pytest.raises(lx.OptionError, match="of disk"):
        lx.train(name, sanguo, progress=progress, **{"memory": 1, "checkpoint": False} if name == "glove" else {})
