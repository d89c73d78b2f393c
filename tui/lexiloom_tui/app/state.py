"""What the app remembers between runs."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import msgspec
import platformdirs

import lexiloom as lx


class Step(msgspec.Struct):
    """A plugin, and the options that were chosen for it."""

    name: str
    options: dict[str, Any] = {}

    @property
    def is_ready(self) -> bool:
        """For an embedder, whether it gives vectors without training. It then has a tokenizer of its own."""
        spec = lx.registry().specs(lx.EmbedderSpec).get(self.name)
        return spec is not None and spec.create is not None


class Pipeline(msgspec.Struct):
    stages: list[Step] = []
    embedder: Step | None = None

    @property
    def spec(self) -> str:
        return " | ".join(lx.spec_of(stage.name, stage.options) for stage in self.stages)


class State(msgspec.Struct):
    version: Literal[1] = 1
    language: str | None = None
    theme: str | None = None
    models: list[str] = []
    pipelines: dict[str, Pipeline] = {}
    compared: list[str] = []
    history: list[str] = []
    pipeline: Pipeline | None = None
    """The current one, unless that is the default."""
    query: str = ""
    file: str = ""


def state_path() -> Path:
    folder = os.environ.get("LEXILOOM_STATE") or platformdirs.user_state_dir("lexiloom")
    return Path(folder).expanduser() / "workbench.json"


def read_state() -> State:
    path = state_path()
    try:
        with lx.reading(str(path)):
            return msgspec.convert(json.loads(path.read_bytes()), State) if path.exists() else State()
    except (msgspec.ValidationError, json.JSONDecodeError, UnicodeError) as error:
        raise lx.InputError(
            f"Cannot read {path}: {error}. Nothing is remembered until it is mended or deleted."
        ) from None


@contextmanager
def changing_state() -> Iterator[State]:
    """The file is read afresh, so that two open apps keep each other's pipelines, and a damaged one is left alone."""
    state = read_state()
    yield state
    with lx.writing(state_path()):
        state_path().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with lx.open_output(state_path()) as file:
        # A path that is not UTF-8 has lone surrogates, which msgspec cannot write.
        file.write(
            json.dumps(msgspec.to_builtins(state), ensure_ascii=False, indent=2).encode(errors="backslashreplace")
        )
