"""Subword ids in bulk on all cores, in MB of UTF-8 a second, one call of `encode`, and training."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import sentencepiece
import tokenizers

import lexiloom as lx
from benchmarks.harness import DATA, ROOT, best_seconds, lines_of, print_table, run_process, scratch, unpacked
from benchmarks.subword_peers import Peer, flat, measure
from lexiloom.base.threads import available_cores

CHINESE = 'wordpiece(vocab="google-bert/bert-base-chinese")'
UNCASED = 'wordpiece(vocab="google-bert/bert-base-uncased")'
GPT2 = 'bpe(vocab="openai-community/gpt2")'
WORDPIECE_CASES = [
    ("bert-base-chinese", CHINESE, "zh_wiki"),
    ("bert-base-chinese", CHINESE, "sanguo"),
    ("the same, 3 tokens added", CHINESE[:-1] + ', added=["月光", "希望", "中华人民共和国"])', "zh_reviews"),
    ("bert-base-uncased", UNCASED, "en"),
    ("bert-base-uncased", UNCASED, "en, first 5 MB"),
]
BYTE_LEVEL_CASES = [("gpt2", GPT2, "en"), ("gpt2", GPT2, "zh_wiki")]
T5 = DATA / "formats/sentencepiece/t5-small.spiece.model"
XLM_ROBERTA = "FacebookAI/xlm-roberta-base"
FLAN_T5 = "google/flan-t5-small"


def run() -> None:
    _bulk_table(WORDPIECE_CASES, ["tokenizers 0.23", "tokenizers 1.0", "tokie"])
    print_table(["one `encode(text).ids`", "library", "lexiloom"], _single_rows())
    print_table(
        ["training 30,000 tokens of BPE", "tokenizers 0.23", "lexiloom"], map(_training_row, ["zh_reviews", "en"])
    )


def byte_level() -> None:
    _bulk_table(BYTE_LEVEL_CASES, ["tokenizers 1.0", "tokie", "tiktoken", "gigatoken"])


def sentencepiece_models() -> None:
    print_table(["model", "text", "`encode_ids`", "sentencepiece"], _sentencepiece_rows())


def _bulk_table(cases: list[tuple[str, str, str]], peers: list[str]) -> None:
    """Our ids must be those of the first peer."""
    print_table(["vocabulary", "text", "`encode_ids`", *peers], _bulk_rows(cases, peers, _peer_python()))


def _peer_python() -> Path:
    python = scratch("peers") / "bin/python"
    if not python.exists():
        run_process([sys.executable, "-m", "venv", scratch("peers")])
    run_process([python, "-m", "pip", "install", "--quiet", "numpy", "tokenizers>=1", "tokie", "tiktoken", "gigatoken"])
    return python


def _bulk_rows(cases: list[tuple[str, str, str]], names: list[str], peer_python: Path) -> Iterator[list[str]]:
    saved, text_file = scratch("tokenizer.json"), scratch("texts.txt")
    for name, spec, corpus in cases:
        text = lx.read_text(unpacked(f"corpora/{corpus.split(',')[0]}.txt"))[: 5_000_000 if "," in corpus else None]
        text_file.write_text(text, encoding="utf-8")
        lines, megabytes = text.split("\n"), len(text.encode()) / 1e6
        lx.tokenizer(spec).save(saved)
        ours: Peer = (partial(lx.tokenizer, spec), lx.Tokenizer.encode_ids, lambda result: result[0])
        library: Peer = (
            partial(tokenizers.Tokenizer.from_file, str(saved)),
            lambda tokenizer, lines: tokenizer.encode_batch_fast(lines, add_special_tokens=False),
            lambda encodings: flat(encoding.ids for encoding in encodings),
        )
        seconds, ids = measure(ours, lines)
        command = [peer_python, "-P", ROOT / "benchmarks/subword_peers.py", saved, text_file, *names]
        peers = json.loads(run_process(command)[1])
        if "tokenizers 0.23" in names:
            peers["tokenizers 0.23"] = measure(library, lines)
        assert peers[names[0]][1] == ids, "our ids differ from the library's"
        cells = {
            peer: f"{megabytes / taken:.1f} ({taken / seconds:.1f}x)" + ("" if their_ids == ids else ", other ids")
            for peer, (taken, their_ids) in peers.items()
        }
        yield [name, corpus, f"{megabytes / seconds:.0f}", *(cells[peer] for peer in names)]


def _sentencepiece_rows() -> Iterator[list[str]]:
    """A checkpoint numbers its pieces in its own way, so only the .model files' ids are compared."""
    xlm_roberta = lx.checkpoint_file(XLM_ROBERTA, "sentencepiece.bpe.model")
    bpe = scratch("bpe.model")
    texts = {"en, first 60,000 lines": lines_of("corpora/en.txt")[:60_000], "zh_wiki": lines_of("corpora/zh_wiki.txt")}
    english, chinese = texts
    lx.train("sentencepiece", texts[english][:5000], model="bpe", vocab_size=16_000).save(bpe)
    for name, spec, model, corpus in [
        ("t5-small's .model", T5, T5, english),
        ("flan-t5-small", f"sentencepiece(vocab={FLAN_T5!r})", T5, english),
        ("a BPE .model", bpe, bpe, english),
        ("xlm-roberta-base's .model", xlm_roberta, xlm_roberta, chinese),
        ("xlm-roberta-base", f"sentencepiece(vocab={XLM_ROBERTA!r})", xlm_roberta, chinese),
    ]:
        lines = texts[corpus]
        megabytes = sum(len(line.encode()) for line in lines) / 1e6
        ours: Peer = (partial(lx.tokenizer, spec), lx.Tokenizer.encode_ids, lambda result: result[0])
        library: Peer = (
            partial(sentencepiece.SentencePieceProcessor, model_file=str(model)),
            lambda processor, lines: processor.encode(lines, return_type="numpy", num_threads=available_cores()),
            np.concatenate,
        )
        (seconds, ids), (taken, their_ids) = measure(ours, lines), measure(library, lines)
        assert ids == their_ids or spec != model, "our ids differ from the library's"
        yield [name, corpus, f"{megabytes / seconds:.0f}", f"{megabytes / taken:.1f} ({taken / seconds:.1f}x)"]


