"""The program among the system's signals, streams and limits."""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

import pytest

import lexiloom as lx
from tests.support import run_python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs signals, /dev/full and cgroups")

# Runs the program, and makes the file `started` once training is under way. Only a stop writes a checkpoint.
PROGRAM = """
import pathlib, time
from lexiloom.training.checkpoints import Checkpoints as C
C.is_due = lambda self, share: pathlib.Path("started").touch()
C._write = lambda self, position, write=C._write: (time.sleep(0.7), write(self, position))
{}
import lexiloom_tui.__main__
"""
TRAIN_IN_THE_WORKBENCH = """
import sys, lexiloom as lx
from lexiloom_tui.app import Opened, Workbench
async def start(self):
    self.session.add(Opened("earlier", lx.Model(["a"], [[1.0]]), unsaved=True))
    (await self.action_show_view("vectors")).start("long", lambda notes: lx.train("word2vec", {!r}, epochs=100_000))
Workbench._start = start
"""


@pytest.fixture
def launch(tmp_path):
    processes = []

    def launch(*arguments, setup="", **streams):
        command = [sys.executable, "-c", PROGRAM.format(setup), *map(str, arguments)]
        environment = os.environ | {"LEXILOOM_CACHE": str(tmp_path / "cache"), "TMPDIR": str(tmp_path / "tmp")}
        (tmp_path / "tmp").mkdir()
        processes.append(process := subprocess.Popen(command, cwd=tmp_path, env=environment, **streams))
        return process

    yield launch
    for process in processes:
        process.kill()
        process.wait()


def wait_for_training(process, folder):
    while not (folder / "started").exists():
        assert process.poll() is None
        time.sleep(0.02)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_signal_stops_the_command_with_a_checkpoint(name, launch, topic_file, tmp_path):
    process = launch("train", "word2vec", topic_file, "-o", "m.loom", "--epochs", 100_000)
    wait_for_training(process, tmp_path)
    for _ in range(2):
        process.send_signal(getattr(signal, name))
        time.sleep(0.2)
    assert process.wait(30) == 128 + getattr(signal, name)
    assert len(list(tmp_path.glob("cache/checkpoints/*"))) == 1
    assert not list(tmp_path.glob("tmp/*")) and not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_the_workbench_keeps_its_work_when_killed_or_hung_up(name, launch, topic_file, tmp_path):
    ours, theirs = os.openpty()
    setup = TRAIN_IN_THE_WORKBENCH.format(str(topic_file))
    process = launch(setup=setup, stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)

    def read_the_screen():
        with suppress(OSError):
            while os.read(ours, 1 << 16) and not (name == "SIGHUP" and (tmp_path / "started").exists()):
                pass
        os.close(ours)

    (reader := threading.Thread(target=read_the_screen, daemon=True)).start()
    wait_for_training(process, tmp_path)
    time.sleep(0.2)
    if name == "SIGHUP":
        reader.join(30)
    process.send_signal(getattr(signal, name))
    assert process.wait(30) == 128 + getattr(signal, name)
    assert len(list(tmp_path.glob("cache/checkpoints/*"))) == 1
    assert lx.load(next(tmp_path.glob("cache/unsaved/*/*"))).words == ["a"]


@pytest.mark.parametrize("arguments", ["similar {} cat", "--help", "--version"])
def test_a_full_standard_output_gives_one_message(arguments, topic_loom):
    command = [sys.executable, "-m", "lexiloom_tui", *arguments.format(topic_loom).split()]
    with open("/dev/full", "wb") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1:] == ["Error: Cannot write to standard output: No space left on device."]
    assert "Traceback" not in done.stderr


CGROUPS = {
    "0::/job": (
        "cgroup2 cgroup2 rw",
        {"cpu.max": "100000 100000", "cpu.stat": "usage_usec 1", "memory.max": 10**8, "memory.current": 1},
    ),
    "1:cpu,cpuacct,memory:/job": (
        "cgroup cgroup rw,cpu,cpuacct,memory",
        {
            "cpu.cfs_quota_us": 100_000,
            "cpu.cfs_period_us": 100_000,
            "memory.limit_in_bytes": 10**8,
            "memory.usage_in_bytes": 1,
        },
    ),
}


@pytest.mark.parametrize("group", CGROUPS)
def test_a_containers_limits_are_seen(group, tmp_path):
    mount, files = CGROUPS[group]
    (tmp_path / "job").mkdir()
    for name, content in {**files, "memory.stat": "inactive_file 0\ntotal_inactive_file 0"}.items():
        (tmp_path / "job" / name).write_text(f"{content}\n")
    (tmp_path / "cgroup").write_text(group + "\n")
    (tmp_path / "mountinfo").write_text(f"30 20 0:26 / {tmp_path} rw - {mount}\n")
    script = """
from pathlib import Path
from proclimits import _cgroup
_cgroup._PROC_SELF_CGROUP, _cgroup._PROC_SELF_MOUNTINFO = Path("cgroup"), Path("mountinfo")
from lexiloom.base import capacity as room
from lexiloom.base import threads
print(threads.available_cores())
room.check_memory(2e8, "Training", "")
"""
    done = run_python("-c", script, cwd=tmp_path)
    assert done.stdout == "1\n" and "has 100.0 MB" in done.stderr
