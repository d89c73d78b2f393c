import json
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.vectors.int8_index import Int8Index, best_in_blocks
from lexiloom.vectors.neighbours import inverse_norms, unit
from lexiloom.vectors.screening import best_by_screening
from tests.support import assert_same_ranking, run_cli


def test_the_glove_examples(glove):
    assert [(word, round(score, 3)) for word, score in glove.similar("chip", k=3)] == [
        ("chips", 0.856),
        ("intel", 0.749),
        ("electronics", 0.749),
    ]
    assert [[word for word, _ in ranking] for ranking in glove.similar_batch(["baby", "Beautiful"], k=3)] == [
        ["babies", "boy", "girl"],
        ["lovely", "gorgeous", "wonderful"],
    ]
    for question in [
        "man woman son daughter",
        "beijing china tokyo japan",
        "bad worst big biggest",
        "do did go went",
        "man woman king queen",
    ]:
        *words, answer = question.split()
        assert glove.analogy(*words, k=1)[0][0] == answer
    assert glove.query("king - man + woman", k=1)[0][0] == "queen"
    assert glove.similar(glove["king"] - glove["man"] + glove["woman"], k=1)[0][0] == "king"


def test_every_kind_of_query_equals_gensims(glove, gensim_glove):
    words = glove.words[::331]
    for word, ranking in zip(words, glove.similar_batch(words), strict=True):
        assert_same_ranking(ranking, gensim_glove.most_similar(word))
        assert_same_ranking(glove.similar(word), ranking)
    assert_same_ranking(glove.similar("cat", k=200)[:50], gensim_glove.most_similar("cat", topn=50))
    assert_same_ranking(
        glove.analogy("man", "woman", "king", method="mul"),
        gensim_glove.most_similar_cosmul(["woman", "king"], ["man"]),
    )
    assert_same_ranking(glove.similar("cat", method="mul"), gensim_glove.most_similar_cosmul(["cat"]))
    word, score = glove.similar(negative=["cat", "dog"], method="mul")[0]
    assert 4 / score == pytest.approx(
        (1 + glove.similarity(word, "cat")) * (1 + glove.similarity(word, "dog")), abs=1e-4
    )
    vector = glove["paris"] / 3
    assert_same_ranking(glove.similar(positive=[vector, "rome"]), gensim_glove.most_similar([vector, "rome"]))
    assert glove.similarity("cat", "dog") == pytest.approx(gensim_glove.similarity("cat", "dog"))
    meals = ["breakfast", "cereal", "dinner", "lunch"]
    assert glove.odd_one_out(meals) == gensim_glove.doesnt_match(meals) == "cereal"


@st.composite
def hard_matrices(draw):
    """Rows of any scale, some of them zero, repeated, or closer together than a byte can tell apart."""
    chance = np.random.default_rng(draw(st.integers(0, 2**32)))
    count, dim = draw(st.integers(1, 5000)), draw(st.integers(1, 70))
    vectors = chance.normal(size=dim) + draw(st.sampled_from([1e-3, 0.1, 10])) * chance.standard_t(2, (count, dim))
    vectors *= 10.0 ** chance.integers(-9, 9, (count, 1)) * (chance.random((count, 1)) > 0.02)
    vectors = vectors[chance.integers(0, count, count)].astype(np.float32)
    return (
        vectors,
        unit(vectors[:3] + chance.normal(size=dim).astype(np.float32) * 1e-9),
        min(count, draw(st.integers(1, 20))),
    )


@pytest.mark.kernel
@given(hard_matrices())
def test_the_kernels_miss_no_neighbour(case):
    vectors, queries, k = case
    norms = inverse_norms(vectors)
    truth = queries.astype(float) @ vectors.astype(float).T * norms
    best = -np.sort(-truth)[:, :k]
    rows, cosines = best_in_blocks(vectors, norms, queries, k)
    np.testing.assert_allclose(np.take_along_axis(truth, rows, 1), best, atol=2e-6)
    np.testing.assert_allclose(cosines, best, atol=2e-6)
    candidates = Int8Index(vectors, norms).candidates(queries[0], k)
    assert set(np.flatnonzero(truth[0] >= best[0, -1])) <= set(candidates)


