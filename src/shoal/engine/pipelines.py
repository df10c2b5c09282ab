"""Numba's `pipeline_class` for kernels and for helpers, which shorten a first use."""

import gc
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class KernelPipeline(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        # Compiling makes millions of objects, which the collector would scan again and again.
        was_enabled = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if was_enabled:
                gc.enable()


class HelperPipeline(Compiler):  # type: ignore[misc]
    """Stops at code that kernels can link. Numba would make machine code of each helper, and then
    do so again in every caller, at each level of calls."""

    def define_pipelines(self) -> Any:
        kind = _InlinedLibrary if self.state.flags.forceinline else _LinkOnlyLibrary
        self.state.library = kind(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()


class _LinkOnlyLibrary(JITCodeLibrary):  # type: ignore[misc]
    _final_module: Any

    def _finalize_final_module(self) -> None:
        # Numba writes to a variable for each function's environment, so those alone are made real.
        whole, variables = self._final_module, ir.Module()
        for variable in whole.global_variables:
            if variable.name.startswith("_ZN08NumbaEnv"):
                own = ir.GlobalVariable(variables, ir.IntType(64), variable.name)
                own.linkage, own.initializer = "common", ir.IntType(64)(0)
        self._final_module = binding.parse_assembly(str(variables))
        super()._finalize_final_module()
        self._final_module = whole


class _InlinedLibrary(_LinkOnlyLibrary):
    def _optimize_final_module(self) -> None:
        """Its caller does. Other helpers must be optimized first, or their callers run slower."""
