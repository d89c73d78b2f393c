"""The workbench in a real pseudo-terminal, from a key's bytes going in to the answer's bytes coming out."""

import fcntl
import os
import pty
import select
import shutil
import struct
import subprocess
import sys
import termios
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from statistics import median

import lexiloom as lx
from benchmarks.harness import LEXILOOM, best_seconds, print_table, scratch, unpacked
from benchmarks.vectors import large_models

_BARE = """
from textual.app import App
from textual.widgets import {widget}
class Bare(App):
    def compose(self): yield {widget}("ready")
Bare().run()
"""
F1, F2, F4, END = "\x1bOP", "\x1bOQ", "\x1bOS", "\x1b[F"
_KEYS = 30


class Terminal:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def press(self, keys: str, awaited: str = "") -> float:
        """The seconds until `awaited` is drawn. Then the app is left to settle, as between a person's keys."""
        started, output = time.perf_counter(), b""
        os.write(self._descriptor, keys.encode())
        while awaited.encode() not in output:
            if time.perf_counter() - started > 20 or not select.select([self._descriptor], [], [], 20)[0]:
                raise TimeoutError(f"{awaited!r} never showed in {output[-2000:]!r}.")
            output += os.read(self._descriptor, 1 << 16)
        answered = time.perf_counter()
        while (left := answered + 0.15 - time.perf_counter()) > 0:
            if select.select([self._descriptor], [], [], left)[0]:
                os.read(self._descriptor, 1 << 16)
        return answered - started


@contextmanager
def terminal(command: Sequence[object]) -> Iterator[Terminal]:
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    shutil.rmtree(scratch("state"), ignore_errors=True)
    settings = {"LEXILOOM_STATE": str(scratch("state")), "LANGUAGE": "en", "TERM": "xterm-256color"}
    process = subprocess.Popen(
        list(map(str, command)), stdin=theirs, stdout=theirs, stderr=theirs, env=os.environ | settings
    )
    try:
        yield Terminal(ours)
    finally:
        process.kill()
        process.wait()
        os.close(ours)
        os.close(theirs)


def run() -> None:
    empty, ours = (
        median(_first_frame(*pair) for _ in range(7))
        for pair in [([sys.executable, "-c", _BARE.format(widget="Static")], "ready"), ([LEXILOOM], "F7 Plugins")]
    )
    rows = [["first frame", f"{empty * 1000:.0f} ms (an empty app)", "", f"{ours * 1000:.0f} ms"]]

    model = large_models()[0]
    model.save(scratch("large.loom"))
    words, tokenizer = [word for word in model.words[2000:3000] if word[:-2].isalpha()], lx.tokenizer("jieba")
    calls = {
        "tokens": partial(tokenizer.tokenize, "话说天下大势，分久必合。" * 5),
        "neighbours": partial(model.similar, words[0], 50),
    }
    sdk = best_seconds(calls, rounds=20)
    with (
        terminal([LEXILOOM, "tui", scratch("large.loom")]) as app,
        terminal([sys.executable, "-c", _BARE.format(widget="Input")]) as bare,
    ):
        app.press("", "Nearest to")
        bare.press("", "ready")
        for number, state in enumerate(["idle", "training"]):
            if state == "training":
                app.press(F4, "Passes")
                for keys in [str(unpacked("corpora/en.txt")), *"\t" * 6, "200"]:
                    app.press(keys)
                app.press("\r", "words/s")
            echo = median(bare.press(key := chr(0x4E00 + _KEYS * number + at), key) for at in range(_KEYS))
            app.press(F2, "distinct")
            app.press(END)
            count = 23 + _KEYS * number
            typing = median(app.press("，", f"{count + at} tokens") for at in range(1, _KEYS + 1))
            app.press(F1, "Nearest to")
            asking = median(_ask(app, word) for word in words[number::2][:_KEYS])
            for name, call, seconds in [
                ("key to tokens", "tokens", typing),
                ("query to neighbours", "neighbours", asking),
            ]:
                figures = [echo, sdk[call], seconds]
                rows.append([f"{name}, {state}", *(f"{figure * 1000:.1f} ms" for figure in figures)])
    print_table(["median", "bare Textual", "SDK call", "lexiloom"], rows)


def _ask(app: Terminal, word: str) -> float:
    app.press(word)
    return app.press("\r", f"Nearest to {word}")


def _first_frame(command: Sequence[object], awaited: str) -> float:
    with terminal(command) as opened:
        return opened.press("", awaited)
