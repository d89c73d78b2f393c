"""The hub's answers and failures, from a loopback server that speaks its protocol."""

import hashlib
import json
import logging
import pickle
import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import numpy as np
import pytest

import lexiloom as lx
from tests.support import run_python

MODEL, OLD, NEW = "owner/model", "1" * 40, "2" * 40
CHUNK = bytes(1 << 16)


class Hub(ThreadingHTTPServer):
    def __init__(self, files):
        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self.server_port}"
        self.commits, self.branches = {OLD: files}, {"main": OLD}
        self.faults, self.requests, self.is_mirror = {}, [], False

    def handle_error(self, *_):
        """Clients hang up when they are cancelled."""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        hub.requests.append(self.path)
        if "/tree/" in self.path:
            files = hub.commits[OLD].items()
            listed = [{"type": "file", "path": name, "size": len(content), "oid": OLD} for name, content in files]
            return self.answer(200, {}, json.dumps(listed).encode())
        if self.path.startswith("/api/models/"):
            return self.answer(200, {}, json.dumps({"id": MODEL, "sha": OLD}).encode())
        if "/resolve/" not in self.path:
            return self.xet()
        revision, name = self.path.partition("/resolve/")[2].split("/", 1)
        commit, fault = hub.branches.get(revision, revision), hub.faults.get(name, hub.faults.get("*"))
        if fault == "drop":
            return None
        if isinstance(fault, int):
            return self.answer(fault)
        if commit not in hub.commits:
            return self.answer(404, {"X-Error-Code": "RevisionNotFound"})
        if name not in hub.commits[commit]:
            return self.answer(404, {} if hub.is_mirror else {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
        content = hub.commits[commit][name]
        headers = {"X-Repo-Commit": commit, "ETag": hashlib.sha256(content).hexdigest()}
        if fault == "xet":
            headers |= {"X-Xet-Hash": "a" * 64, "X-Xet-Refresh-Route": f"{hub.address}/token"}
        return self.answer(200, headers, content, fault)

    do_HEAD = do_GET

    def do_CONNECT(self):
        self.answer(502)

    def xet(self):
        """One file of 100 chunks, stored without compression."""
        address = self.server.address
        packed = (b"\0" + len(CHUNK).to_bytes(3, "little")) * 2 + CHUNK
        if self.path == "/token":
            self.answer(200, {"X-Xet-Cas-Url": address, "X-Xet-Access-Token": "t", "X-Xet-Token-Expiration": 2**32})
        elif self.path.startswith("/v1/reconstructions"):
            chunks = {"start": 0, "end": 100}
            source = {
                "range": chunks,
                "url": f"{address}/xorb",
                "url_range": {"start": 0, "end": 100 * len(packed) - 1},
            }
            terms = [{"hash": "b" * 64, "unpacked_length": 100 * len(CHUNK), "range": chunks}]
            plan = {"offset_into_first_range": 0, "terms": terms, "fetch_info": {"b" * 64: [source]}}
            self.answer(200, {"Content-Type": "application/json"}, json.dumps(plan).encode())
        elif self.path == "/xorb":
            self.answer(206, {}, packed * 100, "slow")
        else:
            self.answer(404)

    def answer(self, status, headers=None, content=b"", fault=None):
        self.send_response(status)
        for key, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "HEAD" or fault == "cut":
            return
        for start in range(0, len(content), len(CHUNK)):
            self.wfile.write(content[start : start + len(CHUNK)])
            if fault == "slow":
                time.sleep(0.02)

    def log_message(self, *_):
        pass


def pooling_files(mode):
    listed = [("Transformer", ""), ("Pooling", "1_Pooling")]
    modules = [{"type": f"sentence_transformers.models.{name}", "path": path} for name, path in listed]
    return {"modules.json": json.dumps(modules).encode(), "1_Pooling/config.json": b'{"pooling_mode": "%s"}' % mode}


@pytest.fixture
def hub(tiny_bert, tmp_path, monkeypatch):
    with Hub({file.name: file.read_bytes() for file in tiny_bert.iterdir()} | pooling_files(b"cls")) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        running.environment = {"HF_ENDPOINT": running.address, "HF_HOME": str(tmp_path / "hf"), "NO_PROXY": "127.0.0.1"}
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hf/hub"))
        monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        aim_at(running.address, monkeypatch)
        yield running
        running.shutdown()


def aim_at(address, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "ENDPOINT", address)
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(huggingface_hub.constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)


def assert_pools_by(pooling, embedder, tiny_bert):
    np.testing.assert_array_equal(
        embedder.embed(["cat dog"]), lx.embedder(tiny_bert).embed(["cat dog"], pooling=pooling)
    )


@pytest.mark.parametrize("fault", [503, 429, "drop"])
@pytest.mark.parametrize("file", ["modules.json", "1_Pooling/config.json", "config_sentence_transformers.json"])
def test_a_failure_is_not_an_absent_file(file, fault, hub, tiny_bert):
    hub.faults[file] = fault
    with pytest.raises(lx.InputError, match=f"Cannot fetch {file}.*HF_ENDPOINT"):
        lx.embedder(MODEL)
    hub.faults.clear()
    assert_pools_by("cls", lx.embedder(MODEL), tiny_bert)


def test_a_server_that_has_nothing_does_not_make_a_file_absent(hub, tiny_bert):
    lx.checkpoint_file(MODEL, "config.json")
    hub.faults["*"] = 404
    with pytest.raises(lx.InputError, match="answered 404"):
        lx.checkpoint_file(MODEL, "modules.json", required=False)
    hub.faults.clear()
    assert_pools_by("cls", lx.embedder(MODEL), tiny_bert)


@pytest.mark.parametrize("is_mirror", [False, True])
def test_what_was_opened_once_opens_without_the_network(is_mirror, hub, tiny_bert):
    hub.is_mirror = is_mirror
    del hub.commits[OLD]["modules.json"]
    first = lx.embedder(MODEL).fingerprint()
    hub.requests.clear()
    assert lx.embedder(MODEL).fingerprint() == first and not hub.requests
    assert_pools_by("mean", lx.embedder(MODEL), tiny_bert)


def test_what_hf_download_fetched_opens_without_the_network(hub, tiny_bert):
    del hub.commits[OLD]["modules.json"]
    huggingface_hub.snapshot_download(MODEL, endpoint=hub.address)
    hub.faults["*"] = 503
    assert_pools_by("mean", lx.embedder(MODEL), tiny_bert)


def test_one_checkpoint_comes_from_one_commit(hub, tiny_bert):
    lx.checkpoint_file(MODEL, "config.json")
    renamed = hub.commits[OLD]["tokenizer.json"].replace(b'"goat"', b'"yak"')
    hub.commits[NEW] = hub.commits[OLD] | pooling_files(b"max") | {"tokenizer.json": renamed}
    hub.branches = {"main": NEW, "v2": NEW}
    assert_pools_by("cls", lx.embedder(MODEL), tiny_bert)
    for revision in ("v2", NEW):
        pinned = lx.embedder(MODEL, revision=revision)
        assert_pools_by("max", pinned, tiny_bert)
        assert pickle.loads(pickle.dumps(pinned)).fingerprint() == pinned.fingerprint()
        assert "yak" in lx.tokenizer(f"wordpiece(vocab={MODEL!r}, revision={revision!r})").vocab
    assert "yak" not in lx.tokenizer(f"wordpiece(vocab={MODEL!r})").vocab
    with pytest.raises(lx.InputError, match="no revision 'v3'"):
        lx.embedder(MODEL, revision="v3")
    for name, revision in [(tiny_bert, "v2"), (MODEL, "../v2")]:
        with pytest.raises(lx.OptionError, match="revision"):
            lx.embedder(name, revision=revision)


def test_a_refused_connection_names_the_mirror_setting(hub, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        aim_at(f"http://127.0.0.1:{closed.getsockname()[1]}", monkeypatch)
        with pytest.raises(lx.InputError, match=r"network cannot be reached.*HF_ENDPOINT"):
            lx.embedder(MODEL)


def test_a_download_that_keeps_breaking_gets_one_message(hub, monkeypatch, caplog):
    monkeypatch.setattr(time, "sleep", lambda _: None)
    monkeypatch.setattr(logging.getLogger("huggingface_hub"), "propagate", True)
    hub.faults["model.safetensors"] = "cut"
    with pytest.raises(lx.InputError, match=r"Cannot fetch model\.safetensors"):
        lx.embedder(MODEL)
    assert not caplog.records


FETCH = """
import sys, threading, lexiloom as lx
cancel, seen = threading.Event(), []
def hear(at):
    seen.append(at.done)
    if sys.argv[2] == "cancel" and at.done:
        cancel.set()
try:
    with lx.watch(hear, cancel):
        print(lx.checkpoint_file("owner/model", sys.argv[1]).stat().st_size == seen[-1], len(set(seen)) > 3)
except lx.LexiloomError as error:
    print(error, threading.active_count())
"""


def test_a_proxy_error_gets_one_message(hub):
    proxied = {"HF_ENDPOINT": hub.address.replace("http", "https"), "NO_PROXY": "", "no_proxy": ""}
    proxied |= dict.fromkeys(["HTTPS_PROXY", "https_proxy"], hub.address)
    done = run_python("-c", FETCH, "config.json", "", **hub.environment | proxied)
    assert "502" in done.stdout and "HF_ENDPOINT" in done.stdout and not done.stderr


def test_a_download_over_xet_shows_progress_and_stops(hub, tmp_path):
    hub.commits[OLD]["large"], hub.faults["large"] = CHUNK * 100, "xet"
    environment = hub.environment | {"HF_HUB_DISABLE_XET": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}
    stopped = run_python("-c", FETCH, "large", "cancel", **environment)
    assert (stopped.stdout, stopped.stderr) == ("Cancelled. 1\n", "")
    assert "/xorb" in hub.requests and not list((tmp_path / "hf/hub").glob("*/blobs/*"))
    assert run_python("-c", FETCH, "large", "finish", **environment).stdout == "True True\n"


def test_a_plain_download_shows_progress_and_stops(hub, monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "DOWNLOAD_CHUNK_SIZE", len(CHUNK))
    hub.commits[OLD]["large"], hub.faults["large"] = CHUNK * 100, "slow"
    cancel = threading.Event()
    with suppress(lx.Cancelled), lx.watch(lambda at: at.done and cancel.set(), cancel):
        lx.checkpoint_file(MODEL, "large")
    assert cancel.is_set() and not list((tmp_path / "hf/hub").glob("*/blobs/*"))