@pytest.mark.kernel
@settings(max_examples=40)
@given(hard_matrices(), st.integers(1, 300), st.sampled_from([0, 1]))
def test_screening_misses_no_neighbour(case, count, rescored_share):
    vectors, _, k = case
    norms, queries = inverse_norms(vectors), unit(vectors[-count:] + vectors[:count])
    truth = queries.astype(float) @ vectors.astype(float).T * norms
    with mock.patch("lexiloom.vectors.screening._MAX_RESCORED_SHARE", rescored_share):
        rows, cosines = best_by_screening(Int8Index(vectors, norms).arrays(), vectors, norms, queries, k)
    assert all(len(set(found)) == k for found in rows.tolist())
    np.testing.assert_allclose(np.take_along_axis(truth, rows, 1), -np.sort(-truth)[:, :k], atol=2e-6)
    np.testing.assert_allclose(cosines, np.take_along_axis(truth, rows, 1), atol=2e-6)


@pytest.mark.parametrize("query", [[1, 2], [0] * 16, [np.nan] * 16, ["cat", "dog"], 5])
def test_a_bad_vector_is_refused(query, topic_model):
    with pytest.raises(lx.InputError):
        topic_model.similar(query)


def test_the_commands(topic_loom, topic_model):
    assert run_cli("odd", topic_loom, "cat", "red", "dog").stdout == "red\n"
    assert json.loads(run_cli("similarity", topic_loom, "cat", "dog", "--json").stdout) == {
        "score": topic_model.similarity("cat", "dog")
    }
    shown = run_cli("similar", topic_loom, "北京－cat＋dog", "--method", "mul", "--json").stdout
    assert [tuple(row.values()) for row in json.loads(shown)] == topic_model.analogy("cat", "北京", "dog", method="mul")


@pytest.mark.parametrize("is_sorted", [True, False])
@pytest.mark.parametrize("size", [300, 90_000])
def test_min_count_equals_leaving_rare_words_out_of_the_full_answer(is_sorted, size):
    chance = np.random.default_rng(0)
    counts = chance.integers(1, 100, size)
    counts = np.sort(counts)[::-1] if is_sorted else counts
    model = lx.Model(map(str, range(size)), chance.normal(size=(size, 64)), counts=counts)
    rare, common, other = str(counts.argmin()), str(counts.argmax()), "7"

    def kept(ranking, min_count):
        return [(word, score) for word, score in ranking if counts[int(word)] >= min_count][:10]

    for min_count in (1, 20, 20, 20, 60):  # A large model's later queries go through an int8 index.
        for word in (rare, common):
            assert_same_ranking(model.similar(word, min_count=min_count), kept(model.similar(word, 200), min_count))
        for method in ("add", "mul"):
            full = model.analogy(rare, common, other, 200, method=method)
            answer = model.query(f"{rare} : {common} = {other} : ?", method=method, min_count=min_count)
            assert_same_ranking(answer, kept(full, min_count))
            assert model.analogy(rare, common, other, method=method, min_count=min_count) == answer
    words = model.words[:260]
    for ranking, full in zip(model.similar_batch(words, min_count=20), model.similar_batch(words, 60), strict=True):
        assert_same_ranking(ranking, kept(full, 20))


def test_min_count_that_cannot_be_met_says_why():
    model = lx.Model(["a", "b"], [[1, 0], [1, 1]], counts=[9, 2])
    assert model.similar("a", min_count=9) == []
    with pytest.raises(lx.OptionError, match="highest count is 9"):
        model.similar("a", min_count=10)
    with pytest.raises(lx.OptionError, match="min_count"):
        model.similar("a", min_count=0)
    with pytest.raises(lx.OptionError, match="needs word counts"):
        lx.Model(model.words, model.vectors).similar("a", min_count=2)


def test_the_commands_take_min_count(tmp_path):
    lx.Model(list("abcde"), np.eye(5) + 1, counts=[9, 2, 9, 2, 9]).save(path := tmp_path / "m.loom")
    for query, expected in ((["similar", path, "a"], {"c", "e"}), (["analogy", path, "a", "b", "c"], {"e"})):
        assert {row["word"] for row in json.loads(run_cli(*query, "--min-count", 3, "--json").stdout)} == expected
