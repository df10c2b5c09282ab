import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.neighbors import kneighbors_graph

import shoal
from tests.cases import ASYMMETRIC_KINDS, KINDS, make_case, tied_points, tied_radius
from tests.reference.dbscan import dbscan, nearest_core_label
from tests.reference.distances import distance_matrix


def column(*values):
    return np.array(values, float)[:, None]


def labels_of(X, eps, min_samples, **options):
    return shoal.DBSCAN(eps, min_samples=min_samples, **options).fit_predict(X).tolist()


@pytest.mark.twin
@pytest.mark.parametrize("kind", KINDS + ASYMMETRIC_KINDS)
def test_matches_the_definition(kind):
    for seed in range(100, 112):
        case, rng = make_case(kind, seed), np.random.default_rng(seed)
        eps, min_samples = tied_radius(rng, case.distances), int(rng.choice([1, 2, 4, 9, 80]))
        n = len(case.distances)
        weights = [None, None, rng.integers(0, 9, n) / 4, rng.integers(-2, 5, n)][seed % 4]
        model = shoal.DBSCAN(eps, min_samples=min_samples, n_jobs=1 + seed % 3, **case.options)
        model.fit(case.X, sample_weight=weights)
        labels, is_core = dbscan(case.distances, eps, min_samples, weights)
        assert_array_equal(model.labels_, labels)
        assert_array_equal(model.core_sample_indices_, np.flatnonzero(is_core))
        expected = [nearest_core_label(row, eps, labels, is_core) for row in case.query_distances]
        assert_array_equal(model.predict(case.queries), expected)


@pytest.mark.twin
@given(
    st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1),
    st.integers(1, 5),
    st.integers(1, 6),
)
def test_matches_the_definition_on_tenths(points, eps, min_samples):
    X = np.array(points) / 10
    assert labels_of(X, eps / 10, min_samples) == list(
        dbscan(distance_matrix(X), eps / 10, min_samples)[0]
    )


