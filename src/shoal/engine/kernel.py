"""The decorators that own Numba's options.

Kernels are serial and release the GIL; `shoal.engine.pool` runs them on threads. None uses
fast-math, so arithmetic rounds as written, and division by zero follows NumPy. Avoid `:=`
in them: Numba fails to type it in a condition.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from shoal.engine.cache import cache_for
from shoal.engine.pipelines import HelperPipeline, KernelPipeline

Function = TypeVar("Function", bound=Callable[..., Any])
HELPER_OPTIONS = {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": HelperPipeline}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It writes into arrays that the caller owns.

    Arrays carry no reference counts here: those are atomic, and would have threads that share an
    array fight over one cache line. For scratch space, see `shoal.engine.scalar.scratch`.
    """
    return _cached(function, allocates=False)


def allocating_kernel(function: Function) -> Function:
    """Compile a function that Python calls and that creates arrays. It cannot call helpers that
    return a view, nor be called by a `kernel`."""
    return _cached(function, allocates=True)


def helper(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _compiled(function, **HELPER_OPTIONS))


def inline(function: Function) -> Function:
    """A `helper` that is always expanded in its caller: for hot loops, and to pass vectors."""
    return cast(Function, _compiled(function, **HELPER_OPTIONS, forceinline=True))


def _compiled(function: Callable[..., Any], **options: Any) -> Any:
    return numba.njit(function, error_model="numpy", no_cfunc_wrapper=True, **options)


def _cached(function: Function, allocates: bool) -> Function:
    dispatcher = _compiled(function, nogil=True, _nrt=allocates, pipeline_class=KernelPipeline)
    dispatcher._cache = cache_for(function, allocates)
    return cast(Function, dispatcher)
