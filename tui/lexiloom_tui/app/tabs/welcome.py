"""What Explore offers while nothing is open."""

from textual import on
from textual.content import Content
from textual.widgets import OptionList
from textual.widgets.option_list import Option

import lexiloom as lx
from lexiloom_tui.app.language import _


class Welcome(OptionList):
    def __init__(self) -> None:
        offers = {
            "demo": (_("Try the demo"), _("Train on Python's own documentation. It needs no network.")),
            **{
                f"train_on({item.name!r})": (_("Download {name} and train on it", name=item.name), _(item.summary))
                for item in lx.downloads().values()
                if item.kind == "corpus"
            },
            "show_view('vectors')": (_("Train on your own text"), _("A file, a folder or a column of a table.")),
            "show_view('words')": (_("Study a text"), _("Its commonest words and keywords, each with its lines.")),
            "show_view('classifier')": (_("Classify texts"), _("Learn from a table's labels, and label another.")),
            "open": (_("Open a model"), _("A .loom, GloVe, word2vec or fastText file, or a hub id.")),
            "show('evaluate')": (_("See the test sets"), _("Analogies and similarity, downloaded by name.")),
        }
        super().__init__(
            *(
                Option(Content.assemble((title, "bold"), "\n", (more, "dim")), action)
                for action, (title, more) in offers.items()
            )
        )
        self.border_title = _("Welcome to lexiloom")

    @on(OptionList.OptionSelected)
    async def _chosen(self, event: OptionList.OptionSelected) -> None:
        self.app.call_later(self.app.run_action, str(event.option_id))
