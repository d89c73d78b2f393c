"""The files of a checkpoint, which is a folder or a model on the Hugging Face hub."""

import os
from pathlib import Path
from typing import Any, Self

from lexiloom.errors import InputError
from lexiloom.files.paths import is_hub_id
from lexiloom.progress import Progress, advance


def checkpoint_file(checkpoint: str, *names: str, required: bool = True) -> Path | None:
    """The first of `names` that a checkpoint has. A file in the hub's cache is used without asking the network."""
    folder = Path(os.path.expanduser(checkpoint))
    if folder.is_dir():
        found = next((folder / name for name in names if (folder / name).is_file()), None)
    elif is_hub_id(checkpoint):
        found, known_absent = _cached(checkpoint, names)
        if found is None and (required or not known_absent):
            found = _fetch(checkpoint, names, required)
    else:
        raise InputError(f"There is no file or folder {checkpoint!r}.")
    if found is None and required:
        what = "The folder" if folder.is_dir() else "The hub has no such model, or"
        raise InputError(f"{what} {checkpoint!r} has no {' or '.join(names)}.")
    return found


def _cached(hub_id: str, names: tuple[str, ...]) -> tuple[Path | None, bool]:
    """The file, and whether the cache records that the model has none of them."""
    from huggingface_hub import try_to_load_from_cache

    answers = [try_to_load_from_cache(hub_id, name) for name in names]
    return next((Path(path) for path in answers if isinstance(path, str)), None), None not in answers


def _fetch(hub_id: str, names: tuple[str, ...], required: bool) -> Path | None:
    from huggingface_hub import errors, hf_hub_download

    meter: Any = _Meter
    for name in names:
        try:
            return Path(hf_hub_download(hub_id, name, tqdm_class=meter))
        except (OSError, ValueError, errors.EntryNotFoundError) as error:
            answers = [getattr(cause, "response", None) for cause in (error, error.__cause__)]
            status = next((answer.status_code for answer in answers if answer is not None), None)
            if isinstance(error, errors.RepositoryNotFoundError) or status in (401, 403):
                problem = (
                    f"The hub has no model {hub_id!r} that is open to you, and there is no such file or folder."
                    " Check the name; a private or gated model needs HF_TOKEN."
                )
            elif status == 404:
                continue
            else:
                reason = "the network cannot be reached" if status is None else f"the hub answered {status}"
                problem = f"Cannot fetch {hub_id!r}: {reason}, and it is not in the cache. A local folder works too."
            if required:
                raise InputError(problem) from error
    return None


class _Meter:
    """Stands in for tqdm, which would print, and whose lock cannot be made inside a terminal UI."""

    def __init__(self, *_: Any, desc: str = "", total: int | None = None, initial: int = 0, **__: Any) -> None:
        self._stage = f"Downloading {desc}"
        self.total = total
        self.n = initial

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure is None:
            advance(Progress(self._stage, self.n, self.n, "bytes"))

    def update(self, count: int | None = 1) -> None:
        self.n += int(count or 0)
        advance(Progress(self._stage, self.n, self.total, "bytes"))

    def __getattr__(self, name: str) -> Any:
        return lambda *_, **__: None  # The rest of tqdm's methods only draw.
