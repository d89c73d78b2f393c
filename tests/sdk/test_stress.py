"""Kills, full disks, races, damage and limits."""

import gzip
import itertools
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.corpus import counts
from lexiloom.corpus import reader as source
from lexiloom.io import text
from lexiloom.io.loom import Loom
from tests.support import ROOT, as_text, awkward_text, run_cli, run_python

# A limit on a file's size fails a write partway, as a full disk does. With its signal left on, it kills as -9 does.
LIMITED = """
import resource, signal, sys, numpy as np, lexiloom as lx
model = lx.Model(map(str, range(3000)), np.random.default_rng(0).random((3000, 50)))
exec(sys.argv[2])
signal.signal(signal.SIGXFSZ, getattr(signal, sys.argv[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
exec(sys.argv[3])
"""
HAS_LIMITS = sys.platform != "win32"
FATES = pytest.mark.parametrize("fate", ["SIG_IGN", "SIG_DFL"], ids=["full disk", "killed"])


def interrupted(fate, action, prepare="", **settings):
    if not HAS_LIMITS:
        pytest.skip("Windows cannot limit the size of the files that a process writes.")
    done = run_python("-c", LIMITED, fate, prepare, action, **settings)
    assert (done.returncode == -signal.SIGXFSZ) == (fate == "SIG_DFL"), done.stderr
    return done


@FATES
@pytest.mark.parametrize("name", ["m.loom", "m.vec", "m.bin"])
def test_an_interrupted_save_leaves_the_earlier_file(fate, name, topic_model, tmp_path):
    topic_model.save(tmp_path / name)
    done = interrupted(fate, f"model.save({name!r})", "model.save('warm.vec')", cwd=tmp_path)
    assert lx.load(tmp_path / name).words == topic_model.words
    assert fate == "SIG_DFL" or ("OutputError: Cannot write" in done.stderr and not list(tmp_path.glob(".*")))
    for left in [*tmp_path.glob(".*/*"), *tmp_path.glob(".*")]:
        os.utime(left, (0, 0))
    topic_model.save(tmp_path / name)
    assert not list(tmp_path.glob(".*"))


@FATES
def test_an_interrupted_cache_write_costs_only_time(fate, tmp_path):
    action = "print(lx.cached_arrays('big', '1', lambda: {'rows': model.vectors})['rows'].shape)"
    assert interrupted(fate, action, LEXILOOM_CACHE=str(tmp_path)).stdout == "(3000, 50)\n" * (fate == "SIG_IGN")
    assert (
        run_python("-c", LIMITED, "SIG_IGN", action, action, LEXILOOM_CACHE=str(tmp_path)).stdout == "(3000, 50)\n" * 2
    )


@FATES
def test_an_interrupted_checkpoint_leaves_the_one_before(fate, tmp_path):
    prepare = """
import contextlib, threading
def run(share, **more):
    cancel = threading.Event()
    hear = lambda at: at.loss and at.done > share * at.total and cancel.set()
    with contextlib.suppress(lx.Cancelled):
        return lx.train("word2vec", [model.words[:400]] * 5, epochs=20, threads=1, progress=hear, cancel=cancel, **more)
"""
    interrupted(fate, "run(0.6, resume=True)", f"{prepare}\nrun(0.3)", LEXILOOM_CACHE=str(tmp_path))
    check = f"{prepare}\nprint(np.array_equal(run(2, resume=True).vectors, run(2).vectors))"
    assert run_python("-c", LIMITED, "SIG_IGN", check, "", LEXILOOM_CACHE=str(tmp_path)).stdout == "True\n"


@FATES
def test_an_interrupted_download_is_fetched_again(fate, server, tmp_path):
    import hashlib

    (tmp_path / "big.txt").write_bytes(content := b"text " * 100_000)
    item = lx.Download("big", "big.txt", "", hashlib.sha256(content).hexdigest(), f"{server[0]}/big.txt")
    action, cache = f"print(lx.download(lx.{item!r}).stat().st_size)", str(tmp_path / "cache")
    assert ("OutputError" in interrupted(fate, action, LEXILOOM_CACHE=cache).stderr) == (fate == "SIG_IGN")
    assert run_python("-c", f"import lexiloom as lx; {action}", LEXILOOM_CACHE=cache).stdout == "500000\n"


