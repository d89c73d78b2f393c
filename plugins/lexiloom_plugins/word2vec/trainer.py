"""Training word2vec with the shared corpus, samplers and loop."""

import numpy as np

import lexiloom as lx
from lexiloom import training


def train(source: lx.Source, options: training.PredictionOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count, options.threads)
    schedule = training.choose_schedule(options, corpus.tokens)
    if options.loss == "negative":
        targets = training.negative_sampling(corpus.counts, options.negative)
    else:
        targets = training.hierarchical_softmax(corpus.counts)
    inputs = training.random_matrix(len(corpus.words), options.dim, options.seed)
    keep = training.keep_thresholds(corpus.counts, schedule.sample)
    threads = training.useful_threads(corpus, options.threads)
    windows = training.WindowTrainer(inputs, targets, keep, options.window, options.mode == "cbow", threads)
    losses = training.run_epochs(
        corpus, windows, schedule, seed=options.seed, threads=threads, token_work=windows.token_work
    )
    outputs = windows.outputs
    if not (np.isfinite(inputs).all() and np.isfinite(outputs).all()):
        raise training.diverged(schedule.lr)
    chosen = options.replace(epochs=schedule.epochs, lr=schedule.lr, sample=schedule.sample)
    return corpus.model(inputs[:, : options.dim], "word2vec", chosen, losses, {"context": outputs[:, : options.dim]})
