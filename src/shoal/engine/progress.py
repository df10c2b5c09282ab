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


@contextmanager
def outer_stage(stage: str, total: int) -> Iterator[Callable[[int], None]]:
    """Report a loop as one stage in place of the stages inside it. Yields `advance(done)`."""
    callback, reached = _callback.get(), 0

    def advance(done: int) -> None:
        nonlocal reached
        reached = done
        if callback is not None:
            callback(stage, done, total)

    with progress(lambda *_: advance(reached)):
        yield advance
