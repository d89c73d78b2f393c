import multiprocessing
import pickle
import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing.reduction import ForkingPickler

import numpy as np
import pytest

import lexiloom as lx
from tests.support import ROOT, TOPICS, needs, run_python


@pytest.fixture(scope="module")
def labelled(topic_lines):
    lines = topic_lines[:300]
    return lines, [next(at for at, topic in enumerate(TOPICS) if line.split()[0] in topic) for line in lines]


def test_the_vectorizer_works_in_a_grid_search(labelled):
    from sklearn.base import clone
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import Pipeline

    from lexiloom.bridges.sklearn import TextVectorizer

    vectorizer = TextVectorizer("word2vec", lx.tokenizer("whitespace"), {"epochs": 20})
    pipeline = Pipeline([("vectors", vectorizer), ("judge", LogisticRegression())])
    grid = {"vectors__options__dim": [4, 6], "vectors__embedder": ["word2vec", "glove"]}
    search = GridSearchCV(pipeline, grid, cv=2, error_score="raise").fit(*labelled)
    best = pickle.loads(pickle.dumps(search.best_estimator_))
    assert search.best_score_ == 1 and best.predict(["red blue", "北京"]).tolist() == [1, 2]
    assert len(best[0].get_feature_names_out()) == search.best_params_["vectors__options__dim"]
    assert vectorizer.options == clone(vectorizer).options == {"epochs": 20}


def test_the_vectorizer_takes_any_ready_embedder(topic_model, topic_loom, tiny_bert):
    import pandas

    from lexiloom.bridges.sklearn import TextVectorizer

    frame = pandas.DataFrame({"text": ["cat dog", "red"]})
    for embedder in (topic_model, topic_loom, tiny_bert):
        expected = lx.embedder(embedder).embed(["cat dog", "red"])
        np.testing.assert_array_equal(TextVectorizer(embedder).fit_transform(frame["text"]), expected)
    assert TextVectorizer(topic_model, "ngram(min_n=3)").fit_transform(["scatter"]).tolist() == [
        topic_model["cat"].tolist()
    ]
    with pytest.raises(lx.InputError, match="Pass one column"):
        TextVectorizer(topic_model).fit_transform(frame)


def test_a_tokenizer_is_an_analyzer():
    from sklearn.base import clone
    from sklearn.feature_extraction.text import TfidfVectorizer

    fitted = clone(TfidfVectorizer(analyzer=lx.tokenizer("jieba | no_punct"))).fit(["我爱北京，", "北京大学"])
    assert sorted(pickle.loads(pickle.dumps(fitted)).vocabulary_) == sorted(["我", "爱", "北京", "北京大学"])


def test_torch_gets_the_matching_ids(topic_model):
    import torch

    layer = lx.to_torch(topic_model, padding=True)
    ids, offsets = topic_model.encode_ids(["Cat zebra", "北京"], unknown=layer.padding_idx)
    assert offsets.tolist() == [0, 2, 3] and not layer.weight.requires_grad
    np.testing.assert_array_equal(layer(torch.tensor(ids)), [topic_model["cat"], np.zeros(16), topic_model["北京"]])
    with pytest.raises(lx.InputError, match="'zebra' is not in the vocabulary"):
        topic_model.encode_ids(["cat zebra"])


def test_gensim_round_trip(topic_model):
    keyed = lx.to_gensim(topic_model)
    assert [word for word, _ in keyed.most_similar("cat", topn=4)] == [
        word for word, _ in topic_model.similar("cat", 4)
    ]
    assert keyed.get_vecattr("cat", "count") == topic_model.counts[topic_model.index("cat")]
    back = lx.from_gensim(keyed)
    keyed.vectors[:] = 0
    assert back.words == topic_model.words and np.array_equal(back.counts, topic_model.counts)
    np.testing.assert_array_equal(back.vectors, topic_model.vectors)


