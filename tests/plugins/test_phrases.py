"""`train phrases`, against gensim."""

import json
import pickle
import random

import pytest
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.corpus import reader
from tests.support import run_cli, shared

LINES = ["I love New York City", "New York is big", "the Bank of America"] * 6 + [f"w{n} x{n}" for n in range(400)]

_SCORERS = st.one_of(
    st.fixed_dictionaries({"scoring": st.just("default"), "threshold": st.sampled_from([0.01, 0.3, 1.0])}),
    st.fixed_dictionaries({"scoring": st.just("npmi"), "threshold": st.sampled_from([-0.5, 0.0, 0.3])}),
)
# Some of the words spell each other's phrases.
_SENTENCES = st.lists(
    st.lists(st.sampled_from(["a", "b", "a_b", "ab", "of", "the", "中", "_"]), max_size=12), max_size=12
)


@pytest.mark.kernel
@given(_SENTENCES, _SENTENCES, _SCORERS, st.integers(1, 3), st.sampled_from(["_", "", "++"]), st.booleans())
def test_it_equals_gensim(corpus, unseen, scorer, min_count, delimiter, connects):
    corpus = [["a", "b"], *corpus]
    options = {**scorer, "min_count": min_count, "delimiter": delimiter}
    options["connector_words"] = ["of", "the"] if connects else []
    ours, theirs = lx.train("phrases", corpus, **options), Phrases(corpus, **options)
    sentences = corpus + unseen
    assert ours.words_batch(map(" ".join, sentences)) == [list(theirs[sentence]) for sentence in sentences]


@pytest.mark.parametrize(
    "options", [{}, {"scoring": "npmi", "threshold": 0.4, "connector_words": [*ENGLISH_CONNECTOR_WORDS]}]
)
def test_two_rounds_equal_gensim_on_real_text(options):
    path, tokenizer = shared("formats/fasttext/lee_background.cor"), lx.tokenizer("words | lower")
    lines = list(lx.read_rows(path))
    for _ in range(2):
        sentences = tokenizer.words_batch(lines)
        tokenizer, theirs = lx.train("phrases", path, tokenizer=tokenizer, **options), Phrases(sentences, **options)
        assert tokenizer.words_batch(lines) == [theirs[sentence] for sentence in sentences]
        scores = {(phrase.text, phrase.score) for phrase in tokenizer.extension.phrases}
        assert len(scores) > 100 and set(theirs.find_phrases(sentences).items()) <= scores


@pytest.mark.kernel
def test_a_line_that_spans_batches_loses_no_pair(monkeypatch):
    words = random.Random(0).choices(["a", "b", "c", "of", "the"], k=3000)
    options = {"threshold": 1e-6, "min_count": 1, "connector_words": ["of", "the"]}
    whole = lx.train("phrases", [" ".join(words)], **options).extension.phrases
    monkeypatch.setattr(reader, "CHUNK_CHARACTERS", 16)
    assert lx.train("phrases", [" ".join(words)], **options).extension.phrases == whole


@pytest.mark.kernel
def test_beyond_max_vocab_size_the_rarest_are_forgotten_and_that_is_said(monkeypatch):
    monkeypatch.setattr(reader, "CHUNK_CHARACTERS", 500)
    lines, events = [f"new york w{n} x{n // 2} x{n // 2}" for n in range(600)], []
    tokenizer = lx.train("phrases", lines, scoring="npmi", min_count=1, max_vocab_size=100, progress=events.append)
    phrases = tokenizer.extension.phrases
    assert ("new_york", 600) in [(phrase.text, phrase.occurrences) for phrase in phrases]
    assert len(set(phrases)) == len(phrases) <= 100
    assert any("forgotten" in (event.notice or "") for event in events)


def test_a_model_keeps_its_phrases_and_finds_them_in_queries(tmp_path):
    pairs = lx.train("phrases", LINES, connector_words=["OF"])
    assert pairs.spec.startswith("words | lower | phrases")
    assert pairs.tokenize("In New  York, Bank of America") == [
        ("in", 0, 2),
        ("new_york", 3, 12),
        ("bank_of_america", 14, 29),
    ]
    assert pickle.loads(pickle.dumps(pairs)).words("new york") == ["new_york"]
    triples = lx.train("phrases", LINES, tokenizer=pairs)
    lx.train("word2vec", LINES, tokenizer=triples, dim=4, epochs=1, min_count=1, output=tmp_path / "m.loom")
    model = lx.load(tmp_path / "m.loom")
    assert model.words[model.index("I love New York")] == "i_love_new_york"
    assert pairs.normalize("New York") == "new_york"
    assert pairs.normalize("New Jersey") == "new jersey"


def test_chinese_phrases_are_found_as_they_are_written():
    tokenizer = lx.train("phrases", ["机器学习"] * 9 + LINES, tokenizer="words")
    assert tokenizer.normalize("机器学习") == "机器_学习"
    assert tokenizer.tag("机器学习")[0][0] == "机器_学习"


def test_too_little_text_gives_no_phrases():
    assert lx.train("phrases", ["new york"]).words("new york") == ["new", "york"]
    with pytest.raises(lx.TrainingError, match="no words"):
        lx.train("phrases", ["", "..."])


def test_bad_calls_are_refused():
    with pytest.raises(lx.SpecError, match="learned first"):
        lx.tokenizer("words | phrases")
    for options in ({"threshold": 0}, {"threshold": float("nan")}, {"scoring": "npmi", "threshold": 10}):
        with pytest.raises(lx.OptionError, match="threshold"):
            lx.train("phrases", LINES, **options)


def test_the_command(tmp_path):
    (tmp_path / "en.txt").write_text("\n".join(LINES))
    done = run_cli("train", "phrases", tmp_path / "en.txt", "-o", tmp_path / "p.loom", "--connector-words", "of")
    assert "new_york" in done.stderr
    tokens = json.loads(run_cli("tokenize", tmp_path / "p.loom", "Bank of America", "--json").stdout)
    assert tokens == [{"text": "bank_of_america", "start": 0, "end": 15}]
