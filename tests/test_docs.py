import re

import pytest

from tests.support import ROOT, hub_file, run_cli, run_python

PAGES = [*ROOT.glob("README*.md"), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = {
    f"{page.name}-{number}": code
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL))
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example_runs(name, tmp_path, request):
    code = EXAMPLES[name]
    if "google-bert" in code:
        hub_file("google-bert/bert-base-chinese", "tokenizer.json")
    if 'download("sanguo")' in code:
        code = code.replace('lx.download("sanguo")', repr(str(request.getfixturevalue("sanguo"))))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    done = run_python("-c", code, cwd=tmp_path)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readmes_three_kingdoms_example(sanguo, tmp_path):
    spec = 'jieba(user_dict="examples/sanguo_names.txt") | no_punct'
    options = ["--dim", 20, "--window", 2, "--min-count", 3, "--epochs", 7, "--negative", 10, "--threads", 1]
    run_cli("train", "word2vec", sanguo, "-o", tmp_path / "m.loom", "--tokenizer", spec, *options, cwd=ROOT)
    assert "玄德" in run_cli("similar", tmp_path / "m.loom", "孔明").stdout
    assert all(
        "not in the vocabulary" in run_cli("similar", tmp_path / "m.loom", word).stderr for word in ("孔明曰", "玄德问")
    )
