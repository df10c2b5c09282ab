"""Run the tests installed with scikit-learn and SciPy against shoal.

    python tools/drop_in.py [pytest's options, such as -k dbscan]

Messages may be worded in any way, but errors and warnings must be of the same type. Some tests
still fail: they reach for private parts, or meet a row of docs/differences.md.
"""

import os
import sys
from importlib import import_module
from pathlib import Path

import pytest
from scipy._lib._array_api import xp_capabilities_table

import shoal

# Each name in one of these modules gives way to shoal's, if shoal has the same name.
SWAPPED = {
    "sklearn.cluster": shoal,
    "sklearn.mixture": shoal,
    "sklearn.manifold": shoal,
    "sklearn.manifold._mds": shoal,
    "sklearn.neighbors": shoal,
    "sklearn.metrics": shoal.metrics,
    "sklearn.metrics.cluster": shoal.metrics,
    "scipy.cluster.hierarchy": shoal,
}
SUITES = {
    "sklearn.cluster": ["dbscan", "hdbscan", "optics", "k_means", "hierarchical"],
    "sklearn.mixture": ["gaussian_mixture", "mixture"],
    "sklearn.manifold": ["mds", "classical_mds"],
    "sklearn.neighbors": ["lof", "neighbors_pipeline"],
    "sklearn.metrics.cluster": ["common", "supervised", "unsupervised"],
    "scipy.cluster": ["hierarchy"],
}


def swap_names():
    for path, ours in SWAPPED.items():
        theirs = import_module(path)
        for name in set(ours.__all__) & set(dir(theirs)):
            original, replacement = getattr(theirs, name), getattr(ours, name)
            setattr(theirs, name, replacement)
            # SciPy's tests look up each function's array libraries here.
            if original in xp_capabilities_table:
                xp_capabilities_table[replacement] = xp_capabilities_table[original]


def ignoring_wording(expect):
    return lambda *args, match=None, **options: expect(*args, **options)


def main():
    os.environ.setdefault("SKLEARN_RUN_FLOAT32_TESTS", "1")
    swap_names()
    pytest.raises, pytest.warns = ignoring_wording(pytest.raises), ignoring_wording(pytest.warns)
    tests = [f"{home}.tests.test_{name}" for home, names in SUITES.items() for name in names]
    installed = Path(import_module("sklearn").__file__).parents[1]
    # The peers' tests need neither this project's settings nor a cache among their files.
    settings = ["-c", os.devnull, f"--rootdir={installed}", "-p", "no:cacheprovider"]
    return pytest.main([*settings, "--disable-warnings", "--pyargs", *tests, *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
