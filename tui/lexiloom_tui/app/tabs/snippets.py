"""A pipeline as a spec, as a command and as Python."""

import os
import re
import shlex
import subprocess

import lexiloom as lx
from lexiloom_tui.app.state import Pipeline, Step


def snippets(pipeline: Pipeline) -> dict[str, str]:
    spec, embedder = pipeline.spec, pipeline.embedder
    typed = " | ".join(lx.spec_of(stage.name, stage.options, shell=True) for stage in pipeline.stages)
    if embedder is None:
        command = ["tokenize", typed, "-i", "corpus.txt"]
        python = f'lx.tokenizer({spec!r}).words("你好, world")'
    elif embedder.is_ready:
        spec = lx.spec_of(embedder.name, embedder.options)
        command = [
            "embed",
            lx.spec_of(embedder.name, embedder.options, shell=True),
            "-i",
            "corpus.txt",
            "-o",
            "vectors.npy",
        ]
        python = f'lx.embedder({spec!r}).embed(["你好, world"])'
    else:
        # Left unnamed, the default is fitted to the corpus.
        flags, named = ([], {}) if spec == lx.DEFAULT_SPEC else (["--tokenizer", typed], {"tokenizer": spec})
        command = ["train", embedder.name, "corpus.txt", "-o", "model.loom", *flags, *_flags(embedder)]
        keywords = "".join(f", {name}={value!r}" for name, value in (named | embedder.options).items())
        python = f'lx.train("{embedder.name}", "corpus.txt"{keywords})'
    line = " ".join(map(_argument, ["lexiloom", *command]))
    return {"spec": spec, "command": line, "python": f"import lexiloom as lx; {python}"}


def _argument(text: str) -> str:
    """Quoted so that sh, cmd and PowerShell read it alike or, where they cannot, for this system's shell."""
    if re.fullmatch(r"[\w./+-]+", text):
        return text
    if not re.search(r'["$`%!“”„\n]|\\(?:\\|$)', text):
        return f'"{text}"'
    return subprocess.list2cmdline([text]) if os.name == "nt" else shlex.quote(text)


def _flags(step: Step) -> list[str]:
    flags = []
    for name, value in step.options.items():
        flag = name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            flags += [f"--{'' if item else 'no-'}{flag}"] if isinstance(value, bool) else [f"--{flag}", str(item)]
    return flags
