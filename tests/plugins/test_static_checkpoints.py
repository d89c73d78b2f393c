"""Static checkpoints give the vectors of the libraries that wrote them."""

import json
import shutil

import numpy as np
import pytest
import tokenizers
from model2vec import StaticModel

import lexiloom as lx
from lexiloom import testing
from tests.support import BERT_WORDS

TEXTS = ["Cats dog", "北京 red zebra", "goat", "red " * 40 + "cat"]


def wordpiece():
    made = tokenizers.Tokenizer(
        tokenizers.models.WordPiece({w: at for at, w in enumerate(BERT_WORDS)}, unk_token="[UNK]")
    )
    made.normalizer, made.pre_tokenizer = (
        tokenizers.normalizers.BertNormalizer(),
        tokenizers.pre_tokenizers.BertPreTokenizer(),
    )
    made.post_processor = tokenizers.processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    return made


def unigram():
    pieces = ["<unk>", "▁", "▁red", "▁dog", "▁goat", "北京", *"Catsc"]
    made = tokenizers.Tokenizer(tokenizers.models.Unigram([(piece, -1.0) for piece in pieces], 0))
    made.pre_tokenizer = tokenizers.pre_tokenizers.Metaspace()
    return made


def byte_level():
    made = tokenizers.ByteLevelBPETokenizer()
    made.train_from_iterator(TEXTS, vocab_size=270, show_progress=False)
    return tokenizers.Tokenizer.from_str(made.to_str())


def table(rows, dtype="float32"):
    return (np.random.default_rng(0).normal(size=(rows, 6)) * 30).astype(dtype)


def model2vec(folder, tokenizer=None, dtype="float32", **settings):
    tokenizer = tokenizer or wordpiece()
    vectors = table(4 if "token_mapping" in settings else tokenizer.get_vocab_size(), dtype)
    StaticModel(vectors, tokenizer, **settings).save_pretrained(folder)
    return StaticModel.from_pretrained(folder)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("model2vec")
    model2vec(path, config={"model_type": "model2vec"}, normalize=True)
    return path


@pytest.fixture
def copied(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"normalize": True, "config": {"model_type": "model2vec"}},
        {"dtype": "float16"},
        {"dtype": "int8", "normalize": True},
        {"weights": np.linspace(0.1, 1, len(BERT_WORDS)), "token_mapping": np.arange(len(BERT_WORDS)) % 4},
        {"tokenizer": unigram},
        {"tokenizer": byte_level},
    ],
)
def test_model2vec(tmp_path, settings):
    theirs = model2vec(tmp_path, **settings | {"tokenizer": settings.get("tokenizer", wordpiece)()})
    tolerance = 1e-3 if settings.get("dtype") == "float16" else 1e-5
    np.testing.assert_allclose(lx.load(tmp_path).embed(TEXTS), theirs.encode(TEXTS), rtol=tolerance, atol=1e-5)


def test_sentence_transformers(tmp_path):
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Normalize, StaticEmbedding

    def saved(name, *others, **settings):
        first = StaticEmbedding(wordpiece(), table(len(BERT_WORDS)))
        theirs = SentenceTransformer(modules=[first, *others], device="cpu", **settings)
        theirs.save(str(tmp_path / name), create_model_card=False)
        return theirs

    prompts = {"query": "red ", "document": "blue ", "other": "green "}
    for name, theirs in {
        "plain": saved("plain"),
        "full": saved("full", Normalize(), prompts=prompts, default_prompt_name="other", truncate_dim=4),
    }.items():
        ours = lx.load(tmp_path / name)
        pairs = [(ours, theirs.encode), (ours.for_role("query"), theirs.encode_query)]
        for side, encode in [*pairs, (ours.for_role("document"), theirs.encode_document)]:
            np.testing.assert_allclose(side.embed(TEXTS), encode(TEXTS), rtol=1e-5, atol=1e-5)
    # Earlier releases kept the module in a folder of its own.
    plain, before = tmp_path / "plain", lx.load(tmp_path / "plain").embed(TEXTS)
    (plain / "0_StaticEmbedding").mkdir()
    for name in ("model.safetensors", "tokenizer.json"):
        (plain / name).rename(plain / "0_StaticEmbedding" / name)
    modules = json.loads((plain / "modules.json").read_text())
    (plain / "modules.json").write_text(json.dumps([modules[0] | {"path": "0_StaticEmbedding"}]))
    np.testing.assert_array_equal(lx.load(plain).embed(TEXTS), before)
    saved("dense", Dense(6, 3))
    with pytest.raises(lx.InputError, match="StaticEmbedding, Dense"):
        lx.load(tmp_path / "dense")


def test_an_early_checkpoint_has_no_list_of_modules(folder, copied):
    (copied / "modules.json").unlink()
    np.testing.assert_array_equal(lx.load(copied).embed(TEXTS), lx.load(folder).embed(TEXTS))


def test_a_long_text_is_cut_only_on_request(tmp_path):
    theirs, reports = model2vec(tmp_path, max_length=8), []
    texts = [*TEXTS, "北 zebra " * 5]
    np.testing.assert_allclose(lx.load(tmp_path).embed(texts), theirs.encode(texts, max_length=None), rtol=1e-5)
    cut = lx.embedder(tmp_path, truncate=True).embed(texts, report=reports.append)
    np.testing.assert_allclose(cut[:-1], theirs.encode(TEXTS), rtol=1e-5)
    assert reports[0].notes == ("Cut 2 texts short at 8 tokens.",) and reports[0].unknown_tokens == {"zebra": 6}


@pytest.mark.parametrize("tokenizer", [wordpiece, unigram])
def test_a_text_of_unknown_words_gets_no_vector(tmp_path, tokenizer):
    model2vec(tmp_path, tokenizer())
    with pytest.raises(lx.EmptyTextError):
        lx.load(tmp_path).embed(["red", "한 글"])


def test_search_adds_no_weights_of_its_own(folder):
    ours = lx.load(folder)
    first, second = ours.embed(TEXTS[:2])
    assert lx.TextIndex(ours, TEXTS[:1]).search(TEXTS[1])[0].score == pytest.approx(first @ second, abs=1e-5)


@pytest.mark.parametrize(
    ("file", "damage", "message"),
    [
        ("model.safetensors", lambda data: data[:-9], "cut short"),
        ("model.safetensors", lambda data: data[:-4] + b"\xff" * 4, "NaN"),
        ("tokenizer.json", lambda data: data.replace(b'"goat":9', b'"goat":98'), "fit"),
        ("tokenizer.json", lambda data: data[:-9], "tokenizer.json is damaged"),
        ("modules.json", lambda data: b"{}", "modules.json is damaged"),
    ],
)
def test_damaged_files_are_refused(copied, file, damage, message):
    (copied / file).write_bytes(damage((copied / file).read_bytes()))
    with pytest.raises(lx.InputError, match=message):
        lx.load(copied)


class TestContract(testing.EmbedderContract):
    spec = "static"
    examples = 10

    @pytest.fixture(autouse=True)
    def _checkpoint(self, folder):
        self.folder = folder

    def make(self):
        return lx.load(self.folder)
