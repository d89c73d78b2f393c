"""The network that needs no torch: its kernels, its heads, the files that it reads and its cache."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import safetensors.numpy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax

import lexiloom as lx
from lexiloom.kernels import HAS_INT16_PRODUCT, team
from lexiloom_plugins.bert import packed, panel_cache
from lexiloom_plugins.bert.attention import attend
from lexiloom_plugins.bert.layers import LayerNorm, apply_gelu
from tests.support import BERT_WORDS, run_python

TEXTS = ["cat dog red", "北京 blue", "dog", "red green blue cat dog horse sheep 上海" * 2]
on_x86 = pytest.mark.skipif(not HAS_INT16_PRODUCT, reason="Only x86 CPUs pack their weights.")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """The folder of packed weights, which takes even a tiny model's."""
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(panel_cache, "MIN_BYTES", 1)
    return tmp_path / "cache" / "weights"


def changed_copy(tiny_bert, folder, change):
    shutil.copytree(tiny_bert, folder)
    tensors = safetensors.numpy.load((folder / "model.safetensors").read_bytes())
    safetensors.numpy.save_file(
        {name: change(name, array) for name, array in tensors.items()}, folder / "model.safetensors"
    )
    return folder


@pytest.mark.kernel
@settings(max_examples=50)
@given(st.lists(st.integers(1, 70), min_size=1, max_size=3), st.integers(1, 3), st.sampled_from([1, 8, 26, 33, 64]))
def test_attention_equals_numpy(lengths, heads, size):
    projected = np.random.default_rng(0).normal(0, 2, (sum(lengths), 3 * heads * size)).astype(np.float32)
    attended, offsets = np.empty((len(projected), heads * size), np.float32), lx.row_offsets(lengths)
    for some in (range(1), range(1, heads)):
        attend(projected, offsets, size, some, attended)
    for row, found in zip(np.split(projected, offsets[1:-1]), np.split(attended, offsets[1:-1]), strict=True):
        queries, keys, values = row.reshape(-1, 3, heads, size).transpose(1, 2, 0, 3)
        expected = softmax(queries @ keys.mT / size**0.5, axis=-1) @ values
        np.testing.assert_allclose(found, expected.transpose(1, 0, 2).reshape(found.shape), atol=1e-4)


@pytest.mark.kernel
@pytest.mark.parametrize("dim", [1, 7, 16, 35, 768])
def test_the_norm_and_gelu_equal_numpy(dim):
    weight, bias, *rows = np.random.default_rng(0).normal(30, 2, (7, dim)).astype(np.float32)
    x = np.array(rows)
    expected = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-5) * weight + bias
    np.testing.assert_allclose(LayerNorm(weight, bias, 1e-5)(x), expected, atol=1e-3)
    signs = np.sign(x)
    apply_gelu(signs)
    np.testing.assert_allclose(signs, np.where(x > 0, 0.8413447, -0.1586553), atol=1e-6)


@pytest.mark.parametrize("precision", ["auto", "float32"])
@on_x86
def test_a_vector_depends_on_neither_its_batch_nor_the_threads(precision, tiny_bert, monkeypatch):
    embedder = lx.embedder(tiny_bert, precision=precision)
    alone = [embedder.embed([text])[0] for text in TEXTS]
    others = [f"{first} {second} {third}" for first in BERT_WORDS[-9:] for second in BERT_WORDS[-9:] for third in TEXTS]
    np.testing.assert_array_equal(embedder.embed(others + TEXTS, on_empty="zeros")[-len(TEXTS) :], alone)
    monkeypatch.setattr(team, "_MIN_PRODUCTS", 1)
    monkeypatch.setattr(team, "available_cores", lambda: 3)
    np.testing.assert_array_equal(embedder.embed(TEXTS), alone)


