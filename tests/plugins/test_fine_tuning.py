"""`lx.fit("bert", ...)` on tiny random checkpoints, against a plain loop over transformers."""

import json
import pickle
import random
import shutil
import threading
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import torch
import transformers
from typer.testing import CliRunner

import lexiloom as lx
from lexiloom_plugins.bert.tuning import defaults, fitting
from lexiloom_plugins.bert.tuning.heads import HEADS
from lexiloom_plugins.bert.tuning.network import PackedForward
from lexiloom_tui.cli import build
from tests.plugins.tuned import OUTPUTS, inputs_for, save_tuned
from tests.support import BERT_WORDS, TOPICS

TEXTS = ["cat dog red", "dog", "red green blue cat dog horse sheep cat cat dog red", "blue cats"]
SECONDS = ["red", "dog dog horse", "blue", "cat blue"]
QUICK = {"lr": 3e-3, "held_back": 0}


def examples_and_inputs(task, model, folder):
    """The same four examples, as `lx.fit` takes them and as transformers does."""
    if task == "tagging":
        inputs = inputs_for(model, folder, TEXTS)
        targets = [
            [lx.Entity("cat dog", "x", 0, 7)],
            [],
            [lx.Entity("green", "y", 4, 9)],
            [lx.Entity("cats", "y", 5, 9)],
        ]
        labels = torch.where(inputs["input_ids"] > 4, 0, -100)
        labels[0, 1], labels[0, 2], labels[2, 2], labels[3, 2], labels[3, 3] = 1, 2, 3, 3, -100
        return {"data": TEXTS, "labels": targets}, {**inputs, "labels": labels}
    if task == "answering":  # Of one length, since transformers lets padding into this softmax.
        contexts = ["cat dog red", "dog blue red", "red green blue", "blue cat cat"]
        targets = [[lx.Answer("dog red", 4, 11)], [lx.Answer("dog", 0, 3)], [], [lx.Answer("cat", 9, 12)]]
        places = {"start_positions": torch.tensor([4, 3, 0, 5]), "end_positions": torch.tensor([5, 3, 0, 5])}
        inputs = inputs_for(model, folder, ["horse"] * 4, contexts)
        return {"data": contexts, "pairs": ["horse"] * 4, "labels": targets}, {**inputs, **places}
    if task == "choice":
        inputs = inputs_for(model, folder, [text for text in TEXTS for _ in SECONDS], SECONDS * 4)
        inputs = {name: tensor.view(4, 4, -1) for name, tensor in inputs.items()}
        targets = [0, 2, 1, 2]
        return {"data": TEXTS, "pairs": [SECONDS] * 4, "labels": targets}, {**inputs, "labels": torch.tensor(targets)}
    targets, labels = {
        "classification": (["a", "c", "b", "a"], [0, 2, 1, 0]),
        "multilabel": ([["a", "b"], ["c"], ["b"], ["a", "c"]], [[1.0, 1, 0], [0, 0, 1], [0, 1, 0], [1, 0, 1]]),
        "regression": ([1.0, -1, -1, 1], [1.0, -1, -1, 1]),
    }[task]
    inputs = inputs_for(model, folder, TEXTS, SECONDS)
    return {"data": TEXTS, "pairs": SECONDS, "labels": targets}, {**inputs, "labels": torch.tensor(labels)}


