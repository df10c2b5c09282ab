import threading
import time

import joblib
import numpy as np
import pytest

from shoal.engine.pool import parallel
from shoal.engine.progress import outer_stage, progress
from shoal.engine.threads import thread_count, threads


def test_each_unit_runs_once_even_when_nested():
    seen = np.zeros((50, 300), int)

    def inner(start, stop, row):
        row[start:stop] += 1

    def outer(start, stop):
        for row in seen[start:stop]:
            parallel(inner, 300, row)

    with threads(4):
        parallel(outer, 50)
    assert (seen == 1).all()


def test_a_failure_on_another_thread_reaches_the_caller():
    caller, has_failed = threading.current_thread(), threading.Event()

    def task(start, stop):
        if threading.current_thread() is not caller:
            has_failed.set()
            raise KeyError(start)
        has_failed.wait(30)

    with threads(2), pytest.raises(KeyError):
        parallel(task, 100)


def test_an_interrupt_stops_the_work():
    done = []

    def task(start, stop):
        time.sleep(0.005 * (stop - start))
        done.extend(range(start, stop))

    def interrupt(stage, count, total):
        if count > 5:
            raise KeyboardInterrupt

    with threads(2), progress(interrupt), pytest.raises(KeyboardInterrupt):
        parallel(task, 10_000, stage="sleeping")
    assert 5 <= len(done) < 10_000


def test_an_outer_stage_stands_for_those_inside():
    reports = []
    with progress(lambda *report: reports.append(report)), outer_stage("outer", 2) as advance:
        parallel(lambda start, stop: None, 9, stage="inner")
        advance(2)
    assert set(reports) == {("outer", 0, 2), ("outer", 2, 2)}


def test_thread_count_honors_limits(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    cores = thread_count()
    assert cores == joblib.cpu_count()
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count() == 1
    with joblib.parallel_config(n_jobs=3):
        assert thread_count() == 3
    with threads(-1), threads(None):
        assert thread_count() == cores