def test_other_cpus_get_the_same_from_numpy(tiny_bert, monkeypatch):
    expected = lx.embedder(tiny_bert, precision="float32").embed(TEXTS)
    monkeypatch.setattr(packed, "HAS_INT16_PRODUCT", False)
    np.testing.assert_allclose(lx.embedder(tiny_bert).embed(TEXTS), expected, atol=1e-5)


def test_neither_torch_nor_transformers_is_imported(tiny_bert):
    code = """
import sys, lexiloom as lx
bert = lx.embedder(sys.argv[1], added=["北京"], device="cpu")
bert.embed(["cat"]), bert.embed_tokens("cat"), bert.input_parts("cat"), bert.fingerprint()
bert.fill_mask("cat [MASK]"), bert.next_sentence("cat", "dog")
print({"torch", "transformers"} & set(sys.modules))
"""
    done = run_python("-c", code, tiny_bert)
    assert done.stdout == "set()\n", done.stderr


@pytest.mark.parametrize("tied", [True, False])
@pytest.mark.parametrize("kind", ["bert", "roberta", "xlm-roberta", "distilbert"])
def test_fill_mask_equals_transformers(kind, tied, tiny_bert, tmp_path):
    import torch
    import transformers

    sizes = {"hidden_size": 18, "intermediate_size": 25, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(BERT_WORDS), pad_token_id=0, tie_word_embeddings=tied, **sizes
    )
    torch.manual_seed(0)
    model = transformers.AutoModelForMaskedLM.from_config(config).eval()
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(tmp_path)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(tiny_bert / name, tmp_path)
    embedder = lx.embedder(tmp_path, precision="float32", layers=[1])
    logits = model(torch.tensor([embedder.tokenizer.encode("cat [MASK] red").ids])).logits[0, 2]
    expected = logits.softmax(-1).sort(descending=True).values.tolist()
    assert [chance for _, chance in embedder.fill_mask("cat [MASK] red", k=999)] == pytest.approx(expected, abs=1e-5)


def test_next_sentence_equals_transformers(tiny_bert):
    import transformers

    inputs = transformers.AutoTokenizer.from_pretrained(tiny_bert)("cat dog", "red", return_tensors="pt")
    logits = transformers.BertForNextSentencePrediction.from_pretrained(tiny_bert)(**inputs).logits[0]
    found = lx.embedder(tiny_bert, precision="float32").next_sentence("cat dog", "red")
    assert found == pytest.approx(logits.softmax(-1)[0].item(), abs=1e-5)


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float64"])
def test_weights_of_other_types_are_widened(dtype, tiny_bert, tmp_path):
    import safetensors.torch
    import torch

    tensors, found = safetensors.torch.load_file(tiny_bert / "model.safetensors"), []
    for stored in (dtype, "float32"):
        folder = shutil.copytree(tiny_bert, tmp_path / stored)
        cast = {name: tensor.to(getattr(torch, dtype)).to(getattr(torch, stored)) for name, tensor in tensors.items()}
        safetensors.torch.save_file(cast, folder / "model.safetensors")
        found.append(lx.embedder(folder).embed(TEXTS))
    np.testing.assert_array_equal(*found)


@pytest.mark.parametrize(
    ("tensor", "damage", "message"),
    [
        ("layer.1.output.dense.weight", lambda array: array[:, 1:].copy(), "do not fit its config.json"),
        ("layer.0.output.LayerNorm.bias", lambda array: array[1:], "do not fit its config.json"),
        ("position_embeddings.weight", lambda array: array[1:], "do not fit its config.json"),
        ("layer.0.attention.self.key.weight", lambda array: array * np.nan, "gives NaN"),
        ("layer.1.intermediate.dense.weight", lambda array: array * np.nan, "gives NaN"),
        ("layer.1.intermediate.dense.weight", lambda array: array.astype(np.int8), "not quantized"),
    ],
)
def test_damaged_weights_are_refused(tensor, damage, message, tiny_bert, tmp_path):
    folder = changed_copy(
        tiny_bert, tmp_path / "model", lambda name, array: damage(array) if name.endswith(tensor) else array
    )
    with pytest.raises(lx.InputError, match=message):
        lx.embedder(folder).embed(TEXTS)


