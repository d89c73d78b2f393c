import re
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom import testing
from lexiloom.training import logistic_regression
from lexiloom_plugins.linear import svm
from lexiloom_plugins.linear.calibration import best_temperature, softmax
from lexiloom_plugins.linear.ngrams import CHARACTERS, ngrams_of
from lexiloom_plugins.linear.tfidf import Vocabulary
from tests.support import awkward_text, run_cli, shared


class TestLinear(testing.PredictorContract):
    spec = "linear"


class TestProbe(testing.PredictorContract):
    spec = "probe"

    @pytest.fixture(autouse=True)
    def _embedder(self, topic_model):
        self.options = {"embedder": topic_model}


def test_a_probe_finds_its_checkpoint_and_refuses_another(tiny_bert, tmp_path):
    texts, labels = ["cat dog", "red blue", "dog", "blue"], ["a", "b", "a", "b"]
    shutil.copytree(tiny_bert, tmp_path / "before" / "bert")
    probe = lx.fit("probe", texts, labels=labels, embedder=tmp_path / "before/bert", output=tmp_path / "before/p.loom")
    expected = probe.probabilities(texts)
    assert expected.argmax(axis=1).tolist() == [0, 1, 0, 1]
    shutil.copytree(tmp_path / "before", tmp_path / "after")
    np.testing.assert_allclose(lx.load(tmp_path / "after/p.loom").probabilities(texts), expected, atol=1e-4)
    config = tmp_path / "after/bert/config.json"
    config.write_text(config.read_text().replace('"num_attention_heads": 2', '"num_attention_heads": 1'))
    with pytest.raises(lx.InputError, match="another embedder"):
        lx.load(tmp_path / "after/p.loom")


def test_a_probe_says_that_it_cannot_explain(topic_model, tmp_path):
    lx.fit("probe", ["cat", "red"], labels=["a", "b"], embedder=topic_model, output=tmp_path / "p.loom")
    assert "One from `fit linear` can" in run_cli("predict", tmp_path / "p.loom", "cat", "--explain").stderr


def test_logistic_regression_is_scikit_learns_on_standardised_features():
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    features = np.random.default_rng(0).normal(3, [1, 5, 0.1], (90, 3)).astype(np.float32)
    for labels in (2, 3):
        ids = np.digitize(features[:, 0], [2.7, 3.5][: labels - 1])
        weights, bias = logistic_regression(features, ids, labels)
        oracle = make_pipeline(StandardScaler(), LogisticRegression()).fit(features, ids).predict_proba(features)
        np.testing.assert_allclose(softmax(features @ weights + bias, 1), oracle, atol=1e-4)


def named_ngrams(text, spec="words | lower", word_ngrams=2, characters=True):
    found = ngrams_of(lx.tokenizer(spec).tokenize_batch([text], offsets=False), word_ngrams, characters)
    return {(found.text(at), bool(key & 1 == CHARACTERS)): found.counts[at] for at, key in enumerate(found.keys)}


@pytest.mark.kernel
def test_the_ngrams_of_a_mixed_text():
    found = named_ngrams("Go, go 北京")
    assert {name: count for (name, is_characters), count in found.items() if not is_characters} == {
        "go": 2,
        "go, go": 1,
        "go 北京": 1,
        "北京": 1,
    }
    characters = {name for name, is_characters in found if is_characters}
    assert characters == {" go", "go", "o,", ",", ", ", " 北", "北", "北京", "京", "京 "}


def test_nothing_of_a_dropped_word_is_a_feature():
    spec = 'words | stopwords(words=["secret"])'
    assert named_ngrams("a secret plan", spec) == named_ngrams("a plan", spec)


@pytest.mark.kernel
@given(
    st.lists(awkward_text, min_size=1, max_size=4), st.sampled_from(["words | lower", "nfkc | char", "jieba | ngram"])
)
def test_a_text_has_the_same_ngrams_alone_and_in_a_batch(texts, spec):
    def keys(some):
        found = ngrams_of(lx.tokenizer(spec).tokenize_batch(some, offsets=False), 3, True)
        return [part.tolist() for part in np.split(found.keys, found.rows[1:-1])]

    assert keys(texts) == [keys([text])[0] for text in texts]


