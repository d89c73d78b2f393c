"""A second process compiles ahead, and a run is right without it."""

import os
import subprocess
import sys
import time
from functools import partial

import pytest

import lexiloom as lx
from lexiloom.kernels import precompiling, second_process
from lexiloom.kernels.second_process import start_precompiling
from tests.support import run_python


@pytest.fixture(autouse=True)
def started(monkeypatch):
    """The processes that were started, on what passes for two cores."""
    processes, popen = [], subprocess.Popen
    monkeypatch.setattr(second_process, "available_cores", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: processes.append(popen(*a, **k)) or processes[-1])
    return processes


def test_a_later_kernel_comes_from_the_second_process(tmp_path):
    (tmp_path / "both.py").write_text(
        "from lexiloom.kernels import kernel\n"
        "@kernel\ndef early(): return 1\n@kernel\ndef late(): return 2\ndef work(): late()"
    )
    (tmp_path / "unguarded.py").write_text(
        "import lexiloom as lx, both\nfrom lexiloom.kernels import precompiling, second_process\n"
        "second_process.available_cores = lambda: 2\n"
        "open('runs', 'a').write('run')\nstages = set()\n"
        "with lx.watch(lambda at: stages.add(at.stage.split()[1])):\n"
        "    with precompiling(both.work): both.early()\n"
        "    print(both.late(), 'early' in stages, 'late' in stages)"
    )
    done = run_python("unguarded.py", cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache"))
    assert (done.stdout.split(), done.stderr) == (["2", "True", "False"], "")
    assert (tmp_path / "runs").read_text() == "run"


def test_nothing_starts_unless_a_kernel_is_missing(started):
    with precompiling(os.getpid):
        pass
    start_precompiling()
    assert not started


@pytest.mark.parametrize(
    ("name", "value"), [("frozen", True), ("executable", None), ("executable", "app"), ("executable", "absent/python")]
)
def test_only_a_plain_python_is_started(started, monkeypatch, name, value):
    monkeypatch.setattr(sys, name, value, raising=False)
    with precompiling(os.getpid):
        start_precompiling()
    assert not started


def test_a_process_that_fails_is_silent(started, capfd):
    with precompiling(partial(int, "no number")):
        start_precompiling()
        start_precompiling()
    assert [process.returncode for process in started] == [1]
    assert capfd.readouterr() == ("", "")


def test_a_process_that_hangs_is_ended(started, monkeypatch):
    with pytest.raises(lx.InputError), precompiling(partial(time.sleep, 600)):
        start_precompiling()
        raise lx.InputError("The block failed.")
    monkeypatch.setattr(second_process, "_LONGEST_WAIT", 0.05)
    with precompiling(partial(time.sleep, 600)):
        start_precompiling()
    assert [bool(process.returncode) for process in started] == [True, True]


def test_word2vec_trains_with_the_kernel_that_was_compiled_ahead():
    script = (
        "import lexiloom as lx\nfrom lexiloom_plugins.word2vec import hogwild, windows\nhogwild.compile_kernel(True)\n"
        "lx.train('word2vec', ['a b c d'] * 9, tokenizer='whitespace', epochs=1, checkpoint=False)\n"
        "print(len(windows.slide_window.signatures))"
    )
    assert run_python("-c", script).stdout.split() == ["1"]


def test_bounds_checks_reach_a_helper():
    script = (
        "import numpy as np\nfrom lexiloom.kernels import helper, kernel\n"
        "@helper\ndef inner(array, at): return array[at]\n@kernel\ndef outer(array): return inner(array, 2)\n"
        "outer(np.zeros(2))"
    )
    assert "IndexError" in run_python("-c", script, NUMBA_BOUNDSCHECK="1").stderr
