"""How kernels are compiled and cached."""

import os
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from lexiloom.base.progress import Progress, advance
from lexiloom.kernels.compiler import HelperCompiler, HelperDispatcher, KernelCompiler
from lexiloom.kernels.second_process import start_precompiling

int64 = cast(Callable[[Any], int], np.int64)
"""Widens an integer in a kernel, where `int` keeps its width. Type checkers see a plain int."""


if hasattr(os, "register_at_fork"):
    # A fork waits for any thread that is loading a kernel. Otherwise the child would inherit numba's lock held.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls. It releases the interpreter lock, and is cached between runs."""
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher = numba.njit(pipeline_class=KernelCompiler, **options)(function)
    with suppress(RuntimeError):  # numba has no folder that it can write to.
        dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def lean_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that, like a `helper`, counts no references, and so cannot allocate or return arrays.

    It compiles sooner, may put arrays into tuples at no cost, and may call helpers that return such tuples.
    """
    dispatcher = kernel(function)
    cast(Any, dispatcher).targetoptions["_nrt"] = False
    return dispatcher


def helper[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call. It is inlined, and cannot allocate or return arrays.

    Leaving out numba's runtime removes the reference counting of array arguments, whose atomic updates would
    otherwise cost more than the work, and make threads that share an array wait for each other.
    """
    options: dict[str, object] = {"nopython": True, "error_model": "numpy", "boundscheck": None}
    options |= {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(Function, HelperDispatcher(function, targetoptions=options, pipeline_class=HelperCompiler))


class _CheckedFiles(IndexDataCacheFile):  # type: ignore[misc]
    """Processes that compile at once can give two entries of the index one file, so a file holds its own key too."""

    def save(self, key: Any, data: Any) -> None:
        super().save(key, (key, data))

    def load(self, key: Any) -> Any:
        stored_key, data = super().load(key) or (None, None)
        return data if stored_key == key else None


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, which also notices edits to helpers in other files, and announces each compilation."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        sources = sorted(_source_files(self._py_func.__module__, set()))
        stamp = [zlib.crc32(Path(source).read_bytes()) for source in sources]
        return (*super()._index_key(signature, codegen), numba.config.BOUNDSCHECK, *stamp)

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # Machines that share a home folder each get files of their own. numba always loads before it saves.
        cpu = zlib.crc32(repr(target_context.codegen().magic_tuple()).encode())
        name, stamp = f"{self._impl.filename_base}.{cpu:08x}", self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self._cache_path, name, stamp)
        try:
            # numba would first import all that its compiler needs, scipy included, which doubles our start-up time.
            rtsys.initialize(target_context)
            compiled = self._load_overload(signature, target_context)
        except Exception:  # A damaged file can fail to load in any way.
            compiled = None
            with suppress(OSError):
                self.flush()
        if compiled is None:
            start_precompiling()
            advance(Progress(self._stage, first_run=True))
        return compiled

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError):
            super().save_overload(signature, compiled)
        advance(Progress(self._stage, 1, 1, first_run=True))

    @property
    def _stage(self) -> str:
        return f"Compiling {self._py_func.__name__} for this CPU (first run only)"


def _source_files(module_name: str, seen: set[str]) -> set[str]:
    """The module's file, and those of all the compiled functions that it imports, however indirectly."""
    module = sys.modules.get(module_name)
    source = getattr(module, "__file__", None)
    if source and source not in seen and os.path.isfile(source):
        seen.add(source)
        for value in list(vars(module).values()):
            is_numbas = isinstance(value, HelperDispatcher) or type(value).__module__.startswith("numba.")
            if is_numbas and hasattr(value, "__wrapped__"):
                _source_files(value.__wrapped__.__module__, seen)
    return seen
