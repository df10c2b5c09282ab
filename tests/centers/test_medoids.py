import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, random_array
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist, pdist
from sklearn.utils.estimator_checks import check_estimator

from shoal.centers.medoids import fit, scan, search, solution
from shoal.centers.medoids.estimator import KMedoids
from shoal.centers.medoids.fit import fit_kmedoids
from shoal.engine import memory
from shoal.engine.progress import progress
from tests.cases import ASYMMETRIC_KINDS, KINDS, make_case
from tests.reference import medoids as reference

COMPLETE_KINDS = [kind for kind in (*KINDS, *ASYMMETRIC_KINDS) if "graph" not in kind]


def groups(n, k, d=2, seed=0):
    rng = np.random.default_rng(seed)
    members = np.arange(n) % k
    return 30 * np.eye(k, d)[members] + 30 * members[:, None] + rng.normal(size=(n, d)), members


def assert_no_swap_helps(result, distances, weights, slack=0.0):
    medoids = result.medoid_indices
    assert_array_equal(medoids, np.unique(medoids))
    assert_array_equal(result.labels, distances[:, medoids].argmin(axis=1))
    assert_allclose(result.inertia, reference.cost(distances, medoids, weights), rtol=1e-12)
    least = reference.swap_costs(distances, medoids, weights)[:, weights > 0].min()
    assert least >= result.inertia * (1 - 1e-9) - slack


@pytest.fixture(params=["one block", "shortlists", "parts"])
def route(request, monkeypatch):
    """Send small inputs down the routes of large ones."""
    if request.param != "one block":
        monkeypatch.setattr(search, "_ONE_BLOCK_POINTS", 0)
        monkeypatch.setattr(search, "_START_POINTS", 10)
        monkeypatch.setattr(search, "MOST_CELLS", 1600)
    if request.param == "parts":
        monkeypatch.setattr(scan, "MOST_CELLS", 0)
        monkeypatch.setattr(solution, "MOST_CELLS", 0)


@pytest.mark.twin
@pytest.mark.filterwarnings("ignore:X has only")
@pytest.mark.parametrize("kind", COMPLETE_KINDS)
def test_no_swap_lowers_the_cost(kind, route):
    for seed in range(4):
        case, rng = make_case(kind, seed, 200), np.random.default_rng(seed)
        n = len(case.distances)
        k = min(n, int(rng.choice([1, 2, 5, 30])))
        weights = np.append(rng.integers(0, 4, n - 1), 1.0) if seed % 2 else np.ones(n)
        options = {"sample_weight": weights, "random_state": seed, "refine": seed < 2}
        result = fit_kmedoids(case.X, k, **options, **case.options)
        # cdist's own rounding of a cosine is absolute.
        slack = n * 1e-15 if case.options["metric"] in ("cosine", "correlation") else 0
        assert_no_swap_helps(result, case.distances, weights, slack)
        new = case.query_distances[:, result.medoid_indices]
        assert_array_equal(result.predict(case.queries), new.argmin(axis=1))
        assert_allclose(result.transform(case.queries), new, rtol=1e-12)


@pytest.mark.twin
@pytest.mark.parametrize(("d", "k", "spread"), [(3, 6, 1), (40, 6, 1), (40, 6, 1e9), (2, 160, 1)])
def test_large_input_ends_at_a_local_optimum(d, k, spread):
    rng = np.random.default_rng(d)
    X = rng.standard_t(2, size=(2600, d)) + spread * rng.integers(3, size=(2600, 1))
    result, distances = fit_kmedoids(X, k, random_state=0), cdist(X, X)
    if k < 10:
        assert_no_swap_helps(result, distances, np.ones(len(X)))
    start = result.medoid_indices
    again = fit_kmedoids(distances, k, metric="precomputed", init=start, refine=False)
    assert_array_equal(again.medoid_indices, start)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "cityblock", "hamming"])
def test_sparse_rows_end_at_a_local_optimum(metric, route):
    X = random_array((700, 200), density=0.1, rng=0, format="csr")
    result = fit_kmedoids(X, 5, metric=metric, random_state=0)
    distances = cdist(X.toarray(), X.toarray(), metric) * (1 - np.eye(700))
    assert_no_swap_helps(result, distances, np.ones(700))


@pytest.mark.twin
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
@pytest.mark.parametrize("d", [2, 9, 130])
def test_new_points_near_ties_are_placed_as_by_cdist(metric, d):
    X, new = np.random.default_rng(d).integers(1, 9, (2, 700, d)) / 10
    result = fit_kmedoids(X, 19, metric=metric, refine=False, random_state=0)
    distances = cdist(new, result.centers, metric)
    assert_array_equal(result.predict(new), distances.argmin(axis=1))
    assert_allclose(result.transform(new), distances, rtol=1e-12)
    assert_allclose(result.cost(new), distances.min(axis=1).sum(), rtol=1e-12)


