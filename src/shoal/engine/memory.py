"""Refuses a job that cannot fit in memory, before it allocates."""

from contextlib import suppress
from pathlib import Path

# Asking the system takes longer than a small job, which fits anywhere.
_ALWAYS_FITS = 2**26
# A container's limit, under versions 2 and 1 of Linux's control groups. psutil sees only the host.
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class TooLargeError(MemoryError, ValueError):
    """A job needs more memory than there is. As a ValueError it is reported like any bad input."""


def require_memory(n_bytes: float, job: str, alternative: str) -> None:
    """Raise "{job} needs 80.0 GB of memory, but 12.5 GB is available: {alternative}"."""
    if n_bytes > _ALWAYS_FITS and n_bytes > (available := available_memory()):
        raise TooLargeError(
            f"{job} needs {_describe(n_bytes)} of memory, but {_describe(available)} is "
            f"available: {alternative}"
        )


def available_memory() -> int:
    """The bytes that this process can still take without swapping."""
    import psutil

    available = int(psutil.virtual_memory().available)
    for file in _CONTAINER_LIMITS:
        # The file may be absent, or say "max".
        with suppress(OSError, ValueError):
            limit = int(Path(file).read_text(encoding="ascii"))
            available = min(available, max(0, limit - psutil.Process().memory_info().rss))
    # A cap such as `ulimit -v` counts address space, whether or not it is in use.
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) != psutil.RLIM_INFINITY:
            available = min(available, max(0, cap - process.memory_info().vms))
    return available


def _describe(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:.0f} MB"
