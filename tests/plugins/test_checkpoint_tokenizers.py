"""A checkpoint's tokenizer gives the ids that its model was trained on."""

import json
import os
import shutil
import sys
from functools import cache

import pytest
import sentencepiece
import transformers
from hypothesis import given
from hypothesis import strategies as st

import lexiloom as lx
from lexiloom.testing import awkward_text
from tests.support import BERT_WORDS, hub_file, run_python, shared

TEXTS = ["你好世界", "Héllo,  World! It's ｆｕｌｌ.", "Le chat dort."]


def assert_same_ids(ours, name):
    theirs = transformers.AutoTokenizer.from_pretrained(name)
    assert [ours.encode(text).ids for text in TEXTS] == theirs(TEXTS)["input_ids"]
    assert ours.encode(*TEXTS[1:]).ids == theirs(*TEXTS[1:])["input_ids"]


def test_xlm_roberta_has_its_own_ids_and_its_model_file_the_librarys():
    name = "FacebookAI/xlm-roberta-base"
    file = hub_file(name, "sentencepiece.bpe.model")
    assert lx.tokenizer(f"sentencepiece(vocab={name!r})").encode("你好世界").ids == [0, 6, 124084, 3221, 2]
    assert lx.tokenizer(file).encode("你好世界").ids == [5, 124083, 3220]


@pytest.mark.parametrize("name", ["google-t5/t5-small", "albert/albert-base-v2"])
def test_a_checkpoint_has_its_own_markers(name):
    hub_file(name, "spiece.model")
    assert_same_ids(lx.tokenizer(f"sentencepiece(vocab={name!r})"), name)


@cache
def t5():
    hub_file("google-t5/t5-small", "tokenizer.json")
    return lx.tokenizer('sentencepiece(vocab="google-t5/t5-small")')


@given(awkward_text | st.text("ab. \t\r\n\u0301\u200b▁中，"))
def test_cutting_at_spaces_leaves_a_unigram_models_tokens_alone(text):
    whole = t5().encode(text)
    assert t5().encode_ids([text])[0].tolist() == whole.ids[:-1]
    assert [token[1:] for token in t5().tokenize(text)] == whole.offsets[:-1]


@pytest.mark.parametrize(
    ("kind", "file"),
    [
        ("XLMRoberta", "sentencepiece.bpe.model"),
        ("Camembert", "sentencepiece.bpe.model"),
        ("MBart", "sentencepiece.bpe.model"),
        ("T5", "spiece.model"),
        ("DebertaV2", "spm.model"),
    ],
)
def test_a_checkpoint_without_tokenizer_json(kind, file, tmp_path, monkeypatch):
    shutil.copy(shared("formats/sentencepiece/test_model.model"), tmp_path / file)
    library = sentencepiece.SentencePieceProcessor(model_file=str(tmp_path / file))
    assert lx.tokenizer(tmp_path).encode(TEXTS[2]).ids == library.encode(TEXTS[2])
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": f"{kind}Tokenizer"}))
    assert_same_ids(lx.tokenizer(tmp_path), tmp_path)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(lx.InputError, match="pip install transformers"):
        lx.tokenizer(tmp_path)


def test_a_vocab_txt_is_read_as_its_class_reads_it(tmp_path):
    (tmp_path / "vocab.txt").write_text("\n".join(["<s>", "<pad>", "</s>", *BERT_WORDS, "<mask>"]), encoding="utf-8")
    (tmp_path / "tokenizer_config.json").write_text('{"tokenizer_class": "MPNetTokenizer"}')
    assert_same_ids(lx.tokenizer(tmp_path), tmp_path)
    for name in ("RoFormerTokenizer", "BertJapaneseTokenizer"):
        (tmp_path / "tokenizer_config.json").write_text(json.dumps({"tokenizer_class": name}))
        with pytest.raises(lx.InputError, match="code of its own"):
            lx.tokenizer(tmp_path)


FORK = """
import os, signal, sys, threading, lexiloom as lx
for tokenizer in map(lx.tokenizer, sys.argv[1:]):
    expected, stop = tokenizer.encode_ids(["cat dog", "red"])[0].tolist(), threading.Event()
    def work():
        start = 0
        while not stop.is_set():
            tokenizer.encode_ids([f"cat é{number}" for number in range(start, start + 2000)])
            start += 2000
    (thread := threading.Thread(target=work)).start()
    for _ in range(8):
        stop.wait(0.01)
        if not (child := os.fork()):
            signal.alarm(20)
            os._exit(tokenizer.encode_ids(["cat dog", "red"])[0].tolist() != expected)
        print(os.waitpid(child, 0)[1], end="", flush=True)
    stop.set(), thread.join()
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fork_while_another_thread_tokenizes(topic_lines, tmp_path):
    names = ["wordpiece", "bpe", "sentencepiece"]
    for name in names:
        lx.train(name, topic_lines, vocab_size=400).save(tmp_path / name)
    assert run_python("-c", FORK, *(tmp_path / name for name in names)).stdout == "0" * 24