@on_x86
def test_the_cache_is_used_and_a_damaged_file_is_replaced(cache, tiny_bert, monkeypatch):
    with ThreadPoolExecutor(2) as pool:
        expected, second = pool.map(lambda _: lx.embedder(tiny_bert).embed(TEXTS), range(2))
    np.testing.assert_array_equal(second, expected)
    (file,) = cache.iterdir()
    whole = file.read_bytes()
    for damaged in (b"", whole[:-4], whole[:99], whole + bytes(4), whole[:70] + bytes([whole[70] ^ 1]) + whole[71:]):
        file.unlink()
        file.write_bytes(damaged)
        np.testing.assert_array_equal(lx.embedder(tiny_bert).embed(TEXTS), expected)
        assert file.read_bytes() == whole
    monkeypatch.setattr(packed, "pack_linear", None)
    np.testing.assert_array_equal(lx.embedder(tiny_bert).embed(TEXTS), expected)


@on_x86
def test_the_cache_notices_new_weights_of_the_same_size_and_date(cache, tiny_bert, tmp_path):
    old, new = (
        changed_copy(tiny_bert, tmp_path / str(scale), lambda _, array, by=scale: array * by) for scale in (1, 2)
    )
    lx.embedder(old)
    before = (old / "model.safetensors").stat()
    os.utime(shutil.copy(new / "model.safetensors", old), ns=(before.st_atime_ns, before.st_mtime_ns))
    np.testing.assert_array_equal(lx.embedder(old).embed(TEXTS), lx.embedder(new).embed(TEXTS))


@on_x86
def test_the_cache_is_bounded_and_optional(cache, tiny_bert, tmp_path, monkeypatch):
    first = lx.embedder(tiny_bert)
    expected, (oldest,) = first.embed(TEXTS), cache.iterdir()
    os.utime(oldest, (0, 0))
    monkeypatch.setattr(panel_cache, "MAX_BYTES", 2 * oldest.stat().st_size)
    for name in "ab":
        lx.embedder(shutil.copytree(tiny_bert, tmp_path / name))
    assert len(list(cache.iterdir())) == 2 and not oldest.exists()
    np.testing.assert_array_equal(first.embed(TEXTS), expected)

    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "a" / "config.json"))
    np.testing.assert_array_equal(lx.embedder(tiny_bert).embed(TEXTS), expected)


@on_x86
@pytest.mark.parametrize("stage", ["Packing the weights", "Running the model"])
def test_cancelling_leaves_no_partial_file(stage, cache, tiny_bert):
    def cancel(progress):
        if progress.stage == stage:
            raise lx.Cancelled

    with pytest.raises(lx.Cancelled), lx.watch(cancel):
        lx.embedder(tiny_bert).embed(TEXTS)
    assert len(list(cache.iterdir())) == (1 if stage == "Running the model" else 0)


def test_every_activation_of_a_dense_module_equals_torchs():
    import torch

    from lexiloom_plugins.bert.modules import _ACTIVATIONS

    x = np.linspace(-100, 100, 2001, dtype=np.float32)[None]
    for name, activation in _ACTIVATIONS.items():
        expected = getattr(torch.nn, name)()(torch.tensor(x))
        np.testing.assert_allclose(activation(x.copy()), expected, rtol=1e-6, atol=2e-6, err_msg=name)


def test_torch_keeps_to_the_cores_and_is_left_as_it_was(monkeypatch):
    import torch

    from lexiloom.training import devices, limited_threads

    monkeypatch.setattr(devices, "available_cores", lambda: 1)
    before = torch.get_num_threads()
    with limited_threads():
        assert torch.get_num_threads() == 1
    assert torch.get_num_threads() == before
