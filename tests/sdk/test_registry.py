import json
import re
from types import SimpleNamespace
from typing import Annotated

import numpy as np
import pytest

import lexiloom as lx
from tests.support import run_cli, run_python

GOOD = """
import re
import lexiloom as lx

class Cut:
    def tokenize(self, text):
        return [lx.Token(found[0], *found.span()) for found in re.finditer("[^,]+", text)]

@lx.hookimpl
def lexiloom_tokenizers():
    return [lx.TokenizerSpec(NAME, "Between commas.", lambda options, resources: Cut())]
"""
BROKEN = {
    "raises": ("raise RuntimeError('no licence')", "RuntimeError: no licence"),
    "exits": ("import sys; sys.exit(3)", "SystemExit"),
    "misspelt": (GOOD.replace("_tokenizers", "_tokenisers"), "unknown hook 'lexiloom_tokenisers'"),
    "future": ("import lexiloom as lx; lx.written_for(2); lx.NewThing", "version 2 of the plugin API"),
    "unmarked": (GOOD.replace("@lx.hookimpl", ""), "announces nothing"),
    "hook_raises": (GOOD, "NameError"),
    "wrong_type": (GOOD.replace("_tokenizers", "_filters").replace("NAME", "'odd'"), "FilterSpec"),
    "usurper": (GOOD.replace("NAME", "'jieba'"), "'jieba' is claimed by jieba and usurper"),
    "twin_a": (GOOD.replace("NAME", "'twin'"), "'twin' is claimed by twin_a and twin_b"),
    "twin_b": (GOOD.replace("NAME", "'twin'"), "'twin' is claimed by twin_a and twin_b"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which those plugins are installed."""
    folder = tmp_path_factory.mktemp("site")
    sources = {"commas": GOOD.replace("NAME", "'commas'")} | {name: source for name, (source, _) in BROKEN.items()}
    for name, source in sources.items():
        (folder / f"{name}.py").write_text(source)
        info = folder / f"{name}-1.0.dist-info"
        info.mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: pkg-{name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[lexiloom]\n{name} = {name}\n")
    return str(folder)


def test_broken_plugins_are_listed_with_their_reasons(site):
    listed = {plugin["name"]: plugin for plugin in json.loads(run_cli("plugins", "--json", PYTHONPATH=site).stdout)}
    for name, (_, reason) in BROKEN.items():
        assert reason in listed[name]["error"]
        assert listed[name]["specs"] == []
    assert all(plugin["error"] is None and plugin["specs"] for name, plugin in listed.items() if name not in BROKEN)
    assert "no licence" in run_cli("plugins", PYTHONPATH=site).stdout


def test_broken_plugins_stop_nothing_else(site):
    done = run_cli("tokenize", "commas | jieba", stdin="北京大学生,a".encode(), PYTHONPATH=site)
    assert done.stdout == "北京 大学生 a\n"


def test_a_model_answers_word_queries_without_its_tokenizers_plugin(site, tmp_path):
    model = tmp_path / "m.loom"
    run_cli(
        "train", "word2vec", "-", "-o", model, "--tokenizer", "commas | lower", stdin=b"a b,c\n" * 9, PYTHONPATH=site
    )
    loaded = lx.load(model)
    assert [word for word, _ in loaded.similar("A B")] == ["c"]
    with pytest.raises(lx.PluginError, match="pkg-commas"):
        loaded.embed(["c"])


@pytest.mark.parametrize(
    "arguments", [["-c", "import lexiloom"], ["-m", "lexiloom_tui", "--help"], ["-m", "lexiloom_tui", "plugins"]]
)
def test_start_up_imports_nothing_heavy(arguments):
    done = run_python("-X", "importtime", *arguments)
    imported = set(re.findall(r"\| +(\w+)$", done.stderr, re.MULTILINE))
    assert done.returncode == 0 and "lazy_loader" in imported
    assert not imported & {"numba", "jieba", "torch", "transformers", "numpy", "textual"}


def registry_with(**hooks):
    registry = lx.Registry()
    registry.discover()
    marked = {f"lexiloom_{name}": lx.hookimpl(lambda specs=specs: specs) for name, specs in hooks.items()}
    registry.register(type("Local", (), marked), "local")
    return registry


class CountOptions(lx.Options, frozen=True):
    scale: Annotated[float, lx.option("Multiplies the counts.", gt=0)] = 1.0


def test_an_embedder_needs_only_the_public_corpus():
    def train(source, options):
        corpus = source.tokenize()
        return corpus.model(corpus.counts[:, None] * options.scale, "counts", options)

    registry = registry_with(embedders=[lx.EmbedderSpec("counts", "Counts.", trainer=lx.Trainer(train, CountOptions))])
    model = lx.train("counts", ["b a a"], scale=np.float32(2), plugins=registry)
    assert (model.words, model.vectors.tolist()) == (["a", "b"], [[4], [2]])
    assert model.training.options == {"scale": 2.0}
    assert "counts" not in lx.registry().trainers()


@pytest.mark.parametrize(
    ("create", "message"),
    [
        (lambda options, resources: __import__("absent_library"), "odd failed: ModuleNotFoundError"),
        (lambda options, resources: object(), "must have a method"),
        (lambda options, resources: SimpleNamespace(tokenize=str.split), r"Token\(text, start, end\)"),
        (lambda options, resources: SimpleNamespace(tokenize=lambda text: [lx.Token("a", 0, 99)]), "within the text"),
    ],
)
def test_a_faulty_stage_is_named(create, message):
    registry = registry_with(tokenizers=[lx.TokenizerSpec("odd", "Odd.", create)])
    with pytest.raises(lx.PluginError, match=message):
        lx.tokenizer("odd", plugins=registry).words("a b")


def test_require():
    tokenizer = lx.tokenizer("char")
    assert lx.require(tokenizer, lx.Cutter) is tokenizer
    with pytest.raises(lx.PluginError, match="ability Rewriter"):
        lx.require(tokenizer, lx.Rewriter)


def test_every_built_in_option_has_help():
    specs = [spec for plugin in lx.registry().plugins for spec in plugin.specs]
    fields = [field for spec in specs for options in spec.option_sets().values() for field in options.fields()]
    assert fields and all(field.help.endswith(".") for field in fields)


def test_a_plugin_registers_from_a_notebook_and_again(registered):
    for suffix in "!?":
        registered(
            lx.FilterSpec("shout", "Shouts.", lambda *_, end=suffix: SimpleNamespace(rewrite=lambda text: text + end))
        )
        assert lx.tokenizer("words | shout").words("hey") == [f"hey{suffix}"]
    with pytest.raises(lx.PluginError, match="claimed"):
        registered(lx.FilterSpec("lower", "Mine.", print))


def test_a_plugin_is_disabled_by_its_name_or_its_packages(site):
    done = run_cli("plugins", "--json", PYTHONPATH=site, LEXILOOM_DISABLE="glove, pkg-raises")
    errors = {plugin["name"]: plugin["error"] for plugin in json.loads(done.stdout)}
    assert errors["glove"] == errors["raises"] == "It is disabled by LEXILOOM_DISABLE." and errors["word2vec"] is None


def test_word_queries_need_no_filters_plugin_either(topic_model, tmp_path, registered):
    registered(lx.FilterSpec("gone", "Gone.", lx.registry().stage("lower").create))
    topic_model.with_tokenizer("words | gone").save(tmp_path / "m.loom")
    assert run_cli("similar", tmp_path / "m.loom", "cat + dog - red", "-k", 1).stdout.split()[0] in (
        "horse",
        "sheep",
        "goat",
    )


def test_asking_for_an_ability_never_trips_over_a_property():
    tokenizer = lx.tokenizer("char")
    with pytest.raises(lx.PluginError):
        assert tokenizer.vocab
    assert lx.find(tokenizer, lx.Encoder) is None
