"""Write docs/reference.md from the code: `python scripts/reference.py`. A test checks that it is up to date."""

import ast
import inspect
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import typer

import lexiloom as lx
from lexiloom_tui.cli import build

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/reference.md"
SDK = ROOT / "sdk/lexiloom"

# Every other public name is listed for plugin authors.
EVERYDAY = {
    "Cutting text": "tokenizer Tokenizer Token Encoding default_tokenizer compare_tokenizers Comparison spec_of"
    " FittedDictionary FoundWord",
    "Word vectors": "train load Model Query Training convert align shift explain_shift WordShift stability Stability"
    " plot WordMap word_map project Point",
    "Texts as vectors": "embedder Embedder TextEmbedder similarity embed_file senses over_words TokenEmbedder"
    " TokenVectors MaskFiller NextSentence",
    "Searching": "TextIndex Hit FileHit search is_index",
    "Classifying": "fit Classifier Predictor Explainer Entity Answer add_predictions predict_rows find_predictor",
    "Studying a corpus": "count keywords concordance Occurrence cooccurrence Cooccurrence",
    "Scoring": "evaluate Score LabelScore",
    "Files": "read_rows preview Preview read_words read_documents add_columns save_table download downloads",
    "Other libraries and clusters": "to_gensim from_gensim to_torch connect map_shards",
    "Progress and abilities": "watch Progress Report find require",
    "Errors": "LexiloomError InputError OutputError OptionError SpecError UnknownWordError EmptyTextError TrainingError"
    " PluginError ClusterError Cancelled",
}
_SHOWN_BASES = {"Model", "Source"}  # Their bases are not public, so they show what they inherit.
_NAME_TABLE = ("", "| Name | What it is |", "|---|---|")


def page() -> str:
    lines = ["# Reference", "", "`scripts/reference.py` makes this page from the code."]
    lines += ["", "## Python", "", "The everyday names of `import lexiloom as lx`."]
    public = _exports(SDK)
    for heading, names in EVERYDAY.items():
        lines += ["", f"### {heading}", *_NAME_TABLE]
        lines += [row for name in names.split() for row in _rows(name, public.pop(name))]
    lines += ["", "## Commands", "", "| Command | What it does |", "|---|---|"]
    for name, command in sorted(typer.main.get_group(build()).commands.items()):
        lines.append(_row(f"`{name}`", _first_paragraph(command.help)))
    lines += ["", "## Reading files", "", "Every call and command that reads texts takes these.", ""]
    lines += _options("Option", lx.ReadOptions)
    lines += ["", "## Plugins and their options"]
    built_in = [spec for plugin in lx.registry().plugins if plugin.package == "lexiloom" for spec in plugin.specs]
    for spec in sorted(built_in, key=lambda spec: (spec.kind, spec.name)):
        lines += _plugin(spec)
    lines += ["", "## For plugin authors", "", "[Plugins](plugins.md) explains how these fit together."]
    for heading, exports in {"lexiloom": public, "lexiloom.training": _exports(SDK / "training")}.items():
        lines += ["", f"### `{heading}`", *_NAME_TABLE]
        lines += [row for name, file in exports.items() for row in _rows(name, file)]
    return "\n".join(lines) + "\n"


def _plugin(spec: lx.Spec) -> Iterator[str]:
    yield from ("", f"### `{spec.name}` ({spec.kind})", "", spec.summary)
    for use, options in spec.option_sets().items():
        if options.fields():
            yield from ("", *_options("Training option" if use == "training" else "Option", options))


def _options(heading: str, options: type[lx.Options]) -> Iterator[str]:
    yield from (_row(heading, "Default", "Meaning", "Accepts"), "|---|---|---|---|")
    for field in options.fields():
        yield _row(
            f"`{field.name}`", "required" if field.required else f"`{field.default!r}`", field.help, field.accepts
        )


def _exports(package: Path) -> dict[str, Path]:
    """Each public name's file. The files are parsed and not imported, since some of them need torch."""
    lines = [line for line in _parsed(package / "__init__.pyi") if isinstance(line, ast.ImportFrom)]
    return {line.names[0].name: package / f"{str(line.module).replace('.', '/')}.py" for line in lines}


def _parsed(file: Path) -> list[ast.stmt]:
    return ast.parse(file.read_text(encoding="utf-8")).body


def _rows(name: str, file: Path) -> Iterator[str]:
    definitions = [node for node in _parsed(file) if isinstance(node, ast.FunctionDef | ast.ClassDef)]
    for node in [node for node in definitions if node.name == name][-1:]:  # Overloads come before the function.
        yield _described(node, "")
        if isinstance(node, ast.ClassDef) and "Options" not in map(ast.unparse, node.bases):
            members = list(node.body)
            if name in _SHOWN_BASES:
                members += ast.parse(inspect.getsource(getattr(lx, name).__base__)).body[0].body
            yield from _members(name, members)


def _members(owner: str, body: list[ast.stmt]) -> Iterator[str]:
    """The attributes, with their types where they have no description, and then the documented methods."""
    attributes, methods = {}, []
    for node, following in pairwise([*body, None]):
        match node:
            case ast.AnnAssign(target=ast.Name(id=name), annotation=kind):
                is_described = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
                attributes[name] = following.value.value if is_described else f"`{_type(kind)}`"
            case ast.FunctionDef(name=name) if any("property" in ast.unparse(each) for each in node.decorator_list):
                attributes[name] = ast.get_docstring(node) or f"`{_type(node.returns)}`"
            case ast.FunctionDef(name=name) if not name.startswith("_"):
                methods.append(_described(node, f"{owner}."))
    for name, description in attributes.items():
        if not name.startswith("_"):
            yield _row(f"`{owner}.{name}`", _first_paragraph(description))
    yield from dict.fromkeys(methods)


def _type(annotation: ast.expr | None) -> str:
    return ast.unparse(annotation).strip("'") if annotation else ""


def _described(node: ast.FunctionDef | ast.ClassDef, owner: str) -> str:
    signature = ""
    if isinstance(node, ast.FunctionDef):
        for argument in (child for child in ast.walk(node.args) if isinstance(child, ast.arg)):
            argument.annotation = None
        signature = f"({ast.unparse(node.args).removeprefix('self').removeprefix('cls').removeprefix(', ')})"
    description = ast.get_docstring(node) or (f"Returns `{_type(node.returns)}`." if signature else "")
    return _row(f"`{owner}{node.name}{signature}`", _first_paragraph(description))


def _first_paragraph(text: str | None) -> str:
    return " ".join((text or "").split("\n\n")[0].split())


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
