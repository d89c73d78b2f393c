import json
import os
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st

import lexiloom as lx
from tests.support import BERT_WORDS, hub_model, run_cli, run_python, shared

TEXTS = ["cat dog red", "北京 blue", "dog", "red green blue cat dog horse sheep 上海"]
ZH, MINI = "google-bert/bert-base-chinese", "sentence-transformers/all-MiniLM-L6-v2"
ROBERTA = "FacebookAI/roberta-base"  # A few of its activations are hundreds of times the size of the rest.


def cosines(first, second):
    return np.einsum("ij,ij->i", lx.unit(np.asarray(first)).astype(float), lx.unit(np.asarray(second)))


def reference(folder, text, pair=None):
    """Every layer's vectors, from transformers alone."""
    inputs = transformers.AutoTokenizer.from_pretrained(folder)(text, pair, return_tensors="pt")
    with torch.inference_mode():
        layers = transformers.AutoModel.from_pretrained(folder)(**inputs, output_hidden_states=True).hidden_states
    return np.stack([layer[0].numpy() for layer in layers])


def exact(model, **options):
    return lx.embedder(model, precision="float32", **options)


@pytest.fixture(scope="module")
def chinese():
    hub_model(ZH)
    return lx.embedder("bert")


@pytest.mark.parametrize("pooling", ["mean", "cls", "max"])
@pytest.mark.parametrize(("layers", "weights"), [([-1], []), ([0], []), ([1, 2], [3, 1])])
def test_pooling_and_layers_equal_transformers(tiny_bert, pooling, layers, weights):
    ours = exact(tiny_bert, pooling=pooling, layers=layers, weights=weights).embed(TEXTS)
    for text, vector in zip(TEXTS, ours, strict=True):
        mixed = np.average(reference(tiny_bert, text)[layers], 0, weights or None)
        expected = {"mean": mixed.mean(0), "cls": mixed[0], "max": mixed.max(0)}[pooling]
        np.testing.assert_allclose(vector, expected, atol=2e-5)


def test_token_vectors_of_a_pair_equal_transformers(tiny_bert):
    embedder = exact(tiny_bert)
    found, layers = embedder.embed_tokens("Cats 北京", "red"), reference(tiny_bert, "Cats 北京", "red")
    assert (found.tokens, found.segments) == (["cat", "##s", "北", "京", "red"], [0, 0, 0, 0, 1])
    assert found.offsets == [(0, 3), (3, 4), (5, 6), (6, 7), (0, 3)]
    np.testing.assert_allclose(found.vectors, layers[-1][[1, 2, 3, 4, 6]], atol=2e-5)

    words = embedder.embed_tokens("Cats 北京", "red", words="jieba")
    assert (words.tokens, words.offsets) == (["Cats", "北京", "red"], [(0, 4), (5, 7), (0, 3)])
    np.testing.assert_allclose(words.vectors[1], found.vectors[2:4].mean(0), atol=1e-6)

    parts = embedder.input_parts("Cats 北京", "red")
    assert (parts.tokens[0], parts.segments) == ("[CLS]", [0] * 6 + [1] * 2)
    summed = torch.tensor(parts.token + parts.segment + parts.position)
    np.testing.assert_allclose(torch.nn.functional.layer_norm(summed, [16], eps=1e-12), layers[0], atol=2e-5)


def test_long_texts_go_through_windows(tiny_bert):
    start, embedder = "cat dog " * 40, exact(tiny_bert)
    first, second = embedder.embed([start + "red", start + "blue"])
    assert not np.allclose(first, second, atol=1e-4)
    assert len(embedder.embed_tokens(start + "red")) == 81
    halves = embedder.embed(["cat " * 20, "red " * 20])
    np.testing.assert_allclose(embedder.embed(["cat " * 20 + "red " * 20])[0], halves.mean(0), atol=1e-5)

    reports = []
    first, second = exact(tiny_bert, truncate=True).embed([start + "red", start + "blue"], report=reports.append)
    assert np.array_equal(first, second) and reports[0].notes == ("Cut 2 texts short at 32 tokens.",)
    with pytest.raises(lx.InputError, match="has 84 tokens"):
        embedder.next_sentence(start, "red")


def test_special_tokens_in_a_text_are_plain_text(tiny_bert):
    embedder = exact(tiny_bert)
    assert "[SEP]" not in embedder.embed_tokens("cat [SEP] dog").tokens
    np.testing.assert_array_equal(*embedder.embed(["cat [SEP] dog", "cat [ sep ] dog"]))


def test_unknown_text_is_never_a_silent_vector(tiny_bert):
    embedder, reports = lx.embedder(tiny_bert), []
    with pytest.raises(lx.EmptyTextError, match="Row 1"):
        embedder.embed(["cat", "zebra 龘"])
    vectors = embedder.embed(["cat zebra", "龘", ""], on_empty="zeros", report=reports.append)
    assert vectors.any(axis=1).tolist() == [True, False, False]
    assert (reports[0].empty_rows, reports[0].unknown_tokens) == ((1, 2), {"zebra": 1, "龘": 1})