@pytest.mark.parametrize(
    ("kind", "task"),
    [
        *(("bert", task) for task in HEADS),
        *((kind, task) for kind in ("distilbert", "roberta", "electra") for task in ("classification", "choice")),
        ("distilbert", "answering"),
        ("electra", "tagging"),
    ],
)
def test_tuning_takes_the_steps_of_a_plain_loop(kind, task, tiny_bert, tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "_PART_TOKENS", 25)
    model = save_tuned(kind, task, tmp_path / "start", tiny_bert)
    examples, inputs = examples_and_inputs(task, model, tiny_bert)
    ours = lx.fit(
        "bert", **examples, task=task, start_from=tmp_path / "start", epochs=3, output=tmp_path / "out", **QUICK
    )

    groups = [[each for each in model.parameters() if (each.ndim > 1) == decays] for decays in (True, False)]
    optimizer, losses = torch.optim.AdamW([{"params": groups[0]}, {"params": groups[1], "weight_decay": 0}]), []
    for step in range(3):
        loss = model(**inputs).loss
        loss.backward()
        losses.append(loss.item())
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = QUICK["lr"] * (1 - (step + 0.5) / 3) / 0.9
        optimizer.step()
        optimizer.zero_grad()
    assert ours.training.losses == pytest.approx(losses, abs=5e-4)
    tuned = getattr(transformers, HEADS[task].auto_class).from_pretrained(tmp_path / "out")
    assert tuned(**inputs).loss.item() == pytest.approx(model(**inputs).loss.item(), abs=5e-4)


@pytest.mark.parametrize("kind", ["bert", "distilbert", "roberta"])
@pytest.mark.parametrize("task", ["classification", "tagging", "answering"])
def test_dropout_falls_where_it_does_in_transformers(kind, task, tiny_bert, tmp_path, monkeypatch):
    names = ["hidden_dropout_prob", "dropout", "attention_probs_dropout_prob", "attention_dropout", "qa_dropout"]
    rates = {name: 0.1 + at / 100 for at, name in enumerate([*names, "seq_classif_dropout", "classifier_dropout"])}
    model, ours, theirs = save_tuned(kind, task, tmp_path, tiny_bert, **rates), [], []
    model.set_attn_implementation("eager")
    examples, inputs = examples_and_inputs(task, model, tiny_bert)
    with monkeypatch.context() as patch:
        patch.setattr(torch.nn.functional, "dropout", lambda x, p, *_, **__: theirs.append(p) or x)
        model.train()(**inputs)
    dropout = PackedForward._dropout
    kept = dropout(SimpleNamespace(_random=np.random.PCG64(0)), torch.ones(100_001), 0.1)
    assert (kept.mean().item(), (kept == 0).float().mean().item()) == pytest.approx((1, 0.1), abs=0.005)
    monkeypatch.setattr(PackedForward, "_dropout", lambda self, x, rate: ours.append(rate) or dropout(self, x, rate))
    lx.fit("bert", **examples, start_from=tmp_path, epochs=1, **QUICK)
    assert list(filter(None, ours)) == theirs


@pytest.fixture(scope="module")
def learner(tiny_bert, tmp_path_factory):
    """Like bert-base-chinese, it has no capitals and is set not to fold them."""
    folder = tmp_path_factory.mktemp("learner")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(BERT_WORDS), max_position_embeddings=24, **sizes)
    transformers.BertModel(config).save_pretrained(folder)
    vocab = {word: at for at, word in enumerate(BERT_WORDS)}
    transformers.BertTokenizer(vocab=vocab, do_lower_case=False).save_pretrained(folder)
    return folder


def topic_texts(count):
    chance = random.Random(0)
    return [" ".join(chance.choices(TOPICS[row % 2], k=chance.randint(3, 9))) for row in range(count)]


