"""Checkpoints that have a task's head, against transformers."""

import json
import pickle
from itertools import product

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom_plugins.bert.tuning.windows import Windows
from tests.plugins.tuned import inputs_for, save_tuned
from tests.support import hub_model, run_python

TEXTS = ["cat dog red", "北京 blue cats", "dog", "red green blue cats dog horse sheep 上海"]
SECONDS = ["red", "dog dog horse", "上海", "cat blue"]
KINDS = ["bert", "distilbert", "roberta", "electra"]  # The last runs in transformers.


def exact(folder, **options):
    return lx.load(folder).with_options(precision="float32", **options)


@pytest.mark.parametrize("kind", KINDS)
def test_labels_scores_and_choices_equal_transformers(kind, tiny_bert, tmp_path):
    finishes = {"classification": lambda x: x.softmax(-1), "multilabel": torch.sigmoid, "regression": torch.ravel}
    for task, finish in finishes.items():
        model = save_tuned(kind, task, tmp_path / task, tiny_bert)
        ours = exact(tmp_path / task)
        assert ours.task == task and isinstance(ours, lx.Classifier) == (task != "regression")
        for texts in ([TEXTS], [TEXTS, SECONDS]):
            expected = finish(model(**inputs_for(model, tiny_bert, *texts)).logits).detach()
            found = ours.predict(*texts) if task == "regression" else ours.probabilities(*texts)
            np.testing.assert_allclose(found, expected, atol=5e-5)
    model = save_tuned(kind, "choice", tmp_path / "choice", tiny_bert)
    endings, expected = [SECONDS[:count] for count in (2, 3, 4, 4)], []
    for prompt, own in zip(TEXTS, endings, strict=True):
        inputs = inputs_for(model, tiny_bert, [prompt] * len(own), own)
        expected.append(model(**{name: tensor[None] for name, tensor in inputs.items()}).logits.argmax().item())
    assert exact(tmp_path / "choice").predict(TEXTS, endings) == expected


@pytest.mark.parametrize("tags", [["O", "B-x", "I-x", "B-y", "I-y"], ["NOUN", "VERB", "O"]])
@pytest.mark.parametrize("kind", ["bert", "distilbert", "electra"])
def test_entities_equal_the_pipelines(kind, tags, tiny_bert, tmp_path):
    save_tuned(kind, "tagging", tmp_path, tiny_bert, id2label=dict(enumerate(tags)))
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path, model_input_names=["input_ids", "attention_mask"])
    pipeline = transformers.pipeline("ner", str(tmp_path), tokenizer=tokenizer, aggregation_strategy="first")
    found = exact(tmp_path).predict(TEXTS)
    assert any(found)
    for text, ours, theirs in zip(TEXTS, found, pipeline(TEXTS), strict=True):
        spans = [(each["start"], each["end"], each["entity_group"], each["score"]) for each in theirs]
        assert ours == [(text[a:b], label, a, b, pytest.approx(score, abs=1e-4)) for a, b, label, score in spans]


@pytest.mark.parametrize("kind", KINDS)
def test_the_answer_is_the_best_span_of_any_window(kind, tiny_bert, tmp_path):
    model = save_tuned(kind, "answering", tmp_path, tiny_bert)
    ours = exact(tmp_path, max_length=30, max_answer=4)
    for context, question in zip([*TEXTS[:2], " ".join(TEXTS * 4), " ".join(SECONDS * 9)], SECONDS, strict=True):
        windows = {"max_length": 30, "stride": 10, "truncation": "only_second", "return_overflowing_tokens": True}
        inputs = inputs_for(model, tiny_bert, question, context, return_offsets_mapping=True, **windows)
        offsets, _ = inputs.pop("offset_mapping").tolist(), inputs.pop("overflow_to_sample_mapping")
        output, spans = model(**inputs), []
        for row, (starts, ends) in enumerate(
            zip(output.start_logits.tolist(), output.end_logits.tolist(), strict=True)
        ):
            own = [at for at, text in enumerate(inputs.sequence_ids(row)) if text == 1]
            pairs = [(first, last) for first, last in product(own, own) if 0 <= last - first < 4]
            spans += [
                (starts[first] + ends[last], offsets[row][first][0], offsets[row][last][1]) for first, last in pairs
            ]
        _, start, end = max(spans)
        assert ours.predict([context], [question])[0][:3] == (context[start:end], start, end)


def test_a_published_checkpoint_answers_as_in_transformers_and_past_its_first_window():
    name = hub_model("distilbert/distilbert-base-cased-distilled-squad")
    ours, context, question = lx.load(name), "Ann moved to New York in 2019.", "Where did Ann move?"
    folder = ours.checkpoint.folder
    model = transformers.AutoModelForQuestionAnswering.from_pretrained(folder)
    inputs = inputs_for(model, folder, question, context)
    own = [0, *(at for at, text in enumerate(inputs.sequence_ids()) if text == 1)]
    starts, ends = (logits[0, own].softmax(0) for logits in model(**inputs)[:2])
    short, long = ours.predict([context, "The river froze. " * 100 + context], [question] * 2)
    assert short == ("New York", 13, 21, pytest.approx((starts.max() * ends.max()).item(), abs=1e-3))
    assert long[:3] == ("New York", 1713, 1721)


