import json
import random
import tracemalloc

import numpy as np
import pytest
from scipy.linalg import orthogonal_procrustes
from scipy.stats import ortho_group

import lexiloom as lx
from lexiloom_plugins.distill.pieces import piece_arrays
from tests.support import run_cli

WORDS = [f"w{rank}" for rank in range(2000)]
COUNTS = 20_000 // np.arange(1, 2001) + 4
TRUTH = np.random.default_rng(0).normal(size=(2000, 12))


def estimate(seed, truth=TRUTH, **described):
    """What training gives: the truth, turned at random, with more noise the rarer a word is."""
    noise = np.random.default_rng(seed).normal(size=truth.shape) * 1.5 / np.sqrt(COUNTS)[:, None]
    return lx.Model(WORDS, (truth + noise) @ ortho_group.rvs(12, random_state=seed), **{"counts": COUNTS} | described)


def test_align_equals_scipys_procrustes_on_the_shared_words():
    model, whole = estimate(1), estimate(2)
    other = lx.Model(["only", *WORDS[500:][::-1]], [np.ones(12), *whole.vectors[500:][::-1]])
    rotation, _ = orthogonal_procrustes(lx.unit(model.vectors[500:]), lx.unit(whole.vectors[500:]))
    aligned = lx.align(model, to=other)
    np.testing.assert_allclose(aligned.vectors, model.vectors @ rotation, atol=1e-4)
    assert aligned.words == WORDS and np.array_equal(aligned.counts, COUNTS)
    assert "1,500 words" in aligned.report.notes[-1]


def test_given_pairs_translate_the_other_words():
    wider = np.pad(TRUTH, [(0, 0), (0, 4)]) @ ortho_group.rvs(16, random_state=0)
    model, other = lx.Model(WORDS, TRUTH), lx.Model([f"词{word}" for word in WORDS], wider)
    aligned = lx.align(model, other, pairs=[*((word, f"词{word}") for word in WORDS[:60]), ("w1", "无")])
    assert other.similar(aligned["w999"], 1) == [("词w999", pytest.approx(1, abs=1e-5))]
    assert "('w1', '无')" in aligned.report.notes[0]
    with pytest.raises(lx.InputError, match="Align the other"):
        lx.align(other, model)
    with pytest.raises(lx.OptionError, match="Pair 0"):
        lx.align(model, other, pairs=[("a", "b", "c")])


@pytest.fixture(scope="module", params=["fasttext", "distill"])
def with_subwords(request, topic_file):
    if request.param == "fasttext":
        return lx.train("fasttext", topic_file, dim=4, epochs=1, threads=1)
    described = {"training": lx.Training(embedder="distill"), "arrays": piece_arrays(["s"], np.float32(TRUTH[-1:, :4]))}
    return lx.Model(["horse", *WORDS[:20]], TRUTH[:21, :4], tokenizer="whitespace", **described)


@pytest.mark.parametrize(
    ("precision", "training_state", "error"), [("float32", True, 1e-4), ("float32", False, 1e-4), ("int8", False, 0.02)]
)
def test_subwords_turn_with_the_words_and_survive_a_save(with_subwords, precision, training_state, error, tmp_path):
    with_subwords.save(tmp_path / "m.loom", precision=precision, training_state=training_state)
    model, rotation = lx.load(tmp_path / "m.loom"), ortho_group.rvs(4, random_state=0)
    turned = lx.Model(model.words, model.vectors @ rotation)
    lx.align(model, turned).save(tmp_path / "aligned.loom")
    aligned = lx.load(tmp_path / "aligned.loom")
    for word in ("horse", "horses"):
        assert np.linalg.norm(aligned[word] - model[word] @ rotation) < error * np.linalg.norm(model[word])
    assert (aligned.tokenizer.spec, aligned.precision) == (model.tokenizer.spec, precision)
    assert lx.shift(model, turned)[0][1] < 1e-4 and lx.explain_shift(model, turned, ["horse"])[0].shared == 10


