"""Progress reports from long work."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Callback = Callable[[str, int, int], object]
_callback: ContextVar[Callback | None] = ContextVar("shoal_progress", default=None)


@contextmanager
def progress(callback: Callback) -> Iterator[None]:
    """Have long work inside the block call `callback(stage, done, total)` on this thread.

    An exception from the callback stops the work.
    """
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


def report(stage: str, done: int, total: int) -> None:
    if stage and (callback := _callback.get()) is not None:
        callback(stage, done, total)