def test_the_command_makes_a_folder_that_lexiloom_and_transformers_open(learner, tmp_path):
    rows = [f"{text.upper()},{'animal' if row % 2 == 0 else 'colour'}" for row, text in enumerate(topic_texts(120))]
    (tmp_path / "train.csv").write_text("\n".join(["review,kind", *rows]))
    out = tmp_path / "out"
    command = ["fit", "bert", tmp_path / "train.csv", "-o", out, "--start-from", learner, "--lr", 3e-3, "--epochs", 5]
    done = CliRunner().invoke(build(), list(map(str, command)), catch_exceptions=False)
    assert "accuracy 1.000" in done.stdout, done.stderr
    loaded = lx.load(out)
    assert (loaded.labels, loaded.predict(["CAT DOG HORSE", "red blue red"])) == (["animal", "colour"],) * 2
    assert loaded.training.measures["accuracy"] == [1.0] and loaded.training.options["column"] == "review"
    assert "accuracy 1.000" in loaded.report.notes[-1]
    [theirs] = transformers.pipeline("text-classification", str(out))("CAT red HORSE")
    assert loaded.top_labels(["CAT red HORSE"], k=1) == [[(theirs["label"], pytest.approx(theirs["score"], abs=1e-3))]]
    assert lx.embedder(out).embed(["cat"]).shape == (1, 32)
    with pytest.raises(lx.OptionError, match="takes single texts"):
        loaded.predict(["cat"], ["dog"])


def test_scores_come_back_on_their_own_scale_and_a_seed_repeats_a_run(learner, tmp_path):
    texts, state = topic_texts(48), torch.get_rng_state()
    settings = {"labels": [5000.0, 9000.0] * 24, "task": "regression", "start_from": learner, "epochs": 12, **QUICK}
    first, second = (lx.fit("bert", texts, **settings) for _ in range(2))
    assert first.predict(texts[:2]) == pytest.approx([5000, 9000], abs=500)
    assert first.predict(texts) == second.predict(texts) == pickle.loads(pickle.dumps(first)).predict(texts)
    assert torch.equal(state, torch.get_rng_state())
    first.save(tmp_path)
    further = lx.fit("bert", texts, **settings | {"start_from": tmp_path, "epochs": 1, "lr": 1e-6}, output=tmp_path)
    assert further.predict(texts) == pytest.approx(first.predict(texts), abs=5)


def test_a_score_far_from_the_others_is_not_taken_for_divergence(learner):
    likes = [1e6, *range(127)]
    tuned = lx.fit("bert", ["cat"] * 128, labels=likes, task="regression", start_from=learner, epochs=1, batch_size=1)
    assert tuned.training.losses == pytest.approx([1], abs=0.1)


def test_the_end_of_a_long_text_is_learned_from(learner):
    texts = [f"{'北' * length} {word}" for length in range(30, 46) for word in ("cat cat", "red red")]
    tuned = lx.fit("bert", texts, labels=["a", "b"] * 16, start_from=learner, epochs=20, **QUICK)
    assert tuned.predict(texts) == ["a", "b"] * 16
    cut = lx.fit("bert", texts, labels=["a", "b"] * 16, start_from=learner, epochs=2, truncate=True, **QUICK)
    assert "Cut texts short to fit a window of 24 tokens, 32 in all." in cut.report.notes
    assert any("hardly fell" in note for note in cut.report.notes)


def test_entities_are_spans_of_the_original_text_past_the_first_window(learner, tmp_path):
    chance = random.Random(0)
    units = ["北 B-city\n京 I-city", "cats B-animal", "red O", "blue O", "深 O"]
    (tmp_path / "train.conll").write_text("\n\n".join("\n".join(chance.choices(units, k=30)) for _ in range(32)))
    tagger = lx.fit("bert", tmp_path / "train.conll", start_from=learner, epochs=8, **QUICK)
    found = tagger.predict(["red  " * 40 + "深北京深 CATS"])[0]
    assert tagger.labels == ["animal", "city"]
    assert [entity[:4] for entity in found] == [("北京", "city", 201, 203), ("CATS", "animal", 205, 209)]


