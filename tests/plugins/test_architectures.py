"""A tiny random checkpoint of each common architecture, against transformers."""

import json
import os
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

import lexiloom as lx
from lexiloom_plugins.bert.padded import IGNORE_PADDING
from tests.support import BERT_WORDS

TEXTS = ["cat dog red", "北京 blue", "dog", "red green blue cat dog horse sheep 上海"]
SIZES = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 24}
GROUPED = {"num_key_value_heads": 1, "head_dim": 8}
T5 = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 2}
PARTICULAR = {
    **dict.fromkeys(["llama", "mistral", "qwen2", "qwen3", "gemma", "gemma2", "gemma3_text"], GROUPED),
    **{kind: {"embedding_size": 8} for kind in ["albert", "electra", "convbert"]},
    "deberta-v2": {"relative_attention": True, "pos_att_type": ["p2c", "c2p"], "conv_kernel_size": 3},
    "distilbert": {"hidden_dim": 24},
    "gpt_neo": {"attention_types": [[["global", "local"], 1]], "window_size": 4},
    "modernbert": {"local_attention": 4, "cls_token_id": 2, "sep_token_id": 3},
    "opt": {"ffn_dim": 24, "word_embed_proj_dim": 16},
}


def save_random(kind, folder, tiny_bert):
    common = {"vocab_size": len(BERT_WORDS), "pad_token_id": 0, "bos_token_id": 2, "eos_token_id": 3}
    if kind in ("t5", "mt5"):
        build, sizes = transformers.AutoModelForTextEncoding, T5
    else:
        build, sizes = transformers.AutoModel, SIZES | {"max_position_embeddings": 20} | PARTICULAR.get(kind, {})
    torch.manual_seed(0)
    model = build.from_config(transformers.AutoConfig.for_model(kind, **common, **sizes)).eval()
    for parameter in model.parameters():  # Norms and biases too, so that leaving one out shows.
        parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)
    for name in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copy(tiny_bert / name, folder)
    return model


def expected(model, embedder, texts):
    ids = [torch.tensor([embedder.tokenizer.encode(text).ids]) for text in texts]
    return [model(input_ids=some).last_hidden_state[0].mean(0).detach() for some in ids]


def change_config(folder, **changes):
    (folder / "config.json").write_text(json.dumps(json.loads((folder / "config.json").read_text()) | changes))


@pytest.mark.parametrize("kind", [*sorted(IGNORE_PADDING), "convbert", "fnet"])
def test_a_batch_equals_transformers_on_each_text(kind, tiny_bert, tmp_path):
    model = save_random(kind, tmp_path, tiny_bert)
    embedder = lx.embedder(tmp_path, precision="float32")
    np.testing.assert_allclose(embedder.embed(TEXTS), expected(model, embedder, TEXTS), atol=5e-5)
    assert len(embedder.embed_tokens("cat " * 50)) == 50
    assert embedder.embed(["cat " * (embedder.checkpoint.positions - 2)]).any()


def test_gemma_keeps_its_input_scale_with_added_tokens(tiny_bert, tmp_path):
    model = save_random("gemma3_text", tmp_path, tiny_bert)
    embedder = lx.embedder(tmp_path, added=["北京"])
    np.testing.assert_allclose(embedder.embed(TEXTS[:1]), expected(model, embedder, TEXTS[:1]), atol=5e-5)
    rows = model.get_input_embeddings()(torch.tensor([BERT_WORDS.index(character) for character in "北京"]))
    np.testing.assert_allclose(embedder.input_parts("北京").token[1], rows.mean(0).detach(), atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"position_embedding_type": "relative_key"}, "relative_key"),
        ({"position_embedding_type": "relative_key_query", "model_type": "electra"}, "relative_key_query"),
        ({"position_embedding_type": "alibi"}, "alibi"),
        ({"quantization_config": {"load_in_8bit": True}}, "quantized"),
        ({"model_type": "bart", "is_encoder_decoder": True}, "not like BERT or GPT"),
        ({"model_type": "roformer"}, "code of its own"),
    ],
)
def test_what_would_run_wrongly_is_refused(changes, message, tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    change_config(folder, **changes)
    (folder / "tokenizer_config.json").unlink()
    with pytest.raises(lx.InputError, match=message):
        lx.embedder(folder)


def to_pickle(folder, **saving):
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    (folder / "model.safetensors").unlink()
    torch.save(tensors, folder / "pytorch_model.bin", **saving)


def test_torchs_format_from_before_version_1_6_is_named(tiny_bert, tmp_path):
    to_pickle(shutil.copytree(tiny_bert, tmp_path / "model"), _use_new_zipfile_serialization=False)
    with pytest.raises(lx.InputError, match="save it again, as safetensors"):
        lx.embedder(tmp_path / "model")


def test_a_pytorch_model_bin_gives_the_same(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    to_pickle(folder)
    ours, original = lx.embedder(folder), lx.embedder(tiny_bert)
    np.testing.assert_array_equal(ours.embed(TEXTS), original.embed(TEXTS))
    assert ours.fill_mask("cat [MASK]", 1)[0] == pytest.approx(original.fill_mask("cat [MASK]", 1)[0])


def test_a_pickle_that_is_damaged_or_holds_code_is_refused(tiny_bert, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    folder = shutil.copytree(tiny_bert, tmp_path / "model")
    to_pickle(folder)
    file = folder / "pytorch_model.bin"
    file.write_bytes(file.read_bytes()[:5000])
    with pytest.raises(lx.InputError, match="damaged"):
        lx.embedder(folder)
    torch.save({"weight": MakesFolder()}, file)
    with pytest.raises(lx.InputError, match="runs no code"):
        lx.embedder(folder)
    assert not (tmp_path / "ran").exists()
