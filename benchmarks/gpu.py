"""The paths that run on an NVIDIA GPU. Nothing passes `device`, so each must find the GPU by itself."""

import time
from functools import partial

import numpy as np
from sentence_transformers import SentenceTransformer

import lexiloom as lx
from benchmarks.harness import DATA, best_seconds, print_table


def embedding(checkpoint: str = "sentence-transformers/all-MiniLM-L6-v2") -> None:
    """Default options on both sides, but for `truncate=True`, since the peer cuts a long text short."""
    sentences = list(lx.read_rows(DATA / "eval/classification/sst2_train.tsv", column=0))
    reviews = [" ".join(sentences[at : at + 4 + at % 7]) for at in range(2000)]
    peer, ours = SentenceTransformer(checkpoint), lx.embedder(checkpoint, truncate=True)
    exact = lx.embedder(checkpoint, truncate=True, device="cpu", precision="float32")
    rows = []
    for kind, texts in {"short sentences": sentences, "long reviews": reviews}.items():
        seconds = best_seconds({"peer": partial(peer.encode, texts), "ours": partial(ours.embed, texts)}, 3)
        cosines = np.einsum("ij,ij->i", lx.unit(ours.embed(texts[:200])), lx.unit(exact.embed(texts[:200])))
        rates = [f"{len(texts) / taken:,.0f}" for taken in seconds.values()]
        ratio = seconds["peer"] / seconds["ours"]
        rows.append([f"{len(texts):,} {kind}", rates[0], f"{rates[1]} ({ratio:.1f}x)", f"{cosines.min():.5f}"])
    print_table(["texts a second", "sentence-transformers", "lexiloom", "worst cosine to float32 on the CPU"], rows)


def training() -> None:
    """Each trainer on sanguo with its defaults."""
    rows = []
    for name in ("bert", "elmo"):
        started = time.perf_counter()
        trained = lx.train(name, DATA / "corpora/sanguo.txt", checkpoint=False)
        seconds = time.perf_counter() - started
        scores = ", ".join(f"{measure} {values[-1]:.3f}" for measure, values in trained.training.measures.items())
        assert np.isfinite(trained.embed(["孔明曰", "曹操兵败赤壁"])).all()
        rows.append([name, f"{seconds:.0f} s", scores])
    print_table(["trainer", "time", "on held-out text"], rows)
