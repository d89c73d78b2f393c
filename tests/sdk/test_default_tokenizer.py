"""The default tokenizer, fitted to a sample of the corpus."""

import gzip
import json

import pytest

import lexiloom as lx
from lexiloom.corpus import reader
from lexiloom_plugins.jieba import training
from tests.support import invented_novel, needs, run_cli

NOVEL = invented_novel()
NAME = "靳芜霜"


@pytest.fixture
def novel(tmp_path):
    (tmp_path / "novel.txt").write_text("\n".join(NOVEL), encoding="utf-8")
    return tmp_path / "novel.txt"


def test_every_form_of_a_corpus_gives_the_same_fitted_tokens(novel, tmp_path):
    expected = lx.Source(novel).tokenize()
    assert expected.counts[expected.words.index(NAME)] == "".join(NOVEL).count(NAME)
    (tmp_path / "t.csv").write_text("id,text\n" + "".join(f"1,{line}\n" for line in NOVEL), encoding="gbk")
    for source in (lx.Source(iter(NOVEL)), lx.Source(tmp_path / "t.csv", column="text")):
        assert source.tokenize().fingerprint == expected.fingerprint
    done = run_cli("count", "-", "--json", stdin=novel.read_bytes())
    assert list(json.loads(done.stdout)) == expected.words
    assert "Fitted the default tokenizer" in done.stderr
    reports = []
    assert lx.default_tokenizer(NOVEL, report=reports.append).words(f"{NAME}问")[0] == NAME
    assert reports[0].notes == expected.report.notes != ()


def test_a_model_keeps_its_fitted_tokenizer_when_saved_and_trained_further(novel, tmp_path):
    model = lx.train("word2vec", novel, dim=8, epochs=1, output=tmp_path / "m.loom")
    assert NAME in model
    assert sum("Fitted the default" in line for line in model.report.lines()) == 1
    other = [line.replace(NAME, "阮珂瑶") for line in NOVEL]
    further = lx.train("word2vec", other, start_from=tmp_path / "m.loom", epochs=1)
    assert lx.require(further.tokenizer, lx.FittedDictionary) == lx.require(model.tokenizer, lx.FittedDictionary)


@pytest.mark.parametrize(
    ("corpus", "tokenizer"),
    [(NOVEL, lx.DEFAULT_SPEC), (NOVEL[:20], None), (["it’s plain English"] * 5000, None), ([NOVEL], None)],
    ids=["named", "tiny", "English", "token lists"],
)
def test_nothing_is_fitted(corpus, tokenizer, monkeypatch):
    monkeypatch.delattr(training, "train")
    source = lx.Source(corpus, tokenizer)
    assert source.pipeline().spec == lx.DEFAULT_SPEC
    assert source.tokenize().report.notes == ()


def test_a_kept_corpus_keeps_its_fitted_tokenizer(novel, monkeypatch):
    first = lx.Source(novel, keep_corpus=True).tokenize()
    assert NAME not in lx.Source(novel, lx.DEFAULT_SPEC, keep_corpus=True).tokenize().tokenizer.words(f"{NAME}便问")
    monkeypatch.delattr(training, "train")
    again = lx.Source(novel, keep_corpus=True).tokenize()
    assert again.report.notes == (*first.report.notes, "Reused the kept tokens.")
    assert again.tokenizer.words_batch(NOVEL) == first.tokenizer.words_batch(NOVEL)


def test_a_cluster_cuts_with_the_same_fitted_tokenizer(tmp_path):
    needs("distributed")
    from distributed import Client

    for number in range(2):
        (tmp_path / f"{number}.txt").write_text("\n".join(NOVEL[number::2]), encoding="utf-8")
    here = lx.Source(tmp_path).tokenize()
    with Client(processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None) as client:
        there = lx.Source(tmp_path, client=client).tokenize()
    assert (there.words, there.report) == (here.words, here.report)


@pytest.mark.parametrize("form", ["list", "utf-8", "gbk", "one line", "small files", "compressed files"])
def test_a_sample_is_bounded_and_comes_from_all_through_the_corpus(form, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "LARGE_BYTES", 1000)
    parts = [f"这是{mark}的一行字，说的都是平常的话。\n" * 250 for mark in "甲乙丙丁" for _ in range(60)]
    corpus = tmp_path
    if form == "list":
        corpus = parts
    elif form.endswith("files"):
        pack = gzip.compress if form == "compressed files" else bytes
        for number, part in enumerate(parts):
            (tmp_path / f"{number:03}").write_bytes(pack(part.encode()))
    else:
        text = "".join(parts).replace("\n", "" if form == "one line" else "\r\n")
        (tmp_path / "all.txt").write_bytes(text.encode("gbk" if form == "gbk" else "utf-8"))
    source = lx.Source(corpus, "char")
    sample = "".join(source.sample(300_000))
    assert 150_000 < len(sample) <= 300_000
    assert min(map(sample.count, "甲乙丙丁")) > len(sample) / 19 / 8
    assert sample.count("\ufffd") < 100
    assert "".join(source.sample(300_000)) == sample
    assert "".join(source.texts()) == "".join(parts).replace("\n", "")


def test_chinese_that_follows_much_english_is_still_fitted(tmp_path):
    (tmp_path / "a.txt").write_text("plain English words\n" * 120_000, encoding="utf-8")
    (tmp_path / "b.txt").write_text("\n".join(NOVEL * 3), encoding="utf-8")
    assert NAME in lx.require(lx.default_tokenizer(tmp_path), lx.FittedDictionary).words("added")
