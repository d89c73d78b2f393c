"""The neighbours of a novel's main names under default options, beside gensim's on the same words."""

import re
import tomllib
from collections.abc import Iterator
from statistics import mean

import lexiloom as lx
from benchmarks.harness import DATA, ROOT, print_table

# These bring each list of main_names.toml to 40. Model-labelled.
_MORE_NAMES = {
    "xiyouji": "孙行者 孙大圣 猪八戒 孙悟空 沙和尚 唐三藏 猴王 老猪 金星 佛祖",
    "zhuxian": "野狗 杜必书 青龙 齐昊 大黄 年老大 苍松 何大智 道玄 曾叔常 水月 小凡 刘镐 文敏 普泓 鬼先生 万剑一 朱雀",
}
_RUNS = 5

Neighbours = dict[str, set[str]]


def run() -> None:
    lists = tomllib.loads((ROOT / "benchmarks/main_names.toml").read_text(encoding="utf-8"))
    rows = (
        [novel, *_figures(lines, f"{lists[novel]['main']} {_MORE_NAMES.get(novel, '')}".split())]
        for novel, lines in _novels()
    )
    print(
        f"Main names among a main name's ten neighbours, and the neighbours that two seeds share (runs=1, {_RUNS}).\n"
    )
    print_table(["novel", "tokens", "gensim", "word2vec", "skip-gram", "fasttext", "shared by two seeds"], rows)


def _novels() -> Iterator[tuple[str, list[str]]]:
    for novel in ("sanguo", "xiyouji"):
        yield novel, list(lx.read_rows(DATA / f"corpora/{novel}.txt"))
    tagged = lx.read_rows(DATA / "eval/segmentation/zhuxian_train.wordpos")
    yield "zhuxian", [re.sub(r"_[A-Z]+ ?", "", line) for line in tagged]


def _figures(lines: list[str], names: list[str]) -> list[str]:
    corpus = lx.Source(lines).tokenize()
    sentences = [[corpus.words[word] for word in ids.tolist()] for ids in corpus.sentences()]

    def ours(trainer: str = "word2vec", **options: object) -> Neighbours:
        return _neighbours(lx.train(trainer, sentences, **options), names)

    default = ours()
    found = [_neighbours(_gensim(sentences), names), default, ours(mode="skipgram"), ours("fasttext")]
    scores = [mean(len(near.intersection(names)) for near in neighbours.values()) for neighbours in found]
    shared = _shared(default, ours(seed=2)), _shared(ours(runs=_RUNS), ours(runs=_RUNS, seed=2))
    return [f"{corpus.tokens:,}", *(f"{score:.1f}" for score in scores), "{:.1f}, {:.1f}".format(*shared)]


def _gensim(sentences: list[list[str]]) -> lx.Model:
    from gensim.models import Word2Vec

    return lx.from_gensim(Word2Vec(sentences, workers=1).wv)


def _neighbours(model: lx.Model, names: list[str]) -> Neighbours:
    return {name: {word for word, _ in model.similar(name)} for name in names if name in model}


def _shared(one: Neighbours, other: Neighbours) -> float:
    return mean(len(one[name] & other[name]) for name in one)
