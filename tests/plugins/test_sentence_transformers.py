"""Checkpoints in the layout of sentence-transformers, against that library."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import lexiloom as lx
from lexiloom.bridges.langchain import LexiloomEmbeddings
from tests.support import BERT_WORDS, hub_model

TEXTS = ["Cat dog red", "北京 BLUE cat", "dog", "red green blue cat dog horse sheep 上海"]
PROMPTS = {"query": "goat purple ", "document": "yellow ", "topic": "sheep sheep sheep "}


def save(folder, tiny_bert, pooling="mean", after=(), include_prompt=True, **settings):
    pooler = modules.Pooling(16, pooling, include_prompt=include_prompt)
    listed = [modules.Transformer(str(tiny_bert)), pooler, *after]
    SentenceTransformer(modules=listed, device="cpu", **settings).save(str(folder), create_model_card=False)
    return folder


def change(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


def assert_equals_the_library(folder, texts=TEXTS, **options):
    theirs = SentenceTransformer(str(folder), device="cpu")
    ours = lx.embedder(folder, precision="float32", **options)
    bridge = LexiloomEmbeddings(ours)
    np.testing.assert_allclose(ours.embed(texts), theirs.encode(texts), atol=5e-5)
    np.testing.assert_allclose(bridge.embed_documents(texts), theirs.encode_document(texts), atol=5e-5)
    np.testing.assert_allclose(bridge.embed_query(texts[0]), theirs.encode_query(texts[0]), atol=5e-5)
    return ours, theirs


@pytest.mark.parametrize("include_prompt", [True, False])
def test_every_pooling_mode_with_prompts(include_prompt, tiny_bert, tmp_path):
    modes = modules.Pooling.POOLING_MODES[::-1]
    save(tmp_path, tiny_bert, modes, include_prompt=include_prompt, prompts=PROMPTS, default_prompt_name="topic")
    assert_equals_the_library(tmp_path, [*TEXTS, "cat dog " * 30], truncate=True)


def test_the_older_layout(tiny_bert, tmp_path):
    save(tmp_path, tiny_bert)
    flags = {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True, "word_embedding_dimension": 16}
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps(flags))
    (tmp_path / "sentence_bert_config.json").unlink()
    (tmp_path / "sentence_roberta_config.json").write_text('{"max_seq_length": 6}')
    assert_equals_the_library(tmp_path, truncate=True)


def test_dense_modules_and_truncate_dim(tiny_bert, tmp_path):
    torch.manual_seed(0)
    after = [
        modules.Dense(16, 12),
        modules.LayerNorm(12),
        modules.Dense(12, 10, bias=False, activation_function=torch.nn.Identity(), use_residual=True),
        modules.Normalize(),
    ]
    save(tmp_path, tiny_bert, "cls", after)
    change(tmp_path / "config_sentence_transformers.json", truncate_dim=6)
    ours, theirs = assert_equals_the_library(tmp_path)
    assert ours.dim == 6 and ours.embed_tokens("cat").vectors.shape == (1, 16)
    assert ours.embed(["", "cat"], on_empty="zeros").any(axis=1).tolist() == [False, True]
    unit = lx.embedder(tmp_path, precision="float32", normalize=True).embed(TEXTS)
    np.testing.assert_allclose(unit, theirs.encode(TEXTS, normalize_embeddings=True), atol=5e-5)
    with pytest.raises(lx.OptionError, match="fit only its own"):
        ours.embed(TEXTS, pooling="max")
    (tmp_path / "2_Dense/model.safetensors").touch()
    assert ours.fingerprint() != lx.embedder(tmp_path, precision="float32").fingerprint()


def test_do_lower_case(tiny_bert, tmp_path):
    cased = shutil.copytree(tiny_bert, tmp_path / "cased")
    vocab = {word.replace("goat", "Cat"): at for at, word in enumerate(BERT_WORDS)}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(cased)
    folder = save(tmp_path / "model", cased)
    before = assert_equals_the_library(folder)[0]
    change(folder / "sentence_bert_config.json", do_lower_case=True)
    after = assert_equals_the_library(folder, [*TEXTS, "cát DOG"])[0]
    assert (before.embed_tokens("Cat").tokens, after.embed_tokens("Cat").tokens) == (["Cat"], ["cat"])


def test_a_search_uses_the_prompts(tiny_bert, tmp_path):
    folder = save(tmp_path / "model", tiny_bert, prompts=PROMPTS | {"query": "goat [SEP] "})
    ours, theirs = assert_equals_the_library(folder)
    scores = theirs.similarity(theirs.encode_query(["cat"]), theirs.encode_document(TEXTS))[0].tolist()
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS), encoding="utf-8")
    for hits in (lx.TextIndex(ours, TEXTS).search("cat"), lx.search(ours, "cat", tmp_path / "texts.txt")):
        assert {hit.text: hit.score for hit in hits} == pytest.approx(dict(zip(TEXTS, scores, strict=True)), abs=1e-4)

    query = ours.for_role("query")
    assert pickle.loads(pickle.dumps(query)).fingerprint() == query.fingerprint() != ours.fingerprint()
    change(folder / "config_sentence_transformers.json", prompts={"document": "red "})
    assert not lx.TextIndex(lx.embedder(folder, precision="float32"), TEXTS, store=True).reused


def test_each_window_gets_the_prompt_and_a_prompt_alone_is_no_text(tiny_bert):
    prompted, plain = (lx.embedder(tiny_bert, precision="float32", prompt=prompt) for prompt in ("goat ", None))
    halves = plain.embed(["goat " + "cat " * 20, "goat " + "red " * 20])
    np.testing.assert_allclose(prompted.embed(["cat " * 20 + "red " * 20])[0], halves.mean(0), atol=1e-5)
    with pytest.raises(lx.EmptyTextError):
        prompted.embed(["龘"])
    with pytest.raises(lx.OptionError, match="no room"):
        lx.embedder(tiny_bert, query_prompt="cat " * 30)


def test_the_options_give_e5_its_prompts():
    name, texts = hub_model("intfloat/e5-small-v2"), ["How tall is Everest?", "It is 8,849 m high."]
    theirs = SentenceTransformer(name, device="cpu")
    bridge = LexiloomEmbeddings(lx.embedder(name, precision="float32", prompt="passage: ", query_prompt="query: "))
    np.testing.assert_allclose(bridge.embed_documents(texts), theirs.encode(texts, prompt="passage: "), atol=1e-5)
    np.testing.assert_allclose(bridge.embed_query(texts[0]), theirs.encode(texts[0], prompt="query: "), atol=1e-5)


@pytest.mark.parametrize(
    ("file", "changes", "message"),
    [
        ("sentence_bert_config.json", {"modality_config": {"text": {}, "message": {}}}, "a chat template"),
        ("sentence_bert_config.json", {"tokenizer_args": {"add_prefix_space": True}}, "tokenizer_args"),
        ("1_Pooling/config.json", {"pooling_mode": "attention"}, "attention pooling"),
        ("2_Dense/config.json", {"activation_function": "own.Tanh"}, "a Dense module"),
        ("config_sentence_transformers.json", {"default_prompt_name": "other"}, "default prompt"),
        ("config_sentence_transformers.json", {"prompts": ["query"]}, "damaged"),
    ],
)
def test_what_we_cannot_follow_is_refused(file, changes, message, tiny_bert, tmp_path):
    change(save(tmp_path, tiny_bert, after=[modules.Dense(16, 4)]) / file, **changes)
    with pytest.raises(lx.InputError, match=message):
        lx.embedder(tmp_path)
