import math
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.cluster import hierarchy
from scipy.sparse import csr_array
from scipy.spatial.distance import pdist, squareform

from shoal.engine import memory
from shoal.engine.progress import progress
from shoal.hierarchy import budget, contraction, listed, rounds
from shoal.hierarchy.chain import run
from shoal.hierarchy.forest import merge_copies, new_forest
from shoal.hierarchy.greedy import points, triangle, wide
from shoal.hierarchy.linkage import linkage
from shoal.hierarchy.methods import NAMES, WARD
from tests.cases import KINDS, make_case
from tests.reference.linkage import ON_CENTERS, assert_valid_tree, least_order_cost


def methods_for(kind):
    if kind == "given graph":
        return ["single"]
    is_euclidean = kind.endswith("euclidean") and "sq" not in kind
    return [m for m in NAMES if m not in ON_CENTERS or is_euclidean or kind.startswith("given")]


def column(values):
    return np.array(values, float)[:, None]


@pytest.fixture(params=["as tuned", "tree", "rounds", "scans", "chain"])
def route(request, monkeypatch):
    """Sends small inputs down the paths that large ones take."""
    if request.param == "as tuned":
        return
    monkeypatch.setattr(budget, "_MOST_CELLS", 50)
    monkeypatch.setattr(contraction, "_FEWEST_ROWS", 3)
    monkeypatch.setattr(triangle, "_SMALLEST_COMPACTED", 4)
    monkeypatch.setattr(points, "_SMALLEST_REBUILT", 8)
    has_rounds = request.param in ("rounds", "scans")
    monkeypatch.setattr(points, "_LEAST_ROUND_WORK", 0 if has_rounds else math.inf)
    monkeypatch.setattr(points, "scan_work", lambda *_: 0 if request.param == "scans" else math.inf)
    monkeypatch.setattr(wide, "_MEASURED_SHARE", 1 if request.param == "rounds" else 0)
    cost = math.inf if request.param == "tree" else 0.0
    monkeypatch.setattr(
        points, "_other_cost", lambda forest, _: math.inf if forest.method >= WARD else cost
    )
    for module in (rounds, run, triangle):
        monkeypatch.setattr(module, "STRIP", 50)
    monkeypatch.setattr(listed, "_NEIGHBORS", 6)
    if request.param == "chain":
        monkeypatch.setattr(rounds, "_SEARCHES_PER_MERGE", -1000)
        monkeypatch.setattr(run, "_FEWEST_ROWS", 24)
        monkeypatch.setattr(run, "_SMALLEST_COMPACTED", 8)


@pytest.mark.twin
@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("kind", KINDS)
def test_each_merge_joins_a_closest_pair(kind):
    for seed in range(7 if len(methods_for(kind)) == 7 else 2):
        case = make_case(kind, seed, most_rows=200)
        for method in methods_for(kind):
            Z = linkage(case.X, method, **case.options)
            assert_valid_tree(Z, case.distances, method)


@pytest.mark.twin
@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("d", [1, 2, 7, 40])
def test_scipys_tree_without_ties(method, d):
    rng = np.random.default_rng(d)
    X = rng.standard_t(3, (1700, d)) + 5 * rng.normal(size=(9, d))[rng.integers(9, size=1700)]
    distances = pdist(X)
    expected = hierarchy.linkage(distances, method)
    assert_allclose(linkage(X, method), expected, rtol=1e-10)
    assert_allclose(linkage(distances, method), expected, rtol=1e-10)


@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
def test_every_stage_can_hand_on_to_the_next(method, monkeypatch):
    monkeypatch.setattr(budget, "_MOST_CELLS", 2000)
    monkeypatch.setattr(points, "_other_cost", lambda forest, _: 1 if forest.n_merges[0] else 1e9)
    monkeypatch.setattr(run, "_FEWEST_ROWS", 24)
    X = np.random.default_rng(0).random((900, 3))
    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-10)


