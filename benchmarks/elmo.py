"""ELMo: training with the defaults, and the published sizes with random weights."""

import time
from functools import partial
from itertools import islice

import numpy as np

import lexiloom as lx
from benchmarks.harness import DATA, LEXILOOM, best_seconds, print_table, run_process, scratch
from tests.plugins.test_elmo import OFFICIAL_FILTERS, reference, write_model

CORPORA = ["formats/fasttext/lee_background.cor", "formats/encodings/sanguo_head.gbk.txt"]
# The cells, the projection and the highway layers.
SIZES = {"small": (1024, 128, 1), "medium": (2048, 256, 1), "original": (4096, 512, 2)}


def training() -> None:
    print_table(["corpus", "tokens", "epochs", "seconds", "perplexity", "unigram"], map(_training_row, CORPORA))


def _training_row(corpus: str) -> list[object]:
    path = DATA / corpus
    folder = scratch(f"elmo-{path.stem}")
    seconds, _ = run_process([LEXILOOM, "train", "elmo", path, "-o", folder, "--device", "cpu"])
    history = lx.load(folder).training
    figures = seconds, min(history.measures["perplexity"]), history.measures["unigram_perplexity"][0]
    return [path.stem, f"{history.tokens:,}", history.options["epochs"], *(f"{figure:,.0f}" for figure in figures)]


def sizes() -> None:
    texts = list(islice(lx.read_rows(DATA / "eval/classification/sst2_dev.tsv", column=0), 40))
    rows = []
    for name, (cells, projection, highways) in SIZES.items():
        folder = write_model(scratch("elmo-random"), OFFICIAL_FILTERS, 16, highways, cells, projection)
        started = time.perf_counter()
        elmo = lx.embedder(folder, layers=-1, device="cpu")
        opening = time.perf_counter() - started
        words = ["The", "bank", "lends", "."]
        error = np.abs(elmo.embed_tokens(" ".join(words)).vectors - reference(folder, words)[2]).max()
        rate = len(elmo.tokenizer.tokenize_batch(texts)) / best_seconds({name: partial(elmo.embed, texts)}, 1)[name]
        rows.append([name, elmo.dim, f"{opening:.1f}", f"{rate:,.0f}", f"{error:.0e}"])
        (folder / "weights.hdf5").unlink()
    print_table(["size", "dim", "seconds to open", "tokens a second", "largest difference from numpy"], rows)
