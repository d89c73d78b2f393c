import inspect

import pytest

import lexiloom as lx

MODEL = lx.Model(["a", "b"], [[1, 0], [0, 1]])
CALLS = {
    "load": lambda **more: lx.load("m.loom", **more),
    "tokenizer": lx.tokenizer,
    "read_rows": lambda **more: lx.read_rows("-", **more),
    "train": lambda **more: lx.train("word2vec", ["a b"], **more),
    "Source": lambda **more: lx.Source(["a"], **more),
    "cooccurrence": lambda **more: lx.cooccurrence(["a"], **more),
    "Model": lambda **more: lx.Model(["a"], [[1]], **more),
    "similar": lambda **more: MODEL.similar("a", **more),
    "index": lambda **more: MODEL.index("a", **more),
    "embed": lambda **more: MODEL.embed(["a"], **more),
    "words_batch": lambda **more: lx.tokenizer("char").words_batch(["a"], **more),
    "TextIndex": lambda **more: lx.TextIndex(MODEL, ["a"], **more),
    "word_map": lambda **more: lx.word_map(MODEL, ["a", "b"], **more),
}


@pytest.mark.parametrize("name", CALLS)
def test_an_unknown_keyword_is_named(name):
    with pytest.raises(lx.OptionError, match="no option 'restirct'"):
        CALLS[name](restirct=5)


@pytest.mark.parametrize("content", ["a b 1\nb a 2\n", "a b a b\n", "a a\tb b\t1\nb a\tb b\t2\n"])
def test_keywords_that_are_passed_on_are_checked_too(content, tmp_path):
    (path := tmp_path / "set").write_text(content)
    for call in (
        lambda: lx.evaluate(MODEL, path, restirct=5),
        lambda: lx.evaluate(lx.tokenizer("char"), path, restirct=5),
        lambda: lx.search(MODEL, "a", path, restirct=5),
        lambda: lx.embed_file(MODEL, path, tmp_path / "out.npy", restirct=5),
    ):
        with pytest.raises(lx.OptionError, match="restirct"):
            call()


def test_every_public_function_checks_its_keywords():
    def checks(function):
        kinds = [parameter.kind for parameter in inspect.signature(function).parameters.values()]
        return (
            inspect.Parameter.VAR_KEYWORD in kinds
            or inspect.Parameter.KEYWORD_ONLY not in kinds
            or is_wrapped(function)
        )

    def is_wrapped(function):
        return function.__code__ is lx.tokenizer.__code__

    functions = {name: value for name in lx.__all__ if inspect.isfunction(value := getattr(lx, name))}
    assert [name for name, function in functions.items() if not checks(function)] == []
