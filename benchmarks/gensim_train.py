"""gensim's whole command: `python -m benchmarks.gensim_train CORPUS OUTPUT OPTIONS_AS_JSON`.

It prints the seconds spent in training alone. The option `jieba` cuts the text first, as gensim's users do;
otherwise the corpus is read through `corpus_file`, gensim's fastest way.
"""

import json
import os
import sys
import time
import unicodedata
from pathlib import Path

from gensim.models import Word2Vec


def main(corpus: str, output: str, options_json: str) -> None:
    options = json.loads(options_json)
    source = {"corpus_iterable": _cut(corpus)} if options.pop("jieba", False) else {"corpus_file": corpus}
    model = Word2Vec(workers=os.cpu_count(), **options)
    model.build_vocab(**source)
    started = time.perf_counter()
    model.train(**source, total_examples=model.corpus_count, total_words=model.corpus_total_words, epochs=model.epochs)
    print(time.perf_counter() - started)
    model.wv.save(output)


def _cut(corpus: str) -> list[list[str]]:
    import jieba

    lines = Path(corpus).read_text(encoding="utf-8").split("\n")
    return [[word for word in jieba.lcut(line) if unicodedata.category(word[0])[0] not in "PZC"] for line in lines]


if __name__ == "__main__":
    main(*sys.argv[1:])
