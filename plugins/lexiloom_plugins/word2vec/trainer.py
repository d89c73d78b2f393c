"""Training word2vec with the shared corpus, samplers and loop."""

import numpy as np

import lexiloom as lx
from lexiloom import training


def train(source: lx.Source, options: training.PredictionOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count, options.threads)
    epochs, lr, sample = options.epochs or 5, options.lr or 0.025, 1e-3 if options.sample is None else options.sample
    if options.loss == "negative":
        targets = training.negative_sampling(corpus.counts, options.negative)
    else:
        targets = training.hierarchical_softmax(corpus.counts)
    inputs = training.random_matrix(len(corpus.words), options.dim, options.seed)
    outputs = training.zero_matrix(len(corpus.words), options.dim)
    keep = training.keep_thresholds(corpus.counts, sample)
    losses = training.run_epochs(
        corpus,
        training.WindowTrainer(inputs, outputs, targets, keep, options.window, options.mode == "cbow"),
        epochs=epochs,
        lr=lr,
        seed=options.seed,
        threads=options.threads,
        token_work=3 * inputs.shape[1] * (options.window + 1) * max(targets.places, 1),
    )
    if not (np.isfinite(inputs).all() and np.isfinite(outputs).all()):
        raise training.diverged(lr)
    chosen = options.replace(epochs=epochs, lr=lr, sample=sample)
    return corpus.model(inputs[:, : options.dim], "word2vec", chosen, losses, {"context": outputs[:, : options.dim]})