def test_chinese_answers_are_found_in_long_contexts_or_withheld(learner, tmp_path):
    chance, paragraphs = random.Random(0), []
    for row in range(48):
        before, after = ("".join(chance.choices("广州深圳杭", k=chance.randint(1, 20))) for _ in range(2))
        answers = [{"text": "北京", "answer_start": len(before)}] if row % 4 else []
        context = before + "北京" + after if answers else before + after
        paragraphs.append({"context": context, "qas": [{"question": "上海", "answers": answers}]})
    (tmp_path / "train.json").write_text(json.dumps({"data": [{"paragraphs": paragraphs}]}))
    lx.fit("bert", tmp_path / "train.json", start_from=learner, epochs=20, output=tmp_path / "out", **QUICK)
    found = lx.load(tmp_path / "out").predict(["广州深圳" * 25 + "北京杭州", "广州深圳" * 9], ["上海"] * 2)
    assert [answer[:3] for answer in found] == [("北京", 100, 102), ("", 0, 0)]


def test_a_head_is_kept_only_for_its_own_labels(tiny_bert, tmp_path):
    save_tuned("bert", "classification", tmp_path, tiny_bert)
    before, settings = lx.load(tmp_path).probabilities(TEXTS), {"start_from": tmp_path, "epochs": 1, "lr": 1e-8}
    kept = lx.fit("bert", TEXTS, labels=["c", "a", "a", "c"], **settings)
    assert kept.labels == OUTPUTS["classification"]
    np.testing.assert_allclose(kept.probabilities(TEXTS), before, atol=1e-3)
    for labels in (["x", "y", "z", "x"], ["x", "y", "y", "x"]):
        fresh = lx.fit("bert", TEXTS, labels=labels, **settings)
        np.testing.assert_allclose(fresh.probabilities(TEXTS), 1 / len(set(labels)), atol=0.06)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"lr": 1.0}, lx.TrainingError, "diverged"),
        ({"lr": 1e9}, lx.TrainingError, "diverged"),
        ({"max_length": 25}, lx.OptionError, "at most 24"),
        ({"abstain": True}, lx.OptionError, "does not apply"),
        ({"data": ["鼹", "鼠"] * 2}, lx.TrainingError, "knows none of their tokens"),
        ({"start_from": __file__}, lx.OptionError, "is a file"),
    ],
)
def test_what_cannot_work_is_refused_and_nothing_is_saved(options, error, message, learner, tmp_path):
    settings = {"data": TEXTS, "labels": ["a", "b"] * 2, "start_from": learner, "output": tmp_path / "out"}
    with pytest.raises(error, match=message):
        lx.fit("bert", **settings | options)
    assert not list(tmp_path.iterdir())


def test_a_decoder_and_a_run_too_large_for_memory_are_refused(learner, tmp_path, monkeypatch):
    config = shutil.copytree(learner, tmp_path / "decoder") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"is_decoder": True}))
    with pytest.raises(lx.OptionError, match="must be an encoder"):
        lx.fit("bert", TEXTS, labels=["a", "b"] * 2, start_from=config.parent)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=100_000))
    with pytest.raises(lx.OptionError, match="of memory"):
        lx.fit("bert", TEXTS, labels=["a", "b"] * 2, start_from=learner, device="cpu")


def test_training_shows_its_loss_and_can_be_cancelled(learner):
    cancel, losses = threading.Event(), []

    def watch(event):
        if event.stage == "Training" and event.loss:
            losses.append(event.loss)
            cancel.set()

    with pytest.raises(lx.Cancelled):
        lx.fit("bert", TEXTS, labels=["a", "b"] * 2, start_from=learner, progress=watch, cancel=cancel)
    assert losses == [pytest.approx(np.log(2), abs=0.05)]


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["What is the fee for this card?", "It never came."], defaults.ENGLISH),
        (["我用iPhone", "房间很干净"], defaults.CHINESE),
        (["房间很干净", "The room was clean."], defaults.MULTILINGUAL),
        (["部屋はきれいでした"], defaults.MULTILINGUAL),
        (["Das Zimmer war sauber", "Het is een mooie kamer"], defaults.MULTILINGUAL),
    ],
)
def test_the_default_checkpoint_follows_the_language(texts, expected):
    assert defaults.checkpoint_for(texts)[0] == expected
