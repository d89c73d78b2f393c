"""Context: questions about whole sentences, for the current model."""

from functools import lru_cache
from os.path import expanduser, getmtime, isfile
from typing import Annotated, Any, ClassVar, cast

from textual.app import ComposeResult

import lexiloom as lx
from lexiloom_tui.app.language import _
from lexiloom_tui.app.tables import Column, Table
from lexiloom_tui.app.widgets.forms import ColumnName, Encoding, Sheet
from lexiloom_tui.app.widgets.inquiry import Inquiry
from lexiloom_tui.app.widgets.pages import Page, Pages
from lexiloom_tui.display import hit_place

_ANSWERS = 50
Sentence = Annotated[str | None, lx.option("A sentence that has the word.")]
Follower = Annotated[str | None, lx.option("A sentence that may come next.")]


class FillForm(lx.Options, frozen=True):
    text: Annotated[str, lx.option("A text with [MASK] in it.")]


class NextForm(lx.Options, frozen=True):
    text: Annotated[str, lx.option("The first sentence.")]
    next_1: Follower = None
    next_2: Follower = None
    next_3: Follower = None


class SensesForm(lx.Options, frozen=True):
    word: Annotated[str, lx.option("A word that has several senses.")]
    sentence_1: Sentence = None
    sentence_2: Sentence = None
    sentence_3: Sentence = None
    sentence_4: Sentence = None
    sentence_5: Sentence = None
    sentence_6: Sentence = None


class SearchForm(lx.Options, frozen=True):
    query: Annotated[str, lx.option("What to look for, in any words.")]
    file: Annotated[str, lx.option("A text file, a folder or a table.")]
    column: ColumnName = None
    sheet: Sheet = None
    encoding: Encoding = None


class _Question(Inquiry):
    def able(self, ability: Any) -> tuple[str, Any]:
        """The name of the model that answers, and what gives it the ability."""
        opened = self.session.able(ability)
        return opened.name, lx.require(opened.thing, ability)


class FillView(_Question):
    FORM = FillForm
    EXAMPLE: ClassVar = {"text": "北京是[MASK]国的首都。"}

    def ask(self, form: FillForm) -> Table:
        name, filler = self.able(lx.MaskFiller)
        rankings = filler.fill_masks(form.text, 10)
        rows = [(mask, *pair) for mask, ranking in enumerate(rankings, 1) for pair in ranking]
        return Table([Column(_("mask")), Column(_("token"), "token"), Column(_("probability"), "bar")], rows, name)


class NextView(_Question):
    FORM = NextForm
    EXAMPLE: ClassVar = {"text": "今天天气很好。", "next_1": "我们去公园散步吧。", "next_2": "二次方程有两个根。"}

    def ask(self, form: NextForm) -> Table:
        name, judge = self.able(lx.NextSentence)
        first, *others = filter(None, form.to_dict().values())
        rows = [(other, judge.next_sentence(first, other)) for other in others]
        return Table([Column(_("sentence")), Column(_("probability"), "bar")], rows, name)


class SensesView(_Question):
    FORM = SensesForm
    EXAMPLE: ClassVar = {
        "word": "苹果",
        "sentence_1": "我每天吃一个苹果。",
        "sentence_2": "树上的苹果熟了。",
        "sentence_3": "苹果发布了新款手机。",
        "sentence_4": "苹果的股价上涨了。",
    }

    def ask(self, form: SensesForm) -> Table:
        name, embedder = self.able(lx.Embedder)
        word, *sentences = filter(None, form.to_dict().values())
        cosines = lx.senses(embedder, word, sentences).tolist()
        columns = [Column("#"), *(Column(str(at + 1), "heat") for at in range(len(sentences))), Column(_("sentence"))]
        static = (
            "" if lx.find(embedder, lx.TokenEmbedder) else f" · {_('a static model has one vector for all senses')}"
        )
        return Table(columns, [(at + 1, *cosines[at], text) for at, text in enumerate(sentences)], name + static)


class SearchView(_Question):
    FORM = SearchForm
    PATHS = ("file",)
    SHORT = ("column", "sheet", "encoding")

    def __init__(self) -> None:
        super().__init__()
        self._indexed = lru_cache(maxsize=1)(_index)

    def ask(self, form: SearchForm) -> Table:
        name, embedder = self.able(lx.Embedder)
        path = expanduser(lx.file_or_download(form.file))
        version = getmtime(path) if isfile(path) else object()  # A folder is read again each time.
        index = self._indexed(embedder, path, version, column=form.column, sheet=form.sheet, encoding=form.encoding)
        reports = [index.report]
        hits = cast("list[lx.FileHit]", index.search(form.query, _ANSWERS, report=reports.append))
        rows = [(hit_place(hit, path), hit.score, hit.text) for hit in hits]
        note = " ".join([name, *(line for report in reports for line in report.lines())])
        return Table([Column(_("line")), Column(_("cosine")), Column(_("text"))], rows, note)


def _index(embedder: Any, path: str, version: object, **reading: Any) -> "lx.TextIndex":
    return lx.TextIndex.from_file(embedder, path, keep=(), store=True, **reading)


class ContextTab(Page):
    FIRST_FOCUS = ""

    def compose(self) -> ComposeResult:
        yield Pages(
            {
                "fill": (_("Fill a mask"), FillView),
                "next": (_("Next sentence"), NextView),
                "senses": (_("One word, many senses"), SensesView),
                "search": (_("Search"), SearchView),
            }
        )
