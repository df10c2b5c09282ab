import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist, pdist, squareform

from shoal.engine import memory
from shoal.geometry.backings import make_space
from shoal.scaling.classical import fit_classical_mds, lay_out
from shoal.scaling.similarity import similarities_to_distances
from tests.reference import scaling as naive


def cloud(size, width, seed=0):
    return np.random.default_rng(seed).normal(size=(size, width)) * 0.9 ** np.arange(width)


def test_equals_r(matrix):
    result = fit_classical_mds(matrix("eurodist"), metric="precomputed")
    expected = matrix("eurodist.cmdscale").to_numpy()
    assert_allclose(result.embedding * np.sign(result.embedding[0] * expected[0]), expected, 1e-9)
    assert_allclose(result.eigenvalues, [19538377.1, 11856555.3])
    cities = fit_classical_mds(matrix("us-cities"), metric="precomputed")
    assert_allclose(cities.eigenvalues, [9582144.3, 1686820.18])


@pytest.mark.twin
@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "hamming", "precomputed"])
@pytest.mark.parametrize(
    ("size", "width", "count"), [(5, 3, 2), (129, 4, 1), (300, 150, 3), (150, 500, 2), (800, 6, 2)]
)
def test_matches_the_definition(metric, size, width, count):
    X = np.random.default_rng(size).integers(3, size=(size, width))
    D = squareform(pdist(X, "canberra" if metric == "precomputed" else metric))
    X = D if metric == "precomputed" else X
    result = fit_classical_mds(X, count, metric=metric)
    expected, values = naive.classical(D, count)
    assert_allclose(result.eigenvalues, values[:count])
    # Tied eigenvalues leave the axes open.
    if values[count] < 0.999 * values[count - 1]:
        assert_allclose(pdist(result.embedding), pdist(expected), atol=1e-7)
    assert_allclose(result.explained, values[:count] / values.sum())
    assert result.non_euclidean == pytest.approx(-values[-1] / values[0], abs=2e-3)
    assert_allclose(result.transform(X), result.embedding, atol=1e-8)


@pytest.mark.parametrize("size", [10, 200])
@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_euclidean_distances_are_recovered(size, n_landmarks):
    X, new = cloud(size, 3), cloud(5, 3, seed=1)
    for data, metric, queries in (X, "euclidean", new), (pdist(X), "precomputed", cdist(new, X)):
        result = fit_classical_mds(data, 4, metric=metric, n_landmarks=n_landmarks)
        assert_allclose(pdist(result.embedding), pdist(X), atol=1e-11)
        assert_allclose(cdist(result.transform(queries), result.embedding), cdist(new, X))
        assert result.non_euclidean == 0


def test_repeated_eigenvalues_are_all_found():
    angles = np.linspace(0, 2 * np.pi, 300, endpoint=False)
    circle = np.column_stack([np.cos(angles), np.sin(angles)])
    assert_allclose(fit_classical_mds(pdist(circle), metric="precomputed").eigenvalues, 150)
    assert_allclose(fit_classical_mds(1 - np.eye(300), metric="precomputed").eigenvalues, 0.5)


@pytest.mark.parametrize("size", [2, 300])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_identical_points(size, metric):
    result = fit_classical_mds(np.ones((size, 200)), 3, metric=metric)
    assert_array_equal(result.embedding, np.zeros((size, 3)))
    assert result.non_euclidean == 0


def test_an_axis_with_a_negative_eigenvalue_is_zero():
    result = fit_classical_mds([1.0, 1.0, 5.0], 3, metric="precomputed")
    assert result.eigenvalues[2] < 0
    assert not result.embedding[:, 1:].any()


@pytest.mark.parametrize("size", [40, 150])
def test_the_sample_of_wide_rows_holds_their_distances(size):
    X = cloud(size, 2) @ np.linalg.qr(cloud(4001, 2, seed=1))[0].T + 100
    X[1] = X[0]
    sample = fit_classical_mds(X).sample
    assert len(sample.given) == (780 if size == 40 else 75 * 75)
    assert_allclose(sample.given, sample.mapped, atol=1e-10)


def test_offsets_and_units():
    X = np.random.default_rng(0).integers(50, size=(200, 3))
    expected = fit_classical_mds(X).embedding
    assert_allclose(pdist(fit_classical_mds(X + 1.7e12).embedding), pdist(expected), atol=1e-9)
    for factor in 1e-200, 1e200:
        result = fit_classical_mds(pdist(X) * factor, metric="precomputed")
        assert_allclose(result.embedding / factor, expected, atol=1e-9)


@pytest.mark.twin
@pytest.mark.parametrize("shape", [(1001, 17), (500, 141), (700, 301), (400, 601), (37, 1001)])
@pytest.mark.parametrize("decay", [0.5, 0.99, 1])
@pytest.mark.parametrize(("dtype", "unit"), [(np.float32, 1), (float, 1e-200), (float, 1e120)])
def test_points_are_mapped_to_their_principal_components(shape, decay, dtype, unit):
    X = (np.random.default_rng(0).normal(size=shape) * decay ** np.arange(shape[1]) + 5).astype(
        dtype
    )
    vectors, lengths, _ = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=False)
    result = fit_classical_mds(X * unit, 3)
    assert_allclose(abs(result.embedding / unit), abs(vectors * lengths)[:, :3], atol=1e-7)
    assert_allclose(result.explained, lengths[:3] ** 2 / (lengths**2).sum())