def test_two_processes_fill_one_cache_and_a_damaged_one_is_rebuilt(tmp_path):
    command = [sys.executable, "-m", "lexiloom_tui", "tokenize", "jieba", "北京大学生"]
    environment = os.environ | {"LEXILOOM_CACHE": str(tmp_path)}
    for _ in range(2):
        both = [subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) for _ in range(2)]
        assert [as_text(process.communicate()[0]) for process in both] == ["北京\t0\t2\n大学生\t2\t5\n"] * 2
        for table in (tmp_path / "tables").iterdir():
            table.write_bytes(table.read_bytes()[:-200_000] + b"\x7f" * 200_000)


@pytest.fixture(scope="module", params=["word2vec", "glove", "fasttext"])
def stored(request):
    """Written by the first release. Every later one must open them."""
    return ROOT / f"tests/fixtures/{request.param}-v1.loom"


def test_a_file_of_format_1_opens_whole(stored):
    model = lx.load(stored)
    assert model.tokenizer.words("Ｃat 的 蜀漢丞相") == ["cat", "蜀汉丞相"]
    assert model.similar("CAT", 1)[0][0] in ("dog", "horse") and "蜀汉丞相" in model
    assert (model.counts.sum(), model.training.options["dim"], len(model.training.losses)) == (2400, 8, 20)
    np.testing.assert_allclose(model.embed(["cat dog"])[0], (model["cat"] + model["dog"]) / 2, atol=1e-6)
    if subwords := lx.find(model, lx.Subwords):
        assert model.similar("horses", 1)[0][0] == "horse" and subwords.parts("cat")
    elif pairs := lx.find(model, lx.Cooccurrence):
        assert pairs.count("cat", "dog") > 0 == pairs.count("cat", "red")
    else:
        assert model.arrays["context"].shape == model.vectors.shape


@given(st.data())
def test_any_changed_byte_is_refused_or_harmless(stored, tmp_path_factory, data):
    content, path = bytearray(stored.read_bytes()), tmp_path_factory.getbasetemp() / "damaged.loom"
    content[data.draw(st.integers(0, len(content) - 1))] ^= data.draw(st.integers(1, 255))
    path.unlink(missing_ok=True)
    path.write_bytes(content)
    with suppress(lx.InputError):
        model, whole = lx.load(path), lx.load(stored)
        assert (model.fingerprint(), model.training) == (whole.fingerprint(), whole.training)
        np.testing.assert_equal(dict(model.arrays), dict(whole.arrays))


def test_a_large_array_is_checked_at_its_first_use(topic_model, tmp_path, monkeypatch):
    monkeypatch.setattr("lexiloom.io.loom._CHECKED_AT_ONCE_BYTES", 500)
    topic_model.save(path := tmp_path / "m.loom")
    path.write_bytes(path.read_bytes().replace(topic_model["dog"].tobytes(), bytes(64)))
    model = lx.load(path)
    for _ in range(2):
        with pytest.raises(lx.InputError, match="'vectors' does not match its checksum"):
            model.similar("cat")


CHANGES = [
    lambda array: array[:-1],
    lambda array: array[:0],
    lambda array: array.ravel(),
    lambda array: array[None],
    lambda array: array[::-1],
    lambda array: array[..., :1],
    lambda array: array.astype(np.float64),
    lambda array: np.full_like(array, np.array(-3).astype(array.dtype)),
]


@pytest.mark.kernel
def test_arrays_that_do_not_fit_each_other_never_reach_a_kernel(stored, tmp_path):
    """These have valid checksums. The test runs again with numba's bounds checks on."""
    loom = Loom.read(stored)
    for name, change in itertools.product(loom.arrays, CHANGES):
        replace(loom, arrays={**loom.arrays, name: change(loom.arrays[name])}).write(tmp_path / "m.loom")
        for use in (
            lambda model: (model.similar("cat"), model.embed(["cat horses"], pooling="sif"), model.similar("horses")),
            lambda model: lx.require(model, lx.Cooccurrence).likeliest("cat"),
            lambda model: lx.train(model.training.embedder, ["cat dog new"] * 9, start_from=model, epochs=1),
        ):
            with suppress(lx.LexiloomError):
                use(lx.load(tmp_path / "m.loom"))
    assert len(loom.arrays) >= 4


