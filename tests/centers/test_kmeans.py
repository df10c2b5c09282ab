import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import coo_matrix, csr_array, random_array
from scipy.spatial.distance import cdist
from sklearn import cluster, datasets
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.estimator_checks import check_estimator

from shoal.centers.kmeans import fit_kmeans, kmeans_plusplus, lloyd_step
from shoal.centers.kmeans_estimators import KMeans, KMedians
from shoal.centers.kmedians import fit_kmedians
from shoal.engine.progress import progress
from shoal.engine.randomness import as_generator
from tests.reference.distances import distance_matrix
from tests.reference.kmeans import costs_at, refit

FITS = pytest.mark.parametrize("fit", [fit_kmeans, fit_kmedians])


def blobs(n, d, k, spread=1.0):
    return datasets.make_blobs(
        n, d, centers=k, cluster_std=spread, center_box=(0, 60), random_state=1
    )[0]


def assert_same(one, other):
    assert_array_equal(one.labels, other.labels)
    assert_array_equal(one.centers, other.centers)
    assert one.inertia == other.inertia


@pytest.mark.parametrize(("n", "d", "k"), [(300, 1, 4), (6000, 3, 30), (3000, 70, 9)])
@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"max_iter": 3}, {"tol": 0.01}])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_gives_scikit_learns_result_from_the_same_start(n, d, k, options, form):
    X = blobs(n, d, 12, 4.0)
    ours, theirs = (
        kind(k, init=X[:k], **options).fit(form(X)) for kind in (KMeans, cluster.KMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_)
    assert_array_equal(ours.predict(form(X + 1)), theirs.predict(X + 1))
    assert_allclose(ours.transform(form(X)), cdist(X, ours.cluster_centers_), rtol=1e-9)
    assert ours.score(form(X + 1)) == pytest.approx(theirs.score(X + 1))


@pytest.mark.parametrize("n", [200, 5000])
def test_refills_empty_clusters_as_scikit_learn_does(n):
    X, weights = blobs(n, 2, 5), np.random.default_rng(0).uniform(0.1, 3, n)
    init = np.vstack([X[:3], [[1e6, 0], [0, -1e30]]])
    ours, theirs = (
        kind(5, init=init, tol=0).fit(X, sample_weight=weights) for kind in (KMeans, cluster.KMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize(
    ("X", "k"),
    [
        (datasets.load_iris().data, 3),
        (datasets.load_digits().data, 10),
        (blobs(1000, 2, 40), 40),
        (blobs(8000, 3, 50, 2.0), 20),
        (csr_array(datasets.load_digits().data[:600]), 25),
    ],
)
def test_one_default_run_matches_ten_restarts(X, k):
    theirs = cluster.KMeans(k, n_init=10, random_state=0).fit(X).inertia_
    assert KMeans(k, random_state=0).fit(X).inertia_ <= theirs * (1 + 1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_rare_words_hide_no_topic(metric):
    rng, topics = np.random.default_rng(0), np.arange(300) % 6
    X = random_array((300, 9000), density=0.001, rng=rng).toarray()
    X[:, :60] += (np.arange(60) % 6 == topics[:, None]) * rng.random((300, 60))
    result = fit_kmeans(csr_array(X), 6, metric=metric, random_state=0)
    assert len(set(zip(result.labels, topics, strict=True))) == 6
    assert result.cost(X) == pytest.approx(result.inertia)


def test_a_large_value_in_a_rare_column_gets_its_cluster():
    X = np.zeros((201, 500))
    X[:200, :2], X[200, 499] = blobs(200, 2, 3), 1e4
    labels = fit_kmeans(csr_array(X), 4, random_state=0).labels
    assert np.count_nonzero(labels == labels[200]) == 1


def test_seeding_a_sample_finds_a_small_remote_group():
    X = np.random.default_rng(0).normal(size=(60_000, 2))
    X[[7, 8]] += 1e4
    centers, rows = kmeans_plusplus(X, 3, random_state=0)
    assert_array_equal(centers, X[rows])
    assert len({7, 8} & set(rows)) == 1


@pytest.mark.parametrize(("fit", "power"), [(fit_kmeans, 2), (fit_kmedians, 1)])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("missing", [0, 0.2])
def test_default_result_is_a_fixed_point_at_its_true_cost(fit, power, form, missing):
    rng = np.random.default_rng(0)
    X = blobs(400, 5, 6, 8.0) * (rng.random((400, 5)) < 0.7)
    X[rng.random(X.shape) < missing] = np.nan
    result = fit(form(X), 6, tol=0, allow_missing=True, random_state=0)
    costs = costs_at(X, result.centers, power)
    assert_array_equal(result.labels, costs.argmin(axis=1))
    assert_array_equal(result.predict(form(X)), result.labels)
    assert_allclose(result.centers, refit(X, result.labels, result.centers, power))
    assert result.inertia == pytest.approx(costs.min(axis=1).sum())
    assert_allclose(result.transform(form(X)) ** power, costs)


@FITS
def test_a_weight_counts_as_copies(fit):
    X, weights = blobs(300, 3, 5, 9.0), np.random.default_rng(0).integers(4, size=300)
    weighted = fit(X, 5, init=X[:5], sample_weight=weights)
    repeated = fit(X.repeat(weights, axis=0), 5, init=X[:5])
    assert_array_equal(weighted.labels.repeat(weights), repeated.labels)
    assert_allclose(weighted.centers, repeated.centers)
    assert weighted.inertia == pytest.approx(repeated.inertia)


@FITS
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_rows_without_weight_get_no_center(fit, init):
    X = np.array([[0, 0], [1, 0], [5, 5], [1e3, 0], [0, 1e3]])
    result = fit(X, 3, init=init, sample_weight=[1, 1, 1, 0, 0], random_state=0)
    assert sorted(result.centers.tolist()) == X[:3].tolist()


@FITS
@pytest.mark.parametrize("sparse", [False, True])
def test_same_bits_at_any_thread_count(fit, sparse):
    rng = np.random.default_rng(0)
    X = random_array((4000, 300), density=0.1, rng=rng) if sparse else rng.normal(size=(20000, 8))
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(lambda n: fit(X, 10, random_state=0, n_jobs=n), (1, 2, 4))
    for other in others:
        assert_same(first, other)


@FITS
@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_too_few_distinct_points(fit, columns, form):
    X = np.array([[0.1], [0.1], [0.1], [4], [4]]).repeat(columns, axis=1)
    with pytest.warns(ConvergenceWarning, match="2 distinct points"):
        result = fit(form(X), 3, random_state=0)
    assert_array_equal(result.labels == result.labels[0], [1, 1, 1, 0, 0])
    assert result.labels[3] == result.labels[4]
    assert result.inertia == 0
    assert np.isfinite(result.centers).all()


@FITS
def test_as_many_clusters_as_rows(fit):
    assert sorted(fit(blobs(7, 2, 2), 7).labels) == list(range(7))
    assert fit([[3, 4]], 1).centers.tolist() == [[3, 4]]


@FITS
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_an_offset_changes_nothing(fit, form):
    X = np.round(blobs(3000, 2, 6) * 8) / 8
    near, far = (fit(form(X + shift), 6, init=X[:6] + shift) for shift in (0, 1.7e9))
    assert_array_equal(near.labels, far.labels)
    assert far.inertia == pytest.approx(near.inertia)


@FITS
@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_a_huge_outlier_hides_no_cluster(fit, form):
    X = np.vstack([blobs(300, 2, 3), [[1e19, 0]]])
    assert fit(form(X), 4, random_state=0).inertia == pytest.approx(fit(X[:-1], 3).inertia)


@FITS
@pytest.mark.parametrize(
    "form",
    [
        np.ndarray.tolist,
        np.asfortranarray,
        np.float32,
        np.uint8,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: np.broadcast_to(X, X.shape),
    ],
)
def test_the_container_changes_nothing(fit, form):
    X = np.random.default_rng(0).integers(250, size=(200, 3)).astype(float)
    assert_same(fit(form(X), 4, random_state=0), fit(X, 4, random_state=0))


def test_float32_centers_and_centers_set_by_hand():
    X = np.float32([[0], [1], [10], [11]]) + np.float32(1.6e7)
    model = KMeans(2).fit(X)
    assert model.cluster_centers_.dtype == model.transform(X).dtype == np.float32
    assert model.inertia_ == -model.score(X) == 1
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert model.predict(X).tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize("form", [np.asarray, coo_matrix])
def test_cosine_keeps_centers_on_the_sphere(form):
    X = blobs(300, 4, 3) * np.random.default_rng(0).uniform(0.01, 100, (300, 1))
    result = fit_kmeans(form(X), 3, metric="cosine", random_state=0)
    directions = X / np.linalg.norm(X, axis=1, keepdims=True)
    sums = np.array([directions[result.labels == label].sum(axis=0) for label in range(3)])
    assert_allclose(result.centers, sums / np.linalg.norm(sums, axis=1, keepdims=True))
    distances = cdist(X, result.centers, "cosine")
    assert_allclose(result.transform(form(X)), distances, atol=1e-12)
    assert result.inertia == pytest.approx(distances.min(axis=1).sum())
    with pytest.raises(ValueError, match="row 2"):
        fit_kmeans(form([[1, 0], [2, 0], [0, 0], [0, 3]]), 2, metric="cosine")


def test_opposite_directions_keep_a_center():
    result = fit_kmeans([[1, 0], [-1, 0]], 1, metric="cosine")
    assert np.abs(result.centers).tolist() == [[1, 0]]


def test_geographic_centers_cross_the_date_line_and_the_pole():
    X = np.array([[0, 179], [0, -179], [89, 0], [89, 180]])
    result = fit_kmeans(X, 2, metric="geographic", init=X[[0, 2]])
    assert result.labels.tolist() == [0, 0, 1, 1]
    assert_allclose(np.abs(result.centers).ravel()[:3], [0, 180, 90], atol=1e-9)
    assert_allclose(result.transform(X), distance_matrix(result.centers, "geographic", X))
    assert result.inertia == pytest.approx(4 * 111.19508**2)


def test_medians_ignore_an_outlier():
    model = KMedians(1).fit([[1, 0], [2, 4], [3, 6], [1000, 8]])
    assert model.cluster_centers_.tolist() == [[2.5, 5]]
    assert model.inertia_ == 1010


@pytest.mark.parametrize("kind", [KMeans, KMedians])
@pytest.mark.parametrize("k", [2, 5, 17])
def test_auto_finds_separate_groups(kind, k):
    model = kind("auto", random_state=0).fit(blobs(400, 6, k))
    record = model.costs_by_k_
    assert model.n_clusters_ == record.chosen == len(model.cluster_centers_) == k
    assert record.costs[record.ks == k] == model.inertia_
    assert record.ks[np.nanargmax(record.silhouettes)] == k
    assert {k - 1, k + 1} <= set(record.ks)


@pytest.mark.parametrize(("X", "k"), [([[1]], 1), ([[2, 2]] * 9, 1), ([[0], [0], [5], [5]], 2)])
def test_auto_on_degenerate_input(X, k):
    assert fit_kmeans(X, "auto").n_clusters == k


def test_auto_spends_few_clusters_on_scattered_noise():
    X = np.vstack([blobs(2000, 5, 30), np.random.default_rng(0).uniform(0, 60, (100, 5))])
    assert 30 <= fit_kmeans(X, "auto", random_state=0).n_clusters <= 35


def test_steps_on_blocks_add_up_to_a_round():
    X = blobs(500, 3, 4)
    steps = [lloyd_step(block, X[:4]) for block in (X[:130], csr_array(X[130:]))]
    sums, masses = sum(step.sums for step in steps), sum(step.masses for step in steps)
    assert_allclose(sums / masses[:, None], fit_kmeans(X, 4, init=X[:4], max_iter=1).centers)
    assert sum(step.inertia for step in steps) == pytest.approx(costs_at(X, X[:4]).min(1).sum())


def test_callable_init_and_restarts():
    X, starts = blobs(100, 2, 3), []

    def init(rows, k, random_state):
        starts.append(rows[random_state.choice(len(rows), k, replace=False)])
        return starts[-1]

    best = fit_kmeans(X, 3, init=init, refine=False, random_state=0)
    assert len(starts) == 10
    assert best.inertia == min(fit_kmeans(X, 3, init=start).inertia for start in starts)
    with pytest.warns(RuntimeWarning, match="one start"):
        fit_kmeans(X, 3, init=X[:3], n_init=2)


def test_progress_can_stop_the_work():
    def stop(stage, done, total):
        raise KeyboardInterrupt

    with progress(stop), pytest.raises(KeyboardInterrupt):
        fit_kmeans(blobs(100, 2, 3), 3)


@pytest.mark.parametrize(
    "seed", [lambda: 3, lambda: np.random.RandomState(3), lambda: np.random.default_rng(3)]
)
def test_each_kind_of_seed_repeats(seed):
    assert (
        as_generator(seed()).random() == as_generator(seed()).random() != as_generator(4).random()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 4}, "n_samples=3 should be >= n_clusters=4"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"n_clusters": "auto", "init": [[0, 0]]}, "drop init"),
        ({"init": "best"}, "init must be"),
        ({"init": [[0, 0]]}, "shape of the initial centers"),
        ({"init": [[0, 0], [np.nan, 0]]}, "init holds NaN"),
        ({"n_init": 0}, "n_init"),
        ({"max_iter": 0}, "max_iter"),
        ({"tol": -1}, "tol"),
        ({"refine": "no"}, "refine"),
        ({"metric": "manhattan"}, "KMedians"),
        ({"random_state": -1}, "random_state"),
        ({"sample_weight": [1, -1, 1]}, "negative at row 1"),
        ({"X": [[0, 1], [2, np.nan], [0, 0]]}, "NaN at row 1, column 1"),
        ({"X": csr_array([[0, 1], [np.nan, 0]])}, "NaN at row 1, column 0"),
        ({"X": [[np.nan, 1], [2, np.inf]], "allow_missing": True}, "infinity at row 1"),
        ({"X": csr_array((3, 10**12))}, "fewer clusters or columns"),
        ({"X": [[0, 1], [2, 1e200]]}, "rescale"),
        ({"X": [[0, 0], [0, 1e-200]]}, "rescale"),
        ({"X": [[0, 0], [95, 0]], "metric": "geographic"}, "degree range"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fit_kmeans(**{"X": np.eye(3, 2), "n_clusters": 2, **options})


@FITS
@pytest.mark.parametrize("method", ["predict", "transform", "cost"])
@pytest.mark.parametrize(
    ("cell", "message"),
    [(np.nan, "NaN at row 70"), (-np.inf, "infinity at row 70"), (1e200, "rescale")],
)
def test_bad_new_rows(fit, method, cell, message):
    X = blobs(100, 3, 2)
    result = fit(X, 2)
    X[70, 2] = cell
    with pytest.raises(ValueError, match=message):
        getattr(result, method)(X)


@pytest.mark.parametrize("kind", [KMeans, KMedians])
def test_estimator_checks(kind):
    reason = "shuffling the rows renumbers the clusters"
    excused = {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(kind(), expected_failed_checks=excused)


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (-np.inf, "infinity")])
@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("width", [1, 3])
def test_a_bad_cell_is_named(value, word, form, width):
    X = blobs(30, width, 2)
    X[17, 0] = value
    with pytest.raises(ValueError, match=f"{word} at row 17, column 0"):
        fit_kmeans(form(X), 2)
