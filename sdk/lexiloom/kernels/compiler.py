"""numba's compiler, less the work that our kernels have no use for, which shortens a first run."""

from typing import Any

from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.registry import CPUDispatcher

from lexiloom.kernels.garbage import collector_paused


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """numba would also set up LLVM's passes for each function that is only declared."""
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)


class _InlinedLibrary(_KernelLibrary):
    """A helper is optimised as a part of each kernel that calls it, and needs no machine code of its own."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        with collector_paused():
            return super().compile_extra(function)


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _InlinedLibrary(self.state.targetctx.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        compiled = super().compile_extra(function)

        entry_point = object()  # numba files a compiled function under this.
        compiled.target_context.insert_user_function(entry_point, compiled.fndesc, [compiled.library])
        return compiled._replace(entry_point=entry_point)


class HelperDispatcher(CPUDispatcher):  # type: ignore[misc]
    def get_call_template(self, arguments: Any, keywords: Any) -> Any:
        """numba would compile a helper again for each whole number that is known where it is called."""
        plain = tuple(kind.literal_type if isinstance(kind, types.IntegerLiteral) else kind for kind in arguments)
        return super().get_call_template(plain, keywords)

    def add_overload(self, compiled: Any) -> None:
        self.overloads[tuple(compiled.signature.args)] = compiled

    def __call__(self, *arguments: object, **keywords: object) -> Any:
        """There is no machine code to call, so Python gets the function as it is written."""
        return self.py_func(*arguments, **keywords)