@pytest.mark.parametrize("character", ["a", "哈", " ", "1", "\u0301", "。", "🇨"])
def test_one_repeated_character_takes_linear_work(character, topic_lines):
    """Quadratic work on a megabyte would take minutes, which no slow machine can explain."""
    specs = [
        "jieba",
        'jieba(mode="full")',
        'jieba(mode="search")',
        "words",
        "whitespace",
        "char",
        "ngram",
        "nfkc | simplified | words",
    ]
    trained = [
        lx.train(name, [*topic_lines[:50], character * 50], vocab_size=400)
        for name in ("bpe", "wordpiece", "sentencepiece")
    ]
    long = character * (1_000_000 // len(character.encode()))
    for tokenizer in [*map(lx.tokenizer, specs), *trained]:
        started = time.process_time()
        spans = tokenizer.tokenize_batch([long]).spans
        assert time.process_time() - started < 30 and spans.max(initial=0) <= len(long), tokenizer


@pytest.mark.parametrize(
    "command",
    [
        "train word2vec bomb.gz -o m.loom",
        "tokenize char -i bomb.gz",
        "tokenize words|stopwords(path='bomb.gz') a",
        "info bomb.gz",
    ],
)
def test_a_file_that_unpacks_without_end_is_refused(command, tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(b"a 1 2\n") + gzip.compress(b" " * (1 << 24)) * 600)
    cap = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (3 << 30,) * 2);" if HAS_LIMITS else ""
    done = run_python("-c", f"{cap}import lexiloom_tui.__main__", *command.split(), cwd=tmp_path)
    message = done.stderr.splitlines()[-1]  # A notice of compiling may come first.
    assert message.startswith("Error: bomb.gz") and ("times its size" in message or "line" in message)


def test_limits_on_rows_words_and_dimensions(tmp_path, monkeypatch):
    with pytest.raises(lx.InputError, match="A word may have 100,000 characters"):
        lx.train("fasttext", ["a" * 100_001 + " b"], min_count=1)
    (tmp_path / "wide.vec").write_text("1 70000\na" + " 1" * 70_000)
    with pytest.raises(lx.InputError, match="65,536"):
        lx.load(tmp_path / "wide.vec")
    monkeypatch.setattr(text, "MAX_CHARACTERS", 1000)
    for read in (lx.read_text, lambda path: list(lx.read_rows(path))):
        with pytest.raises(lx.InputError, match="1,000 characters"):
            read(tmp_path / "wide.vec")


@pytest.mark.kernel
@given(st.lists(st.lists(st.sampled_from("abcde") | awkward_text, max_size=8), max_size=12), st.integers(1, 3))
def test_counting_in_segments_equals_counting_at_once(lines, min_count):
    def read():
        corpus = lx.Source([["a"] * 3, *lines]).tokenize(min_count)
        return corpus.words, corpus.counts.tolist(), corpus.read(0, len(corpus)).tolist(), corpus.report

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(source, "CHUNK_CHARACTERS", 20)
        expected = read()
        patch.setattr(counts, "SEGMENT_BYTES", 600)
        assert read() == expected


def test_a_long_tail_of_rare_words_takes_bounded_memory(monkeypatch):
    import tracemalloc

    def peak(words):
        tracemalloc.start()
        corpus = lx.Source(f"the {number}" for number in range(words)).tokenize(2, threads=1)
        assert (corpus.words, corpus.report.rare_words) == (["the"], words)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    monkeypatch.setattr(source, "CHUNK_CHARACTERS", 20_000)
    monkeypatch.setattr(counts, "SEGMENT_BYTES", 4_000_000)
    peak(50_000)
    assert peak(400_000) < 1.5 * peak(100_000)


def test_a_kept_corpus_is_reused_and_never_stale(tmp_path, monkeypatch):
    def read(spec="words | stopwords(path='stop.txt')", min_count=1):
        kept, fresh = (lx.Source("text.txt", spec, keep_corpus=keep).tokenize(min_count) for keep in (True, False))
        assert (kept.words, kept.fingerprint, kept.tokens) == (fresh.words, fresh.fingerprint, fresh.tokens)
        np.testing.assert_array_equal(kept.read(0, 99), fresh.read(0, 99))
        return "Reused the kept tokens." in kept.report.notes

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LEXILOOM_CACHE", str(tmp_path / "cache"))
    (tmp_path / "stop.txt").write_text("b")
    (text_file := tmp_path / "text.txt").write_text("a b a c")
    assert [read(), read(), read("char"), read(min_count=2)] == [False, True, False, False]

    before = text_file.stat()
    text_file.write_text("a b c c")
    os.utime(text_file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert [read(), read()] == [False, True]
    (tmp_path / "stop.txt").write_text("c")
    assert [read(), read()] == [False, True]
    for ids in (tmp_path / "cache/corpora").glob("*.ids"):
        ids.write_bytes(random.Random(0).randbytes(ids.stat().st_size))
    assert [read(), read()] == [False, True]
    command = ["train", "glove", "text.txt", "-o", "m.loom", "--min-count", 1, "--keep-corpus"]
    assert ["Reused" in run_cli(*command).stderr for _ in range(2)] == [False, True]
