"""What the command may do when the process is its own, and not a caller's."""

import atexit
import gc
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

Result = TypeVar("Result")
_is_ours = False


def take_over() -> None:
    global _is_ours
    _is_ours = True
    # Imports create many lasting objects, and searching those for garbage, on the way and again
    # at exit, would take a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


def in_background(task: Callable[[], Result]) -> Callable[[], Result]:
    """Start the task in a fork where that is safe, and return a function that gives its result.

    This is for work in many short steps, which a thread would not speed up. The task must not use
    polars, whose threads a fork lacks. If the fork fails in any way, the task is run here.
    """
    if not _is_ours or sys.platform != "linux":
        return task
    import multiprocessing

    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def work() -> None:
        with suppress(BaseException):
            sender.send(task())

    def result() -> Result:
        with receiver, suppress(EOFError):
            return receiver.recv()  # type: ignore[no-any-return]
        return task()

    # The warnings are about other threads, and those of shoal are idle and start anew.
    with sender, suppress(OSError), warnings.catch_warnings(action="ignore"):
        context.Process(target=work, daemon=True).start()
    return result
