"""Loading, querying and scoring word vectors, beside gensim and faiss."""

import sys
from collections.abc import Callable
from functools import cache

import numpy as np
from gensim.models import KeyedVectors

import lexiloom as lx
from benchmarks.harness import DATA, best_seconds, lines_of, print_table, run_process, scratch, unpacked

WORDS, DIM = 400_000, 300

_QUERY_OPTIONS = """\
Every tool has its default threads, and a time is the best of three rounds (two for the analogies).
Neighbours are exact, by cosine. lexiloom's int8 copy and gensim's norms are made before the timing.
faiss: IndexFlatIP over unit vectors, k=11, since it also finds the query. lexiloom: similar_batch, k=10, from words.
gensim: most_similar, evaluate_word_analogies and get_mean_vector(pre_normalize=False) on text.split().
lexiloom: similar, evaluate and embed(on_empty="zeros"). All else is as each tool has it by default.
"""

_PEAK = """
import lexiloom as lx, pathlib, re, sys
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1]) / 1000
lx.load(sys.argv[1], limit=1)
before, model = peak(), lx.load(sys.argv[1])
print(f"{model.vectors.nbytes / 1e6:.0f} {before:.0f} {peak():.0f}")
"""


@cache
def large_models() -> tuple[lx.Model, KeyedVectors]:
    """Real words and real vectors are only at hand for 100k x 50, so this mixes pairs of those into 400k x 300."""
    small, chance = lx.load(unpacked("vectors/glove.6B.50d.top100k.txt")), np.random.default_rng(0)
    words = [f"{word}_{copy}" for copy in range(4) for word in small.words]
    mixed = np.hstack([np.tile(small.vectors, (4, 1)), small.vectors[chance.integers(0, len(small), WORDS)] / 2])
    vectors = mixed @ chance.standard_normal((100, DIM), np.float32) / 10
    oracle = KeyedVectors(DIM)
    oracle.add_vectors(words, vectors)
    return lx.Model(words, vectors), oracle


def _row(
    work: str, peer_name: str, peer: Callable[[], object], ours: Callable[[], object], per: int = 1, rounds: int = 3
) -> list[str]:
    theirs, mine = (seconds / per * 1000 for seconds in best_seconds({"peer": peer, "ours": ours}, rounds).values())
    return [work, peer_name, _milliseconds(theirs), f"{_milliseconds(mine)} ({theirs / mine:.1f}x)"]


def _milliseconds(time: float) -> str:
    return f"{time:,.0f} ms" if time >= 100 else f"{time:.3g} ms"


def loading() -> None:
    model, oracle = large_models()
    glove, text, binary = unpacked("vectors/glove.6B.50d.top100k.txt"), scratch("large.vec"), scratch("large.bin")
    lx.Model(model.words[:100_000], model.vectors[:100_000].round(4)).save(text)
    model.save(binary)
    model.save(scratch("large.loom"))
    oracle.save(str(scratch("large.kv")))
    load, word = KeyedVectors.load_word2vec_format, model.words[-1]
    rows = [
        _row("GloVe text, 100k x 50", "gensim", lambda: load(glove, no_header=True), lambda: lx.load(glove)),
        _row(".vec text, 100k x 300", "gensim", lambda: load(text), lambda: lx.load(text), rounds=2),
        _row("binary, 400k x 300", "gensim", lambda: load(binary, binary=True), lambda: lx.load(binary)),
        _row(
            "open 400k x 300 and look up its last word",
            "gensim, mapped",
            lambda: KeyedVectors.load(str(scratch("large.kv")), mmap="r")[word],
            lambda: lx.load(scratch("large.loom"))[word],
            rounds=5,
        ),
    ]
    print_table(["load", "peer", "peer's time", "lexiloom"], rows)
    print_table(
        ["peak memory, MB", "matrix", "process before", "process at peak"],
        ([path.name, *run_process([sys.executable, "-c", _PEAK, path])[1].split()] for path in (glove, text, binary)),
    )


def queries() -> None:
    import faiss

    print(_QUERY_OPTIONS)
    model, oracle = large_models()
    few, many = model.words[7::8000], model.words[3::400]
    index = faiss.IndexFlatIP(DIM)
    index.add(oracle.get_normed_vectors())
    batch = np.array([oracle.get_vector(word, norm=True) for word in many])
    found = [[model.index(word) for word, _ in ranking] for ranking in model.similar_batch(many)]
    assert np.mean(found == index.search(batch, 11)[1][:, 1:]) > 0.999

    small = lx.load(unpacked("vectors/glove.6B.50d.top100k.txt"))
    peer = KeyedVectors(small.dim)
    peer.add_vectors(small.words, small.vectors)
    questions = DATA / "eval/analogy/questions-words.txt"
    sentences = [text for text in lx.read_rows(DATA / "eval/classification/sst2_train.tsv", column=0) if " " in text]
    paragraphs = lines_of("corpora/en.txt")[:10_000]

    def embed_row(name: str, texts: list[str]) -> list[str]:
        return _row(
            f"`embed`, {len(texts):,} {name}",
            "gensim's `get_mean_vector`",
            lambda: [peer.get_mean_vector(text.split(), pre_normalize=False) for text in texts],
            lambda: small.embed(texts, on_empty="zeros"),
        )

    rows = [
        _row(
            "top 10 of 400k x 300, one query",
            "gensim",
            lambda: [*map(oracle.most_similar, few)],
            lambda: [*map(model.similar, few)],
            len(few),
        ),
        _row(
            "the same, each of 1,000 in a batch",
            "faiss flat",
            lambda: index.search(batch, 11),
            lambda: model.similar_batch(many),
            len(many),
        ),
        _row(
            "Google analogy set, 100k x 50",
            "gensim",
            lambda: peer.evaluate_word_analogies(questions),
            lambda: lx.evaluate(small, questions),
            rounds=2,
        ),
        embed_row("sentences", sentences),
        embed_row("paragraphs", paragraphs),
    ]
    print_table(["query", "peer", "peer's time", "lexiloom"], rows)
