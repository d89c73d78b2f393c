"""Run by .ci/installs: the five new plugins and LSA work from the command line, and show in the UI."""

import asyncio
import subprocess
from pathlib import Path

from lexiloom_tui.app import Workbench


def lexiloom(*arguments):
    return subprocess.run(["lexiloom", *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


async def tour():
    async with Workbench(["lsa.my_format"], "cat").run_test(size=(120, 80)) as pilot:
        for keys, awaited in [
            ([], ["Nearest to cat"]),
            (["f7"], ["my_tokenizer", "my_filter", "my_embedder", "my_format", "lexiloom-lsa"]),
            (["f4", "tab", "tab", "enter", *"lsa", "enter"], ["Power"]),
        ]:
            await pilot.press(*keys)
            async with asyncio.timeout(60):
                while not all(text in pilot.app.export_screenshot().replace("&#160;", " ") for text in awaited):
                    await pilot.pause(0.1)


Path("corpus.txt").write_text("a cat dog\na dog pet cat\na red blue\na blue ink red\n" * 5)
Path("pairs.tsv").write_text("cat\tdog\t9\ncat\tred\t1\npet\tink\t1\n")
lexiloom("train", "lsa", "corpus.txt", "-o", "lsa.loom", "--dim", "2", "--tokenizer", "my_tokenizer | my_filter")
lexiloom("convert", "lsa.loom", "lsa.my_format")
assert {line.split()[0] for line in lexiloom("similar", "lsa.my_format", "pet", "-k", "2").splitlines()} == {
    "cat",
    "dog",
}
assert "Spearman" in lexiloom("eval", "lsa.loom", "pairs.tsv")
assert "a red blue" in lexiloom("search", "my_embedder(dim=999)", "red blue", "-i", "corpus.txt", "-k", "1")
Path("labelled.csv").write_text("text,label\na cat,pet\na dog,pet\nred ink,colour\n")
for method in ("my_predictor", "linear"):
    lexiloom("fit", method, "labelled.csv", "-o", "classifier.loom")
    assert lexiloom("predict", "classifier.loom", "ink").startswith("colour")
asyncio.run(tour())
print("The plugins appear everywhere.")
