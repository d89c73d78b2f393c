"""The files of a checkpoint, which is a folder or a model on the Hugging Face hub.

A hub model's files all come from one commit: the one that the hub's cache has for the revision, if it has one. A file
counts as absent only if the hub said so. A failure is an error, since a model read without one of its files may still
run, and give other vectors.
"""

import errno
import os
import re
from contextlib import suppress
from pathlib import Path

from lexiloom.base.arguments import checks_keywords
from lexiloom.base.errors import InputError, OptionError, OutputError
from lexiloom.io.hub_download import download, quietly
from lexiloom.io.paths import is_hub_id

_COMMIT = re.compile(r"[0-9a-f]{40}")
_REVISION = re.compile(r"\w[\w.+-]*(/\w[\w.+-]*)*")
_DISK_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS, errno.ENOTDIR)


@checks_keywords
def checkpoint_file(checkpoint: str, *names: str, required: bool = True, revision: str | None = None) -> Path | None:
    """The first of `names` that a checkpoint has. A file in the hub's cache is used without asking the network.

    `revision` is a branch, a tag or a commit on the hub.
    """
    folder = Path(os.path.expanduser(checkpoint))
    if folder.is_dir():
        if revision is not None:
            raise OptionError(f"revision applies to a model on the hub, and {checkpoint} is a folder.")
        found = next((folder / name for name in names if (folder / name).is_file()), None)
    elif is_hub_id(checkpoint):
        found = _Snapshot(checkpoint, revision or "main").first_of(names)
    else:
        raise InputError(f"There is no file or folder {checkpoint!r}.")
    if found is None and required:
        what = "The folder" if folder.is_dir() else "The hub has no such model, or"
        raise InputError(f"{what} {checkpoint!r} has no {' or '.join(names)}.")
    return found


class _Snapshot:
    """One revision of a hub model, in the cache that huggingface_hub keeps."""

    def __init__(self, hub_id: str, revision: str) -> None:
        from huggingface_hub import constants

        if not _REVISION.fullmatch(revision):
            raise OptionError(f"revision must be a branch, a tag or a commit, not {revision!r}.")
        self._id = hub_id
        self._revision = revision
        self._cache = Path(constants.HF_HUB_CACHE, f"models--{hub_id.replace('/', '--')}")

    def first_of(self, names: tuple[str, ...]) -> Path | None:
        commit = self._commit()
        if commit is not None:
            for name in names:
                if (path := self._cache / "snapshots" / commit / name).is_file():
                    return path
            names = self._not_known_absent(names, commit)
        for name in names:
            try:
                with quietly():
                    if self._exists(name, commit):
                        return download(self._id, name, commit or self._revision)
            except _failures() as error:
                raise self._explained(error, name) from error
        return None

    def _commit(self) -> str | None:
        if _COMMIT.fullmatch(self._revision):
            return self._revision
        reference = self._cache / "refs" / self._revision
        return reference.read_text().strip() or None if reference.is_file() else None

    def _not_known_absent(self, names: tuple[str, ...], commit: str) -> tuple[str, ...]:
        names = tuple(name for name in names if not (self._cache / ".no_exist" / commit / name).is_file())
        if not names:  # The import below would take a fifth of a first vector's time.
            return names
        from huggingface_hub import errors, get_cached_repo_tree

        with suppress(errors.CachedRepoTreeNotFoundError, ValueError):  # `hf download` leaves a list of the files.
            listed = {file.path for file in get_cached_repo_tree(self._id, revision=commit)}
            for name in set(names) - listed:
                self._record_absent(name, commit)
            return tuple(name for name in names if name in listed)
        return names

    def _exists(self, name: str, commit: str | None) -> bool:
        """Asking first also spares the user the half minute for which a download retries a hub that is down."""
        from huggingface_hub import errors, get_hf_file_metadata, hf_hub_url

        try:
            get_hf_file_metadata(hf_hub_url(self._id, name, revision=commit or self._revision))
        except errors.RepositoryNotFoundError, errors.RevisionNotFoundError:
            raise
        except errors.HfHubHTTPError as error:
            if error.response.status_code != 404:
                raise
            if commit is not None and (known := self._any_file(commit)):
                if not isinstance(error, errors.EntryNotFoundError):
                    # A mirror's 404 may be as bare as that of a server that is no hub. A mirror has the other files.
                    get_hf_file_metadata(hf_hub_url(self._id, known.name, revision=commit))
                self._record_absent(name, commit)
            return False
        return True

    def _any_file(self, commit: str) -> Path | None:
        return next((path for path in sorted((self._cache / "snapshots" / commit).glob("*")) if path.is_file()), None)

    def _record_absent(self, name: str, commit: str) -> None:
        """Mark the file as absent in the cache, as huggingface_hub does, so that the checkpoint then opens offline."""
        mark = self._cache / ".no_exist" / commit / name
        with suppress(OSError):
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()

    def _explained(self, error: Exception, name: str) -> Exception:
        from huggingface_hub import constants, errors

        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) and error.__cause__ else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if isinstance(cause, errors.RevisionNotFoundError):
            return InputError(f"{self._id!r} has no revision {self._commit() or self._revision!r} on the hub.")
        if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError) or status in (401, 403):
            return InputError(
                f"The hub has no model {self._id!r} that is open to you, and there is no such file or folder."
                " Check the name; a private or gated model needs HF_TOKEN."
            )
        if isinstance(cause, OSError) and cause.errno in _DISK_ERRORS and cause.filename:
            return OutputError(f"Cannot write to {constants.HF_HUB_CACHE}: {cause.strerror}. HF_HOME moves that cache.")
        detail = "HF_HUB_OFFLINE is set" if constants.is_offline_mode() else str(cause).partition("\n")[0][:120]
        reason = f"the network cannot be reached ({detail.rstrip('.') or type(cause).__name__})"
        if status is not None:
            reason = f"the hub answered {status}"
        known = (commit := self._commit()) and self._any_file(commit)
        offline = f"If {known.parent} holds the whole model, give that folder" if known else "A local folder works too"
        return InputError(
            f"Cannot fetch {name} of {self._id!r}: {reason}, and it is not in the cache."
            f" Try again, or set HF_ENDPOINT to the address of a mirror of the hub. {offline}."
        )


def _failures() -> tuple[type[Exception], ...]:
    """The exceptions that a request may raise. The Xet client's errors are RuntimeErrors."""
    from huggingface_hub import errors
    from huggingface_hub.utils import httpx  # type: ignore[attr-defined]

    return OSError, ValueError, RuntimeError, httpx.HTTPError, httpx.InvalidURL, errors.EntryNotFoundError
