"""Holds BLAS and LAPACK to one thread, since they give other bits at other thread counts."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limits = ExitStack()
_holders, _holds_scipy = 0, False


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is process-wide, so it lasts until the last of any concurrent callers leaves."""
    global _holders, _holds_scipy
    with _lock:
        # SciPy may have been imported since an earlier caller came.
        if not _holders or _holds_scipy != ("scipy.linalg" in sys.modules):
            _holds_scipy = "scipy.linalg" in sys.modules
            _limits.enter_context(_controller(_holds_scipy).limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limits.close()


@cache
def _controller(scipy_loaded: bool) -> Any:
    """Finding the libraries takes milliseconds. SciPy brings its own, so it keys the cache."""
    return ThreadpoolController().select(user_api="blas")
