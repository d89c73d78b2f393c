"""A peer's whole command: `python -m benchmarks.fasttext_train facebook|gensim CORPUS OUTPUT OPTIONS_AS_JSON`."""

import json
import os
import sys


def facebook(corpus: str, output: str, dim: int, epochs: int, min_n: int, max_n: int, lr: float, sample: float) -> None:
    import fasttext

    settings = {"dim": dim, "epoch": epochs, "minn": min_n, "maxn": max_n, "lr": lr, "t": sample}
    fasttext.train_unsupervised(corpus, "skipgram", thread=os.cpu_count(), verbose=0, **settings).save_model(output)


def gensim(corpus: str, output: str, dim: int, lr: float, **options: int) -> None:
    from gensim.models import FastText

    model = FastText(corpus_file=corpus, sg=1, vector_size=dim, alpha=lr, workers=os.cpu_count(), **options)
    model.wv.save_word2vec_format(output, binary=True)


if __name__ == "__main__":
    {"facebook": facebook, "gensim": gensim}[sys.argv[1]](*sys.argv[2:4], **json.loads(sys.argv[4]))
