"""A model stays whole, and its file can be saved over, while it is open."""

import shutil
import sys

import numpy as np
import pytest

import lexiloom as lx
from lexiloom.io import cache, mapping
from tests.support import run_cli, run_python

OVERWRITE = """
import shutil, sys, lexiloom as lx
model = lx.load(sys.argv[1])
shutil.copyfile(sys.argv[2], sys.argv[1])
print(model["w4999"][0], model.similar("w4999", 1)[0][0] in model, len(model.vectors))
"""


def numbered(rows, offset=0):
    return lx.Model([f"w{row}" for row in range(rows)], np.arange(rows)[:, None] + np.arange(8.0) + offset)


@pytest.mark.parametrize("format", ["loom", "fasttext", "word2vec-binary"])
def test_copying_a_smaller_file_over_an_open_model_does_not_touch_it(format, tmp_path):
    numbered(5000).save(tmp_path / "open", format)
    numbered(2).save(tmp_path / "small", format)
    done = run_python("-c", OVERWRITE, tmp_path / "open", tmp_path / "small")
    assert (done.returncode, done.stdout.split()) == (0, ["4999.0", "True", "5000"])


def test_a_checkpoints_weights_outlive_a_change_to_their_file(tiny_bert, tmp_path):
    folder = shutil.copytree(tiny_bert, tmp_path / "bert")
    expected, opened = lx.embedder(tiny_bert).embed(["cat"]), lx.embedder(folder)
    opened.embed(["dog"])
    with (folder / "model.safetensors").open("r+b") as file:
        file.write(bytes((folder / "model.safetensors").stat().st_size))
    assert np.array_equal(opened.embed(["cat"]), expected)


def test_cached_arrays_outlive_a_change_to_their_file(tmp_path):
    cache.write_checked(tmp_path / "table", {"numbers": np.arange(5000)})
    arrays = cache.read_checked(tmp_path / "table")
    with (tmp_path / "table").open("r+b") as file:
        file.write(bytes(30_000))
    assert np.array_equal(arrays["numbers"], np.arange(5000))


@pytest.mark.parametrize("format", ["loom", "fasttext"])
@pytest.mark.parametrize("is_mapped", [False, True])
def test_saving_over_an_open_model(format, is_mapped, tmp_path, monkeypatch):
    if is_mapped:
        monkeypatch.setattr(mapping, "MAPPED_ABOVE_BYTES", 0)
    path, opened = tmp_path / "模型", []
    for offset in range(3):
        numbered(100, offset).save(path, format)
        opened.append(lx.load(path))
    opened[1].save(path, format)
    assert [model["w7"][0] for model in [*opened, lx.load(path)]] == [7, 8, 9, 8]
    if not (is_mapped and sys.platform == "win32"):  # Windows may keep a mapped file until its map is closed.
        assert list(tmp_path.iterdir()) == [path]


def test_training_further_into_the_same_file(topic_model, topic_file, tmp_path):
    topic_model.save(tmp_path / "m.loom")
    done = run_cli("train", "word2vec", topic_file, "--start-from", "m.loom", "-o", "m.loom", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert not np.array_equal(lx.load(tmp_path / "m.loom").vectors, topic_model.vectors)