@pytest.mark.twin
@pytest.mark.parametrize("method", ["complete", "average", "weighted"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_lists_of_neighbors_settle_the_first_rounds_of_wide_rows(method, metric, monkeypatch):
    monkeypatch.setattr(budget, "_MOST_CELLS", 5000)
    monkeypatch.setattr(points, "_other_cost", lambda *_: 0)
    X = np.random.default_rng(0).normal(size=(600, 40)) / np.arange(1, 41) ** 0.5
    X = np.vstack([X, X[:50] + 1e3])
    assert_allclose(linkage(X, method, metric), hierarchy.linkage(X, method, metric), 1e-9, 1e-14)


@pytest.mark.parametrize("route", ["rounds", "scans"], indirect=True)
def test_ward_finishes_wherever_its_rounds_end(route):
    X = np.random.default_rng(0).random((150, 2))
    for n in range(10, 150):
        assert_allclose(linkage(X[:n], "ward"), hierarchy.linkage(X[:n], "ward"), rtol=1e-10)


@pytest.mark.twin
@pytest.mark.parametrize("route", ["scans"], indirect=True)
@pytest.mark.parametrize("method", ON_CENTERS)
@pytest.mark.parametrize("least_seeded", [0, math.inf])
def test_scans_of_many_columns(route, method, least_seeded, monkeypatch):
    monkeypatch.setattr(points, "_LEAST_SEEDED_WORK", least_seeded)
    X = np.random.default_rng(0).random((500, 150))
    copied = np.vstack([X[:150], X[:40]])
    assert_valid_tree(linkage(copied, method), squareform(pdist(copied)), method)
    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-10)
    assert_array_equal(linkage(X > 0.5, method, n_jobs=1), linkage(X > 0.5, method, n_jobs=4))


WIDE_ROWS = {
    "one growing cluster": lambda rng: rng.normal(size=(400, 150)).astype(np.float32),
    "many groups": lambda rng: rng.normal(size=(400, 70)) / np.arange(1, 71) + 1e6,
    "heavy tails": lambda rng: rng.standard_t(1.5, (400, 17)) * 1e-50,
    "far groups": lambda rng: rng.normal(size=(400, 64)) + 1e3 * rng.integers(3, size=(400, 1)),
}


@pytest.mark.twin
@pytest.mark.parametrize("method", ["centroid", "median"])
@pytest.mark.parametrize("kind", WIDE_ROWS)
@pytest.mark.parametrize("code_type", [np.int8, np.int16])
def test_bytes_filter_the_centers_of_wide_rows(method, kind, code_type, monkeypatch):
    monkeypatch.setattr(wide, "_CODES", [(code_type, 1)])
    monkeypatch.setattr(budget, "_MOST_CELLS", 1)
    monkeypatch.setattr(wide, "_MEASURED_SHARE", 1)
    monkeypatch.setattr(points, "_may_pay", lambda *_: pytest.fail("The bytes were not used"))
    rng = np.random.default_rng(0)
    X = WIDE_ROWS[kind](rng)
    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-8)
    for size in (6, 200):
        tied = (np.median(X, axis=0) < X)[rng.integers(size, size=2 * size)]
        assert_valid_tree(linkage(tied, method), squareform(pdist(tied)), method)


@pytest.mark.parametrize("method", ON_CENTERS)
@pytest.mark.parametrize("shape", [(60, 10**8), (400, 30)])
def test_sparse_rows_are_made_dense_only_if_that_is_smaller(method, shape):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(shape[0], 30)) * (rng.random((shape[0], 30)) < 0.24)
    rows = csr_array(X)
    rows.resize(shape)
    assert_allclose(linkage(rows, method), hierarchy.linkage(X, method), rtol=1e-10)


