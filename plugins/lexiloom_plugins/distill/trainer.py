"""Distilling: the teacher embeds each word and each piece alone, and PCA shortens the vectors."""

import re

import msgspec
import numpy as np

import lexiloom as lx
from lexiloom_plugins.distill import DistillOptions
from lexiloom_plugins.distill.pieces import choose_pieces, piece_arrays, plain_texts

_DEFAULT_DIM = 256
_TEXTS_AT_ONCE = 2048
# In a smaller corpus even a word seen once counts as common, and SIF would favour the words that the corpus lacks.
_MIN_TOKENS_FOR_SIF = 2000
_JOINT = re.compile(r"(?<=[^\W_])_(?=[^\W_])")  # As in the phrase new_york.
_VARIANCE_FLOOR = 1e-3  # As a share of the mean variance. It keeps rounding errors from being magnified.


def train(source: lx.Source, options: DistillOptions) -> lx.Model:
    teacher = _open_teacher(options.teacher, source.plugins)
    dim = options.dim or min(_DEFAULT_DIM, teacher.dim)
    if dim > teacher.dim:
        raise lx.OptionError(f"dim must be at most {teacher.dim}, the length of the teacher's vectors; not {dim}.")
    corpus = source.tokenize(options.min_count)
    words, counts = corpus.words[: options.vocab_size], corpus.counts[: options.vocab_size]
    pieces = choose_pieces(corpus, len(words), teacher, options.pieces)
    rows = len(words) + len(pieces)
    source.check_room(4 * rows * (2 * teacher.dim + 2 * dim), 4 * rows * dim, "Lower vocab_size, pieces or dim.")

    texts = [_JOINT.sub(" ", text) for text in plain_texts(words, corpus.tokenizer)]
    row_of, vectors = _ask_teacher(teacher, list(dict.fromkeys([*texts, *pieces])))
    kept = [at for at, text in enumerate(texts) if text in row_of]
    pieces = [piece for piece in pieces if piece in row_of]
    if len(kept) < 2:
        raise lx.TrainingError(
            f"Distilling needs two or more words that the teacher knows, and the corpus has {len(kept)}."
            " Give more text, or a teacher for this language."
        )
    vectors = reduce_dimensions(vectors, dim)

    notes = []
    if rarer := len(corpus.words) - len(words):
        notes.append(f"Left out the {rarer:,} rarest words, past vocab_size. Their pieces give them vectors.")
    if unknown := [word for word, text in zip(words, texts, strict=True) if text not in row_of]:
        examples = ", ".join(f"{word!r:.40}" for word in unknown[:5])
        notes.append(f"Left out {len(unknown):,} words that the teacher does not know, most often {examples}.")
    pooling = options.pooling or ("sif" if corpus.tokens >= _MIN_TOKENS_FOR_SIF else "mean")
    chosen = options.replace(dim=dim, pooling=pooling)
    return lx.Model(
        [words[at] for at in kept],
        vectors[[row_of[texts[at]] for at in kept]],
        counts=counts[kept],
        tokenizer=corpus.tokenizer,
        training=lx.Training(embedder="distill", options=chosen.to_dict(), tokens=corpus.tokens),
        report=msgspec.structs.replace(corpus.report, notes=(*corpus.report.notes, *notes)),
        arrays=piece_arrays(pieces, vectors[[row_of[piece] for piece in pieces]]),
    )


def reduce_dimensions(vectors: lx.Floats, dim: int) -> lx.Floats:
    """Project the centred rows on their first principal components, each divided by the fourth root of its variance.

    That goes half way to whitening, so that a few directions do not decide every cosine. The rows' mean square
    length comes to 1.
    """
    centred = vectors - vectors.mean(axis=0, dtype=np.float64).astype(np.float32)
    variances, components = np.linalg.eigh((centred.T @ centred).astype(np.float64) / len(centred))
    variances, components = variances[::-1][:dim].clip(min=0), components[:, ::-1][:, :dim]
    if not variances.any():
        raise lx.TrainingError("The teacher gives every word the same vector, so there is nothing to distil.")
    scales = np.maximum(variances, _VARIANCE_FLOOR * variances.mean()) ** -0.25
    projection = components * scales / np.sqrt(variances @ scales**2)
    reduced: lx.Floats = centred @ projection.astype(np.float32)
    return reduced


def _open_teacher(name: str, plugins: lx.Registry) -> lx.Embedder:
    """A word that says more has a longer vector, so a teacher that can leave its vectors unscaled is asked to."""
    try:
        teacher = lx.embedder(name, plugins=plugins, normalize=False)
    except lx.OptionError:
        teacher = lx.embedder(name, plugins=plugins)
    return lx.require(teacher, lx.Embedder)


def _ask_teacher(teacher: lx.Embedder, texts: list[str]) -> tuple[dict[str, int], lx.Floats]:
    """The row of each text that the teacher knows, and the vectors."""
    vectors = np.empty((len(texts), teacher.dim), np.float32)
    reports: list[lx.Report] = []
    for start in range(0, len(texts), _TEXTS_AT_ONCE):
        lx.advance(lx.Progress("Distilling", start, len(texts), "words"))
        some = slice(start, start + _TEXTS_AT_ONCE)
        with lx.watch(lambda event: None):  # The teacher's own progress would start anew for each call.
            vectors[some] = teacher.embed(texts[some], on_empty="zeros", report=reports.append)
    lx.advance(lx.Progress("Distilling", len(texts), len(texts), "words"))
    # SentencePiece reads any unknown word as a space and <unk>, so all such words would share one vector.
    unknown = {token for report in reports for token in report.unknown_tokens}
    known = [row for row in np.flatnonzero(vectors.any(axis=1)).tolist() if texts[row] not in unknown]
    return {texts[row]: at for at, row in enumerate(known)}, vectors[known]
