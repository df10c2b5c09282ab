"""What all the public estimators and measures have in common. New ones are found by themselves."""

import inspect
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from joblib.externals.loky import get_reusable_executor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import shoal
from shoal import metrics

GROUPS = np.arange(90) % 3
NOISE = np.random.default_rng(0).normal(size=(90, 3))
POINTS, VALUES = 8 * np.eye(3, 2)[GROUPS] + NOISE[:, :2], 5 * (GROUPS == 0) + NOISE[:, 2]
MIXED = {
    "size": POINTS[:, 0],
    "age": [None if row % 11 == 0 else value for row, value in enumerate(POINTS[:, 1])],
    "color": [["red", "green", "blue"][group] for group in GROUPS],
    "is_member": GROUPS == 1,
}


def takes_any_metric(function):
    parameter = inspect.signature(function).parameters.get("metric")
    return parameter is not None and "Callable" in str(parameter.annotation)


PUBLIC = [getattr(shoal, name) for name in shoal.__all__]
ESTIMATORS = [
    each
    for each in PUBLIC
    # Markets fits a log of names, not an array.
    if inspect.isclass(each) and issubclass(each, BaseEstimator) and each is not shoal.Markets
]
MEASURES = {
    "cophenetic_correlation": lambda X, **metric: metrics.cophenetic_correlation(
        shoal.linkage(POINTS), X, **metric
    ),
    "dbcv_score": lambda X, **metric: metrics.dbcv_score(X, GROUPS, n_features=4, **metric),
    "dunn_score": lambda X, **metric: metrics.dunn_score(X, GROUPS, **metric),
    "silhouette_samples": lambda X, **metric: metrics.silhouette_samples(X, GROUPS, **metric),
    "silhouette_score": lambda X, **metric: metrics.silhouette_score(
        X, GROUPS, sample_size=40, random_state=0, **metric
    ),
    "k_distances": shoal.k_distances,
    "linkage": lambda X, **metric: shoal.linkage(X, "average", **metric),
    "suggest_eps": shoal.suggest_eps,
}


def build(kind, **options):
    wanted = {"random_state": 0, "novelty": True, "eps": 0.15, "linkage": "average"}
    if kind is not shoal.DBSCAN:
        del wanted["eps"]
    known = inspect.signature(kind).parameters
    return kind(**{name: value for name, value in wanted.items() if name in known}, **options)


def outcome(model):
    names = "scores_", "embedding_", "labels_", "row_labels_", "means_"
    return next(getattr(model, name) for name in names if hasattr(model, name))


def answers(model, X):
    names = "predict", "transform", "score_samples"
    return [getattr(model, name)(X) for name in names if hasattr(model, name)]


@pytest.fixture(scope="module")
def _workers():
    yield
    get_reusable_executor(reuse=True).shutdown()


@pytest.mark.usefixtures("_workers")
@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_search_over_a_pipeline_scores_the_same_in_worker_processes(kind):
    def fingerprint(pipeline, X, y):
        parts = [outcome(pipeline[-1]), *answers(pipeline, X)]
        return sum(np.ravel(part) @ np.arange(np.size(part)) for part in parts)

    def search(n_jobs):
        pipeline = Pipeline([("scale", StandardScaler()), ("model", build(kind))])
        grid = {"scale__with_std": [True, False], "model__n_jobs": [None, 1]}
        options = {"scoring": fingerprint, "cv": KFold(2), "error_score": "raise"}
        return GridSearchCV(pipeline, grid, n_jobs=n_jobs, **options).fit(POINTS, VALUES)

    here, there = search(1), search(2)
    assert_allclose(there.cv_results_["mean_test_score"], here.cv_results_["mean_test_score"])
    assert_array_equal(outcome(there.best_estimator_[-1]), outcome(here.best_estimator_[-1]))


@pytest.mark.parametrize("kind", ESTIMATORS)
def test_a_pickled_model_gives_the_same_answers(kind):
    model = build(kind).fit(POINTS, VALUES)
    # Answering first builds the indexes, which must not keep a model from being pickled.
    expected = answers(model, POINTS + 0.1)
    copy = pickle.loads(pickle.dumps(model))
    assert_array_equal(outcome(copy), outcome(model))
    np.testing.assert_equal(answers(copy, POINTS + 0.1), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("kind", list(filter(takes_any_metric, ESTIMATORS)))
def test_an_estimator_reads_a_mixed_frame_as_its_gower_matrix(kind, frame):
    table = frame(MIXED)
    matrix = shoal.gower(table)
    model = pickle.loads(pickle.dumps(build(kind, metric="gower").fit(table, VALUES)))
    twin = build(kind, metric="precomputed").fit(matrix, VALUES)
    assert_allclose(outcome(model), outcome(twin), atol=1e-6)
    assert list(model.feature_names_in_) == list(MIXED)
    for found, expected in zip(answers(model, table[:9]), answers(twin, matrix[:9]), strict=True):
        assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("name", MEASURES)
def test_a_measure_reads_a_mixed_frame_as_its_gower_matrix(name, frame):
    measure, table = MEASURES[name], frame(MIXED)
    expected = measure(shoal.gower(table), metric="precomputed")
    assert_allclose(measure(table, metric="gower"), expected)


def test_every_measure_with_a_metric_is_listed():
    names = {name for name in metrics.__all__ if takes_any_metric(getattr(metrics, name))}
    assert names
    assert names <= set(MEASURES)
