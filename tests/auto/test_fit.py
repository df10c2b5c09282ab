import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import parametrize_with_checks

from shoal.auto.estimator import AutoCluster
from shoal.auto.fit import fit_auto
from shoal.auto.sample import MOST_ROWS

TRUTH = np.repeat([0, 1, 2], 80)
X = 12 * np.eye(3)[TRUTH] + np.random.default_rng(0).normal(size=(240, 3))


def labels_of(points, *arguments, **options):
    return fit_auto(points, *arguments, random_state=0, **options).labels


def test_explains_itself():
    found = fit_auto(X, random_state=0)
    assert_array_equal(found.labels, TRUTH)
    assert found.has_groups
    assert "3 groups" in found.reason
    assert found.settings["n_clusters"] == 3
    assert {rival.method for rival in found.runners_up} == {"kmeans", "gmm", "ward", "hdbscan"}
    agreements = [rival.agreement for rival in found.runners_up]
    assert agreements == sorted(agreements, reverse=True)
    assert agreements[0] == 1
    assert_array_equal(pickle.loads(pickle.dumps(found)).predict(X + 0.01), TRUTH)


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X * 1e-140,
        lambda X: X * 1e140,
        lambda X: X + 1.7e9,
        lambda X: X.astype(np.float32),
        lambda X: X.round().astype(int),
        lambda X: np.column_stack([X, X[:, 0], np.ones(len(X))]),
        lambda X: X @ np.random.default_rng(0).normal(size=(3, 200)),
        lambda X: csr_array(np.pad(X, [(0, 0), (0, 500)])),
        csr_array,
        pd.DataFrame,
    ],
)
def test_the_form_of_the_input_changes_nothing(form):
    found = fit_auto(form(X), random_state=0)
    assert_array_equal(found.labels, TRUTH)
    assert_array_equal(found.predict(form(X)), TRUTH)


@pytest.mark.parametrize(
    ("metric", "data"),
    [
        ("manhattan", X),
        ("cosine", X),
        ("cosine", csr_array(np.pad(X, [(0, 0), (0, 500)]))),
        ("correlation", X),
        ("braycurtis", X + 5),
        (lambda one, other: np.abs(one - other).max(), X),
        ("gower", pd.DataFrame(X).assign(kind=np.array(list("abc"))[TRUTH])),
        ("precomputed", cdist(X, X)),
        (
            "precomputed",
            csr_array(kneighbors_graph(X, 15, mode="distance")).maximum(
                kneighbors_graph(X, 15, mode="distance").T
            ),
        ),
        ("geographic", X[:, :2] + np.array([40, 178])),
        ("geographic", X[:, :2] + np.array([[0, 0], [0, 120], [0, -120]])[TRUTH]),
    ],
)
def test_other_metrics(metric, data):
    found = fit_auto(data, metric=metric, random_state=0)
    assert_array_equal(found.labels, TRUTH)
    assert_array_equal(found.predict(data), TRUTH)


def test_condensed_distances():
    assert_array_equal(labels_of(pdist(X), metric="precomputed"), TRUTH)


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([3], [0]),
        ([1, 2], [0, 0]),
        ([5] * 30, [0] * 30),
        ([0, 1, 2, 20, 21, 22], [0, 0, 0, 1, 1, 1]),
        ([0] * 20 + [7] * 20, [0] * 20 + [1] * 20),
        ([1, 2, 3, 4, 5] * 50, [0] * 250),
    ],
)
def test_tiny_and_repeated_input(column, expected):
    assert_array_equal(labels_of(np.array(column)[:, None]), expected)


def test_a_remote_row_is_noise():
    assert_array_equal(labels_of(np.vstack([X, [1e6, 0, 0]])), [*TRUTH, -1])


def test_copies_make_no_groups():
    points = np.random.default_rng(0).normal(size=(300, 2))
    assert not labels_of(np.repeat(points, 25, axis=0)).any()