@pytest.mark.parametrize("method", NAMES)
def test_scipy_accepts_the_result(method):
    X = np.random.default_rng(0).integers(0, 6, (80, 2))
    Z = linkage(X, method)
    assert hierarchy.is_valid_linkage(Z)
    assert hierarchy.is_monotonic(Z) or method in ("centroid", "median")
    assert sorted(hierarchy.dendrogram(Z, no_plot=True)["leaves"]) == list(range(80))
    assert hierarchy.fcluster(Z, 0, "distance").max() == len(np.unique(X, axis=0))
    assert hierarchy.cophenet(Z, pdist(X))[0] > 0 or method == "single"


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("d", [2, 30])
def test_same_bits_at_any_thread_count(method, d):
    X = np.round(np.random.default_rng(0).normal(size=(4000, d)), 1)
    assert_array_equal(linkage(X, method, n_jobs=1), linkage(X, method, n_jobs=4))


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", NAMES)
def test_far_clusters_keep_their_precision(method):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 3)) + 1e9 * rng.integers(2, size=(300, 1))
    assert_allclose(linkage(X, method), hierarchy.linkage(X, method), rtol=1e-10)


@pytest.mark.parametrize("method", NAMES)
def test_piles_of_duplicates(method):
    assert not linkage(np.ones((6, 2)), method)[:, 2].any()
    Z = linkage(np.repeat([[0.0, 0], [3, 4]], 100_000, axis=0), method)
    assert not Z[:-1, 2].any()
    assert_allclose(Z[-1, 2:], [5 * math.sqrt(100_000) if method == "ward" else 5, 200_000])


@pytest.mark.parametrize("d", [127, 128, 300])
def test_copies_of_wide_rows_merge_first(d):
    X, forest = np.random.default_rng(0).random((20, d)), new_forest(22, WARD)
    X = np.vstack([X, X[:2]])
    X[-1, 1] += 1
    merge_copies(forest, X)
    assert forest.pairs[:, : forest.n_merges[0]].tolist() == [[0], [20]]


@pytest.mark.parametrize("method", NAMES)
def test_equidistant_points(method):
    X = np.eye(151)[1:]
    assert_valid_tree(linkage(X, method), squareform(pdist(X)), method)


@pytest.mark.usefixtures("route")
@pytest.mark.parametrize("method", NAMES)
def test_chains_of_shrinking_gaps(method):
    X = column(1.1 ** np.arange(200)[::-1])
    assert_valid_tree(linkage(X, method), squareform(pdist(X)), method)


def test_deep_tree():
    assert_array_equal(linkage(column(np.arange(5000) ** 2))[:, 2], np.arange(1, 9998, 2))


@pytest.mark.parametrize("method", NAMES)
def test_input_forms(method):
    X = np.array([[0.0, 0], [1, 0], [250, 0], [252, 0]])
    X.flags.writeable = False
    expected, square = linkage(X, method), squareform(pdist(X))
    assert method != "single" or expected[:, 2].tolist() == [1, 2, 249]
    for form in (np.asfortranarray(X), X.astype(np.uint8), X.astype(np.float32), X.tolist()):
        assert_array_equal(linkage(form, method), expected)
    assert_array_equal(linkage(pd.DataFrame(X), method), expected)
    for form in (
        square,
        square.astype(np.uint8),
        square.T,
        csr_array(square),
        pd.DataFrame(square),
    ):
        assert_allclose(linkage(form, method, "precomputed"), expected)
    for form in (pdist(X).tolist(), pdist(X).astype(np.float32), pd.Series(pdist(X))):
        assert_allclose(linkage(form, method, "cityblock"), expected)
    assert_array_equal(square, squareform(pdist(X)))


def test_a_distance_matrix_is_read_as_points_with_a_warning():
    with pytest.warns(hierarchy.ClusterWarning, match="precomputed") as caught:
        Z = linkage([[0, 1, 5], [1, 0, 4], [5, 4, 0]])
    assert caught[0].filename == __file__
    assert_allclose(Z[:, 2], np.sqrt([3, 48]))
    assert linkage([1, 5, 4])[:, 2].tolist() == [1, 4]


