import json
import os

import numpy as np
import pyarrow.parquet
import pytest
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA

import lexiloom as lx
from lexiloom.analysis import embedding as bulk
from tests.support import TOPICS, run_cli

LINES = ["Red and blue", "", "北京上海", "zebra", "cat dog"]


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "lines.txt").write_text("\n".join(LINES), encoding="utf-8")
    return tmp_path / "lines.txt"


def test_sif_weights_follow_the_formula():
    model = lx.Model(["the", "rare"], [[1, 0], [0, 1]], counts=[999, 1])
    np.testing.assert_allclose(model.embed(["the rare unknown"], pooling="sif")[0], [0.001 / 2, 0.5 / 2], rtol=1e-6)
    by_rank = lx.Model([f"w{rank}" for rank in range(1000)], np.ones((1000, 1))).embed(["w0", "w999"], pooling="sif")
    assert by_rank[0] < 0.01 < 0.8 < by_rank[1]


READERS = {
    "npy": np.load,
    "parquet": lambda path: np.float32(pyarrow.parquet.read_table(path)["vector"].to_pylist()),
    "jsonl": lambda path: np.float32(
        [json.loads(line)["vector"] for line in path.read_text(encoding="utf-8").splitlines()]
    ),
}


@pytest.mark.parametrize("suffix", READERS)
def test_a_files_rows_stay_aligned_across_batches(suffix, topic_model, source, monkeypatch):
    monkeypatch.setattr(bulk, "_NUMBERS_AT_ONCE", 1)
    source.write_text("\n".join(LINES * 30), encoding="utf-8")
    output = source.with_suffix(f".{suffix}")
    report = lx.embed_file(topic_model, source, output, on_empty="zeros")
    assert np.array_equal(READERS[suffix](output), topic_model.embed(LINES * 30, on_empty="zeros"))
    assert (report.rows, report.empty_rows[-2:], report.unknown_tokens) == (150, (146, 148), {"and": 30, "zebra": 30})


def test_an_empty_row_stops_the_sdk_and_leaves_no_file(topic_model, source, monkeypatch):
    monkeypatch.setattr(bulk, "_NUMBERS_AT_ONCE", 1)
    source.write_text("cat\n" * 70 + "zebra\n")
    with pytest.raises(lx.EmptyTextError, match="Row 70 "):
        lx.embed_file(topic_model, source, source.with_suffix(".npy"))
    assert not source.with_suffix(".npy").exists()


def test_the_embed_command_reads_a_column_and_reports_empty_rows(topic_loom, topic_model, tmp_path):
    (tmp_path / "t.jsonl").write_text("".join(json.dumps({"text": line}) + "\n" for line in LINES))
    arguments = ["embed", topic_loom, "-i", "t.jsonl", "--column", "text", "--pooling", "sif", "-o"]
    assert "2 texts have no known token" in run_cli(*arguments, "v.npy", cwd=tmp_path).stderr
    assert np.array_equal(np.load(tmp_path / "v.npy"), topic_model.embed(LINES, pooling="sif", on_empty="zeros"))
    assert "also an input" in run_cli(*arguments, "t.jsonl", cwd=tmp_path).stderr


def test_search_reuses_vectors_only_while_file_and_model_are_unchanged(topic_model, source):
    def search(model=topic_model, **options):
        reports = []
        hits = lx.search(model, "horse", source, report=reports.append, **options)
        return hits[0][:2], len(hits), "Reused the stored vectors." in reports[0].notes

    assert [search(), search()] == [((4, "cat dog"), 3, False), ((4, "cat dog"), 3, True)]
    assert search(pooling="sif")[2] and not search(pooling="mean")[2]
    assert not search(lx.Model(topic_model.words, topic_model.vectors * 2))[2]
    before = source.stat()
    source.write_text("\n".join(reversed(LINES)), encoding="utf-8")
    os.utime(source, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert search() == ((0, "cat dog"), 3, False)
    with pytest.raises(lx.InputError, match="no token of the query"):
        lx.search(topic_model, "zebra", source)


def test_the_search_command(topic_loom, source):
    assert run_cli("search", topic_loom, "杭州", "-i", source, "-k", 1).stdout.split("\t")[::2] == ["3", "北京上海\n"]


class Lengths:
    """An embedder that is not a Model."""

    dim = 2

    def embed(self, texts, on_empty="error", report=None):
        return np.float32([[len(text), 3] for text in texts])

    def fingerprint(self):
        return "lengths"


def test_any_embedder_will_do(source, tmp_path):
    assert lx.search(Lengths(), "12345", source, k=1)[0].text == "zebra"
    assert lx.embed_file(Lengths(), source, tmp_path / "v.npy").rows == 5
    assert len(lx.plot(Lengths(), ["a", "bb", "ccc"], tmp_path / "m.svg")) == 3


def test_pca_equals_scikit_learns(glove):
    vectors = glove.vectors[:60]
    expected = PCA(2).fit_transform(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    np.testing.assert_allclose(pdist(lx.project(vectors)), pdist(expected), atol=1e-4)


@pytest.mark.parametrize("method", ["pca", "tsne"])
def test_a_map_keeps_topics_together(method, topic_model):
    points = lx.word_map(topic_model, [topic[0] for topic in TOPICS], method, neighbours=4)
    assert {point.label for point in points if point.group == 2} == set(TOPICS[2])
    for point in points:
        nearest = sorted(points, key=lambda other: np.hypot(other.x - point.x, other.y - point.y))[1]
        assert nearest.group == point.group


@pytest.mark.parametrize("method", ["pca", "tsne"])
@pytest.mark.parametrize("vectors", [np.ones((5, 3)), np.eye(2), np.arange(9.0).reshape(9, 1) - 4])
def test_degenerate_maps_are_finite(method, vectors):
    assert np.isfinite(lx.project(vectors, method)).all()
