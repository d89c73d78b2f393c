"""Tokenize: several pipelines side by side on one text, with views for BERT's pairs and BPE's merges."""

from contextlib import suppress
from functools import lru_cache
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.suggester import SuggestFromList
from textual.widgets import Input, TextArea
from textual.widgets.text_area import Edit, EditResult

import lexiloom as lx
from lexiloom_tui.app.dialogs import PathDialog
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, LazyRows, Row, Table
from lexiloom_tui.app.tabs.subwords import MergesView, PairView
from lexiloom_tui.app.widgets.chips import Chips
from lexiloom_tui.app.widgets.inquiry import Answer
from lexiloom_tui.app.widgets.pages import Page, Pages
from lexiloom_tui.display import UNSAFE, visible

_SAMPLE = "话说天下大势，分久必合，合久必分。The empire, long divided, must unite."
_FILE_CHARACTERS = 20_000
_LANE_WIDTH = 25
_WIDTH_FOR_THREE_LANES = 120


class Lane(Answer):
    """One pipeline, and what it makes of the text. An empty spec stands for the current one."""

    FIRST_FOCUS = ""

    def __init__(self, spec: str) -> None:
        super().__init__()
        self.spec = spec
        self._line = Input(spec, _("the current pipeline"), compact=True, classes="spec")
        self._chips = Chips()
        self._make = lru_cache(maxsize=1)(lx.tokenizer)
        self._words: tuple[list[str], str | None] = [], None

    def compose(self) -> ComposeResult:
        names = [*self.session.state.pipelines, *lx.registry().specs(lx.TokenizerSpec)]
        self._line.suggester = SuggestFromList(names)
        yield from (self._line, self.status, self._chips, self.sheet)

    def cut(self, text: str, afresh: bool = False) -> None:
        if afresh:  # A dictionary file may have been edited.
            self._make.cache_clear()
        chosen = self.session.tokenizer(self.spec)
        self.answer(lambda: self._table(self._make(chosen), text))

    def show(self, table: Table) -> None:
        super().show(table)
        self._chips.show(*(self._words if table.rows else ([], None)))

    @on(Input.Changed)
    @on(Input.Submitted)
    def _edited(self, event: Input.Changed | Input.Submitted) -> None:
        is_final = isinstance(event, Input.Submitted)
        if event.value != self.spec or is_final:
            # Half of a hub id or of a path should not be fetched.
            if is_final or not set(event.value) & set("\"'"):
                self.spec = event.value
                self.query_ancestor(CompareView).respec(self, afresh=is_final)
            else:
                self.status.say(_("Press Enter to apply."))

    def _table(self, tokenizer: "lx.Tokenizer", text: str) -> Table:
        tokens, unknown = tokenizer.tokenize(text), tokenizer.unknown_token
        vocab = tokenizer.vocab if lx.find(tokenizer, lx.Encoder) else None
        words = [token.text for token in tokens]
        self._words = words, unknown
        rewrites = any(text[start:end] != word for word, start, end in tokens)
        tags: list[str] = []
        with suppress(lx.SpecError):  # No stage tags.
            tags = [tag for _word, tag in tokenizer.tag(text)]

        def row(at: int) -> Row:
            word, start, end = tokens[at]
            cells: Row = [word, *([vocab[word]] if vocab else []), *tags[at : at + 1], start, end]
            return (*cells, text[start:end]) if rewrites else tuple(cells)

        titles = [_("token"), *(["id"] if vocab else []), *([_("tag")] if tags else []), _("start"), _("end")]
        if rewrites:
            titles.append(_("from"))
        note = _("{count:,} tokens, {distinct:,} distinct", count=len(words), distinct=len(set(words)))
        note += _(", {count:,} unknown", count=words.count(unknown)) if unknown in words else ""
        return Table(
            [Column(title, "token") for title in titles], LazyRows(len(tokens), row), note, source=tokenizer.spec
        )


