import os
import random
import subprocess
import sys
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom import testing

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("LEXILOOM_DATA", ROOT.parent / "shared" / "data"))

EXTRAS = {
    "torch",
    "transformers",
    "sentence_transformers",
    "fasttext",
    "dask",
    "distributed",
    "langchain_core",
    "h5py",
    "model2vec",
}

TOPICS = [
    ["cat", "dog", "horse", "sheep", "goat"],
    ["red", "green", "blue", "yellow", "purple"],
    ["北京", "上海", "广州", "深圳", "杭州"],
]

BERT_WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    "[MASK]",
    *TOPICS[0],
    *TOPICS[1],
    *"北京上海广州深圳杭[]",
    "##s",
    "sep",
]

# Our own code also has to cope with lone surrogates, which the subword libraries cannot.
awkward_text = testing.awkward_text | st.tuples(testing.awkward_text, testing.awkward_text).map("\ud800".join)


def unavailable(reason):
    """Skip on a machine that lacks something, but never in CI."""
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def needs(*modules):
    for module in modules:
        if find_spec(module) is None:
            unavailable(f"{module} is not installed")


@contextmanager
def skipping_absent_extras():
    """A test that fails for lack of a large optional package is `unavailable`."""
    try:
        yield
    except Exception as error:
        cause = error
        while cause is not None:
            if isinstance(cause, ModuleNotFoundError) and cause.name in EXTRAS:
                needs(cause.name)
            if isinstance(cause, lx.PluginError) and "bert extra" in str(cause):
                needs("torch", "transformers")
            if isinstance(cause, lx.PluginError) and "elmo extra" in str(cause):
                needs("torch", "h5py")
            cause = cause.__cause__ or cause.__context__
        raise


def shared(name):
    if not (DATA / name).exists():
        unavailable(f"{name} is not in {DATA}; set LEXILOOM_DATA to the folder of test data")
    return DATA / name


def hub_file(hub_id, name):
    try:
        return lx.checkpoint_file(hub_id, name)
    except lx.InputError as error:
        unavailable(str(error))


def hub_model(hub_id):
    hub_file(hub_id, "model.safetensors")
    return hub_id


def corpus_lines(corpus, **arguments):
    """What a trainer would see, as lists of words."""
    read = lx.Source(corpus, **arguments).tokenize()
    return [[read.words[index] for index in line] for line in read.sentences()]


def as_text(output):
    return output.decode().replace(os.linesep, "\n")


def run_python(*arguments, stdin=b"", cwd=None, **environment):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], input=stdin, capture_output=True, cwd=cwd, env=os.environ | environment
    )
    done.stdout, done.stderr = as_text(done.stdout), as_text(done.stderr)
    return done


def run_cli(*arguments, **settings):
    return run_python("-m", "lexiloom_tui", *arguments, **settings)


def assert_same_ranking(ours, theirs):
    assert [word for word, _ in ours] == [word for word, _ in theirs]
    assert [score for _, score in ours] == pytest.approx([score for _, score in theirs], abs=1e-5)


def invented_novel():
    """Lines of everyday words, in which two people whom no dictionary knows come and go."""
    chance = random.Random(0)
    common = "今天 已经 忽然 看见 门口 山上 朋友 慢慢 回家 吃饭 高兴 天气 问 便 走 笑 道 听 了 在 和 ， 。"
    words = [*common.split() * 8, "靳芜霜", "滕岚雀"]
    return ["".join(chance.choices(words, k=12)) for _ in range(1500)]