def _training_row(corpus: str) -> list[str]:
    lines, vocabs = lines_of(f"corpora/{corpus}.txt"), []

    def theirs() -> None:
        library = tokenizers.Tokenizer(tokenizers.models.BPE())
        library.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
        settings = {"special_tokens": ["[PAD]"], "initial_alphabet": library.pre_tokenizer.alphabet()}
        library.train_from_iterator(lines, tokenizers.trainers.BpeTrainer(show_progress=False, **settings))
        vocabs.append(library.get_vocab())

    def ours() -> None:
        vocabs.append(lx.train("bpe", lines, vocab_size=30_000).vocab)

    peer, own = best_seconds({"peer": theirs, "ours": ours}, rounds=2).values()
    assert vocabs[0] == vocabs[1], "our vocabulary differs from the library's"
    return [corpus, f"{peer:.1f} s", f"{own:.1f} s ({peer / own:.1f}x)"]


def _single_rows() -> Iterator[list[str]]:
    chinese = [line[:20] for line in lines_of("corpora/zh_reviews.txt")[:5000]]
    english = [line[:60] for line in lines_of("corpora/en.txt")[:5000]]
    for name, spec, texts in [
        ("bert-base-chinese", CHINESE, chinese),
        ("gpt2", GPT2, english),
        ("t5-small", T5, english),
    ]:
        yield [name, *_single_cells(lx.tokenizer(spec), texts, is_sentencepiece=spec is T5)]


def _single_cells(ours: lx.Tokenizer, texts: list[str], is_sentencepiece: bool) -> list[str]:
    content = lx.require(ours, lx.Encoder).export()
    if is_sentencepiece:
        processor = sentencepiece.SentencePieceProcessor(model_proto=content)
        theirs = lambda: [processor.encode(text) for text in texts]  # noqa: E731
    else:
        library = tokenizers.Tokenizer.from_buffer(content)
        theirs = lambda: [library.encode(text).ids for text in texts]  # noqa: E731
    peer, own = best_seconds({"peer": theirs, "ours": lambda: [ours.encode(text).ids for text in texts]}).values()
    return [f"{peer / len(texts) * 1e6:.1f} µs", f"{own / len(texts) * 1e6:.1f} µs ({own / peer:.2f} times as long)"]
