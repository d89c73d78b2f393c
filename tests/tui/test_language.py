import ast
import re
import string
from typing import get_args

import pytest

import lexiloom as lx
from lexiloom_tui.app.language import chinese, explain, locale_language, set_language
from lexiloom_tui.app.screen import TABS
from lexiloom_tui.app.widgets.labels import OTHERS, USUAL, label_of
from tests.support import ROOT

APP = ROOT / "tui/lexiloom_tui/app"


def interface_texts():
    """Whatever is passed to `_`, shown by a binding, or comes from a form or a built-in plugin."""
    for file in sorted(APP.rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            match node:
                case ast.Call(func=ast.Name(id="_") | ast.Attribute(attr="option"), args=[ast.Constant(text), *_]):
                    yield text
                case ast.Call(func=ast.Name(id="Binding"), args=[_, _, ast.Constant(text)]):
                    yield text
                case ast.keyword(arg="tooltip", value=ast.Constant(text)):
                    yield text
                case ast.ClassDef(bases=[ast.Attribute(attr="Options")]):
                    names = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
                    yield from map(label_of, names)
    for spec in (spec for plugin in lx.registry().plugins if plugin.package == "lexiloom" for spec in plugin.specs):
        yield from (spec.kind, spec.summary)
        yield from (field.help for options in spec.option_sets().values() for field in options.fields())
    yield from (field.help for field in lx.ReadOptions.fields())
    yield from (*USUAL.values(), *OTHERS.values(), *get_args(lx.WordChange))
    yield from (*TABS, *(item.summary for item in lx.downloads().values()))


def placeholders(text):
    return sorted(part[1:3] for part in string.Formatter().parse(text) if part[1])


def test_every_text_has_a_translation_with_the_same_placeholders():
    translated = chinese()
    assert sorted(set(interface_texts()) - set(translated)) == []
    assert [text for text in translated if placeholders(text) != placeholders(translated[text])] == []


def test_the_locale_chooses_the_language(monkeypatch):
    for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("LANG", "zh_CN.UTF-8")
    assert locale_language() == "zh"
    monkeypatch.setenv("LC_ALL", "en_GB.UTF-8")
    assert locale_language() == "en"


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: lx.train("word2vec", "absent.txt"),
        lambda: lx.load("absent.loom"),
        lambda: lx.load("a.csv"),
        lambda: lx.train("word2vec", [""]),
        lambda: lx.train("word2vec", ["a b"], min_count=9),
        lambda: lx.train("word2vec", "a.csv"),
        lambda: lx.train("word2vec", "a.csv", column="txet"),
        lambda: lx.train("word2vec", ["a b"], dim=0),
        lambda: lx.tokenizer("jiebax"),
        lambda: lx.tokenizer("words(hm=1)"),
        lambda: lx.tokenizer("lower"),
        lambda: lx.fit("linear", "a.csv"),
        lambda: lx.Model(["a"], [[1]]).save("absent/a.loom"),
        lambda: list(lx.read_rows("a.csv", column="text", encoding="ascii")),
    ],
)
def test_the_common_errors_are_in_chinese(mistake, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("text,label\n好,1\n坏,1\n", encoding="utf-8")
    with pytest.raises(lx.LexiloomError) as raised:
        mistake()
    set_language("zh")
    try:
        assert not re.search(r"[A-Za-z]+ [a-z]+ [a-z]+", explain(raised.value))
    finally:
        set_language("en")
