import datetime
import json
import pickle
import random
import shutil
import tracemalloc
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

import lexiloom as lx
from lexiloom.analysis.index import duplicates
from lexiloom.api import saved_embedder
from lexiloom.io import mapping
from lexiloom.io.loom import Loom
from tests.support import run_cli

TEXTS = ["red and blue", "", "北京上海", "zebra \ud800\0", "cat dog"]
COLUMNS = {"stars": [1, None, 2.5, [1, "a"], "=1+1"]}


def everything(hits):
    return [(*hit, dict(hit.columns), getattr(hit, "line", None)) for hit in hits]


@pytest.fixture
def saved(topic_model, tmp_path):
    lx.TextIndex(topic_model, TEXTS, ids=["a", "b", "c", "d", "e"], columns=COLUMNS).save(tmp_path / "t.index")
    return tmp_path / "t.index"


class Letters(lx.TextEmbedder):
    dim = 3

    def __init__(self, letters="abc"):
        self.letters, self.seen = letters, []

    def embed_batch(self, texts):
        self.seen += texts
        return np.float32([[text.count(letter) for letter in self.letters] for text in texts])


@pytest.mark.parametrize("mapped", [False, True])
def test_a_saved_index_answers_alone_and_as_before(mapped, topic_model, saved, monkeypatch):
    monkeypatch.setattr(mapping, "MAPPED_ABOVE_BYTES", 0 if mapped else 1 << 28)
    index = lx.TextIndex.load(saved)
    expected = lx.unit(topic_model.embed(["cat dog"], pooling="sif")) @ lx.unit(topic_model["horse"][None]).T
    hit = index.search("horse")[0]
    assert (hit, hit.id, hit.columns["stars"]) == ((4, "cat dog", pytest.approx(expected.item())), "e", "=1+1")
    assert (len(index), index.texts, index.column("stars")) == (5, TEXTS, COLUMNS["stars"])
    assert "context" not in index.embedder.arrays
    index.with_texts(["goat"], ids=["f"]).save(saved)
    assert everything(pickle.loads(pickle.dumps(index)).search("horse")) == everything(index.search("horse"))
    grown = lx.TextIndex.load(saved, topic_model).search("goat")[0]
    assert (grown.row, grown.columns, len(index)) == (5, {"id": "f", "stars": None}, 5)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_carried_model_keeps_its_subwords(precision, topic_file, tmp_path):
    lx.train("fasttext", topic_file, dim=4, epochs=1, threads=1).save(tmp_path / "m.loom", precision=precision)
    index = lx.TextIndex(tmp_path / "m.loom", TEXTS)
    index.save(tmp_path / "t.index")
    assert lx.TextIndex.load(tmp_path / "t.index").search("horses") == index.search("horses")
    assert len(lx.TextIndex.load(tmp_path / "t.index", tmp_path / "m.loom")) == 5


def test_a_static_model_pools_by_sif_unless_it_or_the_user_chose():
    described = {
        "words": ["the", "cat", "dog"],
        "vectors": np.eye(3),
        "counts": [10**6, 1, 1],
        "tokenizer": "whitespace",
    }
    plain = lx.Model(**described)
    weighted = lx.Model(**described, training=lx.Training(embedder="other", options={"pooling": "mean"}))
    texts = ["the the dog", "cat"]
    assert lx.TextIndex(plain, texts).search("the the cat")[0].text == "cat"
    for index in (lx.TextIndex(plain, texts, pooling="mean"), lx.TextIndex(weighted, texts)):
        assert index.search("the the cat")[0] == (0, "the the dog", pytest.approx(0.8))


