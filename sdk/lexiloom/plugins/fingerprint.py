"""Noticing that a plugin's code has changed. Its version will not tell, since authors edit without a new one."""

import hashlib
import secrets
import sys
from pathlib import Path
from weakref import WeakKeyDictionary

_nonces: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def code_fingerprint(*workers: object) -> str:
    """A hash of the source of the packages that define these objects' classes, for the key of a cached result."""
    digest, roots = hashlib.sha256(), set()
    for kind in [type(worker) for worker in workers if worker is not None]:
        file = getattr(sys.modules.get(kind.__module__), "__file__", None)
        if file and Path(file).is_file():
            roots.add(_top_package(Path(file)))
        else:  # It was typed into a notebook, so no other process can be known to have the same code.
            digest.update(_nonces.setdefault(kind, secrets.token_hex()).encode())
    for root in sorted(roots):
        for source in sorted(root.rglob("*.py")) if root.is_dir() else [root]:
            digest.update(hashlib.sha256(source.read_bytes()).digest())
    return digest.hexdigest()


def _top_package(module: Path) -> Path:
    while (module.parent / "__init__.py").is_file():
        module = module.parent
    return module
