"""Kernels that only work on the arrays they are given."""

from typing import Any, cast

from lexiloom.kernels.jit import Function, kernel


def lean_kernel(function: Function) -> Function:
    """A `kernel` that, like a `helper`, counts no references, and so cannot allocate or return arrays.

    It compiles sooner, may put arrays into tuples at no cost, and may call helpers that return such tuples.
    """
    dispatcher = kernel(function)
    cast(Any, dispatcher).targetoptions["_nrt"] = False
    return dispatcher
