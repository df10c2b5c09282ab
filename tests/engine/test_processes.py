"""Forks, Python threads and the disk cache, each in a process of its own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import shoal

FIT = """
import numpy as np, shoal
X = np.random.default_rng(0).normal(size=(60_000, 2))
def fit(n_jobs=3):
    return shoal.fit_dbscan(X, 0.02, n_jobs=n_jobs).labels.tolist()
"""


def run(script, **environment):
    variables = {name: value for name, value in (os.environ | environment).items() if value}
    done = subprocess.run(
        [sys.executable, "-c", script], env=variables, capture_output=True, text=True, timeout=600
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_after_its_parent():
    script = """
import multiprocessing
expected = fit()
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(pool.apply(fit) == expected)
"""
    assert run(FIT + script, NUMBA_THREADING_LAYER="omp") == "True"


def test_python_threads_fit_at_once():
    script = """
from concurrent.futures import ThreadPoolExecutor
with ThreadPoolExecutor(4) as pool:
    print(list(pool.map(fit, [3] * 8)) == [fit(1)] * 8)
"""
    assert run(FIT + script, NUMBA_THREADING_LAYER="workqueue") == "True"


@pytest.fixture
def install(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    return shutil.copytree(Path(shoal.__file__).parent, tmp_path / "shoal", ignore=ignored)


def test_an_install_with_nowhere_to_write(install):
    # Files in the folders' places stop even the superuser, whom permissions do not.
    for package in install.rglob("__init__.py"):
        (package.parent / "__pycache__").touch()
    home = str(install / "__init__.py")
    script = FIT + "print(shoal.__file__, hash(tuple(fit())))"
    blocked = {"HOME": home, "XDG_CACHE_HOME": home, "NUMBA_CACHE_DIR": ""}
    file, labels = run(script, PYTHONPATH=str(install.parent), **blocked).rsplit(maxsplit=1)
    assert file == home
    assert labels == run(script).split()[-1]
    assert not list(install.rglob("*.nbi"))


def test_the_cache_serves_later_processes_until_an_imported_file_changes(install):
    (install / "outer.py").write_text(
        "from shoal.engine.kernel import kernel\nfrom shoal.inner import VALUE\n"
        "@kernel\ndef value():\n    return VALUE\n"
    )
    script = "from shoal.outer import value; print(value(), len(value.stats.cache_hits))"
    for value, expected in ((1, "1 0"), (1, "1 1"), (22, "22 0")):
        (install / "inner.py").write_text(f"VALUE = {value}\n")
        assert run(script, PYTHONPATH=str(install.parent), NUMBA_CACHE_DIR="") == expected


def test_kernels_compiled_before_an_install_became_read_only_are_used(install, tmp_path):
    (install / "outer.py").write_text(
        "from shoal.engine.kernel import kernel\n@kernel\ndef value():\n    return 1\n"
    )
    script = "from shoal.outer import value; print(value(), len(value.stats.cache_hits))"
    assert run(script, PYTHONPATH=str(install.parent), NUMBA_CACHE_DIR="") == "1 0"
    # Permissions do not stop the superuser, so the answer is faked, and Numba sent elsewhere.
    read_only = "import os; os.access = lambda *_: False; "
    elsewhere = str(tmp_path / "cache")
    assert (
        run(read_only + script, PYTHONPATH=str(install.parent), NUMBA_CACHE_DIR=elsewhere) == "1 1"
    )


def test_a_cache_from_another_release_or_cut_short_is_replaced(install):
    script = "from shoal.outer import run, value; print(run(), len(value.stats.cache_hits))"
    for name, expected in (("Old", "1 0"), ("New", "1 0"), ("New", "1 1"), ("New", "1 0")):
        (install / "outer.py").write_text(
            "from collections import namedtuple\nfrom shoal.engine.kernel import kernel\n"
            f"{name} = namedtuple('{name}', 'x')\n"
            "@kernel\ndef value(pair):\n    return pair.x\n"
            f"def run():\n    return value({name}(1))\n"
        )
        variables = {"PYTHONPATH": str(install.parent), "PYTHONDONTWRITEBYTECODE": "1"}
        assert run(script, NUMBA_CACHE_DIR="", **variables) == expected
        for file in install.rglob("*.nbc") if expected == "1 1" else ():
            file.write_bytes(file.read_bytes()[:99])
