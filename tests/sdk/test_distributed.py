"""With real worker processes, on the loopback interface."""

import json
import os
import random
import signal
import socket
import threading
from unittest.mock import MagicMock

import numpy as np
import psutil
import pyarrow.parquet
import pytest

import lexiloom as lx
from lexiloom.distributed import dask as connection
from lexiloom.training import RowChanges
from lexiloom_plugins.word2vec import replicas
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


def killer(client, stage):
    """A progress callback that kills a worker partway through a stage."""
    client.wait_for_workers(2)
    victim = next(iter(client.run(os.getpid).values()))

    def hear(event):
        if event.stage == stage and event.total and event.done >= event.total / 5 and not hear.killed:
            hear.killed = True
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


def test_killing_a_worker_changes_nothing_in_the_result(client, shards):
    hear = killer(client, "Training")
    whole, broken = (lx.train("word2vec", shards, client=client, dim=10, epochs=12, progress=at) for at in (None, hear))
    assert hear.killed and broken.training.losses == whole.training.losses
    np.testing.assert_array_equal(broken.vectors, whole.vectors)
    assert set(client.run(lambda: len(replicas._replicas)).values()) == {0}


@pytest.mark.kernel
def test_a_rare_row_gets_the_sum_of_its_changes_and_a_busy_one_the_mean():
    changes = [RowChanges.of(np.array(rows), np.ones((len(rows), 1), np.float32)) for rows in ([0, 3], [0, 2, 3])]
    merged = replicas.merge(changes, np.array([1e9, 1, 1, 1e-6]))
    assert (merged.rows.tolist(), (merged.scales * merged.steps[:, 0]).tolist()) == (
        [0, 2, 3],
        pytest.approx([1, 0.684, 2], abs=1e-3),
    )


def test_it_can_be_cancelled(client, shards):
    cancel = threading.Event()
    with pytest.raises(lx.Cancelled):
        lx.train("word2vec", shards, client=client, cancel=cancel, progress=lambda at: at.loss and cancel.set())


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


@pytest.mark.parametrize(("tokens", "count"), [(10**6, 4), (3 * 10**7, 11), (10**9, 24)])
def test_many_workers_get_replicas_only_for_enough_text_and_merge_more_gently(tokens, count):
    shards = MagicMock(**{"__len__.return_value": tokens, "executor.workers.return_value": dict.fromkeys(range(24))})
    made = replicas.Replicas(shards, None, [], [np.ones(1), np.ones(1)], 8, 1)
    assert len(made) == count and made._strengths[1] == count / 4
