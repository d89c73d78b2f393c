"""Fitting the fastText classifier, and saving it."""

import gc
import random

import numpy as np
import pytest

import lexiloom as lx
from lexiloom.testing import PredictorContract
from lexiloom_plugins.word2vec.fasttext.classifier import defaults, sgd, training
from lexiloom_plugins.word2vec.fasttext.classifier.probabilities import huffman_tree
from tests.plugins.test_fasttext_files import assert_answers_alike, in_the_library
from tests.support import TOPICS, run_cli, shared

LABELS = ["an animal", "colour", "城市"]


def topic_rows(count, seed=0, most_topics=1):
    chance = random.Random(seed)
    chosen = [chance.sample(range(3), chance.randint(1, most_topics)) for _ in range(count)]
    texts = [", ".join(word.title() for at in some for word in chance.choices(TOPICS[at], k=3)) for some in chosen]
    return texts, [[LABELS[at] for at in some] for some in chosen]


def fit(rows=200, most_topics=1, **options):
    texts, labels = topic_rows(rows, most_topics=most_topics)
    return lx.fit("fasttext", texts, labels=labels, **{"tokenizer": "words | lower", **options})


class TestFastText(PredictorContract):
    spec = "fasttext"


@pytest.mark.kernel
@pytest.mark.parametrize("loss", [sgd.SOFTMAX, sgd.ONE_VS_ALL, sgd.HIERARCHICAL])
def test_a_step_follows_the_formula(loss):
    chance, counts, rows, targets = np.random.default_rng(0), np.arange(21, 0, -1), [3, 1, 3, 7], [19, 2]
    layers = training._first_layers((9, 19), counts, loss, chance)
    layers.inputs[:, :19] = chance.standard_normal((9, 19))
    inputs, outputs = layers.inputs.astype(float), layers.outputs[:21].astype(float)
    hidden, wanted = inputs[rows].mean(axis=0), np.isin(np.arange(21), targets)
    scores = outputs @ hidden
    shares = 1 / (1 + np.exp(-scores))
    if loss == sgd.SOFTMAX:
        shares = np.exp(scores) / np.exp(scores).sum()
        errors, expected_loss = wanted / 2 - shares, -np.log(shares[targets]).mean()
    elif loss == sgd.ONE_VS_ALL:
        errors = wanted - shares
        expected_loss = -np.log(1 - abs(errors)).sum()
    else:
        errors, node, tree = np.zeros(21), targets[0], huffman_tree(counts)
        while node in tree:
            (parent, turn), *_ = np.argwhere(tree == node)
            errors[parent], node = turn - shares[parent], 21 + parent
        expected_loss = -np.log(1 - abs(errors)).sum()
    data = sgd.Dataset(np.array([0, 4]), np.int32(rows), np.array([0, 2]), np.int32(targets))
    assert sgd.train_texts(layers, data, np.array([0]), 0.3, 0.3, 0) == pytest.approx(expected_loss, rel=2e-3)
    np.add.at(inputs, rows, 0.3 * errors @ outputs / 4)
    np.testing.assert_allclose(layers.inputs, inputs, atol=1e-4)
    np.testing.assert_allclose(layers.outputs[:21], outputs + 0.3 * np.outer(errors, hidden), atol=1e-4)


@pytest.mark.parametrize(("name", "suffix", "tuned"), [("banking77", "csv", 0.896), ("thucnews", "tsv", 0.809)])
def test_the_defaults_match_the_librarys_tuned_scores(name, suffix, tuned):
    train, test = (shared(f"eval/classification/{name}_{part}.{suffix}") for part in ("train", "test"))
    assert lx.evaluate(lx.fit("fasttext", train, tokenizer="words | lower", held_back=0), test).score >= tuned


@pytest.mark.kernel
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"loss": "hierarchical", "word_ngrams": 3, "min_n": 2, "max_n": 4, "buckets": 777},
        {"most_topics": 2, "dim": 20, "threads": 2},
        {"word_ngrams": 1, "max_n": 0, "dim": 2, "tokenizer": 'words(words=["Big Cat"]) | no_punct'},
    ],
)
def test_the_library_opens_our_bin_and_answers_alike(options, tmp_path):
    classifier, texts, notices = fit(**options), [*topic_rows(40, 1, 2)[0], "Big Cat, Dog, unseen 北京人"], []
    with lx.watch(lambda event: notices.append(event.notice)):
        classifier.save(tmp_path / "m.bin")
    assert any("tokenizer.words" in notice for notice in notices)
    oracle, opened = in_the_library(tmp_path / "m.bin"), lx.load(tmp_path / "m.bin")
    assert oracle.get_dimension() == options.get("dim", 3)
    assert_answers_alike(classifier, oracle, texts, [" ".join(classifier.tokenizer.words(text)) for text in texts])
    assert (opened.task, opened.labels, opened.report) == (classifier.task, classifier.labels, classifier.report)
    np.testing.assert_allclose(opened.probabilities(texts), classifier.probabilities(texts), atol=1e-6)
    np.testing.assert_allclose(lx.embedder(tmp_path / "m.bin")["北京"], oracle["北京"], atol=1e-6)


