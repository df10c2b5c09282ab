"""Array types, and the forms that kernels take them in."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Reals: TypeAlias = NDArray[np.floating[Any]]
Indexes: TypeAlias = NDArray[np.intp]
Integers: TypeAlias = NDArray[np.integer[Any]]
Flags: TypeAlias = NDArray[np.bool_]

_CACHE_LINE = 64


def frozen(values: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """A read-only C-ordered view, copied only if need be.

    Numba compiles anew for each layout and for the read-only flag, so users' arrays all take
    this one form. It also proves that they are never modified.
    """
    array = np.ascontiguousarray(values, dtype=dtype)
    view = array.view() if array.flags.aligned else array.copy()
    view.flags.writeable = False
    return view


def aligned_empty(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """A flat array that starts on a cache line, so that no vector load straddles two."""
    item = np.dtype(dtype).itemsize
    spare = np.empty(size + _CACHE_LINE // item, dtype)
    skip = -spare.__array_interface__["data"][0] % _CACHE_LINE // item
    return spare[skip : skip + size]