def test_an_int8_model_is_never_widened_as_a_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("lexiloom.analysis.procrustes._ROWS_AT_ONCE", 256)
    words = [f"w{row}" for row in range(30_000)]
    vectors = np.random.default_rng(0).standard_normal((len(words), 200), np.float32)
    lx.Model(words, vectors).save(tmp_path / "a.loom", precision="int8")
    lx.Model(words[1:], vectors[1:, ::-1]).save(tmp_path / "b.loom", precision="int8")
    model, other = lx.load(tmp_path / "a.loom"), lx.load(tmp_path / "b.loom")
    tracemalloc.start()
    aligned, (explained,) = lx.align(model, other), lx.explain_shift(model, other, ["w5"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < vectors.nbytes and explained.shared == 10
    assert other.similar(aligned["w5"], 1) == [("w5", pytest.approx(1, abs=1e-3))]


@pytest.mark.parametrize("call", [lx.align, lx.shift])
def test_too_few_shared_words_are_refused(call):
    for shared in (0, 5):
        other = lx.Model([*WORDS[:shared], "x"], TRUTH[: shared + 1])
        with pytest.raises(lx.InputError, match=f"have {shared} words in common.*at least 12"):
            call(estimate(1), other)
    with pytest.raises(lx.InputError, match=r"lx\.load"):
        call("a.loom", estimate(1))


def test_words_swapped_in_a_corpus_head_the_list():
    chance = random.Random(0)
    topics = [[f"{letter}{number}" for number in range(10)] for letter in "abcdefghijkl"]
    weights = [1 / rank**2 for rank in range(1, 11)]
    lines = [chance.choices(chance.choice(topics), weights, k=8) for _ in range(6000)]
    swaps = {"a1": "b2", "b2": "a1", "c0": "d3", "d3": "c0"}
    first, second = (
        lx.train("word2vec", [" ".join(map(rename, line)) for line in lines], dim=16, epochs=5, threads=1, seed=seed)
        for seed, rename in [(1, str), (2, lambda word: swaps.get(word, word))]
    )
    ranking = lx.shift(first, second, k=6)
    assert {word for word, _ in ranking[:4]} == set(swaps) and ranking[3][1] > 3 * ranking[4][1]
    moved, stayed = lx.explain_shift(first, second, ["a1", "e1"], neighbours=5)
    assert ({word[0] for word, _ in moved.neighbours}, {word[0] for word, _ in moved.other_neighbours}) == (
        {"a"},
        {"b"},
    )
    assert moved.shared == 0 < stayed.shared and moved.distance == dict(ranking)["a1"]


@pytest.mark.parametrize("counts", [COUNTS, None], ids=["counted", "ranked"])
def test_rare_words_do_not_hide_a_small_change_in_common_ones(counts):
    changed = TRUTH.copy()
    changed[40:45] += np.linalg.norm(TRUTH[40:45], axis=1, keepdims=True) * np.roll(lx.unit(TRUTH[40:45]), 1, axis=1)
    model, other = estimate(1, counts=counts), estimate(2, changed, counts=counts)
    raw = np.einsum("ij,ij->i", lx.unit(lx.align(model, other).vectors), lx.unit(other.vectors)).argsort()
    assert (raw[:20] > 1000).sum() > 10
    assert len({word for word, _ in lx.shift(model, other, k=10)} & set(WORDS[40:45])) >= 4


def test_a_model_has_no_shift_from_itself_and_min_count_filters():
    assert max(distance for _, distance in lx.shift(estimate(1), estimate(1))) < 1e-5
    assert {word for word, _ in lx.shift(estimate(1), estimate(2), min_count=5000)} == set(WORDS[:4])
    with pytest.raises(lx.OptionError, match="needs word counts"):
        lx.shift(estimate(1, counts=None), estimate(2), min_count=5)


def test_stability_equals_a_count_of_shared_neighbours():
    first, second = estimate(1), estimate(2)
    bands = lx.stability(first, second, neighbours=5)
    lists = zip(first.similar_batch(WORDS[:100], 5), second.similar_batch(WORDS[:100], 5), strict=True)
    assert bands[0] == (
        100,
        (204, 20_004),
        pytest.approx(np.mean([len(dict(a).keys() & dict(b)) for a, b in lists]) / 5),
    )
    assert sum(band.words for band in bands) == 2000 and bands[0].shared > bands[-1].shared


def test_the_shift_command(tmp_path):
    swapped = TRUTH[[0, 2, 1, *range(3, 2000)]]
    for name, model in {"a": estimate(1), "again": estimate(3), "b": estimate(2, swapped)}.items():
        model.save(tmp_path / name)
    rows = json.loads(run_cli("shift", "a", "b", "-k", 2, "--second-seed", "again", "--json", cwd=tmp_path).stdout)
    assert {row["word"] for row in rows} == {"w1", "w2"}
    assert all(row["shared"] <= 1 and row["shared_between_seeds"] >= 4 and len(row["neighbours"]) == 10 for row in rows)
    assert run_cli("shift", "a", "again", "--stability", cwd=tmp_path).stdout.startswith("1 to 100\t204 to 20,004\t0.")
    assert "first model has no vector for 'x'" in run_cli("shift", "a", "b", "x", cwd=tmp_path).stderr
