import hashlib
import threading

import numpy as np
import pytest

import lexiloom as lx
from tests.support import run_cli, run_python, shared

CONTENT = "滚滚长江东逝水\n".encode() * 20_000


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(autouse=True)
def novel(tmp_path):
    (tmp_path / "novel.txt").write_bytes(CONTENT)


def item(url, content=CONTENT):
    return lx.Download("novel", "novel.txt", "A novel.", hashlib.sha256(content).hexdigest(), url)


def test_a_download_is_fetched_once_and_again_if_damaged(cache, server, capfd, caplog):
    address, requests = server
    events = []
    path = lx.download(item(f"{address}/novel.txt"), progress=events.append)
    assert path.read_bytes() == CONTENT and path.is_relative_to(cache)
    assert events[-1].done == events[-1].total == len(CONTENT)
    assert lx.download(item(f"{address}/novel.txt")) == path and len(requests) == 1
    path.write_bytes(b"damaged")
    assert lx.download(item(f"{address}/novel.txt")).read_bytes() == CONTENT
    assert capfd.readouterr() == ("", "") and not caplog.records


def test_a_failed_download_says_why_and_leaves_nothing(cache, server):
    address, _ = server
    with pytest.raises(lx.InputError, match="checksum"):
        lx.download(item(f"{address}/novel.txt", b"other"))
    with pytest.raises(lx.InputError, match="answered 404"):
        lx.download(item(f"{address}/absent.txt"))
    cancel = threading.Event()
    with pytest.raises(lx.Cancelled):
        lx.download(item(f"{address}/novel.txt"), progress=lambda event: cancel.set(), cancel=cancel)
    with pytest.raises(lx.InputError, match="Did you mean 'sanguo'"):
        lx.download("sangou")
    assert list((cache / "downloads").iterdir()) == []


def test_the_table_of_downloads_holds_the_published_facts():
    rows = [line.split("\t") for line in shared("downloads.tsv").read_text(encoding="utf-8").splitlines()[1:]]
    assert {name: (entry.sha256, entry.url) for name, entry in lx.downloads().items()} == {
        name: (sha256, url) for name, _, sha256, url in rows
    }


def test_the_command_prints_the_cached_files_path(cache, sanguo):
    (cache / "downloads").mkdir(parents=True)
    (cache / "downloads/sanguo.txt").write_bytes(sanguo.read_bytes())
    assert run_cli("download", "sanguo").stdout == f"{cache / 'downloads/sanguo.txt'}\n"


def test_a_damaged_table_is_rebuilt(cache):
    builds = []

    def build():
        builds.append(1)
        return {"squares": np.arange(100) ** 2}

    for _ in range(2):
        lx.cached_arrays("squares", "1", build)
    (path,) = (cache / "tables").iterdir()
    path.write_bytes(path.read_bytes()[:-1] + b"\1")
    assert lx.cached_arrays("squares", "1", build)["squares"][-1] == 99**2
    assert len(builds) == 2


def test_tables_work_without_a_cache_folder(cache):
    cache.write_text("a file stands in the way")
    assert lx.cached_arrays("one", "1", lambda: {"one": np.ones(1)})["one"] == 1


def test_a_kernel_is_recompiled_when_its_helper_changes_or_its_cache_is_damaged(tmp_path):
    def run(value):
        (tmp_path / "inner.py").write_text(f"from lexiloom.kernels import helper\n@helper\ndef inner(): return {value}")
        return run_python("-B", "-c", script, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path / "cache")).stdout.split()

    (tmp_path / "outer.py").write_text(
        "from lexiloom.kernels import kernel\nfrom inner import inner\n@kernel\ndef outer(): return inner()"
    )
    script = (
        "import lexiloom, outer\nwith lexiloom.watch(lambda at: at.done or print('compiling')): print(outer.outer())"
    )
    assert [run(1), run(1), run(2)] == [["compiling", "1"], ["1"], ["compiling", "2"]]
    for path in (tmp_path / "cache").rglob("*.nb?"):
        path.write_bytes(path.read_bytes()[:50])
    assert [run(2), run(2)] == [["compiling", "2"], ["2"]]


def test_each_cpu_has_its_own_compiled_files(tmp_path):
    (tmp_path / "twice.py").write_text("from lexiloom.kernels import kernel\n@kernel\ndef twice(x): return 2 * x")

    def run(**environment):
        script = "from twice import twice; print(twice(2), twice(0.25))"
        return run_python("-c", script, cwd=tmp_path, NUMBA_CACHE_DIR=str(tmp_path), **environment).stdout.split()

    assert run() == ["4", "0.5"]
    own = {path: path.read_bytes() for path in tmp_path.rglob("*.nb?")}
    assert run(NUMBA_CPU_NAME="generic") == ["4", "0.5"]
    assert len(list(tmp_path.rglob("*.nbi"))) == 2 and all(path.read_bytes() == own[path] for path in own)
    # As after a race, the index points at the code for another signature.
    first, second = sorted(path for path in own if path.suffix == ".nbc")
    second.write_bytes(own[first])
    assert run() == ["4", "0.5"]
