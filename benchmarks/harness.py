"""Data, timing and tables for the benchmarks."""

import lzma
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

import lexiloom as lx

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("LEXILOOM_DATA", ROOT.parent / "shared" / "data"))
SCRATCH = lx.cache_folder() / "benchmarks"
LEXILOOM = Path(sys.executable).with_name("lexiloom")
_REPORT_PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def scratch(name: str) -> Path:
    SCRATCH.mkdir(parents=True, exist_ok=True)
    return SCRATCH / name


def unpacked(name: str) -> Path:
    """A data file, unpacked once if it is stored as .xz, so that nobody is timed on that."""
    if (DATA / name).exists():
        return DATA / name
    target = scratch(Path(name).name)
    if not target.exists():
        with lzma.open(DATA / f"{name}.xz") as packed, lx.replacing(target) as partial, partial.open("wb") as file:
            shutil.copyfileobj(packed, file)
    return target


def segmented_wiki() -> Path:
    """zh_wiki cut into words, so that every tool gets the same tokens."""
    path = scratch("zh_wiki.segmented.txt")
    if not path.exists():
        rows = lx.tokenizer("jieba | no_punct").words_batch(lx.read_rows(unpacked("corpora/zh_wiki.txt")))
        with lx.open_output(path) as file:
            file.write("".join(" ".join(row) + "\n" for row in rows).encode())
    return path


def lines_of(name: str) -> list[str]:
    return list(lx.read_rows(unpacked(name)))


def best_seconds(contenders: Mapping[str, Callable[[], object]], rounds: int = 5) -> dict[str, float]:
    """Each one's best time. They take turns, so that a slow spell of the machine falls on all alike."""
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, work in contenders.items():
            started = time.perf_counter()
            result = work()
            best[name] = min(best[name], time.perf_counter() - started)
            del result
    return best


def run_process(command: Sequence[object], **environment: str) -> tuple[float, str]:
    """The wall time of a whole process, and what it printed."""
    started = time.perf_counter()
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, env=os.environ | environment, cwd=ROOT
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr}")
    return time.perf_counter() - started, done.stdout


def run_measured(command: Sequence[object]) -> tuple[float, float]:
    """The wall time of a command, and the peak memory in MB of the largest process in it."""
    # A child's peak starts from its parent's size, so a small process stands between.
    seconds, printed = run_process([sys.executable, "-S", "-c", _REPORT_PEAK, *command])
    return seconds, int(printed.split()[-1]) / 1000


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print("| " + " | ".join(columns) + " |\n|" + "---|" * len(columns))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
    print()