def test_growing_embeds_only_the_new_texts_and_checks_their_columns():
    index = lx.TextIndex(letters := Letters(), ["aa", "zz"], ids=np.arange(2))
    grown = index.with_texts(iter(["z", "bb"]), ids=[2, 3]).with_texts([])
    assert letters.seen == ["aa", "zz", "z", "bb"]
    assert [(hit.row, hit.id) for hit in grown.search("b")] == [(3, 3), (0, 0)]
    with pytest.raises(lx.OptionError, match="need them too"):
        index.with_texts(["c"])
    with pytest.raises(lx.OptionError, match="2 values for 1 texts"):
        index.with_texts(["c"], ids=[1, 2])


def test_a_batch_equals_single_searches(topic_model, topic_lines):
    index, queries = lx.TextIndex(topic_model, topic_lines[:200]), ["cat", "北京 red", "blue"]
    for hits, query in zip(index.search_batch(queries, 3), queries, strict=True):
        assert [hit.score for hit in hits] == pytest.approx([hit.score for hit in index.search(query, 3)], abs=1e-6)
    assert index.search_batch([]) == [] and index.search_batch(["zebra"], on_empty="skip") == [[]]
    assert list(map(len, index.search_batch(["zebra", "cat"], on_empty="skip"))) == [0, 10]
    with pytest.raises(lx.InputError, match="'zebra', number 1"):
        index.search_batch(["cat", "zebra"])


def test_another_model_is_refused(topic_model, saved):
    nudged = topic_model.vectors.copy()
    nudged[-1, 0] += 0.01
    for other in (
        lx.Model(topic_model.words, nudged, counts=topic_model.counts, tokenizer=topic_model.tokenizer),
        topic_model.with_tokenizer("whitespace"),
        Letters(),
    ):
        with pytest.raises(lx.InputError, match="made with another embedder"):
            lx.TextIndex.load(saved, other)


def test_an_embedder_of_ones_own_must_be_given_and_is_known_by_its_vectors(tmp_path, caplog):
    lx.TextIndex(Letters(), ["aa", "ab", "ab", "cc"]).save(path := tmp_path / "t.index")
    assert "cannot open Letters" in caplog.text
    assert lx.TextIndex.load(path).duplicates() == [[(1, "ab", 1), (2, "ab", 1)]]
    with pytest.raises(lx.InputError, match="embedder="):
        lx.TextIndex.load(path).search("a")
    assert lx.TextIndex.load(path, Letters()).search("c")[0].row == 3
    with pytest.raises(lx.InputError, match="other vectors"):
        lx.TextIndex.load(path, Letters("acb"))


def test_a_spec_is_saved_without_its_secrets(tmp_path):
    letters = Letters()
    letters.spec = 'letters(api_key="hunter2", max_tokens=5)'
    lx.TextIndex(letters, ["a"]).save(path := tmp_path / "t.index")
    assert b"max_tokens" in path.read_bytes() and b"hunter2" not in path.read_bytes()
    with pytest.raises(lx.InputError, match="Install the plugin"):
        lx.TextIndex.load(path).search("a")


@pytest.mark.parametrize("kind", ["large model", "checkpoint"])
def test_an_embedder_outside_the_file_is_found_after_moves(kind, request, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_embedder, "CARRIED_UP_TO_BYTES", 0)
    (project := tmp_path / "project" / "models").mkdir(parents=True)
    if kind == "checkpoint":
        shutil.copytree(request.getfixturevalue("tiny_bert"), project / "m")
    else:
        shutil.copy(request.getfixturevalue("topic_loom"), project / "m")
    monkeypatch.chdir(project)
    index = lx.TextIndex(lx.embedder("./m"), ["cat dog", "red", "北京"])
    expected = [(hit.row, pytest.approx(hit.score, abs=1e-4)) for hit in index.search("cat")]
    monkeypatch.chdir(tmp_path)
    index.save("project/t.index")
    assert "words" not in safetensors.numpy.load_file("project/t.index")

    def answer(path, *embedder):
        return [(hit.row, hit.score) for hit in lx.TextIndex.load(path, *embedder).search("cat")]

    assert answer(shutil.copy("project/t.index", "alone.index")) == expected
    shutil.copytree("project", "moved", copy_function=shutil.copyfile)
    shutil.rmtree("project")
    assert answer("moved/t.index") == answer("alone.index", "moved/models/m") == expected
    with pytest.raises(lx.InputError, match="is not there now"):
        answer("alone.index")
    shutil.move("moved/models/m", "m")
    assert answer("alone.index") == expected
    if kind == "checkpoint":
        with pytest.raises(lx.InputError, match="other vectors"):
            answer("alone.index", lx.embedder("./m", query_prompt="red red red "))
    else:
        with pytest.raises(lx.OutputError, match="also an input"):
            lx.TextIndex.load("alone.index").save("m")
        lx.load("m").with_tokenizer("char").save("m")
        with pytest.raises(lx.InputError, match="other vectors"):
            answer("alone.index")


