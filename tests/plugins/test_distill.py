"""Distilling, against plain numpy; and vectors for the words that a distilled model lacks."""

from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.decomposition import PCA

import lexiloom as lx
from lexiloom import testing
from lexiloom.kernels import add_rows
from lexiloom_plugins.distill.pieces import piece_arrays
from tests.support import TOPICS, hub_model

LINES = ["cat dog cat 北京", "red cat 上海 dog"]


@pytest.fixture(scope="module")
def teacher(tiny_bert):
    return lx.embedder(tiny_bert)


@pytest.fixture(scope="module")
def distilled(tiny_bert):
    return lx.train("distill", LINES, teacher=tiny_bert, dim=8)


def spelt_in(words, pieces):
    """A model in which each word and each piece has an axis of its own."""
    rows = np.eye(len(words) + len(pieces), dtype=np.float32)
    arrays, training = piece_arrays(pieces, rows[len(words) :]), lx.Training(embedder="distill")
    return lx.Model(words, rows[: len(words)], tokenizer="whitespace", training=training, arrays=arrays)


def test_vectors_are_the_teachers_after_pca_and_half_whitening(tiny_bert, teacher, topic_lines):
    model = lx.train("distill", topic_lines[:100], teacher=tiny_bert, dim=5, pieces=0)
    assert sorted(model.words) == sorted(word for topic in TOPICS for word in topic)
    scores = PCA(5).fit_transform(teacher.embed(model.words))
    scores /= np.sqrt(scores.std(axis=0))
    scores /= np.sqrt((scores**2).sum(axis=1).mean())
    np.testing.assert_allclose(np.abs(model.vectors), np.abs(scores), atol=1e-4)


def test_pieces_are_the_corpuss_characters_and_the_teachers_subwords(distilled):
    assert distilled.words[:2] == ["cat", "dog"] and len(distilled) == 5
    parts = lx.require(distilled, lx.Subwords).parts
    assert parts("Cat") == [("cat", 1.0)] and parts("horse") == [("horse", pytest.approx(1))]
    assert [part for part, _ in parts("广州")] == ["广", "州"]
    assert [part for part, _ in parts("GreenCat")] == ["green", "cat"]
    assert "horse" not in distilled and distilled["horse"].any()
    with pytest.raises(lx.UnknownWordError):
        distilled["한"]
    with pytest.raises(lx.EmptyTextError):
        distilled.embed(["한"])


def test_each_script_gets_pieces_in_proportion_to_its_use(tiny_bert):
    for lines, known, unknown in [
        (["北 京"] * 50 + ["cat"], "杭", "purple"),
        (["cat dog"] * 50 + ["北"], "purple", "杭"),
    ]:
        compose = lx.require(lx.train("distill", lines, teacher=tiny_bert, pieces=46), lx.Subwords).compose
        assert compose([known, unknown])[1].tolist() == [True, False]


@pytest.mark.kernel
@given(
    st.lists(st.text("abc", min_size=1, max_size=4), min_size=1, max_size=8, unique=True), st.text("abcd", max_size=9)
)
def test_a_word_is_spelt_in_the_fewest_parts(parts, word):
    def spellings(rest):
        if not rest:
            return [[]]
        starts = [[part, *others] for part in parts if rest.startswith(part) for others in spellings(rest[len(part) :])]
        return starts + spellings(rest[1:])

    def cost(spelling):
        return -len("".join(spelling)), len(spelling), -sum(len(part) ** 2 for part in spelling)

    def vector(spelling):
        total = sum((len(part) * np.eye(len(parts))[parts.index(part)] for part in spelling), np.zeros(len(parts)))
        return total * len(spelling) ** 0.5 / max(len("".join(spelling)), 1)

    (_, found), (_, known) = lx.require(spelt_in(parts[:2], parts[2:]), lx.Subwords).compose(["cab", word])
    least = min(map(cost, spellings(word)))
    assert known == bool(least[0])
    assert any(np.allclose(found, vector(spelling)) for spelling in spellings(word) if cost(spelling) == least)


def test_embed_weighs_words_once(tiny_bert, topic_lines, distilled, tmp_path):
    lx.train("distill", [*topic_lines[:300], "cat " * 2000], teacher=tiny_bert, output=tmp_path / "m.loom")
    model = lx.load(tmp_path / "m.loom")
    weights = [1e-3 / (1e-3 + model.counts[model.index(word)] / model.counts.sum()) for word in ("cat", "red")]
    expected = (weights[0] * model["cat"] + weights[1] * model["red"] + model["goats"]) / 3
    np.testing.assert_allclose(model.embed(["cat red goats"])[0], expected, atol=1e-6)
    hit = lx.TextIndex(model, ["cat red"]).search("cat dog")[0]
    assert hit.score == pytest.approx(model.similarity(*model.embed(["cat red", "cat dog"])), abs=1e-5)
    # Eight tokens say nothing of which words are common.
    np.testing.assert_allclose(distilled.embed(["cat red"])[0], (distilled["cat"] + distilled["red"]) / 2, atol=1e-6)


