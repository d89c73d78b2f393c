import contextlib
import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.tokens.syntax import Call, parse_spec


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


PATHS = [
    *(r"D:\bert\names.txt", r"C:\Users\x\table.txt", r"D:\u2024", r"data\new", r"..\a\0.txt", r"D:\词典\停用词.txt"),
    *(r"\\server\share\names.txt", r"\\?\C:\a b\N.txt", "D:\\bert\\", "models\\", "D:\\"),
]


@pytest.mark.parametrize("path", PATHS)
@pytest.mark.parametrize("form", ['"{}"', "'{}'", 'r"{}"', json.dumps, repr])
def test_backslashes_in_a_path_stay_as_typed(path, form):
    typed = form(path) if callable(form) else form.format(path)
    calls = [path, Call("a", {"model": path, "words": ["x\ty"]}), Call("b", {"path": [path, path]})]
    assert parse_spec(f'{typed} | a(model={typed}, words=["x\\ty"]) | b(path=[{typed}, {typed}])') == calls


def test_text_that_is_no_path_keeps_pythons_escapes():
    spec = r'a(separator="\t", words=["A:\tb", "a\nb.com"], prompt="Q:\n", other="\x41\n", path="\u8bcd \"1\".txt")'
    options = {
        "separator": "\t",
        "words": ["A:\tb", "a\nb.com"],
        "prompt": "Q:\n",
        "other": "A\n",
        "path": '词 "1".txt',
    }
    assert parse_spec(spec) == [Call("a", options)]


VALUES = st.lists(st.sampled_from([*"\\\"'$`%!\n\t\b,|)]=# an词“", "C:", ".txt", "u0041"])).map("".join)


@given(st.lists(VALUES, max_size=3), st.sampled_from(["path", "words", "other"]), st.booleans())
def test_a_printed_spec_reads_back(values, option, shell):
    spec = lx.spec_of("a", {option: values}, shell=shell)
    assert parse_spec(spec) == [Call("a", {option: values})]
    assert not shell or not (set(spec) & set('"$`%!\n“') or "\\\\" in spec)


@pytest.mark.skipif(sys.platform == "win32", reason="needs sh")
def test_a_spec_for_shells_passes_through_sh():
    spec = lx.spec_of("a", {"path": PATHS, "words": ['it\'s "$HOME" `id`']}, shell=True)
    assert r"'D:\bert\names.txt'" in spec
    assert (
        subprocess.run(["sh", "-c", f'printf %s "{spec}"'], capture_output=True, text=True, check=True).stdout == spec
    )


@pytest.mark.parametrize(
    ("spec", "what"),
    [
        ("jieba(user_dict=names.txt) | no_punct", "removed"),
        (r"jieba(user_dict=D:\bert\names.txt)", "removed"),
        ("jieba(mode=search)", "removed"),
        ("tok.loom | lower", "removed"),
        ("'jieba'", "kept"),
        ("'jieba(user_dict=names.txt)'", "kept"),
        ("'jieba(hmm=False,", "kept"),
        ('"jieba | lower"', "kept"),
    ],
)
def test_a_spec_whose_quotes_a_shell_changed_says_so(spec, what):
    with pytest.raises(lx.SpecError, match=f"{what} .*quotes.*PowerShell"):
        lx.tokenizer(spec)
