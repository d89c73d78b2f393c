"""The views of Tokenize for tokenizers that have a vocabulary."""

from functools import lru_cache
from itertools import pairwise
from typing import Annotated, Any, ClassVar

from textual import on
from textual.app import ComposeResult

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, LazyRows, Row, Table
from lexiloom_tui.app.widgets.chips import Chips
from lexiloom_tui.app.widgets.forms import OptionsForm
from lexiloom_tui.app.widgets.inquiry import Inquiry
from lexiloom_tui.app.widgets.sheet import Sheet

Spec = Annotated[str, lx.option("A spec, a saved tokenizer, or the name of a kept pipeline.")]


class PairForm(lx.Options, frozen=True):
    tokenizer: Spec
    text: Annotated[str, lx.option("The first sentence.")]
    pair: Annotated[str | None, lx.option("The second sentence.")] = None
    max_length: Annotated[int | None, lx.option("Cut off at so many tokens.", ge=1, le=4096)] = None
    pad: Annotated[bool, lx.option("Fill up to the max length.")] = False
    add: Annotated[tuple[str, ...], lx.option("Tokens to add, with commas between them.")] = ()
    special: Annotated[tuple[str, ...], lx.option("Special tokens to add, such as [EOS].")] = ()


class MergesForm(lx.Options, frozen=True):
    tokenizer: Spec
    word: Annotated[str | None, lx.option("A word to follow. Without one, all the merges are listed.")] = None


class _SubwordView(Inquiry):
    """Answers as the user types, except in the tokenizer's field, where half of a hub id should not be fetched."""

    def __init__(self) -> None:
        super().__init__()
        self.chips = Chips()
        self._make = lru_cache(maxsize=1)(lx.tokenizer)

    def compose(self) -> ComposeResult:
        yield from (self.form, self.status, self.chips, self.sheet)

    def tokenizer(self, form: Any) -> "lx.Tokenizer":
        return self._make(self.session.tokenizer(form.tokenizer))

    @on(OptionsForm.Changed)
    def _changed(self, event: OptionsForm.Changed) -> None:
        if event.settled or not self.query_one("#option-tokenizer").has_focus:
            self.update()


class PairView(_SubwordView):
    FORM = PairForm
    EXAMPLE: ClassVar = {
        "tokenizer": 'wordpiece(vocab="google-bert/bert-base-chinese")',
        "text": "选择珠江花园的原因就是方便。",
        "pair": "笔记本的键盘确实爽。",
        "max_length": 30,
        "pad": True,
    }
    SHORT = ("add", "special")
    _unknown: str | None = None

    def ask(self, form: PairForm) -> Table:
        tokenizer = self.tokenizer(form)
        tokenizer = tokenizer.with_tokens(form.add, form.special) if form.add or form.special else tokenizer
        encoded = tokenizer.encode(form.text, form.pair, form.max_length, form.pad)
        self._unknown = tokenizer.unknown_token
        columns = zip(encoded.tokens, encoded.ids, encoded.segments, encoded.mask, encoded.offsets, strict=True)
        titles = [_("token"), "id", _("segment"), _("mask"), _("start"), _("end")]
        note = _("{count:,} tokens, of a vocabulary of {size:,}", count=len(encoded), size=len(tokenizer.vocab))
        note += _("; {count:,} cut off", count=encoded.truncated) if encoded.truncated else ""
        return Table([Column(title, "token") for title in titles], [(*row[:4], *row[4]) for row in columns], note)

    def show(self, table: Table) -> None:
        super().show(table)
        self.chips.show([str(row[0]) for row in table.rows], self._unknown)


class MergesView(_SubwordView):
    FORM = MergesForm
    EXAMPLE: ClassVar = {"tokenizer": 'bpe(vocab="openai-community/gpt2")', "word": "unbelievably"}

    def ask(self, form: MergesForm) -> Table:
        merging = lx.require(self.tokenizer(form), lx.Merging)
        columns = [Column(_("step")), Column(_("merged")), Column(_("symbols"))]
        if form.word is None:
            merges = merging.merges
            listed = LazyRows(len(merges), lambda at: (at + 1, " + ".join(merges[at]), "".join(merges[at])))
            return Table(columns, listed, _("{count:,} merges, in the order learned", count=len(merges)))
        steps = merging.trace(form.word)
        rows: list[Row] = [(0, "", " ".join(steps[0]))]
        for number, (before, after) in enumerate(pairwise(steps), 1):
            at = next(at for at, symbol in enumerate(after) if symbol != before[at])
            rows.append((number, " + ".join(before[at : at + 2]), " ".join(after)))
        return Table(columns, rows, _("Tab to the table, and step through with Up and Down."))

    def show(self, table: Table) -> None:
        super().show(table)
        self.chips.show([])
        self.sheet.move_to(0)

    @on(Sheet.Highlighted)
    def _stepped(self, event: Sheet.Highlighted) -> None:
        self.chips.show(str(event.row[2]).split(" "))