def test_words_that_are_left_out_are_reported(tiny_bert):
    model = lx.train("distill", ["cat cat cat zebra zebra dog dog red"], teacher=tiny_bert, vocab_size=3)
    assert (model.words, model.counts.tolist(), model.dim) == (["cat", "dog"], [3, 2], 16)
    assert "the 1 rarest words" in model.report.notes[0] and "most often 'zebra'" in model.report.notes[1]
    assert model["red"].any()


def test_the_teacher_reads_tokens_without_their_marks(tiny_bert, topic_lines):
    subwords = lx.train("bpe", topic_lines[:100], vocab_size=400)
    model = lx.train("distill", ["cat cat dog red blue"], teacher=tiny_bert, tokenizer=subwords)
    np.testing.assert_allclose(model.vectors[model.words.index("Ġcat")], model.vectors[model.words.index("cat")])
    assert lx.require(model, lx.Subwords).parts("Ġgoat")[0][0] == "goat"
    phrases = lx.train("distill", [["red_cat", "red cat", "dog"]], teacher=tiny_bert)
    np.testing.assert_allclose(phrases["red_cat"], phrases["red cat"])


@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 0), ("int8", 0.02)])
def test_a_small_file_still_spells(distilled, tmp_path, precision, tolerance):
    distilled.save(tmp_path / "small.loom", precision=precision, training_state=False)
    texts = ["cats in 广州", "green horse"]
    np.testing.assert_allclose(lx.load(tmp_path / "small.loom").embed(texts), distilled.embed(texts), atol=tolerance)
    assert lx.load(tmp_path / "small.loom", limit=2)["horse"].any()


def test_a_character_outlives_a_limit_that_drops_it_as_a_word(tiny_bert, tmp_path):
    model = lx.train(
        "distill", [["cat", "cat", "cat", "dog", "dog", "北"]], teacher=tiny_bert, output=tmp_path / "m.loom"
    )
    lx.load(tmp_path / "m.loom", limit=2).save(tmp_path / "cut.loom", precision="int8", training_state=False)
    cut = lx.load(tmp_path / "cut.loom")
    assert cut.words == ["cat", "dog"]
    np.testing.assert_allclose(cut["北"], model["北"], atol=0.02)


@pytest.mark.kernel
def test_rows_add_up_without_drift():
    chance = np.random.default_rng(0)
    table, weights = chance.random((5, 19), np.float32), chance.random(7, np.float32)
    table.flags.writeable = False
    row_of, offsets = np.array([4, -1, 0, 1, 2, 3, 4], np.int32), lx.row_offsets([0, 1, 256, 257, 0, 100_000])
    ids, sums = chance.integers(7, size=offsets[-1], dtype=np.int32), np.ones((6, 19), np.float32)
    counts = add_rows(table, row_of, weights, ids, offsets, sums)
    texts = [some[row_of[some] >= 0] for some in np.split(ids, offsets[1:-1])]
    assert counts.tolist() == list(map(len, texts))
    np.testing.assert_allclose(sums, [1 + weights[some] @ table[row_of[some]].astype(float) for some in texts], 2e-6)


def test_any_embedder_can_teach(topic_loom, topic_lines):
    model = lx.train("distill", topic_lines[:100], teacher=topic_loom, dim=4)
    assert {word for word, _ in model.similar("cat", 4)} == set(TOPICS[0][1:])


def test_bad_runs_are_refused(tiny_bert, tmp_path):
    with pytest.raises(lx.OptionError, match="at most 16"):
        lx.train("distill", LINES, teacher=tiny_bert, dim=17)
    with pytest.raises(lx.TrainingError, match="words that the teacher knows"):
        lx.train("distill", ["zebra yak"], teacher=tiny_bert)
    with pytest.raises(lx.InputError):
        lx.train("distill", LINES, teacher=tmp_path / "absent")


def test_a_real_teachers_sense_of_words_carries_over():
    teacher = hub_model("sentence-transformers/all-MiniLM-L6-v2")
    model = lx.train("distill", ["dog puppy car truck apple banana king queen"], teacher=teacher, pieces=40)
    assert [model.similar(word, 1)[0][0] for word in ("dog", "car", "king", "trucks")] == [
        *("puppy", "truck", "queen", "truck")
    ]


class TestContract(testing.TrainerContract):
    spec = "distill"
    examples = 10
    options: ClassVar = {}

    @pytest.fixture(autouse=True)
    def _teacher(self, tiny_bert):
        self.options["teacher"] = tiny_bert
