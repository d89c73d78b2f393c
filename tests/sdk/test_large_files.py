"""What keeps a large vector file within memory, tried on small ones by lowering the thresholds."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.io import mapping
from lexiloom.io.tensors import Tensors
from lexiloom.vectors import file_words, lexicon, vector_files
from lexiloom.vectors.lexicon import SEPARATOR, Lexicon, pack
from tests.support import awkward_text


@pytest.fixture
def as_if_large(monkeypatch):
    monkeypatch.setattr(mapping, "MAPPED_ABOVE_BYTES", 2000)
    monkeypatch.setattr(mapping, "_RELEASED_EVERY_BYTES", 100)
    monkeypatch.setattr(vector_files, "_BLOCK_BYTES", 1000)
    monkeypatch.setattr(file_words, "_WORDS_AT_ONCE", 50)
    monkeypatch.setattr(lexicon, "_LARGE_VOCABULARY", 0)
    monkeypatch.setattr("lexiloom.io.row_buffer._NUMBERS_TO_MOVE", 100)


@given(st.lists(st.sampled_from(["", "a", "\0", "词"]) | awkward_text, min_size=1, max_size=20), st.booleans())
def test_a_packed_vocabulary_answers_as_a_dict_does(words, hashes_collide):
    sizes = {"_LARGE_VOCABULARY": 0, "_WORDS_AT_ONCE": 3, "_BYTES_AT_ONCE": 7, "_REMEMBERED_WORDS": 4}
    with mock.patch.multiple(
        lexicon, create=True, hash=(lambda word: -len(word) << 9) if hashes_collide else hash, **sizes
    ):
        packed, repeats = Lexicon(SEPARATOR + pack(words)).without_repeats()
        distinct = list(dict.fromkeys(words))
        assert repeats.tolist() == [at for at, word in enumerate(words) if word in words[:at]]
        assert list(packed) == distinct == packed.at(np.arange(len(distinct))) and list(packed.first(2)) == distinct[:2]
        asked = [*words, "absent"] * 9
        expected = [distinct.index(word) if word in distinct else None for word in asked]
        assert list(map(packed.find, asked)) == expected
        assert list(packed.find_all(asked)) == [-1 if row is None else row for row in expected]
        assert packed._words is None


@pytest.mark.parametrize("precision", [None, "float16", "int8"])
@pytest.mark.parametrize(("suffix", "encoding"), [(".txt", "utf-8"), (".txt", "gbk"), (".bin", "utf-8")])
def test_converting_on_disk_equals_converting_in_memory(precision, suffix, encoding, tmp_path, request):
    chance = np.random.default_rng(0)
    names = ["我们", "中国", "问题", "发展", "学生", "工作"]
    words = [f"{names[number % 6]}{number}" for number in chance.integers(0, 600, 500)]
    vectors = chance.normal(size=(500, 8)).astype(np.float32)
    rows = [row.tobytes() if suffix == ".bin" else " ".join(map(str, row)).encode() for row in vectors]
    lines = [b"%b %b\n" % (word.encode(encoding), row) for word, row in zip(words, rows, strict=True)]
    (source := tmp_path / f"in{suffix}").write_bytes(b"500 8\n" + b"".join(lines))
    distinct = list(dict.fromkeys(words))
    lx.Model(distinct, vectors[[words.index(word) for word in distinct]]).save(tmp_path / "a.loom", precision=precision)
    expected = lx.load(tmp_path / "a.loom")

    request.getfixturevalue("as_if_large")
    lx.convert(source, tmp_path / "b.loom", precision=precision)
    lx.convert(source, tmp_path / "wide.loom")
    lx.convert(tmp_path / "wide.loom", tmp_path / "c.loom", precision=precision)
    assert len(list(tmp_path.iterdir())) == 5
    for model in (lx.load(tmp_path / "b.loom"), lx.load(tmp_path / "c.loom")):
        assert model.similar_batch(distinct[:40]) == expected.similar_batch(distinct[:40])
        assert np.array_equal(
            model.embed(distinct[:1], on_empty="zeros"), expected.embed(distinct[:1], on_empty="zeros")
        )
        assert model._lexicon.near(distinct[0] + "x") == expected._lexicon.near(distinct[0] + "x")
        assert model._lexicon._words is None and model.report.repeated_words == 500 - len(distinct)
        assert model.words == distinct and np.array_equal(model.vectors, expected.vectors)


@pytest.mark.parametrize("name", ["words", "scales.vectors", "vectors", "plugin.context"])
def test_damage_to_a_large_array_is_not_saved_under_a_new_checksum(name, topic_model, tmp_path, monkeypatch):
    topic_model.save(path := tmp_path / "m.loom", precision="int8")
    content, array = path.read_bytes(), Tensors(path)[name].tobytes()
    path.write_bytes(content.replace(array, array[:4] + bytes([array[4] ^ 1]) + array[5:]))
    monkeypatch.setattr("lexiloom.io.loom._CHECKED_AT_ONCE_BYTES", 0)
    with pytest.raises(lx.InputError, match=f"{name!r} does not match"):
        lx.convert(path, tmp_path / "again.loom")


def test_a_bad_output_is_refused_before_reading(tmp_path):
    (source := tmp_path / "in.txt").write_text("not vectors")
    with pytest.raises(lx.OptionError, match="only float32"):
        lx.convert(source, tmp_path / "out.vec", precision="int8")
    with pytest.raises(lx.OutputError, match="also an input"):
        lx.convert(source, source)