def test_added_tokens_get_rows(tiny_bert):
    plain, added = exact(tiny_bert), exact(tiny_bert, added=["北京"])
    parts = added.input_parts("北京")
    assert parts.tokens == ["[CLS]", "北京", "[SEP]"]
    np.testing.assert_allclose(parts.token[1], plain.input_parts("北京").token[1:3].mean(0))
    assert added.embed(["北京 cat"]).any() and len(added.fill_mask("北京 [MASK]", k=999)) == len(BERT_WORDS)


def test_a_later_word_changes_an_earlier_one_under_bert_and_not_under_gpt(tiny_bert):
    def change(embedder, *texts):
        first, second = (embedder.embed_tokens(text).vectors[1] for text in texts)
        return np.abs(first - second).max()

    gpt = lx.embedder(lx.spec_of("gpt", {"model": hub_model("distilbert/distilgpt2")}))
    assert change(exact(tiny_bert), "cat dog red", "cat dog blue") > 1e-2
    assert change(gpt, "the bank of the river", "the bank holds my money") < 1e-4
    np.testing.assert_allclose(
        gpt.embed(["a b c d", "the end"])[1], reference("distilbert/distilgpt2", "the end")[-1].mean(0), atol=1e-3
    )
    with pytest.raises(lx.OptionError, match="pooling must be"):
        gpt.embed(["a"], pooling="cls")
    with pytest.raises(lx.InputError, match="no fill-mask head"):
        gpt.fill_mask("a [MASK]")


def test_the_heads_of_bert_base_chinese(chinese):
    (token, chance), *_ = chinese.fill_mask("北京是[MASK]国的首都。")
    assert (token, chance) == ("中", pytest.approx(0.97, abs=0.01))
    assert chinese.next_sentence("今天天气很好。", "我们去公园散步吧。") == pytest.approx(0.999, abs=0.002)
    assert chinese.next_sentence("今天天气很好。", "二次方程有两个根。") == pytest.approx(0.07, abs=0.02)
    assert [ranking[0][0] for ranking in chinese.fill_masks("北京是[mask]国的首[MASK]。")] == ["中", "都"]
    for text, message in [("没有", "no \\[MASK\\]"), ("[MASK][MASK]", "fill_masks")]:
        with pytest.raises(lx.InputError, match=message):
            chinese.fill_mask(text)


def test_capitals_are_folded_for_a_vocabulary_without_them(chinese):
    assert cosines(*chinese.embed(["我用iPhone", "我用Android"])[:, None]) < 0.99


def test_senses_part_under_bert_and_not_under_a_static_model(chinese, topic_model):
    sentences = ["我每天吃一个苹果。", "树上的苹果熟了。", "苹果发布了新款手机。", "苹果的股价上涨了。"]
    matrix = lx.senses(chinese, "苹果", sentences)
    assert min(matrix[0, 1], matrix[2, 3]) > matrix[:2, 2:].max()
    np.testing.assert_allclose(lx.senses(topic_model, "cat", ["a cat", "Cat food"]), 1, atol=1e-6)
    with pytest.raises(lx.InputError, match="does not have the word"):
        lx.senses(topic_model, "cat", ["a cat", "concatenate"])


@pytest.mark.parametrize(
    ("name", "file"), [(ZH, "stsb-zh-dev.csv"), (MINI, "stsb-en-dev.csv"), (ROBERTA, "stsb-en-dev.csv")]
)
def test_the_default_precision_stays_within_0_99999(name, file):
    texts = list(lx.read_rows(shared(f"eval/sts/{file}"), column=0))[::50]
    texts += [" ".join(texts), texts[0][:1], "1"]
    assert cosines(lx.embedder(hub_model(name)).embed(texts), exact(name).embed(texts)).min() >= 0.99999


def test_minilm_pools_as_sentence_transformers_does():
    from sentence_transformers import SentenceTransformer

    texts = ["The bank raised its rates.", "Ünïcode and CAPITALS", "word " * 300]
    expected = SentenceTransformer(hub_model(MINI), device="cpu").encode(texts)
    embedder = exact(MINI, truncate=True)
    np.testing.assert_allclose(embedder.embed(texts), expected, atol=1e-5)
    for ask in (lambda: embedder.fill_mask("a [MASK]"), lambda: embedder.next_sentence("a", "b")):
        with pytest.raises(lx.InputError, match="head: its weights lack"):
            ask()