def test_a_predictor_gives_its_own_advice_about_its_embedder(topic_loom, tmp_path, monkeypatch):
    monkeypatch.setattr(saved_embedder, "CARRIED_UP_TO_BYTES", 0)
    model, probe = tmp_path / "m.loom", tmp_path / "p.loom"
    shutil.copy(topic_loom, model)
    lx.fit("probe", ["cat dog", "red blue", "dog", "blue"], labels=["a", "b", "a", "b"], embedder=model, output=probe)
    lx.load(model).with_tokenizer("char").save(model)
    with pytest.raises(lx.InputError, match=r"other vectors\. Put .* fit the predictor again\.$"):
        lx.load(probe)
    model.unlink()
    with pytest.raises(lx.InputError, match=r"not there now.* Put .* fit the predictor again\.$"):
        lx.load(probe)


def test_a_save_that_is_stopped_loses_nothing(saved, monkeypatch):
    def stop(_):
        raise KeyboardInterrupt

    before = saved.read_bytes()
    monkeypatch.setattr("lexiloom.io.atomic._flush", stop)
    with pytest.raises(KeyboardInterrupt):
        lx.TextIndex.load(saved).with_texts(["goat"], ids=["f"]).save(saved)
    assert saved.read_bytes() == before


def use(path):
    index = lx.TextIndex.load(path)
    return everything(index.search("cat")), index.duplicates(), index.column("stars"), index._repr_html_()


def test_a_damaged_file_is_refused(saved, topic_loom):
    whole, expected, chance = saved.read_bytes(), use(saved), random.Random(0)
    for _ in range(60):
        at = chance.randrange(len(whole))
        saved.write_bytes(whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1 :] * (at % 4 > 0))
        with suppress(lx.InputError):
            assert use(saved) == expected
    assert not lx.is_index(topic_loom)
    with pytest.raises(lx.InputError, match="not an index"):
        lx.TextIndex.load(topic_loom)


def test_arrays_that_do_not_fit_give_only_our_errors(saved):
    loom, refused = Loom.read(saved), 0
    for name, array in [item for item in loom.arrays.items() if item[0].startswith("index.")]:
        for changed in (array[:0], array[1:], array[::-1], array[None], array.astype("f8"), array + 100, array * 0):
            replace(loom, arrays=loom.arrays | {name: changed}).write(saved)
            try:
                use(saved)
            except lx.LexiloomError:
                refused += 1
    assert refused > 70


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "jsonl"])
def test_a_tables_columns_and_rows_come_along(suffix, topic_model, tmp_path):
    frame = pd.DataFrame({"ID": ["A7", "8"], "text": ["red\nblue", "cat"], "day": [datetime.date(2020, 1, 2)] * 2})
    lx.save_table(path := tmp_path / f"t.{suffix}", frame.to_dict("list"))
    index = lx.TextIndex.from_file(topic_model, path, column="text")
    hit = index.search("dog")[0]
    assert (hit.id, hit.columns["day"][:10], hit.line) == ("8", "2020-01-02", 3 if suffix in ("csv", "xlsx") else 2)
    assert index.column("id") == ["A7", "8"]
    for keep, names in [((), []), (["day"], ["day"])]:
        fewer = lx.TextIndex.from_file(topic_model, path, column="text", keep=keep)
        assert (fewer.columns, fewer.search("dog")[0].line) == (names, hit.line)
        grown = fewer.with_file(path, column="text")
        assert grown.columns == names and "Left out the columns id" in grown.report.notes[0]
    with pytest.raises(lx.InputError, match="no column 'key'"):
        index.with_file(path, column="text", ids="key")


