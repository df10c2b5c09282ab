"""Reaches a Dask cluster, and runs graphs on it with progress."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from shoal.distributed.extra import dask, distributed
from shoal.engine.progress import report
from shoal.engine.threads import thread_count
from shoal.geometry.checks import as_integer

_CONNECT_SECONDS, _WORKER_SECONDS, _POLL_SECONDS = 4, 30, 0.5
_LOOPBACK = "127.0.0.1"
_NO_PAGES: dict[str, list[str]] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}
_UNFINISHED = ("waiting", "queued", "no-worker", "processing")


@contextmanager
def connect(
    scheduler: str = "local", *, n_workers: int | None = None, memory_limit: str | int = "auto"
) -> Iterator[Any]:
    """A `distributed.Client` that Dask uses inside the block.

    `scheduler` is the address of a running one, as tcp://HOST:PORT. Or else "local" starts
    `n_workers` processes, by default one for each core, that may each take `memory_limit`. They
    listen on loopback only, serve no dashboard and end with the block.
    """
    with ExitStack() as stack:
        if scheduler == "local":
            count = thread_count() if n_workers is None else as_integer(n_workers, "n_workers")
            stack.enter_context(dask.config.set(_NO_PAGES))
            cluster = stack.enter_context(_local_cluster(count, memory_limit))
            yield stack.enter_context(distributed.Client(cluster))
            return
        if n_workers is not None or memory_limit != "auto":
            raise ValueError('n_workers and memory_limit apply only to the scheduler "local"')
        client = stack.enter_context(_remote_client(scheduler))
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
        except TimeoutError:
            raise ConnectionError(
                f"The scheduler at {scheduler} has no workers. Start some: dask worker {scheduler}"
            ) from None
        yield client


def _local_cluster(n_workers: int, memory_limit: str | int) -> Any:
    return distributed.LocalCluster(
        n_workers=n_workers,
        threads_per_worker=1,
        memory_limit=memory_limit,
        host=_LOOPBACK,
        dashboard_address=None,
        # Even without a dashboard, the scheduler would take port 8787.
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        silence_logs=logging.CRITICAL,
        env={"POLARS_MAX_THREADS": "1"},
        preload=[__name__],
    )


def dask_setup(worker: Any) -> None:
    """Dask calls this in each local worker. Ctrl-C is for the client, which then closes them."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _remote_client(address: str) -> Any:
    remedy = "Give its address as tcp://HOST:PORT, or local for workers on this machine."
    try:
        # Dask takes an empty address as the wish for a new cluster, with a dashboard.
        host, port = distributed.comm.get_address_host_port(address)
    except (ValueError, NotImplementedError):
        host = port = None
    if not host or not port:
        raise ValueError(f'"{address}" does not name a Dask scheduler. {remedy}')
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS)
    except OSError:
        raise ConnectionError(f"No Dask scheduler answers at {address}. {remedy}") from None


def active_client() -> Any:
    """The client on which Dask would compute now, or None under a local scheduler."""
    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return client if isinstance(client, distributed.Client) else None


def compute(stage: str, *collections: Any) -> list[Any]:
    """`dask.compute`, reporting the share of the tasks that are done."""
    client = active_client()
    if client is None:
        return list(dask.compute(*collections))
    futures = client.compute(list(collections))
    try:
        while True:
            try:
                distributed.wait(futures, _POLL_SECONDS)
                break
            except TimeoutError:
                report(stage, *client.run_on_scheduler(_count_tasks, [f.key for f in futures]))
        return list(client.gather(futures))
    finally:
        for future in futures:
            future.release()


def _count_tasks(keys: list[Any], dask_scheduler: Any) -> tuple[int, int]:
    """How many of the tasks that the keys depend on are done, and how many there are."""
    tasks = set()
    front = {dask_scheduler.tasks[key] for key in keys if key in dask_scheduler.tasks}
    while front:
        tasks |= front
        front = {each for task in front for each in task.dependencies} - tasks
    return sum(task.state not in _UNFINISHED for task in tasks), max(1, len(tasks))


def task_resources() -> tuple[int, int]:
    """How many tasks can run at once, and the least memory that any of them can count on."""
    client, everything = active_client(), distributed.system.MEMORY_LIMIT
    workers = client.scheduler_info(n_workers=-1)["workers"].values() if client else []
    if not workers:
        return thread_count(), everything // thread_count()
    return (
        sum(worker["nthreads"] for worker in workers),
        min((worker["memory_limit"] or everything) // worker["nthreads"] for worker in workers),
    )