@pytest.mark.parametrize("method", NAMES)
@pytest.mark.parametrize("value", [math.nan, -1, 7])
def test_a_bad_cell_is_named(method, value):
    square = squareform([1.0, 2, 3, 4, 5, 6])
    square[1, 3] = value
    with pytest.raises(ValueError, match="row 1, column 3"):
        linkage(square, method, "precomputed")
    if value != 7:
        with pytest.raises(ValueError, match="row 1, column 3"):
            linkage([1, 2, 3, 4, value, 6], method)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[1, 0], [2, 0], [0, 0], [0, 3]], "average", "cosine"), "row 2"),
        (([[1, 0], [2, 0]], "ward", "cityblock"), "Ward linkage needs the Euclidean"),
        (([[1, 0], [2, 0]], "upgma"), "method must be one of single, complete"),
        (([[1, 0]],), "1 sample"),
        (([],), "0 sample"),
        (([1, 2],), r"n\(n-1\)/2"),
        ((np.zeros((2, 2, 2)),), "2-D"),
        (([[1, 0], [math.nan, 0]], "ward"), "NaN at row 1, column 0"),
        ((csr_array(squareform([1, 0, 2])), "average", "precomputed"), "none at row 0, column 2"),
        *(((column([0, 1, 1e200]), method), "overflow") for method in NAMES[1:]),
        *((([1, 1e200, 1e200], method), "overflow") for method in ON_CENTERS),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        linkage(*arguments)


def test_jobs_too_large_are_refused_before_any_work(monkeypatch):
    def fail(*_):
        raise AssertionError

    with progress(fail), pytest.raises(ValueError, match=r"16,000\.0 GB.*optimal_ordering off"):
        linkage(np.random.default_rng(0).random((10**6, 2)), "average", optimal_ordering=True)
    monkeypatch.setattr(memory, "available_memory", lambda: 10**7)
    for method in NAMES[1:]:
        with pytest.raises(ValueError, match=r"needs \d+ MB.*single linkage"):
            linkage(np.zeros(4500 * 4499 // 2), method)


@pytest.mark.parametrize("method", NAMES)
def test_memory_is_linear(method):
    X = np.random.default_rng(0).random((30_000, 2))
    linkage(X[:3000], method)
    tracemalloc.start()
    try:
        linkage(X, method)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", NAMES[1:])
def test_progress_can_stop_the_work(method):
    def stop(stage, done, total):
        if stage == "merging" and done < total:
            raise KeyboardInterrupt

    with progress(stop), pytest.raises(KeyboardInterrupt):
        linkage(np.random.default_rng(0).random((3000, 2)), method)


def order_cost(Z, distances):
    leaves = hierarchy.leaves_list(Z)
    return distances[leaves[:-1], leaves[1:]].sum()


@pytest.mark.twin
@pytest.mark.parametrize("kind", ["narrow euclidean", "sparse cosine", "given condensed"])
def test_optimal_ordering_is_the_best_of_all(kind):
    for seed in range(15):
        case = make_case(kind, seed, most_rows=11)
        plain = linkage(case.X, "average", **case.options)
        Z = linkage(case.X, "average", optimal_ordering=True, **case.options)
        assert_array_equal(np.sort(Z[:, :2]), plain[:, :2])
        assert_array_equal(Z[:, 2:], plain[:, 2:])
        assert_allclose(order_cost(Z, case.distances), least_order_cost(Z, case.distances))


@pytest.mark.twin
@pytest.mark.parametrize("method", ["single", "ward", "centroid"])
def test_optimal_ordering_is_as_good_as_scipys(method):
    X = np.random.default_rng(0).normal(size=(300, 3))
    ours, theirs = (f(X, method, optimal_ordering=True) for f in (linkage, hierarchy.linkage))
    distances = squareform(pdist(X))
    assert order_cost(ours, distances) <= order_cost(theirs, distances) * (1 + 1e-12)


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_symmetry_is_judged_alike_in_any_unit(unit):
    square = unit * squareform([1.0, 0, 3, 1, 2, 3])
    square[0, 2] = 1e-16 * unit
    assert_allclose(linkage(square, "complete", "precomputed")[1:, 2], [unit, 3 * unit])
    square[0, 1] *= 1.01
    with pytest.raises(ValueError, match="symmetric"):
        linkage(square, "complete", "precomputed")
