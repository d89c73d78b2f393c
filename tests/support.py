import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import strategies as st

import lexiloom as lx

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("LEXILOOM_DATA", ROOT.parent / "shared" / "data"))

TOPICS = [
    ["cat", "dog", "horse", "sheep", "goat"],
    ["red", "green", "blue", "yellow", "purple"],
    ["北京", "上海", "广州", "深圳", "杭州"],
]

_AWKWARD = [
    *"中国人民的一是乾隆漢語𠮷〇，。！“”·  \t\n\r\0\u3000\ufeff\u2028\u200d\u0301\u0323\ud800",
    *"aBeİΣßﬁ㍿…１９ｶﾞ각각3.,'_-+%👨👩🏽🇨🇳\ufe0fक्षि",
    *["\r\n", "T恤", "北京大学", "New York", "3.14", "C++"],
]
awkward_text = st.one_of(st.lists(st.sampled_from(_AWKWARD), max_size=30).map("".join), st.text(max_size=30))


def unavailable(reason):
    """Skip on a machine that lacks something, but never in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


def shared(name):
    if not (DATA / name).exists():
        unavailable(f"{name} is not in {DATA}; set LEXILOOM_DATA to the folder of test data")
    return DATA / name


def hub_file(hub_id, name):
    try:
        return lx.checkpoint_file(hub_id, name)
    except lx.InputError as error:
        unavailable(str(error))


def corpus_lines(corpus, **arguments):
    """What a trainer would see, as lists of words."""
    read = lx.Source(corpus, **arguments).tokenize()
    return [[read.words[index] for index in line] for line in read.sentences()]


def run_python(*arguments, stdin=b"", cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], input=stdin, capture_output=True, cwd=cwd, env=os.environ | environment
    )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    return done


def run_cli(*arguments, **settings):
    return run_python("-m", "lexiloom_tui", *arguments, **settings)


def assert_same_ranking(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)
