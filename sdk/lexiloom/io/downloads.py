"""Public corpora and evaluation sets that can be fetched by name."""

import csv
import logging
import threading
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError, OutputError, choices_hint
from lexiloom.base.progress import Progress, ProgressCallback, advance, watch
from lexiloom.io.cache import cache_folder
from lexiloom.io.paths import StrPath, is_local


@dataclass(frozen=True)
class Download:
    """A public file that can be fetched by name."""

    name: str
    file: str
    summary: str
    sha256: str
    url: str
    kind: str = "corpus"
    """Or "test set", or "training set"."""


@checks_keywords
def downloads() -> dict[str, Download]:
    """Everything that `download` knows, by name."""
    table = files("lexiloom.io").joinpath("downloads.tsv").read_text(encoding="utf-8")
    return {row["name"]: Download(**row) for row in csv.DictReader(table.splitlines(), delimiter="\t")}


@checks_keywords
def download(
    name: str | Download, *, progress: ProgressCallback | None = None, cancel: threading.Event | None = None
) -> Path:
    """The path of a named file in the user's cache. It is fetched unless a copy with the right checksum is there."""
    import pooch
    import requests

    known = downloads()
    item = known.get(name) if isinstance(name, str) else name
    if item is None:
        raise InputError(f"There is no download named {name!r}. {choices_hint(str(name), known)}")
    folder = cache_folder() / "downloads"
    fetch = pooch.HTTPDownloader(progressbar=_Meter(f"Downloading {item.name}"), chunk_size=1 << 16, timeout=30)
    quiet = partial(_not_ours)  # An object of our own, to remove without touching another thread's.
    pooch.get_logger().addFilter(quiet)
    try:
        with watch(progress, cancel):
            return Path(pooch.retrieve(item.url, f"sha256:{item.sha256}", item.file, folder, downloader=fetch))
    except requests.RequestException as error:
        answer = error.response
        reason = "the network cannot be reached" if answer is None else f"the server answered {answer.status_code}"
        raise InputError(
            f"Cannot download {item.name}: {reason}. To fetch it another way, save {item.url} as {folder / item.file}"
        ) from error
    except ValueError as error:
        raise InputError(f"The download of {item.name} has the wrong checksum, and was discarded.") from error
    except OSError as error:
        raise OutputError(f"Cannot write to {folder}: {error}. Set LEXILOOM_CACHE to another folder.") from error
    finally:
        pooch.get_logger().removeFilter(quiet)


@checks_keywords
def file_or_download(name: StrPath) -> Path:
    """A path as it is or, if there is no such file and `download` knows the name, that download."""
    return download(name) if isinstance(name, str) and name in downloads() and not is_local(name) else Path(name)


def _not_ours(record: logging.LogRecord) -> bool:
    """pooch announces each download on standard error, and the SDK never prints."""
    return str(cache_folder().resolve()) not in record.getMessage()


class _Meter:
    """The progress bar that pooch expects."""

    def __init__(self, stage: str) -> None:
        self._stage = stage
        self._done = 0
        self.total = 0

    def update(self, count: int) -> None:
        self._done += count
        # pooch counts whole chunks, and a compressed transfer's length understates the file's.
        advance(Progress(self._stage, self._done, self.total if self._done < self.total else None, "bytes"))

    def reset(self) -> None:
        self._done = 0

    def close(self) -> None:
        advance(Progress(self._stage, self._done, self._done, "bytes"))