def test_duplicates_equal_a_plain_loop(monkeypatch):
    monkeypatch.setattr(duplicates, "_BLOCK_ROWS", 64)
    chance = np.random.default_rng(0)
    spread = 1 / np.arange(1, 81)
    vectors = (
        chance.normal(size=(150, 80))[chance.integers(150, size=500)] + chance.normal(size=(500, 80)) / 4
    ) * spread
    words, cosines = [f"w{row}" for row in range(500)], lx.unit(vectors) @ lx.unit(vectors).T
    groups = {}
    for row in range(500):
        leader = max(groups, key=cosines[row].__getitem__, default=None)
        groups.setdefault(leader if leader is not None and cosines[row, leader] >= 0.93 else row, []).append(row)
    found = lx.TextIndex(lx.Model(words, vectors, tokenizer="whitespace"), words).duplicates(0.93, overlap=0)
    assert [[hit.row for hit in group] for group in found] == [rows for rows in groups.values() if len(rows) > 1]
    assert len(found) > 50 and found[0][1].score == pytest.approx(cosines[found[0][0].row, found[0][1].row], abs=1e-5)


def test_texts_that_differ_in_words_the_model_lacks_are_no_duplicates(topic_model):
    texts = ["cat one two three", "cat four five six", "Cat, one two three!", "zebra", "", "zebra", ""]
    assert [[hit.row for hit in group] for group in lx.TextIndex(topic_model, texts).duplicates()] == [[0, 2], [3, 5]]
    with pytest.raises(lx.OptionError, match="threshold"):
        lx.TextIndex(topic_model, texts).duplicates(95)


def test_duplicates_hold_no_matrix_of_pairs():
    index = lx.TextIndex(Letters(), [f"a {number}" for number in range(10_000)])
    tracemalloc.start()
    (group,) = index.duplicates()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(group) == 10_000 and peak < 40e6


def test_the_commands(topic_loom, tmp_path):
    def run(*arguments, **settings):
        return run_cli(*arguments, cwd=tmp_path, **settings)

    (tmp_path / "t.csv").write_text("key,text\nk1,cat dog\nk2,北京\n", encoding="utf-8")
    (tmp_path / "q.txt").write_text("上海\nzebra\n", encoding="utf-8")
    assert run("index", topic_loom, "-i", "t.csv", "--column", "text", "--ids", "key", "-o", "t.index").returncode == 0
    more = b'{"id": "k3", "text": "dog cat"}\n{"id": "k4", "text": "red"}\n'
    assert (
        "4 texts (2 new)" in run("index", "t.index", "-i", "-", "--column", "text", "-o", "t.index", stdin=more).stdout
    )
    assert run("search", "t.index", "北京", "-k", 1).stdout == "3\t1.000\t北京\tk2\n"
    found = json.loads(run("search", topic_loom, "-i", "t.index", "--queries", "q.txt", "-k", 1, "--json").stdout)
    assert [[hit["id"] for hit in answer["hits"]] for answer in found] == [["k2"], []]
    assert "pooling was settled" in run("search", "t.index", "cat", "--pooling", "mean").stderr
    assert run("duplicates", "t.index", "-o", "d.csv").returncode == 0
    assert pd.read_csv(tmp_path / "d.csv").query("duplicate").id.tolist() == ["k3"]
    assert lx.search(lx.load(topic_loom), "red", tmp_path / "t.index", 1)[0].id == "k4"
    assert lx.search(topic_loom, "北京", tmp_path / "t.csv", column="text")[0].line == 3
