"""What Explore shows of a model, as plain tables and points. All of this runs off the UI's thread."""

from __future__ import annotations

import math
import re
from dataclasses import replace
from typing import NamedTuple

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, LazyRows, Row, Table

_NEIGHBOURS = 50
_PROBES = 25
_LONGEST_QUERY = 2000
_BETWEEN_WORDS = re.compile(r"[\s,;，、；]+")


def listed_words(model: lx.Model, text: str) -> list[str]:
    """The words of a plain list, such as `cat dog horse`. A word, arithmetic or an analogy gives none."""
    words = list(dict.fromkeys(filter(None, _BETWEEN_WORDS.split(text))))
    is_one_term = len(text) > _LONGEST_QUERY or model.parse_query(text) == ([text.strip()], [])
    return words if len(words) > 1 and is_one_term and text.strip() not in model else []


def neighbours(model: lx.Model, text: str, name: str = "") -> Table:
    return replace(_neighbours(model, " + ".join(listed_words(model, text)) or text), source=name)


def _neighbours(model: lx.Model, text: str) -> Table:
    columns = [Column("#"), Column(_("word"), "token"), Column(_("count")), Column(_("cosine"), "bar")]
    query = model.parse_query(text)
    try:
        ranking = model.similar(positive=query.positive, negative=query.negative, k=_NEIGHBOURS)
    except lx.UnknownWordError as error:
        note = _("“{word}” is not in the vocabulary.", word=error.word)
        if len(pieces := model.tokenizer.words(error.word)) > 1:
            note += " " + _("The tokenizer cuts it into {pieces}.", pieces=" / ".join(pieces))
            note += " " + _("Ctrl+N keeps it whole, and trains again.")
        rows: list[Row] = [(rank, word) for rank, word in enumerate(error.suggestions, 1)]
        return Table([columns[0], Column(_("near spellings"), "token")] if rows else [], rows, note, is_error=True)
    note = _("Nearest to {query}", query=query)
    if lx.find(model, lx.Subwords) and any(word not in model for word in [*query.positive, *query.negative]):
        note += f" · {_('made from n-grams')}"
    if model.counts is None:
        return Table([*columns[:2], columns[3]], [(rank, *pair) for rank, pair in enumerate(ranking, 1)], note)
    counts = model.counts[model.rows_of([word for word, _score in ranking])].tolist()
    return Table(columns, [(at + 1, word, counts[at], score) for at, (word, score) in enumerate(ranking)], note)


class Map(NamedTuple):
    """The first `asked` points are the words that were typed."""

    points: list[lx.Point]
    asked: int
    unknown: list[str]


def word_map(model: lx.Model, text: str, size: int) -> Map:
    """The words of a list, or else the query's words and then its neighbours."""
    if listed := listed_words(model, text):
        with lx.watch(progress=lambda event: None):  # The status line names the unknown words.
            points = lx.plot(model, listed)
        return Map(points, len(points), points.unknown)
    query = model.parse_query(text)
    asked = list(dict.fromkeys([*query.positive, *query.negative]))
    return Map(lx.word_map(model, [*asked, *(word for word, _score in model.query(text, size))]), len(asked), [])


def shifts(model: lx.Model, other: lx.Model, names: tuple[str, str], text: str) -> Table:
    """The query's word, if both models have it, and then those whose use differs most."""
    asked = [word for word in listed_words(model, text) or [text] if word in model and word in other]
    words = list(dict.fromkeys([*asked, *(word for word, _distance in lx.shift(model, other, _NEIGHBOURS))]))
    rows: list[Row] = [
        (
            rank,
            each.word,
            each.distance,
            f"{each.shared}/{len(each.neighbours)}",
            *(" ".join(word for word, _score in near) for near in (each.neighbours, each.other_neighbours)),
        )
        for rank, each in enumerate(lx.explain_shift(model, other, words), 1)
    ]
    columns = [Column("#"), Column(_("word"), "token"), Column(_("shift")), Column(_("shared")), *map(Column, names)]
    return Table(columns, rows, _("The query, and then the words whose use differs most, with their neighbours."))


def vocabulary(model: lx.Model) -> Table:
    counts = model.counts
    columns = [Column("#"), Column(_("word"), "token")]
    if counts is not None:
        columns.append(Column(_("count")))
    rows = LazyRows(
        len(model), lambda at: (at + 1, *model.words_at([at]), *(() if counts is None else [int(counts[at])]))
    )
    return Table(columns, rows, _("{count:,} words. Enter on one makes it the query.", count=len(model)))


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
