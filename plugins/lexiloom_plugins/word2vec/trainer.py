"""word2vec is prediction with one input row for each word."""

import lexiloom as lx
from lexiloom import training


def train(source: lx.Source, options: training.PredictionOptions) -> lx.Model:
    corpus = source.tokenize(options.min_count, options.threads)
    prediction = training.Prediction(source, corpus, options)
    if source.start_from:
        prediction.inputs[corpus.earlier_rows, : options.dim] = source.start_from.vectors
    learned = prediction.run("word2vec")
    return corpus.model(learned.inputs, "word2vec", learned.options, learned.losses, learned.arrays, learned.measures)
