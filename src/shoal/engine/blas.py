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
_holders = 0


@contextmanager
def serial_blas() -> Iterator[None]:
    """The limit is process-wide, so it lasts until the last of any concurrent callers leaves."""
    global _holders
    with _lock:
        if not _holders:
            _limits.enter_context(_controller("scipy.linalg" in sys.modules).limit(limits=1))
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
