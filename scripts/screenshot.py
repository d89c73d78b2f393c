"""Make the README's picture from the real app: `python scripts/screenshot.py [NOVEL]`."""

import asyncio
import os
import re
import sys
import tempfile
from html import escape
from pathlib import Path

from rich.cells import cell_len
from rich.style import Style

import lexiloom as lx
from lexiloom_tui.app import Opened, Workbench

ROOT = Path(__file__).resolve().parent.parent
COLUMNS, LINES, CELL_WIDTH, CELL_HEIGHT = 142, 28, 8.4, 19


async def picture(novel: lx.StrPath) -> str:
    models = [Opened(name, lx.train(name, novel)) for name in ("fasttext", "word2vec")]
    app = Workbench(models, "孔明", "en")
    async with app.run_test(size=(COLUMNS, LINES)) as pilot:
        await pilot.pause(4)
        return svg(app.screen._compositor.render_strips())


def svg(strips: list) -> str:
    """Textual's own export misplaces wide characters, so each run of text is pinned to its cells here."""
    backgrounds, texts = [], []
    for line, strip in enumerate(strips):
        column = 0
        for text, style, _ in strip.simplify():
            style = style or Style()
            ink, paper = (
                colour.get_truecolor().hex if colour else "#121212" for colour in (style.color, style.bgcolor)
            )
            ink, paper = (paper, ink) if style.reverse else (ink, paper)
            if paper != "#121212":
                size = f'width="{cell_len(text) * CELL_WIDTH + 0.5:.1f}" height="{CELL_HEIGHT + 0.5}"'
                backgrounds.append(
                    f'<rect x="{column * CELL_WIDTH:.1f}" y="{line * CELL_HEIGHT}" {size} fill="{paper}"/>'
                )
            for run in re.finditer(r"[!-~]+|([─━])\1*|\S", text):
                left, width = (column + cell_len(text[: run.start()])) * CELL_WIDTH, cell_len(run[0]) * CELL_WIDTH
                place = f'x="{left:.1f}" y="{line * CELL_HEIGHT + 14}" textLength="{width:.1f}"'
                texts.append(f'<text {place} fill="{ink}">{escape(run[0])}</text>')
            column += cell_len(text)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {COLUMNS * CELL_WIDTH:.0f} {LINES * CELL_HEIGHT}"'
        ' font-family="DejaVu Sans Mono, Menlo, Consolas, Noto Sans CJK SC, PingFang SC, monospace" font-size="14">\n'
        + "\n".join(['<rect width="100%" height="100%" fill="#121212"/>', *backgrounds, *texts, "</svg>\n"])
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as state:
        os.environ["LEXILOOM_STATE"] = state
        drawn = asyncio.run(picture(lx.file_or_download([*sys.argv[1:], "sanguo"][0])))
    (ROOT / "docs/workbench.svg").write_text(drawn, encoding="utf-8")
