import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx


def test_a_spec_is_written_back_in_a_standard_form():
    spec = lx.tokenizer(" nfkc|jieba( hmm=False, mode='precise', words='a\"b' )\n|lower()").spec
    assert spec == 'nfkc | jieba(hmm=False, words=["a\\"b"]) | lower'
    assert lx.tokenizer(spec).spec == spec


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("", "empty"),
        ("jeiba", "Did you mean 'jieba'"),
        ("jieba |", "Cannot parse"),
        ("jieba ｜ lower", "invalid character"),
        ("jieba(True)", "by name"),
        ("jieba(hmm=true)", "plain value"),
        ("jieba(hmm=True, hmm=False)", "twice"),
        ("jieba(hmn=False)", "Did you mean 'hmm'"),
        ("jieba(mode='fast')", "one of 'precise', 'full', 'search'|one of 'full', 'precise', 'search'"),
        ("jieba(user_dict='absent.txt')", "no file 'absent.txt'"),
        ("ngram(min_n=0)", "at least 1"),
        ("ngram(min_n=3, max_n=2)", "must not be above"),
        ("words | stopwords", "which words"),
        ("lower", "only filters"),
        ("no_punct | jieba", "must follow the tokenizer"),
        ("absent.loom", "neither a saved tokenizer"),
        ("words" + " | lower" * 64, "stages"),
        ("jieba(words=" + "[" * 500 + "]" * 500 + ")", "parse|nested"),
        ("words" + "|lower" * 100_000, "stages"),
        ("a" * 1_000_001, "characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_spec_names_its_cause(spec, message):
    with pytest.raises(lx.LexiloomError, match=message):
        lx.tokenizer(spec)


def test_nothing_in_a_spec_is_evaluated(tmp_path):
    with pytest.raises(lx.SpecError):
        lx.tokenizer(f"jieba(user_dict=open({str(tmp_path / 'made')!r}, 'w').name)")
    assert not (tmp_path / "made").exists()


def test_a_file_named_like_a_plugin_does_not_replace_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "words").write_text("a list")
    assert lx.tokenizer("words").spec == "words"


@given(st.lists(st.sampled_from([*"()|=,[]{}'\"*1 \0\\#", "char", "ngram", "lower", "min_n", "None"])).map("".join))
def test_any_text_gives_a_tokenizer_or_our_error(spec):
    with contextlib.suppress(lx.LexiloomError):
        assert lx.tokenizer(spec).words("") == []
