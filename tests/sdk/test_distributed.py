"""With real worker processes, on the loopback interface."""

import json
import os
import pickle
import random
import signal
import socket
import threading
import time

import numpy as np
import psutil
import pyarrow.parquet
import pytest

import lexiloom as lx
from lexiloom.base.executor import WorkerLost
from lexiloom.distributed import dask as connection
from lexiloom.training import Checkpoints, RowChanges
from lexiloom_plugins.word2vec import replica
from tests.support import TOPICS, needs, run_cli, run_python


@pytest.fixture(scope="module")
def client():
    with lx.connect("local:2") as connected:
        yield connected


@pytest.fixture(scope="module")
def shards(tmp_path_factory, topic_lines):
    """In several forms, with rare words that reach min_count only across shards."""
    folder, chance = tmp_path_factory.mktemp("shards"), random.Random(0)
    for number in range(8):
        lines = [f"{line} Rare{chance.randrange(400)}" for line in topic_lines[number::8]]
        (folder / f"{number}.txt").write_text("\n".join(lines), encoding=["utf-8", "utf-16"][number == 3])
    (folder / "4-empty.txt").touch()
    return folder


def killer(client, stage, count=1):
    """A progress callback that kills workers partway through a stage."""
    client.wait_for_workers(2, timeout=90)
    victims = list(client.run(os.getpid).values())[:count]

    def hear(event):
        if event.stage == stage and event.total and event.done >= event.total / 5 and not hear.killed:
            hear.killed = True
            for victim in victims:
                os.kill(victim, signal.SIGKILL)

    hear.killed = False
    return hear


def test_it_listens_only_on_the_loopback_interface_with_no_dashboard(client):
    processes = [psutil.Process(), *map(psutil.Process, client.run(os.getpid).values())]
    addresses = {at.laddr.ip for process in processes for at in process.net_connections() if at.status == "LISTEN"}
    assert addresses == {"127.0.0.1"}
    assert not client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_application.applications)


def test_tokens_and_counts_equal_the_local_ones_though_a_worker_dies(client, shards):
    local = lx.Source(shards).tokenize(5)
    with lx.watch(hear := killer(client, "Reading")):
        remote = lx.Source(shards, client=client).tokenize(5)
    assert hear.killed and (remote.words, remote.tokens, remote.report) == (local.words, local.tokens, local.report)
    np.testing.assert_array_equal(remote.counts, local.counts)
    for start, stop in [(0, len(local) + 9), (2400, 7700), (5, 5)]:
        np.testing.assert_array_equal(remote.read(start, stop), local.read(start, stop))


def test_cooccurrence_equals_the_local_counts(client, shards):
    local, remote = (lx.cooccurrence(shards, window=3, client=where) for where in (None, client))
    for word in ["cat", "北京", "red"]:
        assert dict(remote.likeliest(word, 999)) == pytest.approx(dict(local.likeliest(word, 999)), rel=1e-6)
        assert remote.count(word, word) == pytest.approx(local.count(word, word), rel=1e-6)


def test_embedded_parts_equal_the_local_rows_though_a_worker_dies(client, shards, topic_model, tmp_path):
    local = lx.embed_file(topic_model, shards, tmp_path / "local.parquet")
    hear = killer(client, "Embedding")
    assert lx.embed_file(topic_model, shards, tmp_path / "parts", client=client, progress=hear) == local
    assert hear.killed and len(os.listdir(tmp_path / "parts")) == 9
    assert pyarrow.parquet.read_table(tmp_path / "parts").equals(pyarrow.parquet.read_table(tmp_path / "local.parquet"))
    with pytest.raises(lx.OutputError, match="something else is there"):
        lx.embed_file(topic_model, shards, tmp_path / "parts", client=client)


@pytest.mark.parametrize(
    ("name", "options"),
    [("word2vec", {"loss": "hierarchical", "epochs": 9}), ("fasttext", {"epochs": 9})],
)
def test_replicas_learn(client, shards, name, options):
    model = lx.train(name, shards, client=client, dim=10, min_count=20, **options)
    assert {word for word, _ in model.similar("cat", 4)} == set(TOPICS[0][1:])


def test_glove_fits_the_clusters_counts_as_it_does_the_local_ones(client, shards):
    local, remote = (
        lx.train("glove", shards, client=where, dim=10, epochs=9, min_count=20) for where in (None, client)
    )
    assert remote.words == local.words
    assert remote.training.losses[-1] == pytest.approx(local.training.losses[-1], abs=0.02)


@pytest.fixture(scope="module")
def train(client, shards):
    def train(**options):
        client.wait_for_workers(2, timeout=90)
        return lx.train("word2vec", shards, client=client, dim=10, epochs=4, **options)

    return train


@pytest.fixture(scope="module")
def undisturbed(train):
    return train()


def assert_same(model, other):
    assert model.training.losses == other.training.losses
    np.testing.assert_array_equal(model.vectors, other.vectors)


@pytest.mark.parametrize("count", [1, 2])
def test_killing_workers_changes_nothing_in_the_result(client, train, undisturbed, count):
    assert_same(train(progress=(hear := killer(client, "Training", count))), undisturbed)
    assert hear.killed and set(client.run(lambda: len(replica._replicas)).values()) == {0}


