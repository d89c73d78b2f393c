import json
import os
import signal
import subprocess
import sys
import time
from functools import partial

import pytest

import lexiloom as lx
from tests.support import TOPICS, run_cli


def test_tokenize_text():
    assert run_cli("tokenize", "jieba | no_punct", "你好，世界").stdout == "你好\t0\t2\n世界\t3\t5\n"
    done = run_cli("tokenize", "words | lower", "Hi 你好", "--json")
    assert json.loads(done.stdout) == [{"text": "hi", "start": 0, "end": 2}, {"text": "你好", "start": 3, "end": 5}]


def test_tokenize_keeps_a_files_rows_aligned(tmp_path):
    (tmp_path / "a.csv").write_text("id,text\n1,你好 世界\n2,\n3,b\n", encoding="utf-8")
    assert run_cli("tokenize", "jieba", "-i", tmp_path / "a.csv", "--column", "text").stdout == "你好 世界\n\nb\n"
    rows = json.loads(run_cli("tokenize", "char", "--json", stdin=b"a\n\nb").stdout)
    assert [[token["text"] for token in row] for row in rows] == [["a"], [], ["b"]]
    assert json.loads(run_cli("tokenize", "char", "--json").stdout) == []


def test_markup_and_escapes_stay_text():
    shown = run_cli("tokenize", "whitespace", "[CLS] [/s] :smile: \x1b[31m", FORCE_COLOR="1").stdout
    assert [line.split("\t")[0] for line in shown.splitlines()] == ["[CLS]", "[/s]", ":smile:", "\\x1b[31m"]


def test_train_then_query(topic_file, tmp_path):
    model = tmp_path / "m.loom"
    done = run_cli(
        "train", "word2vec", topic_file, "-o", model, "--dim", 12, "--min-count", 2, "--mode", "cbow", "--json"
    )
    trained, facts = json.loads(done.stdout), json.loads(run_cli("info", model, "--json").stdout)
    of_the_file = {"kind": "word vectors", "format": "loom", "precision": "float32", "odd": []}
    assert facts == of_the_file | {key: trained[key] for key in facts.keys() - of_the_file.keys()}
    assert (facts["words"], facts["dim"], facts["tokenizer"]) == (15, 12, "words | lower")
    assert (facts["options"]["mode"], facts["options"]["min_count"]) == ("cbow", 2)
    near = json.loads(run_cli("similar", model, "Cat", "-k", 4, "--json").stdout)
    assert {answer["word"] for answer in near} == set(TOPICS[0][1:])
    assert run_cli("analogy", model, "cat", "red", "dog", "-k", 1).stdout.split("\t")[0] in TOPICS[1]
    assert run_cli("similar", model, "red - cat + dog", "-k", 1).stdout.split("\t")[0] in TOPICS[1]


def test_flags_come_from_the_options_class():
    shown = run_cli("train", "word2vec", "--help").stdout
    assert all(
        f"--{field.name.replace('_', '-')}" in shown for field in lx.registry().trainer("word2vec").options.fields()
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("tokenize jeiba text", "Did you mean 'jieba'"),
        ("similar absent.loom cat", "no file 'absent.loom'"),
        ("similar {model} yelolw", "Near spellings: 'yellow'"),
        ("info {corpus}", "is not a model"),
        ("train word2vec {corpus} -o m.loom --dim 0", "dim must be a whole number, at least 1"),
        ("train word2vec {corpus} -o m.loom --dims 9", "No such option"),
        ("train word2vec absent.txt -o absent/m.loom", "Cannot write absent/m.loom"),
        ("train word2vec {corpus} -o {corpus}", "Only a .loom file"),
        ("train bpe {corpus} -o {corpus}", "also an input"),
        ("download nothing", "no download named"),
        ("tui", "needs a terminal"),
    ],
)
def test_a_users_error_is_a_short_message(arguments, message, topic_file, topic_loom, tmp_path):
    done = run_cli(*arguments.format(corpus=topic_file, model=topic_loom).split(), cwd=tmp_path)
    assert done.returncode != 0 and message in done.stderr
    assert "Traceback" not in done.stderr and done.stdout == "" and list(tmp_path.iterdir()) == []


def test_the_demo_needs_no_file_and_no_terminal(topic_file):
    done = run_cli("demo")
    assert done.returncode == 0
    assert [line.split("\t")[0] for line in done.stdout.splitlines()] == ["file", "integer", "socket", "exception"]
    answers = json.loads(run_cli("demo", topic_file, "--json").stdout)
    assert all(any({word, near[0]} <= set(topic) for topic in TOPICS) for word, near in answers.items())


def test_the_first_runs_compiling_is_announced(tmp_path):
    first, second = (run_cli("tokenize", "whitespace", "a", NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2))
    assert "not run on this CPU before" in first.stderr and second.stderr == ""


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal and signals")
def test_progress_is_drawn_and_ctrl_c_keeps_the_old_file(topic_file, tmp_path):
    (tmp_path / "m.loom").write_bytes(b"old")
    screen, terminal = os.openpty()
    command = [
        sys.executable,
        "-m",
        "lexiloom_tui",
        "train",
        "word2vec",
        topic_file,
        "-o",
        "m.loom",
        "--epochs",
        "99999",
    ]
    # A job that a shell started in the background ignores the signal, and its children inherit that.
    hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    settings = {"cwd": tmp_path, "env": os.environ | {"TERM": "xterm"}, "preexec_fn": hear_ctrl_c}
    with subprocess.Popen(command, stderr=terminal, **settings) as process:
        os.close(terminal)
        shown, deadline = b"", time.monotonic() + 60
        while b"words/s" not in shown and time.monotonic() < deadline:
            shown += os.read(screen, 4096)
        process.send_signal(signal.SIGINT)
        try:
            process.wait(60)
        finally:
            process.kill()
    os.close(screen)
    assert b"words/s" in shown and process.returncode == 130
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"old"]


def test_arguments_are_utf8_under_an_ascii_locale():
    done = run_cli("tokenize", "words", "你好", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert done.stdout == "你好\t0\t2\n"


def test_a_piped_table_can_have_a_header(topic_loom):
    assert run_cli("similar", topic_loom, "cat", "-k", "1", "--header").stdout.splitlines()[0] == "word\tscore"


def test_compare_says_that_it_does_not_compare_vectors(topic_loom):
    assert "lexiloom shift" in run_cli("compare", topic_loom, topic_loom, "-t", "cat").stderr
