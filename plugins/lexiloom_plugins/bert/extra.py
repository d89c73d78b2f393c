"""What can be told about torch and transformers without importing them, which takes seconds."""

import ctypes
import platform
import sys
from importlib.metadata import PackageNotFoundError, version

from lexiloom.training import Extra

EXTRA = Extra("bert", "torch", "transformers")


def may_have_gpu() -> bool:
    """False only where torch would find none."""
    if not EXTRA.is_installed():
        return False
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        build = version("torch").partition("+")[2]
    except PackageNotFoundError:
        return True
    return build != "cpu" and ("rocm" in build or _has_driver())


def _has_driver() -> bool:
    for library in ("nvcuda.dll",) if sys.platform == "win32" else ("libcuda.so.1", "libamdhip64.so"):
        try:
            ctypes.CDLL(library)
        except OSError:
            continue
        return True
    return False