@pytest.mark.twin
@pytest.mark.parametrize("d", [1, 2, 3, 8, 16, 24, 100])
def test_core_points_and_noise_are_scikit_learns_on_any_threads(d):
    for seed in range(7):
        X = tied_points(np.random.default_rng(seed), 12_000 if d < 4 else 2500, d)
        distances = shoal.k_distances(X, 8)
        if distances[len(X) // 2] == 0:
            X = np.unique(X, axis=0)
        eps = float(np.quantile(shoal.k_distances(X, min(8, len(X))), 0.7)) * 1.0001
        theirs = cluster.DBSCAN(eps, min_samples=8, algorithm="kd_tree").fit(X.astype(float))
        ours = shoal.DBSCAN(eps, min_samples=8, n_jobs=4).fit(X)
        assert_array_equal(ours.core_sample_indices_, theirs.core_sample_indices_)
        is_border = ours.point_types_ == "border"
        assert_array_equal(ours.labels_[~is_border], theirs.labels_[~is_border])
        assert ours.labels_.tolist() == labels_of(X, eps, 8, n_jobs=1)


PARIS_AND_NEW_YORK = [[48.85, 2.35], [48.86, 2.35], [40.7, -74]]


@pytest.mark.parametrize(
    ("X", "eps", "min_samples", "metric", "expected"),
    [
        (column(0, 1, 2, 6, 7, 20) + 1.7e9, 1.5, 2, "euclidean", [0, 0, 0, 1, 1, -1]),
        (column(0, 2, 4, 6, 16, 25, 27, 29, 31), 10, 4, "euclidean", [0] * 4 + [1] * 5),
        (column(31, 29, 27, 25, 16, 6, 4, 2, 0), 10, 4, "euclidean", [0] * 5 + [1] * 4),
        (column(30, 31, 32, 20, 0, -10, -11, -12, 10), 12, 4, "l1", [0] * 4 + [1] * 4 + [0]),
        (np.ones((6, 2)), 0.5, 5, "euclidean", [0] * 6),
        ([[3, 4]], 0.5, 1, "euclidean", [0]),
        ([[3, 4]], 0.5, 2, "euclidean", [-1]),
        ([[0, 0], [0.5, 0], [1e19, 0], [2e19, 0], [-1e19, 5]], 1, 2, "l2", [0, 0, -1, -1, -1]),
        (PARIS_AND_NEW_YORK, 2, 2, "geographic", [0, 0, -1]),
        ([[10, 179.999], [10, -179.999], [10, 0]], 1, 2, "geographic", [0, 0, -1]),
    ],
)
def test_edge_cases(X, eps, min_samples, metric, expected):
    assert labels_of(X, eps, min_samples, metric=metric) == expected


def test_a_stored_zero_is_an_edge_and_the_graph_is_left_alone():
    graph = sparse.csr_matrix(([0, 0, 5, 5], ([0, 1, 2, 3], [1, 0, 3, 2])), (4, 4))
    assert labels_of(graph, 1, 2, metric="precomputed") == [0, 0, -1, -1]
    assert graph.nnz == 4


def test_an_edge_either_way_joins_core_points():
    graph = kneighbors_graph(column(0, 1, 3, 6), 1, mode="distance")
    assert labels_of(graph, 3, 2, metric="precomputed") == [0, 0, 0, 0]


def test_weights():
    model = shoal.DBSCAN(1.5, min_samples=3).fit(column(10, 0, 20, 1), sample_weight=[3, 1, 1, 1])
    assert model.labels_.tolist() == [0, -1, -1, -1]
    assert model.core_sample_indices_.tolist() == [0]
    for weight, count in ((1 / 3, 3), (0.1, 10)):
        X = column(*[0] * count, *[9] * (count - 1), 50)
        result = shoal.fit_dbscan(
            X, min_samples=1, sample_weight=[weight] * (2 * count - 1) + [1e30]
        )
        assert result.labels.tolist() == [0] * count + [-1] * (count - 1) + [1]


def test_attributes_and_prediction():
    X = column(0, 1, 2, 10, 11, 12, 50)
    model = pickle.loads(pickle.dumps(shoal.DBSCAN(1, min_samples=3).fit(X)))
    assert model.point_types_.tolist() == ["border", "core", "border"] * 2 + ["noise"]
    assert model.components_.tolist() == [[1], [11]]
    assert model.eps_ == 1
    X[:] = 0
    assert model.predict(column(2, 2.5, 10.5, 6)).tolist() == [0, -1, 1, -1]
    distances = distance_matrix(column(0, 1, 2))
    given = shoal.DBSCAN(1, min_samples=3, metric="precomputed").fit(distances)
    assert given.components_.tolist() == [[1, 0, 1]]
    assert_array_equal(shoal.dbscan(column(0, 1, 2), 1, min_samples=3)[0], [1])


def test_any_container_gives_the_same_labels(tmp_path):
    X = np.array([[0, 0], [1, 0], [250, 0], [252, 0], [255, 255]])
    np.save(tmp_path / "X.npy", X.astype(float))
    forms = [
        X.tolist(),
        X.astype(np.uint8),
        X.astype(np.float16),
        X.astype(">f8"),
        X.astype(object),
        np.asfortranarray(X, np.float32),
        X.repeat(2, axis=1)[:, ::2],
        np.load(tmp_path / "X.npy", mmap_mode="r"),
        pd.DataFrame(X, dtype="Int64"),
        pl.DataFrame(X),
        sparse.coo_matrix(X.astype(np.uint8)),
        sparse.lil_array(X),
    ]
    for form in forms:
        assert labels_of(form, 2, 2) == [0, 0, 1, 1, -1]


@pytest.mark.parametrize("copies", [False, True])
def test_memory_does_not_grow_with_the_neighbors(copies):
    rng = np.random.default_rng(0)
    X = rng.random((9, 2))[rng.integers(9, size=200_000)] if copies else rng.random((200_000, 2))
    shoal.fit_dbscan(X[:5000], 2)
    tracemalloc.start()
    result = shoal.fit_dbscan(X, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.is_core.all()
    assert result.n_clusters == 1
    assert peak < 2 * X.nbytes + 60 * len(X)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 1], [2, np.nan]], {}, "NaN at row 1, column 1"),
        ([[0, -np.inf]], {}, "infinity at row 0, column 1"),
        (sparse.csr_array([[0, 1], [np.nan, 0]]), {}, "NaN at row 1, column 0"),
        (np.ma.masked_equal([[0, 1], [2, 3]], 2), {}, "NaN at row 1, column 0"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), {}, "NaN at row 1"),
        (pd.DataFrame({"a": [1], "b": ["x"]}), {}, "Column 'b'"),
        ([], {}, "0 sample"),
        (np.empty((0, 2)), {}, "0 sample"),
        ([1, 2, 3], {}, "Reshape"),
        ([[1, 2], [3]], {}, "same length"),
        ([[0]], {"eps": 0}, "above 0, got 0"),
        ([[0]], {"eps": np.nan}, "above 0, got nan"),
        ([[0]], {"eps": "wide"}, "got 'wide'"),
        ([[0]], {"eps": "auto"}, "only 1 sample"),
        ([[0]], {"min_samples": 2.5}, "min_samples must be an integer"),
        ([[0]], {"n_jobs": 0}, "n_jobs"),
        ([[0]], {"metric": "euclidian"}, "Unknown metric 'euclidian'"),
        ([[0]], {"metric_params": {"q": 1}}, "no parameter 'q'"),
        (PARIS_AND_NEW_YORK, {"metric": "haversine"}, "row 0, column 0 is outside the radian"),
        ([[100, 0]], {"metric": "geographic"}, "row 0, column 0 is outside the degree"),
        ([[1, 0], [2, 0], [0, 0], [0, 3]], {"metric": "cosine"}, "row 2"),
        (sparse.eye_array(3, 99).tocsr()[[0, 1]] * [[1], [0]], {"metric": "cosine"}, "row 1"),
        ([[1, 2], [0.1, 0.1]], {"metric": "correlation"}, "row 1, which is constant"),
        ([[0, 0], [0, 0]], {"metric": "braycurtis"}, "nan between rows 0 and 1"),
        ([[0, 1, 2]], {"metric": "precomputed"}, "square"),
        ([1, 2, -3], {"metric": "precomputed"}, "-3 at row 1, column 2"),
    ],
)
def test_bad_input(X, options, message):
    with pytest.raises(ValueError, match=message):
        shoal.DBSCAN(**options).fit(X)
