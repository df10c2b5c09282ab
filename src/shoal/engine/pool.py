"""Runs a kernel over a range on several threads.

The calling thread works too and waits only for chunks that have begun, so nested and concurrent
calls cannot deadlock. Between chunks it reports progress and lets Python handle Ctrl-C.
"""

import os
import threading
from collections.abc import Callable
from queue import SimpleQueue
from time import perf_counter
from typing import Any

from shoal.engine.progress import report
from shoal.engine.threads import thread_count, threads

# Long enough to hide the interpreter's share, short enough to stop promptly.
_CHUNK_SECONDS = 0.004


def parallel(
    task: Callable[..., object], count: int, *args: Any, grain: int = 1, stage: str = ""
) -> None:
    """Call `task(start, stop, *args)` on chunks that together cover `range(count)`.

    Chunks are sized by the clock, so a result must not depend on where they begin: to sum floats,
    let each unit be a fixed block with its own subtotal. `grain` is a number of units that is
    too little work to share, about 0.1 ms. `stage` names the work in progress reports.
    """
    if count <= grain:
        task(0, count, *args)
        return
    workers = min(thread_count(), -(-count // grain))
    job = _Job(task, count, args, grain, workers)
    _pool.offer(job, workers - 1)
    try:
        job.work(stage)
    finally:
        job.close()
    if job.failure is not None:
        raise job.failure
    report(stage, count, count)


class _Job:
    def __init__(
        self, task: Callable[..., object], count: int, args: Any, grain: int, workers: int
    ) -> None:
        self._task, self._count, self._args = task, count, args
        self._grain, self._workers = grain, workers
        self._taken = self._helping = 0
        self._state = threading.Condition(threading.Lock())
        self.failure: BaseException | None = None

    def work(self, stage: str = "") -> None:
        size = self._grain
        while True:
            with self._state:
                start, left = self._taken, self._count - self._taken
                # Chunks shrink toward the end, so that the threads finish together.
                size = min(size, left, max(self._grain, left // (2 * self._workers)))
                self._taken += size
            if not size:
                return
            report(stage, start, self._count)
            began = perf_counter()
            self._task(start, start + size, *self._args)
            growth = min(4.0, _CHUNK_SECONDS / (perf_counter() - began + 1e-9))
            size = max(1, round(size * growth))

    def help(self) -> None:
        with self._state:
            self._helping += 1
        try:
            self.work()
        except BaseException as failure:
            with self._state:
                self.failure, self._taken = failure, self._count
        finally:
            with self._state:
                self._helping -= 1
                self._state.notify()

    def close(self) -> None:
        with self._state:
            self._taken = self._count
            self._state.wait_for(lambda: not self._helping)
            # An idle thread may hold on to the job; it must not keep the arrays alive.
            self._task, self._args = print, ()


class _Pool:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        self._lock = threading.Lock()
        self._size = 0

    def offer(self, job: _Job, helpers: int) -> None:
        with self._lock:
            while self._size < helpers:
                threading.Thread(target=self._serve, name="shoal", daemon=True).start()
                self._size += 1
        for _ in range(helpers):
            self._jobs.put(job)

    def _serve(self) -> None:
        with threads(1):
            while True:
                self._jobs.get().help()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    # A forked child has none of its parent's threads.
    os.register_at_fork(after_in_child=_pool.reset)
