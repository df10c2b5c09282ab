"""Times one side of a race in a fresh process, so that no side's threads or memory help another."""

import multiprocessing
import pickle
import time
from pathlib import Path
from typing import NamedTuple

# Quick calls are repeated for this long. One slower than this is not run three times.
_STEADY_SECONDS = 0.15
_SLOW_SECONDS = {"named": 5, "small": 0.5, "unlike": 0.5, "large": 0.5}
# Each side is forked from a process that has done nothing but these slow imports.
_IMPORTS = ["numba", "pandas", "sklearn.cluster", "sklearn.mixture", "sklearnex.cluster"]


class Outcome(NamedTuple):
    seconds: float
    added_bytes: int | None
    result: object


def run_side(place, peer, arguments_file, limit):
    """The outcome, or the reason that there is none. `place` is the row's module and index."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_IMPORTS)
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=_measure, args=(place, peer, arguments_file, sender))
    child.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(limit) else f"over {limit:g} s"
    except EOFError:
        return "failed"
    finally:
        child.kill()
        child.join()


def _measure(place, peer, arguments_file, sender):
    from benchmarks.catalog import rows_of

    row = rows_of(place[0])[place[1]]
    function = row.peers[peer] if peer else row.ours
    small, arguments = pickle.loads(Path(arguments_file).read_bytes())
    function(*small)
    before = _reset_peak_memory()
    times, added, result, slow = [], None, None, _SLOW_SECONDS[row.kind]
    while not times or sum(times) < _STEADY_SECONDS or (len(times) < 3 and min(times) < slow):
        result = None
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
        if len(times) == 1 and before:
            added = _memory("VmHWM") - before
    sender.send(Outcome(min(times), added, result))


def _reset_peak_memory():
    """The resident size now, or None on a system other than Linux."""
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return None
    return _memory("VmRSS")


def _memory(name):
    lines = Path("/proc/self/status").read_text().splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(name))
