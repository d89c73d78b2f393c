import os
import random
import threading
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from hypothesis import HealthCheck, settings

import lexiloom as lx
from tests.support import BERT_WORDS, TOPICS, shared, skipping_absent_extras

os.environ["HF_HUB_ETAG_TIMEOUT"] = "300"  # A value of many days overflows in the hub client's HTTP library.

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile("thorough", settings.get_profile("quick"), derandomize=False, max_examples=5000)
settings.load_profile("quick")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    with skipping_absent_extras():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    with skipping_absent_extras():
        return (yield)


class _Module(pytest.Module):
    def collect(self):
        with skipping_absent_extras():
            return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return _Module.from_parent(parent, path=module_path)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    """Tests leave no checkpoints or stored searches in the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LEXILOOM_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """Random weights, large enough for context to matter."""
    import torch
    import transformers

    folder = tmp_path_factory.mktemp("bert")
    sizes = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(BERT_WORDS), max_position_embeddings=32, initializer_range=0.3, **sizes
    )
    torch.manual_seed(0)
    transformers.BertForPreTraining(config).save_pretrained(folder)
    transformers.BertTokenizer(vocab={word: at for at, word in enumerate(BERT_WORDS)}).save_pretrained(folder)
    return folder


@pytest.fixture(autouse=True)
def _own_state(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("LEXILOOM_STATE", str(tmp_path_factory.getbasetemp() / f"state-{uuid.uuid4()}"))
    monkeypatch.setenv("LANGUAGE", "en")


@pytest.fixture
def registered():
    """`lx.register`, undone after the test."""
    yield lx.register
    for plugin in lx.registry().plugins:
        lx.registry().unregister(plugin.name)


@pytest.fixture(scope="session")
def topic_lines():
    """Each line draws on one topic, so a word's true neighbours are the others of its topic."""
    chance = random.Random(0)
    return [" ".join(chance.choices(chance.choice(TOPICS), k=8)) for _ in range(2000)]


@pytest.fixture(scope="session")
def topic_file(topic_lines, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "topics.txt"
    path.write_text("\n".join(topic_lines), encoding="utf-8")
    return path


@pytest.fixture(scope="session")
def topic_model(topic_file):
    return lx.train("word2vec", topic_file, dim=16, epochs=5, threads=1)


@pytest.fixture(scope="session")
def topic_loom(topic_model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "topics.loom"
    topic_model.save(path)
    return path


@pytest.fixture(scope="session")
def sanguo():
    return shared("corpora/sanguo.txt")


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server for the files in tmp_path. Yields its address, and the list of paths that were asked for."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            requests.append(self.path)

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{running.server_port}", requests
        running.shutdown()


@pytest.fixture(scope="session")
def glove():
    return lx.load(shared("vectors/glove.6B.50d.top100k.txt.xz"))


@pytest.fixture(scope="session")
def gensim_glove(glove):
    from gensim.models import KeyedVectors

    oracle = KeyedVectors(glove.dim)
    oracle.add_vectors(glove.words, glove.vectors)
    return oracle
