"""Distilling beside model2vec: the time to make a model, its score on STS-B dev, and how fast it embeds."""

import csv
import sys
from functools import partial
from pathlib import Path

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, print_table, run_process, scratch, unpacked

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
CORPORA = {"zh": "corpora/zh_wiki.txt", "en": "corpora/en.txt"}
_PEER = "import sys; from model2vec.distill import distill; distill(sys.argv[1]).save_pretrained(sys.argv[2])"


def multilingual(language: str) -> None:
    print_table(["", "seconds", "STS-B dev"], [_ours(MULTILINGUAL, CORPORA[language], language)])


def english() -> None:
    teacher, folder = lx.checkpoint_file(ENGLISH, "model.safetensors").parent, scratch("model2vec-en")
    seconds, _ = run_process([sys.executable, "-c", _PEER, teacher, folder])
    rows = [["model2vec", f"{seconds:.1f}", _score(folder, "en")]]
    rows += [_ours(ENGLISH, corpus, "en") for corpus in (CORPORA["en"], "formats/fasttext/lee_background.cor")]
    print_table(["", "seconds", "STS-B dev"], rows)


def embedding() -> None:
    """Run `multilingual` first. The peer has that teacher's tokenizer and random vectors, which take as long."""
    import tokenizers
    from model2vec import StaticModel

    tokenizer = tokenizers.Tokenizer.from_file(str(lx.checkpoint_file(MULTILINGUAL, "tokenizer.json")))
    vectors = np.random.default_rng(0).random((tokenizer.get_vocab_size(), 256), np.float32)
    peers = {"multilingual": StaticModel(vectors, tokenizer, normalize=True)}
    peers["English"] = StaticModel.from_pretrained(scratch("model2vec-en"))
    rows = []
    for language, name in [("zh", "multilingual"), ("en", "multilingual"), ("en", "English")]:
        ours = lx.load(_model_path(ENGLISH if name == "English" else MULTILINGUAL, CORPORA[language]))
        lines = list(lx.read_rows(unpacked(CORPORA[language])))[:20_000]
        with (DATA / f"eval/sts/stsb-{language}-dev.csv").open(encoding="utf-8") as file:
            sentences = [text for row in csv.reader(file) for text in row[:2]]
        for kind, texts in {"3,000 sentences": sentences, "20,000 paragraphs": lines}.items():
            contenders = {"ours": partial(ours.embed, texts, on_empty="zeros")}
            contenders["peer"] = partial(peers[name].encode, texts, max_length=None)
            if name == "English":
                contenders["static"] = partial(lx.load(scratch("model2vec-en")).embed, texts, on_empty="zeros")
            best = best_seconds(contenders, 3)
            rates = [f"{len(texts) / best[who]:,.0f}" if who in best else "" for who in ("ours", "peer", "static")]
            rows.append([f"{name}, {language}, {kind}", *rates, f"{best['peer'] / best['ours']:.1f}x"])
    print_table(["texts a second", "distilled", "model2vec", "its checkpoint in lexiloom", "ratio"], rows)


def _ours(teacher: str, corpus: str, language: str) -> list[str]:
    path = _model_path(teacher, corpus)
    seconds, _ = run_process([LEXILOOM, "train", "distill", unpacked(corpus), "-o", path, "--teacher", teacher])
    return [f"lexiloom, {Path(corpus).name}", f"{seconds:.1f}", _score(path, language)]


def _model_path(teacher: str, corpus: str) -> Path:
    return scratch(f"{Path(teacher).name}-{Path(corpus).stem}.loom")


def _score(path: Path, language: str) -> str:
    return f"{lx.evaluate(lx.load(path), DATA / f'eval/sts/stsb-{language}-dev.csv').score:.3f}"
