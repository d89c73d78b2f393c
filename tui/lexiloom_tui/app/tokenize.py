"""The Tokenize tab: type text, and see its tokens."""

from functools import lru_cache
from itertools import cycle

from textual import on
from textual.app import ComposeResult
from textual.containers import Vertical, VerticalScroll
from textual.content import Content
from textual.widgets import Input, Static, TextArea

import lexiloom as lx
from lexiloom_tui.app.jobs import Job
from lexiloom_tui.app.status import Status
from lexiloom_tui.display import token_label

_SHOWN_TOKENS = 2000
_COLOURS = [f"$text-{name} on ${name}-muted" for name in ("primary", "success", "warning", "accent")]
_SAMPLE = "话说天下大势，分久必合，合久必分。The empire, long divided, must unite."


class TokenizeTab(Vertical):
    def compose(self) -> ComposeResult:
        self._status = Status()
        self._job = Job(self, self._failed, self._status.follow)
        self._tokenizer = lru_cache(maxsize=1)(lx.tokenizer)
        text, spec, tokens = (
            TextArea(_SAMPLE, id="text"),
            Input("jieba", id="spec"),
            VerticalScroll(Static(id="tokens")),
        )
        text.border_title, spec.border_title, tokens.border_title = "Text", "Pipeline", "Tokens"
        yield from (text, spec, self._status, tokens)

    def on_show(self) -> None:
        self._tokenizer.cache_clear()  # A dictionary file may have been edited meanwhile.
        self._tokenize()

    def on_unmount(self) -> None:
        self._job.cancel()

    @on(Input.Changed)
    @on(TextArea.Changed)
    def _edited(self) -> None:
        if self.has_focus_within:
            self._tokenize()

    def _tokenize(self) -> None:
        spec, text = self.query_one("#spec", Input).value, self.query_one(TextArea).text
        self._job.start(lambda: self._tokenizer(spec).words(text), self._show)

    def _show(self, words: list[str]) -> None:
        chips = [
            Content.styled(token_label(word), colour) for word, colour in zip(words[:_SHOWN_TOKENS], cycle(_COLOURS))
        ]
        self.query_one("#tokens", Static).update(Content(" ").join(chips))
        cut = f"; the first {_SHOWN_TOKENS:,} are shown" * (len(words) > _SHOWN_TOKENS)
        self._status.say(f"{len(words):,} tokens, {len(set(words)):,} distinct{cut}")

    def _failed(self, error: Exception) -> None:
        self.query_one("#tokens", Static).update()
        self._status.fail(error)