def test_a_cancelled_run_resumes_where_it_stopped(train, undisturbed):
    cancel, shares = threading.Event(), []
    with pytest.raises(lx.Cancelled):
        train(cancel=cancel, progress=lambda at: at.loss and at.done > at.total / 2 and cancel.set())
    assert_same(train(resume=True, progress=lambda at: at.loss and shares.append(at.done / at.total)), undisturbed)
    assert shares[0] > 0.5 and shares[-1] == 1


def test_a_run_that_loses_the_scheduler_resumes_from_its_last_checkpoint(train, undisturbed, monkeypatch):
    def unreachable(*_):
        raise lx.ClusterError("Lost touch with the scheduler.")

    def hear(at):
        if at.loss and at.done > 0.7 * at.total:
            patch.setattr(connection.DaskExecutor, "gather", unreachable)

    with monkeypatch.context() as patch, pytest.raises(lx.ClusterError, match="Lost touch"):
        patch.setattr(Checkpoints, "is_due", lambda self, share: setattr(self, "_share", share) or 0.3 < share < 0.5)
        train(progress=hear)
    shares = []
    assert_same(train(resume=True, progress=lambda at: at.loss and shares.append(at.done / at.total)), undisturbed)
    assert 0.3 < shares[0] < 0.7


def test_summed_changes_match_the_exact_ones_to_a_byte():
    chance, span = np.random.default_rng(0), range(100, 2900)
    before = chance.normal(size=(3000, 10)).astype(np.float32)
    afters = [before + np.float32(chance.normal(size=before.shape) * (chance.random((3000, 1)) < 0.4)) for _ in "abc"]
    exact = sum(after - before for after in afters)
    exact[: span.start] = exact[span.stop :] = 0
    total = RowChanges.sum([RowChanges.between(before, after, span) for after in afters], span)
    total.add_to(merged := before.copy(), copy := before.copy())
    np.testing.assert_array_equal(total.rows, np.flatnonzero(exact.any(axis=1)))
    np.testing.assert_allclose(merged - before, exact, atol=np.abs(exact).max() / 127)
    np.testing.assert_array_equal(copy, merged)


def test_trainings_can_share_the_workers(train, undisturbed):
    for model in lx.threaded_map(lambda _: train(checkpoint=False), range(2), 2):
        assert_same(model, undisturbed)


def test_merges_do_not_pass_through_the_client(client, train, monkeypatch):
    received, gather = [], connection.DaskExecutor.gather

    def measured(*arguments):
        results = gather(*arguments)
        received.append(len(pickle.dumps(results)))
        return results

    monkeypatch.setattr(connection.DaskExecutor, "gather", measured)
    measures = train(checkpoint=False).training.measures
    assert min(measures["megabytes_up_and_down"]) > 0.001
    assert len(received) > measures["merges"][0] > 10 and max(received[:-1]) < 500


def test_a_call_on_a_dead_worker_can_be_stopped(client):
    def call(peers, address):
        threading.Timer(0.2, (stop := threading.Event()).set).start()
        return peers.call([(address, os.getpid)], stop)

    client.wait_for_workers(2, timeout=90)
    executor = connection.DaskExecutor(client)
    (first, _), (second, pid) = client.run(os.getpid).items()
    assert executor.gather([executor.submit_to(first, call, executor.peers(), second)], [first]) == [[pid]]
    with socket.socket() as unused, pytest.raises(WorkerLost):
        unused.bind(("127.0.0.1", 0))
        started, address = time.monotonic(), f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        executor.gather([executor.submit_to(first, call, executor.peers(), address)], [first])
    assert time.monotonic() - started < 20


def test_ctrl_c_spares_local_workers_for_the_checkpoint(client):
    assert os.getpgid(0) not in client.run(os.getpgid, 0).values()


def test_the_commands_give_what_they_give_locally(client, shards):
    for command in (["tokenize", "jieba", "-i", shards, "--offsets"], ["count", shards, "--json"]):
        remote = run_cli(*command, "--cluster", client.scheduler.address)
        assert remote.stdout == run_cli(*command).stdout != "", remote.stderr
    assert json.loads(remote.stdout)["cat"] > 100


def test_a_worker_without_the_plugin_is_named(client, shards, registered):
    registered(lx.FilterSpec("mine", "Mine.", lx.registry().stage("lower").create))
    with pytest.raises(lx.ClusterError, match="On a worker: The saved filter mine needs its plugin"):
        lx.train("word2vec", shards, tokenizer="words | mine", client=client)


def test_what_a_cluster_cannot_do_is_refused(client, shards):
    with pytest.raises(lx.OptionError, match="files or a folder"):
        lx.train("word2vec", ["some text"], client=client)
    with pytest.raises(lx.OptionError, match="one machine"):
        lx.train("bpe", shards, client=client)


def test_an_unreachable_scheduler_is_a_clear_error(monkeypatch):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with (
            pytest.raises(lx.ClusterError, match="Cannot reach a scheduler"),
            lx.connect(f"127.0.0.1:{unused.getsockname()[1]}"),
        ):
            pass


def test_a_script_without_a_main_guard_gets_one_message(tmp_path):
    needs("distributed")
    script = "import lexiloom as lx\ntry:\n with lx.connect('local:2'): pass\nexcept lx.ClusterError as e: print(e)"
    (tmp_path / "script.py").write_text(script)
    done = run_python(tmp_path / "script.py")
    assert done.stdout.count('if __name__ == "__main__":') == 1 and done.stderr == ""