def test_a_weight_counts_as_copies():
    grid = np.argwhere(np.ones((24, 12))).astype(float)
    counts = sum(40 * np.exp(-((grid - at) ** 2).sum(axis=1) / 8) for at in ([6, 6], [17, 6]))
    counts = counts.round().astype(int)
    weighted = labels_of(grid, sample_weight=counts)
    assert weighted.max() == 1
    assert_array_equal(np.repeat(weighted, counts), labels_of(np.repeat(grid, counts, axis=0)))
    assert not labels_of(grid).any()


def test_weightless_rows_follow_their_nearest():
    labels = labels_of(X, sample_weight=TRUTH < 2)
    assert_array_equal(labels[:160], TRUTH[:160])
    assert_array_equal(labels[160:], TRUTH[cdist(X[160:], X[:160]).argmin(axis=1)])


@pytest.mark.parametrize("count", [1, 2, 3, 7, 240])
def test_a_count_merges_or_cuts_whole_groups(count):
    labels = labels_of(X, count)
    assert labels.max() + 1 == count
    assert len(set(zip(labels, TRUTH, strict=True))) == max(count, 3)


def test_segments_where_there_are_no_groups():
    found = fit_auto(np.random.default_rng(0).random((400, 2)), 4, random_state=0)
    assert (found.method, found.has_groups, found.n_clusters) == ("k-means", False, 4)
    assert np.bincount(found.labels).min() > 70


def test_large_input_is_decided_on_a_sample_at_any_thread_count():
    truth = np.arange(3 * MOST_ROWS) % 3
    points = 14 * np.eye(3)[truth] + np.random.default_rng(0).normal(size=(len(truth), 3))
    one, two = (fit_auto(points, random_state=0, n_jobs=jobs) for jobs in (1, 2))
    assert_array_equal(one.labels, truth)
    assert_array_equal(two.labels, truth)
    assert one.runners_up == two.runners_up
    assert one.settings["sample_size"] == MOST_ROWS


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([[0, np.nan]], {}, "NaN at row 0"),
        (X, {"n_clusters": 0}, "n_clusters"),
        (np.ones((5, 2)), {"n_clusters": 2}, "distinct rows"),
        (X, {"sample_weight": -1}, "sample_weight"),
        (csr_array(cdist(X, X)), {"metric": "precomputed", "n_clusters": 2}, "every distance"),
        ([[1, 0], [0, 0]], {"metric": "cosine"}, "row 1"),
    ],
)
def test_bad_input(data, options, words):
    with pytest.raises(ValueError, match=words):
        fit_auto(data, **options)


@parametrize_with_checks([AutoCluster(random_state=0)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


def answers(rng, classes, n_columns=12, n_levels=3):
    """Each class has its usual level in each column, and gives it four times in five."""
    usual = rng.integers(n_levels, size=(classes.max() + 1, n_columns))[classes]
    return np.where(rng.random(usual.shape) < 0.8, usual, rng.integers(n_levels, size=usual.shape))


@pytest.mark.parametrize("metric", ["gower", "hamming"])
@pytest.mark.parametrize("n_classes", [1, 3])
def test_only_categories_that_vary_together_make_groups(metric, n_classes):
    rng = np.random.default_rng(0)
    classes = rng.integers(n_classes, size=600)
    table = answers(rng, classes)
    data = pd.DataFrame(table.astype(str)) if metric == "gower" else table
    found = fit_auto(data, metric=metric, random_state=0)
    assert found.n_clusters == n_classes
    assert adjusted_rand_score(classes, found.labels) > 0.9


def test_a_chance_category_and_missing_cells_part_no_group():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(X).assign(kind=rng.choice(["a", "b"], len(X)), same="c")
    table.loc[::50, "kind"] = None
    found = fit_auto(table, metric="gower", random_state=0)
    assert adjusted_rand_score(TRUTH, found.labels) > 0.95