@pytest.mark.kernel
@pytest.mark.parametrize("min_count", [1, 3])
def test_tfidf_equals_scikit_learns(min_count):
    from sklearn.feature_extraction.text import TfidfVectorizer

    chance = np.random.default_rng(0)
    texts = [" ".join(f"w{number}" for number in chance.zipf(1.5, 12) % 40) for _ in range(60)]
    tokenizer = lx.tokenizer("whitespace")
    batches = [ngrams_of(tokenizer.tokenize_batch(part), 2, False) for part in (texts[:7], texts[7:])]
    vocabulary, learned, _ = Vocabulary.learn(batches, min_count, 10**6)
    oracle = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, min_df=min_count).fit_transform(texts).toarray()
    for values, columns, rows in (learned, vocabulary.rows_of(ngrams_of(tokenizer.tokenize_batch(texts), 2, False))):
        ours = np.zeros((len(texts), len(vocabulary.keys) + 1))
        ours[np.repeat(np.arange(len(texts)), np.diff(rows)), columns] = values
        assert ours.shape[1] - 1 == oracle.shape[1]
        np.testing.assert_allclose(ours @ ours.T, oracle @ oracle.T, atol=1e-5)


def test_large_data_keeps_its_commonest_ngrams():
    batch = ngrams_of(lx.tokenizer("whitespace").tokenize_batch(["a b c", "a b d", "a e"]), 1, False)
    vocabulary, _, min_count = Vocabulary.learn([batch], None, 3)
    assert (len(vocabulary.keys), min_count) == (2, 2)


def test_the_temperature_that_made_the_labels_is_found():
    chance = np.random.default_rng(0)
    scores = chance.normal(size=(4000, 4)).astype(np.float32)
    labels = (softmax(scores, 0.4).cumsum(axis=1) < chance.random((4000, 1))).sum(axis=1).clip(max=3)
    assert best_temperature(scores, labels) == pytest.approx(0.4, rel=0.08)


@pytest.mark.parametrize(("name", "floor"), [("banking77_{}.csv", 0.909), ("thucnews_{}.tsv", 0.874)])
def test_it_is_as_good_as_scikit_learn_and_calibrated(name, floor):
    train, test = (shared("eval/classification/" + name.format(part)) for part in ("train", "test"))
    classifier = lx.fit("linear", train)
    score = lx.evaluate(classifier, test)
    assert score.score >= floor
    texts = list(lx.read_rows(test, column="text" if name.endswith("csv") else 0))
    assert classifier.probabilities(texts).max(axis=1).mean() == pytest.approx(score.score, abs=0.025)


@pytest.mark.kernel
def test_an_explanation_names_the_words_that_decided():
    texts = [f"{filler} {word}" for filler in ("the room is", "breakfast was") for word in ("superb", "filthy")] * 3
    classifier = lx.fit("linear", texts, labels=["good", "bad"] * 6, characters=False)
    [(first, weight), *_] = classifier.explain("the room is filthy")
    assert (first, weight > 0) == ("filthy", True)
    assert dict(classifier.explain("the room is filthy", "good"))["filthy"] == pytest.approx(-weight)
    with pytest.raises(lx.OptionError, match=re.escape("good")):
        classifier.explain("filthy", "god")


@pytest.mark.parametrize("damage", [{"temperature": np.array([-1.0])}, {"keys": np.zeros(3)}, {"bias": np.zeros(9)}])
def test_arrays_that_no_fit_gives_are_refused(damage, tmp_path):
    classifier = lx.fit("linear", ["a", "b"], labels=[0, 1])
    arrays = classifier.arrays() | damage
    classifier.arrays = lambda: arrays
    classifier.save(tmp_path / "a.loom")
    with pytest.raises(lx.InputError, match="damaged"):
        lx.load(tmp_path / "a.loom")


def test_long_texts_are_scored_a_few_at_a_time(monkeypatch):
    classifier, sizes = lx.fit("linear", ["cat", "dog"], labels=["a", "b"]), []
    monkeypatch.setattr(svm, "ngrams_of", lambda tokens, *rest: sizes.append(len(tokens)) or ngrams_of(tokens, *rest))
    assert classifier.predict(["cat " * 10_000, "dog " * 10_000] * 32) == ["a", "b"] * 32
    assert sizes == [320_000, 320_000]


def test_a_long_fit_is_announced(monkeypatch, caplog):
    monkeypatch.setattr(svm, "_LONG_FIT", 1)
    lx.fit("linear", ["cat", "dog"], labels=["a", "b"])
    assert "Each of the 2 labels is fitted to all 2 rows" in caplog.text
