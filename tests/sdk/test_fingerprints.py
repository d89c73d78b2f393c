"""Results in the cache are never reused after a plugin's code was edited."""

import importlib
import sys

import lexiloom as lx
from tests.files import saved

PLUGIN = """
import lexiloom as lx
from edited.rule import PLACE

class Letters(lx.TextEmbedder):
    dim = 2
    def embed_batch(self, texts):
        return [[1, ord(text[PLACE]) - 97] for text in texts]
    def fingerprint(self):
        return "the same release"
"""


def test_a_search_embeds_again_after_an_edit(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    texts, answers = saved(tmp_path, "az\nza\n"), []
    saved(tmp_path, PLUGIN, "edited/__init__.py")
    for place in (0, 0, 1):
        saved(tmp_path, f"PLACE = {place}", "edited/rule.py")
        index = lx.TextIndex.from_file(importlib.import_module("edited").Letters(), texts, store=True)
        answers.append((index.search("aa", 1)[0].text, index.reused))
        del sys.modules["edited"], sys.modules["edited.rule"]
    assert answers == [("az", False), ("az", True), ("za", False)]
