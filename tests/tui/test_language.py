import ast
import string

import lexiloom as lx
from lexiloom_tui.app.language import chinese, locale_language
from lexiloom_tui.app.screen import TABS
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
                    yield from (field.target.id.replace("_", " ") for field in node.body)
    for spec in (spec for plugin in lx.registry().plugins if plugin.package == "lexiloom" for spec in plugin.specs):
        yield from (spec.kind, spec.summary)
        yield from (field.help for options in spec.option_sets().values() for field in options.fields())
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