@pytest.mark.parametrize(("value", "word"), [(np.nan, "NaN"), (np.inf, "infinity")])
@pytest.mark.parametrize("n_landmarks", [None, 8])
def test_a_bad_cell_is_named(value, word, n_landmarks):
    X = cloud(40, 3)
    X[17, 2] = value
    with pytest.raises(ValueError, match=f"{word} at row 17, column 2"):
        fit_classical_mds(X, n_landmarks=n_landmarks)


@pytest.mark.parametrize(("width", "offset"), [(40, 0), (200, 0), (200, 1e6)])
def test_sparse_rows_agree_with_dense(width, offset):
    X = np.maximum(np.random.default_rng(0).normal(size=(150, width)) - 1, 0)
    X[:, 0] += offset
    dense, sparse = fit_classical_mds(X), fit_classical_mds(csr_array(X))
    assert_allclose(sparse.embedding, dense.embedding, atol=1e-8)
    for result in dense, sparse:
        for queries in X, csr_array(X):
            assert_allclose(result.transform(queries), dense.embedding, atol=1e-8)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_landmarks_come_close(metric):
    X = cloud(1500, 6) * (3, 2, 1, 1, 1, 1)
    exact = fit_classical_mds(X, metric=metric)
    quick = fit_classical_mds(X, metric=metric, n_landmarks=300)
    assert len(set(quick.landmarks)) == 300
    assert np.corrcoef(pdist(quick.embedding), pdist(exact.embedding))[0, 1] > 0.99
    assert_allclose(quick.eigenvalues, exact.eigenvalues, rtol=0.1)
    assert_allclose(quick.transform(X[:9]), quick.embedding[:9])


def test_landmarks_span_data_that_is_nearly_all_copies():
    X = np.vstack([np.zeros((5000, 2)), [[3, 0], [0, 4]]])
    assert_allclose(pdist(fit_classical_mds(X, n_landmarks=10).embedding[-3:]), [3, 4, 5])


def test_landmarks_need_linear_memory():
    X = cloud(200_000, 3)
    fit_classical_mds(X[:500], metric="manhattan", n_landmarks=128)
    tracemalloc.start()
    fit_classical_mds(X, metric="manhattan", n_landmarks=128, n_jobs=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * len(X)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("n_landmarks", [None, 200])
def test_any_thread_count_gives_the_same_bits(metric, n_landmarks):
    X = cloud(1100, 300)
    one, *others = (
        fit_classical_mds(X, metric=metric, n_landmarks=n_landmarks, n_jobs=n) for n in (1, 2, 4)
    )
    for other in others:
        assert_array_equal(other.embedding, one.embedding)


def test_unknown_distances_are_refused():
    with pytest.raises(ValueError, match=r"row 0, column 2 is unknown.*metric MDS"):
        fit_classical_mds([1, np.nan, 2], metric="precomputed")


def test_a_layout_takes_any_space():
    X = np.vstack([cloud(900, 20), cloud(900, 20, seed=1) + 8])
    D = cdist(X, X)
    for data, metric in [
        (X, "euclidean"),
        (X + 1, "manhattan"),
        (csr_array(np.where(X > 1, X, 0)), "euclidean"),
        (D + np.tri(len(D), k=-1), "precomputed"),
        (csr_array(np.where(D < 4, D, 0)), "precomputed"),
    ]:
        first = lay_out(make_space(data, metric)).embedding[:, 0]
        assert abs(np.corrcoef(first, np.arange(1800) < 900)[0, 1]) > 0.9
    assert lay_out(make_space([[1.0, 2.0]])).embedding.tolist() == [[0, 0]]
    assert lay_out(make_space([[1.0, 2.0]], "manhattan")).embedding.tolist() == [[0, 0]]


@pytest.mark.parametrize("metric", ["cityblock", "cosine"])
def test_many_axes_of_a_flat_spectrum(metric):
    X = np.random.default_rng(0).random((420, 40))
    centering = np.eye(420) - 1 / 420
    inner = -0.5 * centering @ squareform(pdist(X, metric)) ** 2 @ centering
    values, vectors = np.linalg.eigh(inner)
    found = fit_classical_mds(X, 12, metric=metric)
    assert_allclose(found.eigenvalues, values[:-13:-1])
    assert_allclose(
        abs(found.embedding), abs(vectors[:, :-13:-1]) * values[:-13:-1] ** 0.5, 0, 1e-8
    )
    assert found.non_euclidean == pytest.approx(-values[0] / values[-1])


def test_whole_matrices_that_cannot_fit_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "available_memory", lambda: 10**8)
    X = np.random.default_rng(0).random((2500, 3))
    with pytest.raises(ValueError, match="lower n_components"):
        fit_classical_mds(X, 100, metric="manhattan")
    with pytest.raises(ValueError, match="lower n_components"):
        fit_classical_mds(X.T, 100)
    with pytest.raises(ValueError, match="convert a sample"):
        similarities_to_distances(np.eye(2500))
