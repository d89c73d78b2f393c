import json
import pickle
import random
import threading

import numpy as np
import pytest
import torch
import transformers

import lexiloom as lx
from lexiloom_plugins.bert.examples import Examples
from tests.support import BERT_WORDS, run_cli

SMALL = {"dim": 32, "layers": 1, "heads": 2, "max_length": 24}


@pytest.fixture(scope="module")
def sayings():
    chance = random.Random(0)
    return [chance.choice(["天下大势分久必合。", "玄德请孔明出山。", "曹操煮酒论英雄。"]) for _ in range(500)]


@pytest.fixture(scope="module")
def trained(sayings):
    return lx.train("bert", iter(sayings), epochs=30, lr=5e-3, added=["孔明"], **SMALL)


def test_examples_follow_the_paper():
    words = [chr(0x4E00 + number) for number in range(3000)]
    lines = ["".join(words[at : at + 6]) for at in range(0, 3000, 6)]
    tokenizer = lx.train("wordpiece", lines)
    corpus = lx.Source(lines, tokenizer).tokenize()
    examples = Examples(corpus, tokenizer, 0, len(corpus))
    batch = examples.batch([at % 3000 for at in range(0, 12000, 3)], 43, np.random.default_rng(0))
    shown = batch.input_ids[batch.predicted]
    assert batch.predicted.sum() / (40 * 4000) == pytest.approx(0.15, abs=0.002)
    assert (shown == examples.mask).mean() == pytest.approx(0.8, abs=0.01)
    assert (shown == batch.labels).mean() == pytest.approx(0.1, abs=0.01)
    assert batch.labels.min() >= 5 and (shown[shown != examples.mask] >= 5).all()  # Never a special token.

    ids = batch.input_ids.copy()
    ids[batch.predicted] = batch.labels
    rows, second = np.arange(len(ids)), batch.segments.argmax(axis=1)
    assert (ids[:, 0] == 2).all() and (ids[:, -1] == 3).all() and (ids[rows, second - 1] == 3).all()
    assert np.array_equal(ids[rows, second] != ids[rows, second - 2] + 1, batch.is_random)
    assert batch.is_random.mean() == pytest.approx(0.5, abs=0.03)
    assert ((ids[rows, second] - 5) % 6 == 0).all()  # Either kind of B starts a sentence.


def test_it_learns_far_more_than_the_commonest_token(trained):
    measures = trained.training.measures
    assert measures["masked_accuracy"][-1] > 0.8 > 0.25 > measures["commonest_token_accuracy"][0]
    assert trained.fill_mask("玄德请[MASK]出山。")[0][0] == "孔明"
    assert trained.training.losses[-1] < trained.training.losses[0]


def test_its_folder_opens_in_lexiloom_and_in_transformers(trained, tmp_path):
    trained.save(tmp_path / "model")
    text = "玄德请孔明出山。"
    for copy in (lx.load(tmp_path / "model"), pickle.loads(pickle.dumps(trained))):
        np.testing.assert_array_equal(copy.embed([text]), trained.embed([text]))
        assert copy.training == trained.training
    model, outcome = transformers.AutoModelForPreTraining.from_pretrained(tmp_path / "model", output_loading_info=True)
    inputs = transformers.AutoTokenizer.from_pretrained(tmp_path / "model")(text, return_tensors="pt")
    assert not outcome["missing_keys"] and inputs["input_ids"][0].tolist() == trained.tokenizer.encode(text).ids
    expected = model.bert(**inputs).last_hidden_state.mean(1).detach()
    np.testing.assert_allclose(lx.embedder(tmp_path / "model", precision="float32").embed([text]), expected, atol=1e-5)


@pytest.mark.parametrize("fresh", [True, False])
def test_a_resumed_run_equals_an_unbroken_one(fresh, topic_lines, tiny_bert):
    options = {"epochs": 2, **(SMALL if fresh else {"start_from": tiny_bert, "max_length": 24})}
    cancel, state = threading.Event(), torch.get_rng_state()

    def stop(event):
        if event.stage == "Training" and event.done > 0.7 * event.total:
            cancel.set()

    with pytest.raises(lx.Cancelled):
        lx.train("bert", topic_lines[:400], progress=stop, cancel=cancel, **options)
    resumed, unbroken = (lx.train("bert", topic_lines[:400], resume=resume, **options) for resume in (True, False))
    np.testing.assert_array_equal(resumed.embed(["cat dog"]), unbroken.embed(["cat dog"]))
    assert resumed.training == unbroken.training and torch.equal(state, torch.get_rng_state())


def test_the_command_trains_a_checkpoint_further_with_added_tokens(tiny_bert, topic_file, tmp_path):
    arguments = [
        "train",
        "bert",
        topic_file,
        "--start-from",
        tiny_bert,
        "--max-length",
        16,
        "--added",
        "北京",
        "--json",
    ]
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").write_text("mine")
    assert "something else is there" in run_cli(*arguments, "-o", tmp_path / "mine").stderr
    assert json.loads(run_cli(*arguments, "-o", tmp_path / "new").stdout)["embedder"] == "bert"
    assert transformers.AutoModel.from_pretrained(tmp_path / "new").config.vocab_size == len(BERT_WORDS) + 1
    assert lx.load(tmp_path / "new").embed_tokens("北京").tokens == ["北京"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"dim": 30}, "multiple of heads"),
        ({"tokenizer": "jieba"}, "lone wordpiece"),
        ({"lr": 1e4, **SMALL}, "diverged"),
    ],
)
def test_bad_options_are_refused(options, message, sayings):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.train("bert", sayings, epochs=2, **options)


def test_too_little_text_is_refused():
    with pytest.raises(lx.TrainingError, match="200 tokens"):
        lx.train("bert", ["太少"])