def test_a_checkpoint_that_cannot_be_used_faithfully_is_refused(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    modules = [{"type": f"sentence_transformers.models.{name}", "path": name} for name in ("Transformer", "Dense")]
    (folder / "modules.json").write_text(json.dumps(modules))
    with pytest.raises(lx.InputError, match="the modules Transformer, Dense"):
        lx.load(folder)
    assert lx.embedder(folder, pooling="mean").dim == 16

    (folder / "modules.json").unlink()
    weights = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    safetensors.torch.save_file(
        {k: v for k, v in weights.items() if "layer.1.output" not in k}, folder / "model.safetensors"
    )
    with pytest.raises(lx.InputError, match=r"lack encoder\.layer\.1\.output"):
        lx.load(folder)


def test_a_checkpoints_own_code_never_runs(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    config |= {"model_type": "custom", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(lx.InputError, match="code of its own"):
        lx.load(folder)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [({"layers": 3}, "no layer 3"), ({"device": "abacus"}, "cannot be used"), ({"max_length": 99}, "at most 32")],
)
def test_bad_options_are_refused(tiny_bert, options, message):
    with pytest.raises(lx.OptionError, match=message):
        lx.embedder(tiny_bert, **options)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 90), max_size=8))
def test_every_token_has_one_vector_however_texts_are_batched(tiny_bert, lengths):
    texts, embedder = ["cat " * length for length in lengths], exact(tiny_bert)
    for text, found in zip(texts, embedder.embed_tokens_batch(texts), strict=True):
        np.testing.assert_allclose(found.vectors, embedder.embed_tokens(text).vectors, atol=1e-4)
    assert list(map(len, embedder.embed_tokens_batch(texts))) == lengths


def test_the_commands_take_a_checkpoint(tiny_bert, tmp_path):
    (tmp_path / "words.txt").write_text("cat\ndog\nred\nblue\nzebra\n")
    (tmp_path / "analogy.txt").write_text(": one\ncat dog red blue\n")
    (tmp_path / "tags.conll").write_text("cat\tB-X\nred\tO\n\n" * 10)
    spec, embedder = (
        lx.spec_of("bert", {"model": str(tiny_bert), "pooling": "max"}),
        lx.embedder(tiny_bert, pooling="max"),
    )

    def run(*arguments):
        done = run_cli(*arguments, "--json", cwd=tmp_path)
        assert done.returncode == 0 and "Loading weights" not in done.stderr, done.stderr
        return json.loads(done.stdout)

    assert run("embed", spec, "-i", "words.txt", "-o", "out.npy")["empty_rows"] == [4]
    np.testing.assert_allclose(np.load(tmp_path / "out.npy")[:1], embedder.embed(["cat"]), atol=0.05)
    assert run("search", tiny_bert, "dog", "-i", "words.txt")[0]["text"] == "dog"
    assert {hit["word"] for hit in run("similar", spec, "horse", "--words", "words.txt")} == {
        "cat",
        "dog",
        "red",
        "blue",
    }
    assert [score["score"] for score in run("eval", spec, "analogy.txt", "tags.conll")] == [1.0, 1.0]
    assert len(run("plot", spec, "cat", "dog", "red", "-o", "map.svg")["points"]) == 3
    assert run("fill", spec, "cat [MASK]")[0]["token"] == embedder.fill_mask("cat [MASK]")[0][0]
    assert "--words FILE" in run_cli("analogy", spec, "cat", "dog", "red").stderr


def test_without_the_extra_bert_runs_and_the_rest_gives_advice(tiny_bert, tmp_path):
    def run(*arguments):
        hide = "import sys; sys.modules['torch'] = None; from lexiloom_tui.start import main; main()"
        return run_python("-c", hide, *arguments, COLUMNS="200")

    advice = 'pip install ".[bert]"'
    assert run("plugins").stdout.count("bert extra") == 1
    filled = json.loads(run("fill", tiny_bert, "cat [MASK]", "--json").stdout)
    assert filled[0]["token"] == lx.embedder(tiny_bert).fill_mask("cat [MASK]")[0][0]
    assert advice in run("fill", lx.spec_of("bert", {"model": str(tiny_bert), "device": "cuda"}), "[MASK]").stderr
    (tmp_path / "corpus.txt").write_text("cat dog")
    assert advice in run("train", "bert", tmp_path / "corpus.txt", "-o", tmp_path / "out").stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_it_survives_a_fork(tiny_bert):
    code = f"""
import multiprocessing, lexiloom as lx
embedder = lx.embedder({str(tiny_bert)!r})
texts = [f"cat {{'dog ' * n}}" for n in range(300)]
def total(_): return float(embedder.embed(texts).sum())
here = total(0)
with multiprocessing.get_context("fork").Pool(1) as pool: print(abs(pool.apply(total, [0]) - here) < 1)
"""
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=120).stdout == "True\n"


def test_the_fingerprint_follows_the_weights_and_the_options(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    first = lx.embedder(folder)
    assert (
        first.fingerprint() == pickle.loads(pickle.dumps(first)).fingerprint() != first.pooled_by("max").fingerprint()
    )
    os.utime(folder / "model.safetensors")
    assert first.fingerprint() != lx.embedder(folder).fingerprint()
