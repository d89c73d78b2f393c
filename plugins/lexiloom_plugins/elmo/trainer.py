"""`train elmo`: a small model's sizes and defaults, and the report on it."""

import math

import msgspec

import lexiloom as lx
from lexiloom import training
from lexiloom_plugins.elmo import storage
from lexiloom_plugins.elmo.architecture import Architecture, CharacterCnn, Embedding, Lstm
from lexiloom_plugins.elmo.embedder import Elmo
from lexiloom_plugins.elmo.language_model import UNIGRAM_LOSS, Run
from lexiloom_plugins.elmo.options import ElmoOptions, ElmoTrainingOptions

_EPOCHS_BY_SIZE = {30_000: 8, 400_000: 3, 3_000_000: 1}
_MIN_TOKENS = 200
_CLIP = 3.0
# Filters of each width, in proportion. Widths 3 and 6 span one and two Chinese characters.
_FILTER_SHARES = {1: 1, 2: 1, 3: 4, 4: 4, 5: 2, 6: 4}
_CHARACTER_DIM = 16


def train(source: lx.Source, options: ElmoTrainingOptions) -> Elmo:
    training.survive_fork()
    if source.output is not None:
        storage.check_output(source.output)
    device, architecture = training.choose_device(options.device), _architecture(options)
    size = sum(map(math.prod, architecture.shapes().values()))
    activations = 24 * options.layers * architecture.lstm.dim * options.batch_size * options.max_length
    needed = 4 * (5 * (size + options.vocab_size * options.dim // 2) + activations)
    source.check_room(needed, 4 * size, "Lower dim, cells or batch_size.")
    corpus = source.tokenize()
    if corpus.tokens < _MIN_TOKENS:
        raise lx.TrainingError(f"Training ELMo needs {_MIN_TOKENS} tokens or more; the corpus has {corpus.tokens}.")
    epochs = options.epochs or round(training.by_size(_EPOCHS_BY_SIZE, corpus.tokens))
    lr = options.lr or min(8e-3, 1.024 / options.dim)
    chosen = options.replace(epochs=epochs, lr=lr, cells=architecture.lstm.dim)

    run = Run(corpus, architecture, chosen, epochs, lr, device)
    job = training.Job(run.plan, run.step, epochs, lr, run.split, "tokens", 100 * UNIGRAM_LOSS, 2 * UNIGRAM_LOSS)
    losses = training.run_epochs(job, 1, training.Checkpoints(source, "elmo", corpus, chosen, run.state()))

    best, baseline = int(run.perplexities.argmin()), run.unigram_perplexity()
    note = f"On held-out text, perplexity is {run.perplexities[best]:,.1f}; a unigram model's is {baseline:,.1f}."
    if best + 1 < epochs:
        note += f" It was lowest after epoch {best + 1} of {epochs}, so that is the model that was kept."
    history = storage.History(
        lx.Training(
            embedder="elmo",
            options=chosen.to_dict(),
            losses=tuple(losses),
            tokens=corpus.tokens,
            measures={"perplexity": run.perplexities.tolist(), "unigram_perplexity": [baseline]},
        ),
        msgspec.structs.replace(corpus.report, notes=(*corpus.report.notes, note)),
    )
    model = storage.Stored(architecture, run.best_weights, corpus.tokenizer, history)
    made = Elmo(model, ElmoOptions(model="", device=options.device))
    made.spec = "elmo"
    return made


def _architecture(options: ElmoTrainingOptions) -> Architecture:
    unit = -(-2 * options.dim // sum(_FILTER_SHARES.values()))
    filters = tuple((width, share * unit) for width, share in _FILTER_SHARES.items())
    return Architecture(
        CharacterCnn(activation="relu", embedding=Embedding(_CHARACTER_DIM), filters=filters, n_highway=1),
        Lstm(
            dim=options.cells or 2 * options.dim,
            projection_dim=options.dim // 2,
            n_layers=options.layers,
            cell_clip=_CLIP,
            proj_clip=_CLIP,
            use_skip_connections=True,
        ),
    )