def test_all_of_a_long_text_is_read_unless_cutting_is_asked_for_and_told(tiny_bert, tmp_path):
    model = save_tuned("bert", "regression", tmp_path, tiny_bert)
    parts = ["cat " * 20, "dog " * 20]
    expected = model(**inputs_for(model, tiny_bert, parts)).logits.mean().item()
    assert exact(tmp_path).predict(["".join(parts)]) == [pytest.approx(expected, abs=1e-4)]
    for texts in ([["".join(parts)]], [[parts[0] * 2], [parts[1]]], [["red"], ["".join(parts)]]):
        events = []
        found = exact(tmp_path, truncate=True).predict(*texts, progress=events.append)
        expected = model(**inputs_for(model, tiny_bert, *texts, truncation=True, max_length=33)).logits.item()
        assert found == [pytest.approx(expected, abs=1e-4)]
        assert "Cut texts short to fit a window of 33 tokens, 1 in all." in [event.notice for event in events]


@pytest.fixture(scope="module")
def tokenizer(tiny_bert):
    return lx.embedder(tiny_bert).tokenizer


@given(st.integers(1, 120), st.integers(0, 120), st.integers(8, 40))
def test_windows_fit_and_leave_out_no_token(tokenizer, first, second, max_length):
    windows, ids = Windows(tokenizer, max_length, truncate=False), np.arange(100, 100 + first + second)
    rows = windows.side_by_side(ids[:first], ids[first:])
    for segment, own in enumerate([ids[:first], ids[first:]]):
        assert {number for row in rows for number in row.ids[row.own & (row.segments == segment)]} == set(own)
    for question in (None, ids[first:]):
        found = windows.overlapping(ids[:first], question)
        parts = [window.row.ids[window.offset :][: window.stop - window.start] for window in found]
        assert [part.tolist() for part in parts] == [ids[window.start : window.stop].tolist() for window in found]
        assert set(np.concatenate(parts)) == set(ids[:first])
        rows += [window.row for window in found]
    assert max(len(row.ids) for row in rows) <= max_length


def test_texts_without_a_known_token_get_no_answer_and_sep_is_text(tiny_bert, tmp_path):
    texts, blanks = ["", "cat", "鼹", " "], {"classification": "", "tagging": [], "answering": None}
    for task, blank in blanks.items():
        save_tuned("bert", task, tmp_path / task, tiny_bert)
        ours, reports = lx.load(tmp_path / task), []
        pairs = ["dog"] * 4 if task == "answering" else None
        found = ours.predict(texts, pairs, report=reports.append)
        assert reports[0].unanswered_rows == (0, 2, 3) and found[2] == blank
        assert ours.predict(["鼹"], pairs and pairs[:1]) == [blank]
    classifier = lx.load(tmp_path / "classification")
    np.testing.assert_array_equal(*classifier.probabilities(["cat [SEP] dog", "cat [ sep ] dog"]))


def test_a_tuned_checkpoint_runs_without_torch_and_is_still_an_embedder(tiny_bert, tmp_path):
    save_tuned("distilbert", "classification", tmp_path, tiny_bert)
    code = """
import sys, lexiloom as lx
classifier = lx.load(sys.argv[1])
print(classifier.labels, len(classifier.predict(["cat"])), lx.embedder(sys.argv[1]).embed(["cat"]).shape)
print({"torch", "transformers"} & set(sys.modules))
"""
    done = run_python("-c", code, tmp_path)
    assert done.stdout == "['a', 'b', 'c'] 1 (1, 16)\nset()\n", done.stderr
    ours = lx.load(tmp_path)
    np.testing.assert_allclose(ours.probabilities(TEXTS), exact(tmp_path).probabilities(TEXTS), atol=2e-3)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).probabilities(TEXTS), ours.probabilities(TEXTS))
    assert lx.find_predictor(tiny_bert) is None


def test_a_sentence_transformer_made_from_a_classifier_stays_an_embedder(tiny_bert, tmp_path):
    save_tuned("bert", "classification", tmp_path, tiny_bert)
    modules = [{"type": f"sentence_transformers.models.{name}", "path": ""} for name in ("Transformer", "Pooling")]
    (tmp_path / "modules.json").write_text(json.dumps(modules))
    assert isinstance(lx.load(tmp_path), lx.Embedder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"id2label": {"0": "a", "1": "b"}}, "do not fit its config.json"),
        ({"id2label": {"1": "a", "2": "b", "3": "c"}}, "number its labels from 0"),
        ({"architectures": ["BertForQuestionAnswering"]}, "lack qa_outputs"),
        ({"problem_type": "regression"}, "3 scores"),
    ],
)
def test_a_head_that_does_not_fit_its_config_is_refused(changes, message, tiny_bert, tmp_path):
    save_tuned("bert", "classification", tmp_path, tiny_bert)
    config = tmp_path / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    with pytest.raises(lx.InputError, match=message):
        lx.load(tmp_path)
