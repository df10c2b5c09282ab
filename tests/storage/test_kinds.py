"""Every estimator comes back whole, and answers as it did."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist

from shoal.storage.files import load, save
from shoal.storage.kinds import ESTIMATORS, RECORDS

RELEASED = Path(__file__).parent / "released"
POINTS = np.random.default_rng(0).random((60, 3)) + np.arange(60)[:, None] // 20 * 4
INPUTS = {
    "points": POINTS,
    "frame": pd.DataFrame(POINTS, columns=["a", "b", "c"]),
    "mixed": pd.DataFrame({"a": POINTS[:, 0], "b": list("xyz") * 20}),
    "sparse": csr_array(POINTS),
    "distances": cdist(POINTS, POINTS),
    "log": {"advertiser": list("aabbccdd"), "keyword": list("xyxyuvuv")},
}
CASES = [
    ("AgglomerativeClustering", {}, "points"),
    ("AutoCluster", {"random_state": 0}, "frame"),
    ("CLIQUE", {}, "frame"),
    ("ClassicalMDS", {}, "frame"),
    ("CoClustering", {"n_row_clusters": 3, "n_column_clusters": 2}, "frame"),
    ("CoClustering", {"n_row_clusters": 3, "n_column_clusters": 2, "loss": "residue"}, "points"),
    ("DBSCAN", {"eps": 1.0}, "frame"),
    ("DBSCAN", {"eps": 1.0, "metric": "precomputed"}, "distances"),
    ("DBSCAN", {"eps": 0.1, "metric": "gower"}, "mixed"),
    ("DBSCAN", {"eps": 1.0, "metric": "minkowski", "metric_params": {"p": 3}}, "sparse"),
    ("DENCLUE", {}, "points"),
    ("GaussianMixture", {"n_components": "auto"}, "points"),
    ("GridClustering", {}, "points"),
    ("HDBSCAN", {"store_centers": "both"}, "points"),
    ("KMeans", {"n_clusters": "auto", "random_state": np.random.RandomState(0)}, "frame"),
    ("KMedians", {"n_clusters": 3, "random_state": np.random.default_rng(0)}, "points"),
    ("KMedoids", {"n_clusters": 3}, "points"),
    ("KNNOutliers", {}, "points"),
    ("LocalOutlierFactor", {"novelty": True}, "points"),
    ("MDS", {}, "points"),
    ("MDS", {"metric_mds": False}, "points"),
    ("Markets", {}, "log"),
    ("OPTICS", {}, "points"),
    ("RegionDiscovery", {"random_state": 0}, "points"),
]


def contents(value):
    """Plain data that is equal if the values are."""
    if dataclasses.is_dataclass(value):
        return type(value), [contents(getattr(value, f.name)) for f in dataclasses.fields(value)]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return type(value), value.random()
    if isinstance(value, dict):
        return {key: contents(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value), [*map(contents, value)]
    if issparse(value) or isinstance(value, np.ndarray | pd.DataFrame):
        array = value.toarray() if issparse(value) else np.asarray(value)
        return array.dtype, array.shape, repr(array.tolist())
    return repr(value.item() if isinstance(value, np.generic) else value)


def fitted(kind, parameters, form):
    values = [POINTS[:, 0]] * (kind == "RegionDiscovery")
    return ESTIMATORS[kind].load()(**parameters).fit(INPUTS[form], *values)


@pytest.mark.parametrize(("kind", "parameters", "form"), CASES)
def test_round_trip(kind, parameters, form, tmp_path):
    X = INPUTS[form]
    model = fitted(kind, parameters, form)
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(loaded) is type(model)
    assert contents(vars(loaded)) == contents(vars(model))
    for method in "predict", "transform", "score_samples":
        if hasattr(model, method):
            assert np.array_equal(getattr(loaded, method)(X), getattr(model, method)(X))


@pytest.mark.parametrize("kind", sorted(ESTIMATORS.keys() - {"Markets"}))
def test_version_1_still_opens_and_answers(kind):
    """The files were written by a release from each kind's first case. Never write them again."""
    form = next(case[2] for case in CASES if case[0] == kind)
    model = load(RELEASED / f"{kind}-1.shoal")
    with np.load(RELEASED / "answers-1.npz") as answers:
        names = [name for name in answers if name.startswith(f"{kind}.")]
        assert names
        for name in names:
            value = getattr(model, name.partition(".")[2])
            value = value(INPUTS[form]) if callable(value) else value
            np.testing.assert_allclose(value, answers[name], rtol=1e-6, atol=1e-6, err_msg=name)


def test_every_kind_exists_and_every_estimator_has_a_case():
    assert {case[0] for case in CASES} == ESTIMATORS.keys()
    for kind in [*RECORDS.values(), *ESTIMATORS.values()]:
        assert f"{kind.load().__module__}:{kind.load().__name__}" == f"shoal.{kind.place}"