@pytest.mark.twin
@pytest.mark.parametrize("d", [9, 130])
@pytest.mark.parametrize("offset", [0, 1e9])
def test_new_points_are_placed_by_correlation(d, offset):
    X, new = np.random.default_rng(d).integers(1, 9, (2, 300, d)) + offset
    new[:50] = X[:50] + np.random.default_rng(0).normal(size=(50, d)) / 100
    result = fit_kmedoids(X[:50], 19, metric="correlation", refine=False, random_state=0)
    distances = cdist(new, result.centers, "correlation")
    assert_array_equal(result.predict(new), distances.argmin(axis=1))
    assert_allclose(result.transform(new), distances, rtol=1e-12)
    assert_allclose(result.cost(new), distances.min(axis=1).sum(), rtol=1e-12)


@pytest.mark.twin
@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "cityblock", "cosine", "jaccard", "hamming"]
)
@pytest.mark.parametrize("k", [5, 40])
def test_sparse_new_points_in_any_order_are_placed_as_by_cdist(metric, k):
    rng = np.random.default_rng(k)
    columns = np.array([rng.choice(41, 4, replace=False) for _ in range(1200)])
    X = csr_array((rng.integers(1, 4, 4800) / 10, columns.flatten(), np.arange(1201) * 4))
    result = fit_kmedoids(X[:200], k, metric=metric, refine=False, random_state=0)
    distances = cdist(X.toarray(), result.centers.toarray(), metric)
    assert_array_equal(result.predict(X), distances.argmin(axis=1))
    assert_allclose(result.transform(X), distances, rtol=1e-12)
    assert_array_equal(X.indices, columns.ravel())


def test_remote_outliers_leave_no_rounding_behind(route):
    X = np.random.default_rng(0).normal(size=(300, 2))
    X[:3] *= 1e15
    result = fit_kmedoids(X, 7, init=np.arange(10, 17), refine=False)
    assert_no_swap_helps(result, cdist(X, X), np.ones(300))


def test_finds_the_optimum_of_small_inputs():
    for seed in range(20):
        X = np.random.default_rng(seed).random((14, 2))
        inertia = fit_kmedoids(X, 4, random_state=seed).inertia
        assert_allclose(inertia, reference.least_cost(cdist(X, X), 4))


@pytest.mark.parametrize("number", [1, 2, 3, 4, 5, 10, 15, 20, 40])
def test_comes_within_half_a_percent_of_published_optima(data_folder, number):
    (n, _, k), *edges = np.loadtxt(data_folder / f"medoids/pmed{number}.txt", int)
    lines = (data_folder / "medoids/pmedopt.txt").read_text().splitlines()
    optimum = next(int(line.split()[1]) for line in lines if line.startswith(f"pmed{number} "))
    graph = np.zeros((n, n))
    for start, end, length in edges:
        graph[start - 1, end - 1] = graph[end - 1, start - 1] = length
    distances = shortest_path(graph)
    for seed in range(5):
        inertia = KMedoids(k, metric="precomputed", random_state=seed).fit(distances).inertia_
        assert optimum <= inertia <= 1.005 * optimum


def test_picks_ruspinis_published_medoids(data_folder):
    X = np.loadtxt(data_folder / "medoids/ruspini.csv", delimiter=",", skiprows=1)
    for seed, k in enumerate([4, 4, 4, "auto"]):
        model = KMedoids(k, random_state=seed).fit(X)
        assert_array_equal(model.medoid_indices_ + 1, [10, 32, 52, 70])
        assert_allclose(model.inertia_ / 75, 11.48637, atol=5e-6)


def test_weights_count_as_copies():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(300, 3)), rng.integers(0, 4, 300)
    weighted = fit_kmedoids(X, 9, sample_weight=weights, random_state=0)
    repeated = fit_kmedoids(X.repeat(weights, axis=0), 9, random_state=0)
    assert_array_equal(weighted.centers, repeated.centers)
    assert_allclose(weighted.inertia, repeated.inertia)


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
def test_too_few_distinct_points_warn(metric):
    X = np.array([[1], [1], [1], [4], [4]])
    with pytest.warns(UserWarning, match="only 2 distinct"):
        result = fit_kmedoids(cdist(X, X) if metric == "precomputed" else X, 3, metric=metric)
    assert_array_equal(result.labels == result.labels[0], [True, True, True, False, False])
    assert (result.inertia, len(set(result.medoid_indices))) == (0, 3)


def test_every_row_may_be_a_medoid():
    assert_array_equal(fit_kmedoids([[3, 4]], 1).labels, [0])
    assert_array_equal(fit_kmedoids([[5], [1], [3]], 3).labels, [0, 1, 2])


