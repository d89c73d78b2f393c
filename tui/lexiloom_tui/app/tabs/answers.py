"""What Explore shows of a model, as plain tables and points. All of this runs off the UI's thread."""

from __future__ import annotations

import math

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, LazyRows, Row, Table

_NEIGHBOURS = 50
_PROBES = 25


def neighbours(model: lx.Model, text: str) -> Table:
    columns = [Column("#"), Column(_("word"), "token"), Column(_("count")), Column(_("cosine"), "bar")]
    query = model.parse_query(text)
    try:
        ranking = model.similar(positive=query.positive, negative=query.negative, k=_NEIGHBOURS)
    except lx.UnknownWordError as error:
        note = _("“{word}” is not in the vocabulary.", word=error.word)
        if error.pieces:
            note += " " + _("The tokenizer cuts it into {pieces}.", pieces=" / ".join(error.pieces))
        rows: list[Row] = [(rank, word) for rank, word in enumerate(error.suggestions, 1)]
        return Table([columns[0], Column(_("near spellings"), "token")] if rows else [], rows, note, is_error=True)
    note = _("Nearest to {query}", query=query)
    if lx.find(model, lx.Subwords) and any(word not in model for word in [*query.positive, *query.negative]):
        note += f" · {_('made from n-grams')}"
    if model.counts is None:
        return Table([*columns[:2], columns[3]], [(rank, *pair) for rank, pair in enumerate(ranking, 1)], note)
    counts = model.counts[model.rows_of([word for word, _score in ranking])].tolist()
    return Table(columns, [(at + 1, word, counts[at], score) for at, (word, score) in enumerate(ranking)], note)


def neighbourhood(model: lx.Model, text: str, size: int) -> tuple[list[lx.Point], int]:
    """The points of the query's words and then of its neighbours, and how many the first are."""
    query = model.parse_query(text)
    asked = list(dict.fromkeys([*query.positive, *query.negative]))
    return lx.word_map(model, [*asked, *(word for word, _score in model.query(text, size))]), len(asked)


def vocabulary(model: lx.Model) -> Table:
    words, counts = model.words, model.counts
    columns = [Column("#"), Column(_("word"), "token")]
    if counts is not None:
        columns.append(Column(_("count")))
    rows = LazyRows(len(words), lambda at: (at + 1, words[at], *(() if counts is None else [int(counts[at])])))
    return Table(columns, rows, _("{count:,} words. Enter on one makes it the query.", count=len(words)))


def inside(model: lx.Model, text: str) -> Table:
    """A word's character n-grams, as in fastText, or its co-occurrence probabilities, as in GloVe."""
    query = model.parse_query(text)
    words = [
        word for term in (*query.positive, *query.negative) for word in ([term] if term in model else term.split())
    ]
    if subwords := lx.find(model, lx.Subwords):
        parts = sorted(subwords.parts(words[0]), key=lambda part: -part[1])
        note = _("Each n-gram's share of “{word}”", word=words[0])
        return Table([Column(_("n-gram"), "token"), Column(_("share"), "share")], parts, note)
    if counts := lx.find(model, lx.Cooccurrence):
        return _cooccurrence(counts, list(dict.fromkeys(words))[:2])
    return Table(note=_("This model has neither n-grams nor co-occurrence counts to show."))


def has_inside(model: lx.Model) -> bool:
    return bool(lx.find(model, lx.Subwords) or lx.find(model, lx.Cooccurrence))


def _cooccurrence(counts: lx.Cooccurrence, words: list[str]) -> Table:
    columns = [Column("k", "token"), *(Column(f"P(k|{word})") for word in words)]
    if len(words) == 1:
        note = _("What stands near “{word}”. For ratios, ask for two words: ice - steam", word=words[0])
        return Table(columns, counts.likeliest(words[0], _PROBES), note)
    rows = [
        (probe, *(counts.probability(probe, word) for word in words), ratio if math.isfinite(ratio) else "∞")
        for probe, ratio in counts.contrast(words[0], words[1], 2 * _PROBES)
    ]
    if not rows:
        return Table(
            note=_("No word tells “{first}” from “{second}” with enough evidence.", first=words[0], second=words[1])
        )
    note = _("A ratio far from 1 tells “{first}” from “{second}”.", first=words[0], second=words[1])
    return Table([*columns, Column(_("ratio"))], rows, note)
