"""The examples in the README and the manual run as they are written."""

import re
import runpy
import shlex
import shutil
from functools import cache

import pytest

import lexiloom as lx
from tests.support import DATA, EXTRAS, ROOT, needs, run_cli, run_python, shared, unavailable

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]
RECIPES = ROOT / "docs/recipes.md"
# A translation has the same examples, and the recipes have a test of their own.
REFERENCE_PAGES = [page for page in PAGES if page != RECIPES and not page.name.endswith(".zh-CN.md")]
# A local file that is named like a download stands in for it.
DATA_FILES = {
    "sanguo": "corpora/sanguo.txt",
    "google-analogy": "eval/analogy/questions-words.txt",
    "wordsim353": "eval/similarity/wordsim353.tsv",
    "pku_test_gold.utf8": "eval/segmentation/pku_test_gold.utf8",
    "glove.6B.50d.txt": "formats/glove/test_glove.txt",
}
REMARKS = {"，房间很干净": "good", "，太吵了": "bad"}
CHECKPOINTS = ["google-bert/bert-base-chinese", "intfloat/e5-small-v2"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def programs(page):
    """A block that starts with `# continued` belongs to the one before."""
    return re.split(r"\0(?!# continued)", "\0".join(blocks(page, "python"))) if blocks(page, "python") else []


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("lexiloom ") and not line.startswith("lexiloom tui")]


@cache
def can_fetch(checkpoint):
    try:
        return bool(lx.checkpoint_file(checkpoint, "model.safetensors"))
    except lx.InputError:
        return False


def runnable(examples):
    """Yields the examples whose outside data is at hand. If there are others, the test ends as `unavailable`."""
    absent, wanted = {name for name, path in DATA_FILES.items() if not (DATA / path).exists()}, set()
    for example in examples:
        names = set(re.findall(r"[\w./-]+", example))
        if re.match(r"lexiloom (?!train|fit)\S+ bert ", example):
            names.add(CHECKPOINTS[0])  # The default one.
        if missing := names & absent | {name for name in CHECKPOINTS if name in names and not can_fetch(name)}:
            wanted |= missing
            absent.update(re.findall(r" -o (\S+)", example))
        else:
            yield example
    if wanted:
        unavailable(f"The examples that need {', '.join(sorted(wanted))} were left out; any others passed.")


@pytest.fixture
def folder(tmp_path, topic_lines, topic_loom):
    """The files that the examples speak of."""
    needs(*EXTRAS)
    (tmp_path / "shards").mkdir()
    for name in ("corpus.txt", "more.txt", "novel.txt", "shards/1.txt", "shards/2.txt"):
        (tmp_path / name).write_text(
            "\n".join([*topic_lines[:200], *["ice solid water", "steam gas water"] * 5]), encoding="utf-8"
        )
    (tmp_path / "words.txt").write_text("国王\n苹果\n", encoding="utf-8")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for name, path in (DATA_FILES | {"novel.txt": DATA_FILES["sanguo"]}).items():
        if (DATA / path).exists():
            shutil.copyfile(DATA / path, tmp_path / name)
    for name in ("wnut17-test", "wnut17-train"):
        (tmp_path / name).write_text("cat\tB-animal\nred\tO\n\n" * 9)
    reviews = [f"{line}{remark},{label}" for line in topic_lines[:40] for remark, label in REMARKS.items()]
    (tmp_path / "reviews.csv").write_text("\n".join(["review,label", *reviews]), encoding="utf-8")
    shutil.copy(topic_loom, tmp_path / "model.loom")
    return tmp_path


@pytest.mark.parametrize("page", [*filter(programs, REFERENCE_PAGES)], ids=lambda page: page.name)
def test_the_python_examples_run(page, folder):
    for program in runnable(programs(page)):
        done = run_python("-c", program.replace("\0", "").replace('lx.download("sanguo")', '"sanguo"'), cwd=folder)
        assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", [*filter(commands, REFERENCE_PAGES)], ids=lambda page: page.name)
def test_the_commands_run(page, folder):
    for line in runnable(commands(page)):
        done = run_cli(*shlex.split(line.partition(" > ")[0], comments=True)[1:], cwd=folder)
        assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_the_recipes_run_in_an_empty_folder(tmp_path):
    """Only what they fetch is supplied, where fetching would have put it."""
    (lx.cache_folder() / "downloads").mkdir(exist_ok=True)
    shutil.copyfile(shared("corpora/sanguo.txt"), lx.cache_folder() / "downloads/sanguo.txt")
    for language, code in re.findall(r"```(sh|python)\n(.*?)```", RECIPES.read_text(encoding="utf-8"), re.DOTALL):
        for program, *arguments in map(shlex.split, code.splitlines()) if language == "sh" else [["python", code]]:
            if program == "curl":
                shutil.copyfile(shared(f"eval/classification/{arguments[2].split('/')[-1]}"), tmp_path / arguments[1])
                continue
            done = run_python("-c", code, cwd=tmp_path) if program == "python" else run_cli(*arguments, cwd=tmp_path)
            assert done.returncode == 0, f"{arguments}\n{done.stderr}"


def test_the_translated_recipes_have_the_same_examples():
    assert blocks(RECIPES, r"\w+") == blocks(RECIPES.with_name("recipes.zh-CN.md"), r"\w+")


def test_both_readmes_show_the_same_commands_and_figures():
    english, chinese = (ROOT / name for name in ("README.md", "README.zh-CN.md"))
    assert commands(english) == commands(chinese)
    ratios = [re.findall(r"[\d.]+x", page.read_text(encoding="utf-8")) for page in (english, chinese)]
    assert ratios[0] == ratios[1] and all(
        ratio in (ROOT / "docs/speed.md").read_text(encoding="utf-8") for ratio in ratios[0]
    )


def test_the_names_dictionary_cuts_the_names_whole():
    tokenizer = lx.tokenizer(lx.spec_of("jieba", {"user_dict": str(ROOT / "examples/sanguo_names.txt")}))
    assert tokenizer.words("孔明曰玄德问") == ["孔明", "曰", "玄德", "问"]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", (page.parent / target).read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_is_up_to_date():
    needs("torch", "transformers", "h5py")  # Without them, the summaries of bert and gpt say how to install them.
    script = runpy.run_path(ROOT / "scripts/reference.py")
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "Run python scripts/reference.py."