def test_offsets_and_forms_change_nothing():
    X = np.random.default_rng(0).integers(0, 250, (200, 2))
    expected = fit_kmedoids(X, 5, random_state=0).medoid_indices
    for form in (X + 1.7e9, X.astype(np.uint8), np.asfortranarray(X, np.float32), csr_array(X)):
        assert_array_equal(fit_kmedoids(form, 5, random_state=0).medoid_indices, expected)
    distances = cdist(X, X, "cityblock")
    forms = distances.astype(int), np.asfortranarray(distances, "f"), pdist(X, "cityblock")
    results = [
        fit_kmedoids(D, 5, metric="precomputed", random_state=0) for D in (distances, *forms)
    ]
    assert len({tuple(result.medoid_indices) for result in results}) == 1


def test_a_complete_graph_is_a_matrix():
    distances = cdist(*[groups(30, 3)[0]] * 2)
    results = [fit_kmedoids(D, 3, metric="precomputed") for D in (distances, csr_array(distances))]
    assert_array_equal(results[0].medoid_indices, results[1].medoid_indices)


@pytest.mark.parametrize(("d", "method"), [(8, "exact"), (40, "exact"), (8, "sampled")])
def test_threads_change_no_bit(d, method):
    X = np.random.default_rng(0).normal(size=(6000, d))
    first, *others = (
        fit_kmedoids(X, 10, method=method, random_state=0, n_jobs=j) for j in (1, 2, 4)
    )
    for other in others:
        assert_array_equal(other.labels, first.labels)
        assert other.inertia == first.inertia


def test_sampling_comes_close_and_reports_its_true_cost():
    X, _ = groups(8000, 6, d=3)
    sampled = fit_kmedoids(X, 6, method="sampled", sample_size=500, random_state=0)
    start = sampled.medoid_indices
    again = fit_kmedoids(X, 6, method="sampled", sample_size=500, init=start, random_state=1)
    assert again.inertia < 1.03 * sampled.inertia
    assert_allclose(sampled.inertia, cdist(X, sampled.centers).min(axis=1).sum())
    assert sampled.inertia < 1.03 * fit_kmedoids(X, 6, random_state=0).inertia


def test_memory_is_far_below_the_matrix():
    X, _ = groups(15_000, 5)
    fit_kmedoids(X[:3000], 5)
    tracemalloc.start()
    fit_kmedoids(X, 5, random_state=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(X) ** 2 / 25


def test_a_progress_callback_can_stop_the_search():
    def stop(stage, done, total):
        if stage == "weighing swaps":
            raise KeyboardInterrupt

    with progress(stop), pytest.raises(KeyboardInterrupt):
        fit_kmedoids(groups(3000, 3)[0], 3)


def test_auto_finds_the_groups():
    X, members = groups(400, 5)
    model = KMedoids("auto", random_state=0).fit(X)
    assert model.n_clusters_ == model.costs_by_k_.chosen == 5
    assert len(set(zip(model.labels_, members, strict=True))) == 5
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)
    assert_allclose(model.score(X), -model.inertia_)


def test_more_searches_cost_no_more():
    X = np.random.default_rng(0).random((400, 4))
    one, many = (fit_kmedoids(X, 30, n_init=n, refine=False, random_state=0) for n in (1, 10))
    assert many.inertia < one.inertia


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_clusters": 5}, "n_samples=4 should be >= n_clusters=5"),
        ({"n_clusters": 0}, "n_clusters"),
        ({"method": "pam"}, "method must be"),
        ({"refine": "no"}, "refine must be"),
        ({"sample_size": 3}, "needs method"),
        ({"init": [0, 0]}, "init must be"),
        ({"init": [0, 4]}, "init must be"),
        ({"init": "build"}, "init must be"),
        ({"sample_weight": [1, -1, 1, 1]}, "negative at row 1"),
        ({"metric": "cosine"}, "row 2"),
        ({"X": [[0], [1e200], [1]]}, "scale the columns"),
        ({"X": [[0], [np.nan], [1]]}, "NaN at row 1"),
        ({"X": csr_array(np.eye(3)[::-1]), "metric": "precomputed"}, "row 1 of the sparse"),
        ({"X": np.full((9, 9), 1e308), "metric": "precomputed"}, "overflows"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(ValueError, match=message):
        fit_kmedoids(**{"X": [[1, 0], [2, 0], [0, 0], [0, 3]], "n_clusters": 2, **options})


def test_too_many_rows_for_exact_swaps_are_refused():
    with pytest.raises(ValueError, match='method="sampled"'):
        fit_kmedoids(np.arange(fit.MOST_EXACT_ROWS + 1.0)[:, None], 2)


@pytest.mark.parametrize("form", [np.asarray, np.ndarray.tolist])
def test_too_many_distances_are_refused(form, monkeypatch):
    X = np.arange(50_000.0)[:, None]
    result = fit_kmedoids(X[:200], 200)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**6)
    with pytest.raises(ValueError, match="blocks of rows"):
        result.transform(form(X))


def test_follows_the_estimator_protocol():
    renumbered = "Shuffling the rows renumbers the clusters"
    excused = {
        f"check_sample_weight_equivalence_on_{form}_data": renumbered
        for form in ("dense", "sparse")
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        check_estimator(KMedoids(3), expected_failed_checks=excused)
