"""Distilling beside model2vec: the time to make a model, its score on STS-B dev, and how fast it embeds."""

import csv
import sys
from functools import partial
from pathlib import Path

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, lines_of, print_table, run_process, scratch, unpacked

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
TEACHERS = {"zh": MULTILINGUAL, "en": ENGLISH}
CORPORA = {"zh": "corpora/zh_wiki.txt", "en": "corpora/en.txt"}
NEWS = "formats/fasttext/lee_background.cor"  # 60,000 words of English.
_PEER = """
import sys
sys.modules["kernels"] = None  # If it is installed, it is too new for the peer's transformers.
from model2vec.distill import distill
distill(sys.argv[1]).save_pretrained(sys.argv[2])
"""
_COLUMNS = ["made by", "seconds", "STS-B dev"]


def multilingual(language: str) -> None:
    corpora = [CORPORA["en"], NEWS] if language == "en" else [CORPORA[language]]
    print_table(_COLUMNS, [_ours(MULTILINGUAL, corpus, language) for corpus in corpora])


def multilingual_peer() -> None:
    seconds, folder = _theirs(MULTILINGUAL)
    rows = [[f"model2vec, {language}", seconds, _score(lx.load(folder), language)] for language in CORPORA]
    print_table(_COLUMNS, rows)


def english() -> None:
    seconds, folder = _theirs(ENGLISH)
    rows = [["model2vec", seconds, _score(lx.load(folder), "en")]]
    print_table(_COLUMNS, rows + [_ours(ENGLISH, corpus, "en") for corpus in (CORPORA["en"], NEWS)])


def small_files() -> None:
    """Run `multilingual` and `english` first."""
    small, rows = scratch("distilled-small.loom"), []
    for precision, limit in [("float32", None), ("int8", None), ("int8", 10_000)]:
        scores = []
        for language, corpus in CORPORA.items():
            model = lx.load(_model_path(TEACHERS[language], corpus), limit=limit)
            model.save(small, precision=precision, training_state=False)
            scores += [f"{small.stat().st_size / 1e6:.1f}", _score(lx.load(small), language)]
        rows.append([precision, limit or "", *scores])
    print_table(["precision", "limit", "zh_wiki, MB", "STS-B dev", "en, MB", "STS-B dev"], rows)


def embedding() -> None:
    """Run `multilingual` and `english` first.

    The multilingual peer has that teacher's tokenizer and random vectors, which take as long to add up as real ones.
    """
    import tokenizers
    from model2vec import StaticModel

    tokenizer = tokenizers.Tokenizer.from_file(str(lx.checkpoint_file(MULTILINGUAL, "tokenizer.json")))
    vectors = np.random.default_rng(0).random((tokenizer.get_vocab_size(), 256), np.float32)
    peers = {MULTILINGUAL: StaticModel(vectors, tokenizer, normalize=True)}
    peers[ENGLISH] = StaticModel.from_pretrained(_peer_path(ENGLISH))
    rows = []
    for language, teacher in TEACHERS.items():
        models = {"ours": lx.load(_model_path(teacher, CORPORA[language]))}
        if teacher == ENGLISH:
            models["static"] = lx.load(_peer_path(teacher))
        with _sts(language).open(encoding="utf-8") as file:
            sentences = [text for row in csv.reader(file) for text in row[:2]]
        paragraphs = lines_of(CORPORA[language])[:20_000]
        for kind, texts in {"3,000 sentences": sentences, "20,000 paragraphs": paragraphs}.items():
            contenders = {name: partial(model.embed, texts, on_empty="zeros") for name, model in models.items()}
            best = best_seconds(contenders | {"peer": partial(peers[teacher].encode, texts, max_length=None)}, 3)
            rates = {name: f"{len(texts) / seconds:,.0f}" for name, seconds in best.items()}
            cells = [
                f"{rates[name]} ({best['peer'] / best[name]:.1f}x)" if name in best else ""
                for name in ("ours", "static")
            ]
            rows.append([Path(teacher).name, f"{kind}, {language}", rates["peer"], *cells])
    print_table(["teacher", "texts a second", "model2vec", "distilled", "model2vec's checkpoint in lexiloom"], rows)


def _ours(teacher: str, corpus: str, language: str) -> list[str]:
    path = _model_path(teacher, corpus)
    lx.embedder(teacher)  # Neither side is timed on the download.
    seconds, _ = run_process([LEXILOOM, "train", "distill", unpacked(corpus), "-o", path, "--teacher", teacher])
    return [f"lexiloom, on {Path(corpus).stem}", f"{seconds:.1f}", _score(lx.load(path), language)]


def _theirs(teacher: str) -> tuple[str, Path]:
    lx.embedder(teacher)  # This downloads the files, to the folder that the peer reads.
    folder, packages = lx.checkpoint_file(teacher, "model.safetensors").parent, _peer_packages()
    seconds, _ = run_process([sys.executable, "-c", _PEER, folder, _peer_path(teacher)], PYTHONPATH=str(packages))
    return f"{seconds:.1f}", _peer_path(teacher)


def _peer_packages() -> Path:
    """What `model2vec[distill]` needs besides torch. Its transformers is older than ours, so it is kept apart."""
    folder = scratch("model2vec-packages")
    if not folder.exists():
        wanted = ["transformers<5.4", "skeletoken>=0.6,<0.7"]
        run_process([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, *wanted])
    return folder


def _model_path(teacher: str, corpus: str) -> Path:
    return scratch(f"{Path(teacher).name}-{Path(corpus).stem}.loom")


def _peer_path(teacher: str) -> Path:
    return scratch(f"model2vec-{Path(teacher).name}")


def _sts(language: str) -> Path:
    return DATA / f"eval/sts/stsb-{language}-dev.csv"


def _score(model: lx.Embedder, language: str) -> str:
    return f"{lx.evaluate(model, _sts(language)).score:.3f}"
