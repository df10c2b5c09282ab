"""How many threads a call may use."""

import os
import sys
from contextvars import ContextVar
from functools import cache
from numbers import Integral

_requested: ContextVar[int | None] = ContextVar("shoal_n_jobs", default=None)


class threads:
    """Use `n_jobs` threads inside the block: -1 is every core, -2 all but one, and None leaves
    the choice as it is. A class, because it is entered on every call and a generator is slower."""

    def __init__(self, n_jobs: int | None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")
        self._n_jobs = n_jobs

    def __enter__(self) -> None:
        self._token = _requested.set(self._n_jobs or _requested.get())

    def __exit__(self, *exception: object) -> None:
        _requested.reset(self._token)


def thread_count() -> int:
    """The request in force, else joblib's, else OMP_NUM_THREADS, else all usable cores."""
    requested = _requested.get()
    if requested is None and (joblib := sys.modules.get("joblib.parallel")):
        requested = joblib.get_active_backend()[1]
    if requested is not None:
        return int(requested if requested > 0 else max(1, _usable_cores() + 1 + requested))
    # joblib sets this in its worker processes. A list gives the counts of nested levels.
    limit = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return min(int(limit), _usable_cores()) or 1 if limit.isdecimal() else _usable_cores()


@cache
def _usable_cores() -> int:
    # joblib knows of affinity masks and container quotas, but small jobs need not import it.
    from joblib import cpu_count

    return int(cpu_count())


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_usable_cores.cache_clear)
