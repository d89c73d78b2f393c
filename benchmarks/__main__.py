"""Run some or all of the benchmarks, and print their tables as Markdown."""

import argparse
import os
import platform
from collections.abc import Callable
from importlib import import_module

BENCHMARKS = {
    "jieba": "segmentation:run",
    "tags": "tags:run",
    "phrases": "phrases:run",
    "keywords": "keywords:run",
    "words": "words:run",
    "subwords": "subwords:run",
    "byte-level": "subwords:byte_level",
    "sentencepiece": "subwords:sentencepiece_models",
    "large-dictionary": "segmentation:large_dictionary",
    "loading": "vectors:loading",
    "queries": "vectors:queries",
    "sanguo": "three_kingdoms:run",
    "novels": "novels:run",
    "first-run": "three_kingdoms:first_run",
    "skipgram": "word2vec:skipgram",
    "cbow": "word2vec:cbow",
    "hierarchical": "word2vec:hierarchical",
    "defaults": "word2vec:defaults",
    "zh-wiki": "word2vec:chinese",
    **{
        f"{name}-{language}": f"methods:{name}:{language}"
        for name in ("glove", "fasttext")
        for language in ("en", "zh")
    },
    "fasttext-en-20": "methods:fasttext:en:20",
    "methods": "methods:choose",
    "bert": "bert:run",
    "pretraining": "bert:pretraining",
    "fine-tuning": "fine_tuning:run",
    "tuned-checkpoints": "fine_tuning:published",
    "gpu-embedding": "gpu:embedding",
    "gpu-training": "gpu:training",
    "precision": "precision:run",
    "eight-million": "precision:eight_million",
    "fasttext-classifier": "fasttext_classifier:run",
    "linear": "linear:run",
    "elmo-training": "elmo:training",
    "elmo-sizes": "elmo:sizes",
    "distill-zh": "distilling:multilingual:zh",
    "distill-en": "distilling:multilingual:en",
    "distill-english": "distilling:english",
    "distill-peer": "distilling:multilingual_peer",
    "distill-small": "distilling:small_files",
    "distill-embedding": "distilling:embedding",
    "indexes": "indexes:run",
    "app": "app:run",
    "ten-times": "scale:ten_times",
    "replicas": "scale:replicas",
    **{name: f"survey:{name}" for name in ("tokenizers", "trainers", "commands")},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"any of: {', '.join(BENCHMARKS)}")
    names = parser.parse_args().names or list(BENCHMARKS)
    if unknown := set(names) - set(BENCHMARKS):
        parser.error(f"unknown benchmarks: {', '.join(sorted(unknown))}")
    # Two pin OpenBLAS to older code, which would slow the peers down. It reads them when numpy is imported.
    # The last would have our checkout compiled anew at each start, as no installed package is.
    for setting in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE"):
        os.environ.pop(setting, None)
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        module, function, *arguments = BENCHMARKS[name].split(":")
        benchmark: Callable[..., None] = getattr(import_module(f"benchmarks.{module}"), function)
        print(f"\n## {name}\n", flush=True)
        benchmark(*arguments)


if __name__ == "__main__":
    main()