def test_a_bin_whose_tokenizer_is_damaged_is_refused(tmp_path):
    fit(output=tmp_path / "m.bin")
    whole = (tmp_path / "m.bin").read_bytes()
    for damaged in (whole[:-1], whole.replace(b"lower", b"upper")):
        (tmp_path / "damaged.bin").write_bytes(damaged)
        with pytest.raises(lx.InputError, match=r"damaged\.bin is damaged"):
            lx.load(tmp_path / "damaged.bin")
    with pytest.raises(lx.OptionError, match="no other tokenizer"):
        lx.load(tmp_path / "m.bin", tokenizer="char")


def test_a_file_that_the_library_saved_again_asks_for_its_tokenizer(tmp_path):
    classifier = fit(output=tmp_path / "m.loom")
    classifier.save(tmp_path / "m.bin")
    in_the_library(tmp_path / "m.bin").save_model(str(tmp_path / "again.bin"))
    with pytest.raises(lx.OptionError, match="no longer holds"):
        lx.load(tmp_path / "again.bin").predict(["RED!"])
    assert lx.load(tmp_path / "again.bin", tokenizer=tmp_path / "m.loom").predict(["RED!"]) == ["colour"]


def test_a_loom_file_holds_only_what_was_learned(tmp_path):
    classifier = fit(dim=300, buckets=10**7, output=tmp_path / "m.loom")
    assert (tmp_path / "m.loom").stat().st_size < 10_000
    texts = topic_rows(20, 1)[0]
    assert np.array_equal(lx.load(tmp_path / "m.loom").probabilities(texts), classifier.probabilities(texts))


def test_several_labels_to_a_text():
    classifier, (texts, labels) = fit(most_topics=2), topic_rows(50, 1, 2)
    assert (classifier.task, classifier.training.options["loss"]) == ("multilabel", "one-vs-all")
    assert [sorted(found) for found in classifier.columns(texts)["prediction"]] == list(map(sorted, labels))


def test_word_ngrams_tell_the_order_of_words():
    texts, labels = ["dog bites man", "man bites dog"] * 20, ["usual", "news"] * 20
    assert lx.fit("fasttext", texts, labels=labels).predict(texts[:2]) == labels[:2]
    assert len(set(lx.fit("fasttext", texts, labels=labels, word_ngrams=1).predict(texts[:2]))) == 1


def test_a_text_with_no_known_word_gets_no_label(tmp_path):
    classifier = fit(buckets=2, max_n=0, output=tmp_path / "m.bin")
    for each in (classifier, lx.load(tmp_path / "m.bin")):
        reports = []
        assert each.predict(["qq zz", "Cat", ""], report=reports.append) == ["", "an animal", ""]
        assert reports[0].unanswered_rows == (0, 2)


def test_the_refit_learns_the_held_back_rows_and_keeps_nothing():
    texts = [f"word{number}" for number in range(100)]
    labels = [str(number % 3) for number in range(100)]
    assert lx.fit("fasttext", texts, labels=labels, tokenizer="whitespace").predict(texts) == labels
    fit(rows=300, held_back=0.01)  # Too few for a refit.
    gc.collect()
    assert not training._work


def test_a_rate_that_diverges_is_an_error_if_it_was_asked_for():
    with pytest.raises(lx.TrainingError, match="lr=1000"):
        fit(lr=1000)


def test_a_default_rate_that_diverges_is_lowered(monkeypatch):
    monkeypatch.setattr(defaults, "_LR", 64)
    classifier = fit(most_topics=2)
    assert classifier.training.options["lr"] < 64 and classifier.predict(["Red"]) == ["colour"]


def test_options_that_leave_nothing_to_learn_or_no_room():
    with pytest.raises(lx.InputError, match="min_count"):
        fit(min_count=10_000, max_n=0)
    for options in ({}, {"max_n": 3}):
        with pytest.raises(lx.InputError, match="leaves no word"):
            lx.fit("fasttext", ["!", "?"], labels=["a", "b"], tokenizer="words | no_punct", **options)
    with pytest.raises(lx.OptionError, match="min_n"):
        fit(min_n=4, max_n=2)
    for name, value in {"dim": 1, "min_count": 2**31, "seed": 2**64}.items():  # The last two fit no .bin.
        with pytest.raises(lx.OptionError, match=name):
            fit(**{name: value})


def test_the_defaults_learn_from_twenty_rows():
    texts, labels = topic_rows(100, 1)
    assert np.mean(np.array(fit(rows=20).predict(texts, report=bool)) == np.ravel(labels)) > 0.9


def test_the_defaults_learn_from_long_texts():
    chance, labels = random.Random(0), list("aaabc") * 20
    common = [f"word{number}" for number in range(50)]
    texts = [" ".join(chance.choices([*common, label], k=1000)) for label in labels]
    classifier = lx.fit("fasttext", texts[:80], labels=labels[:80], tokenizer="whitespace", held_back=0)
    assert classifier.predict(texts[80:]) == labels[80:]


def test_the_commands(tmp_path):
    lines = [f"__label__{labels[0][-2:]} {text}\n" for text, labels in zip(*topic_rows(100), strict=True)]
    (tmp_path / "train.txt").write_text("".join(lines), encoding="utf-8")
    done = run_cli("fit", "fasttext", "train.txt", "-o", "m.bin", "--word-ngrams", "3", cwd=tmp_path)
    assert "accuracy 1.000" in done.stdout and "ASCII spaces" in done.stderr
    assert run_cli("predict", "m.bin", "BLUE!", cwd=tmp_path).stdout.startswith("ur")