class _Editor(TextArea):
    def edit(self, edit: Edit) -> EditResult:
        """Tokenize at once. Waiting for the `Changed` message would draw the tokens a frame after the key."""
        result = super().edit(edit)
        self.query_ancestor(CompareView).retokenize()
        return result


class CompareView(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+n", "add", "Add", id="lane.add", tooltip="Add a pipeline to compare"),
        Binding(
            "ctrl+d",
            "remove",
            "Remove",
            id="lane.remove",
            tooltip="Remove the pipeline that has the focus",
            priority=True,
        ),
        Binding("ctrl+l", "load", "File", id="text.load", tooltip="Take the text from a file"),
    ]
    FIRST_FOCUS = "TextArea"

    def compose(self) -> ComposeResult:
        self._tokenized = _SAMPLE
        self._text = _Editor(_SAMPLE, id="text", highlight_cursor_line=False)
        self._text.border_title = _("Text")
        self._reading = Job(self, self.workbench.complain, lambda event: None)
        defaults = ["", "jieba"]
        if self.app.size.width >= _WIDTH_FOR_THREE_LANES:
            defaults.append("char")
        self._lanes = list(map(Lane, self.session.state.compared or defaults))
        yield from (self._text, Horizontal(*self._lanes, classes="columns"))

    def update(self) -> None:
        for lane in self._lanes:
            lane.cut(self._text.text, afresh=True)

    def retokenize(self) -> None:
        if self._tokenized != self._text.text:
            self._tokenized = self._text.text
            for lane in self._lanes:
                lane.cut(self._tokenized)

    def respec(self, lane: Lane, afresh: bool = False) -> None:
        self.session.state.compared = [each.spec for each in self._lanes]
        lane.cut(self._text.text, afresh)

    async def action_add(self, spec: str = "char") -> None:
        if len(self._lanes) >= max(2, self.app.size.width // _LANE_WIDTH):
            await self._lanes.pop().remove()
        self._lanes.append(lane := Lane(spec))
        await self.query_one(".columns").mount(lane)
        self.respec(lane)
        lane.query_one(Input).focus()

    async def action_remove(self) -> None:
        if len(self._lanes) > 1:
            lane = next((lane for lane in self._lanes if lane.has_focus_within), self._lanes[-1])
            self._lanes.remove(lane)
            self._text.focus()
            await lane.remove()
            self.respec(self._lanes[0])

    def action_load(self) -> None:
        def chosen(path: str | None) -> None:
            if path:
                self._reading.start(lambda: _read_start(path), self._set_text)

        self.app.push_screen(PathDialog(_("Choose a file")), chosen)

    def _set_text(self, text: str) -> None:
        if len(text) > _FILE_CHARACTERS:
            self.notify(_("Showing the first {count:,} characters.", count=_FILE_CHARACTERS))
        self._text.text = text[:_FILE_CHARACTERS]

    @on(TextArea.Changed)
    def _typed(self) -> None:
        text = self._text.text
        # The editor would send a pasted escape character to the terminal as it is.
        if (safe := UNSAFE.sub(lambda found: found[0] if found[0] in "\t\r\n" else visible(found[0]), text)) != text:
            self._text.text = safe
        self.retokenize()


def _read_start(path: str) -> str:
    """A little more of a file than is shown, however large it is."""
    lines, size = [], 0
    for line in lx.read_rows(path):
        lines.append(line[: _FILE_CHARACTERS + 1])
        if (size := size + len(line) + 1) > _FILE_CHARACTERS + 1:
            break
    return "\n".join(lines)


class TokenizeTab(Page):
    FIRST_FOCUS = ""

    def compose(self) -> ComposeResult:
        yield Pages(
            {
                "compare": (_("Compare"), CompareView),
                "pair": (_("Sentence pair"), PairView),
                "merges": (_("Merges"), MergesView),
            }
        )

    async def compare(self, spec: str) -> None:
        view = await self.query_one(Pages).show("compare")
        await view.action_add(spec)
