"""Text and progress on the terminal."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, TextIO

_SECONDS_BEFORE_PROGRESS = 0.5


def printable(text: str) -> str:
    """`text` with control codes spelled out, so that a cell cannot drive the terminal."""
    return "".join(c if c.isprintable() or c in "\xa0\u3000" else ascii(c)[1:-1] for c in text)


def show(lines: Iterable[str], stream: TextIO) -> None:
    text = "".join(printable(line) + "\n" for line in lines)
    encoding = stream.encoding or "utf-8"
    stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
    stream.flush()


@contextmanager
def progress_bar(quiet: bool) -> Iterator[None]:
    """Show the progress of long work in the block, if standard error is a terminal."""
    if quiet or not sys.stderr.isatty():
        yield
        return
    from shoal.engine.progress import progress

    started = time.monotonic()
    bar: Any = None

    def update(stage: str, done: int, total: int) -> None:
        nonlocal bar
        if bar is None and time.monotonic() - started > _SECONDS_BEFORE_PROGRESS:
            from rich.console import Console
            from rich.progress import Progress

            bar = stack.enter_context(Progress(console=Console(stderr=True), transient=True))
            bar.add_task(stage)
        if bar is not None:
            bar.reset(bar.task_ids[0], description=stage, completed=done, total=total)

    with ExitStack() as stack, progress(update):
        yield