def test_langchain_accepts_the_embeddings(topic_loom):
    from langchain_core.vectorstores import InMemoryVectorStore

    from lexiloom.bridges.langchain import LexiloomEmbeddings

    store = InMemoryVectorStore.from_texts(["cat dog", "red blue", "北京 上海"], LexiloomEmbeddings(topic_loom))
    assert store.similarity_search("green", k=1)[0].page_content == "red blue"


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods()[:2])
def test_workers_take_tokenizers_and_models(method, topic_model, topic_loom, topic_lines):
    tokenizers = [lx.tokenizer("nfkc | jieba"), lx.train("wordpiece", topic_lines)]
    calls = [*(tokenizer.words_batch for tokenizer in tokenizers), topic_model.embed, lx.load(topic_loom).embed]
    expected = [call(["cat", "北京"]) for call in calls]
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        for call, result in zip(calls, expected, strict=True):
            np.testing.assert_equal(pool.submit(call, ["cat", "北京"]).result(120), result)


def test_a_mapped_model_goes_to_workers_as_its_path(tmp_path):
    lx.Model(map(str, range(2000)), np.random.default_rng(0).random((2000, 50))).save(tmp_path / "m.loom")
    model = lx.load(tmp_path / "m.loom", limit=1500, tokenizer="char")
    sent, stored = bytes(ForkingPickler.dumps(model)), pickle.dumps(model)
    received = pickle.loads(sent)
    assert len(sent) < 2000 and not received.vectors.flags.owndata and received.fingerprint() == model.fingerprint()

    lx.Model(["other"], [[1]]).save(tmp_path / "m.loom")
    for data in (stored, ForkingPickler.dumps(model)):
        assert pickle.loads(data).fingerprint() == model.fingerprint()
    with pytest.raises(lx.InputError, match="changed"):
        pickle.loads(sent)


STATE = """
import logging, os, random, signal, sys, warnings
import numpy, threadpoolctl, torch

def state():
    return {
        "environment": dict(os.environ), "random": random.getstate(), "numpy": numpy.random.get_state()[1].tolist(),
        "torch": (torch.get_rng_state().tolist(), torch.get_num_threads(), torch.is_grad_enabled()),
        "logging": (logging.root.level, list(logging.root.handlers)), "errors": numpy.geterr(),
        "threads": [pool["num_threads"] for pool in threadpoolctl.threadpool_info()][:2],
        "process": (os.getcwd(), sys.getrecursionlimit(), signal.getsignal(signal.SIGINT), sys.excepthook),
    }

before = state()
import lexiloom as lx
lines = ["北京 cat dog", "上海 red blue"] * 50
for name in ("word2vec", "glove", "fasttext"):
    model = lx.train(name, lines, dim=4, epochs=1)
    model.similar("cat"), model.embed(lines)
for name in ("bpe", "wordpiece", "sentencepiece"):
    lx.train(name, lines).encode_ids(lines)
lx.embedder(sys.argv[1]).embed(lines)
print([name for name, value in state().items() if value != before[name]])
"""


def test_the_sdk_changes_no_global_state_and_prints_nothing(tiny_bert):
    done = run_python("-c", STATE, tiny_bert)
    assert (done.stdout, done.stderr) == ("[]\n", "")


def test_a_read_only_install_works_and_caches_elsewhere(tmp_path):
    """A file in the place of each __pycache__ stops even root from writing there."""
    for package in ("sdk/lexiloom", "plugins/lexiloom_plugins"):
        shutil.copytree(
            ROOT / package, tmp_path / "site" / package.split("/")[1], ignore=shutil.ignore_patterns("__pycache__")
        )
    for folder in list((tmp_path / "site").rglob("*/")):
        (folder / "__pycache__").touch()
    files = sorted((tmp_path / "site").rglob("*"))
    code = "import lexiloom as lx\nwith lx.watch(lambda at: print(at.stage)):"
    code += "print(lx.__file__, lx.tokenizer('whitespace').words('a b'))"
    settings = {"PYTHONPATH": str(tmp_path / "site"), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    first, second = (run_python("-c", code, **settings).stdout for _ in range(2))
    assert "Compiling" in first
    assert (
        second == f"{tmp_path / 'site/lexiloom/__init__.py'} ['a', 'b']\n"
        and sorted((tmp_path / "site").rglob("*")) == files
    )


def test_the_torch_example_learns(topic_file, tmp_path):
    needs("torch")
    done = run_python(ROOT / "examples/skipgram_torch.py", topic_file, tmp_path / "m.loom")
    assert done.returncode == 0, done.stderr
    assert {word for word, _ in lx.load(tmp_path / "m.loom").similar("cat", 4)} == set(TOPICS[0][1:])
