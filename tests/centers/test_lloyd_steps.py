"""Each step of the loop against its definition, on input full of ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array

from shoal.centers.kmeans import fit_kmeans
from shoal.centers.means import line
from shoal.centers.means.forms import as_table, make_points
from shoal.centers.means.medians import Medians
from shoal.centers.means.result import CentersResult
from shoal.centers.means.sums import Means
from tests.cases import tied_points
from tests.reference.kmeans import costs_at, line_optimum, refit

pytestmark = pytest.mark.twin
FORMS = pytest.mark.parametrize("form", ["dense", "dense missing", "sparse", "sparse missing"])
POWERS = pytest.mark.parametrize("power", [1, 2])


def make(rng, n, form, power, weights=None):
    X = tied_points(rng, n, int(rng.choice([1, 2, 3, 8, 13, 20, 40])))
    if "sparse" in form:
        X = X * (rng.random(X.shape) < rng.uniform(0.3, 1, X.shape[1]) ** 0.5)
    if "missing" in form:
        X = np.where(rng.random(X.shape) < 0.2, np.nan, X)
    table = as_table(csr_array(X) if "sparse" in form else X, True)
    return X, make_points(table, ["manhattan", "euclidean"][power - 1], weights, True)


def new_fitter(points, k):
    return (Medians if points.absolute else Means)(points, k)


@FORMS
@POWERS
@pytest.mark.parametrize("seed", range(12))
def test_bounds_never_hide_a_nearer_center(form, power, seed):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(2100, 2600) if seed % 4 else rng.integers(1, 200)), rng.integers(1, 40)
    X, points = make(rng, n, form, power)
    centers = points.as_centers(rng.integers(n, size=k))
    assignment, fitter = points.assignment(), new_fitter(points, k)
    for step in range(10):
        fitter.follow(assignment, assignment.assign(centers))
        assert_array_equal(assignment.row_labels(), costs_at(X, centers, power).argmin(axis=1))
        fitter.refit(centers)
        if step == 4:
            centers[0] = points.as_centers(rng.integers(n, size=1))
        if step == 5:
            assignment.force(np.array([n // 2]), np.array([0]))
            fitter.follow(assignment, 1)
        if step == 7:
            sources = rng.permutation([*range(1, k), -1, -1])
            assignment.renumber(sources, k)
            fitter.renumber(sources)
            centers = centers[sources]
            centers[sources < 0] = points.as_centers(rng.integers(n, size=2))


@FORMS
@POWERS
@pytest.mark.parametrize("seed", range(10))
def test_centers_and_costs_match_their_definitions(form, power, seed):
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(2, 150)), int(rng.integers(1, 9))
    weights = np.append(rng.integers(0, 4, n - 1), 1.0) if seed % 2 else None
    X, points = make(rng, n, form, power, weights)
    assignment, fitter = points.assignment(), new_fitter(points, k)
    for _ in range(2):
        fitter.renumber(np.arange(k))
        centers = points.as_centers(rng.integers(n, size=k))
        fitter.follow(assignment, assignment.assign(centers))
        labels = assignment.row_labels()
        start = centers.copy()
        assert fitter.refit(centers) == pytest.approx(np.square(centers - start).sum())
        assert_allclose(centers, refit(X, labels, start, power, weights), rtol=1e-14, atol=1e-14)
        costs = costs_at(X, centers, power)
        assert_allclose(points.all_costs(centers), costs, rtol=1e-10)
        assert_allclose(points.costs(centers, labels), costs[np.arange(n), labels], rtol=1e-10)


@pytest.mark.parametrize("seed", range(40))
def test_one_column_is_solved_optimally(seed, monkeypatch):
    monkeypatch.setattr(line, "_PIECE", 16)
    rng = np.random.default_rng(seed)
    values = tied_points(rng, int(rng.integers(2, 40)), 1)[:, 0].astype(float)
    if seed % 3 == 0:
        values += 1e10 * rng.integers(3, size=len(values))
    copies = rng.integers(1, 3, len(values))
    k = int(rng.integers(1, len(set(values)) + 1))
    optimum = pytest.approx(line_optimum(values.repeat(copies), k), rel=1e-7, abs=1e-9)
    assert fit_kmeans(values[:, None], k, sample_weight=copies).inertia == optimum
    assert fit_kmeans(values.repeat(copies)[:, None], k).inertia == optimum


@pytest.mark.parametrize("piece", [16, 4096])
@pytest.mark.parametrize("seed", range(12))
def test_a_longer_column_with_gaps_and_idle_rows(piece, seed, monkeypatch):
    monkeypatch.setattr(line, "_PIECE", piece)
    rng = np.random.default_rng(seed)
    n, k = int(rng.integers(60, 130)), int(rng.integers(2, 14))
    values = (
        np.arange(n) * 1.0 if seed < 3 else rng.standard_t(1, n) + 1e6 * rng.integers(2, size=n)
    )
    values[rng.integers(n, size=seed % 3)] = np.nan
    counts = np.append(rng.random(n - 1) < 0.9, True) if seed % 2 else np.ones(n, bool)
    X, weights = values[:, None], counts if seed % 2 else None
    result = fit_kmeans(X, k, sample_weight=weights, allow_missing=True)
    assert result.inertia == pytest.approx(line_optimum(values[counts & (values == values)], k))
    assert_array_equal(result.labels, costs_at(X, result.centers, 2).argmin(axis=1))


@POWERS
@pytest.mark.parametrize("seed", range(12))
def test_a_few_rows_are_placed_as_in_a_batch(power, seed):
    rng = np.random.default_rng(seed)
    X, centers = np.split(rng.integers(4, size=(160, 90)) / (10 if seed % 2 else 1), [60])
    X[rng.integers(60), 3] = np.nan
    result = CentersResult(X[:0], centers, 0, 0, ["manhattan", "euclidean"][power - 1], True)
    parts = np.split(X, 20)
    assert_array_equal(np.concatenate([result.predict(part) for part in parts]), result.predict(X))
    assert sum(map(result.cost, parts)) == pytest.approx(costs_at(X, centers, power).min(1).sum())


@POWERS
@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize("width", [30, 9000])
def test_sparse_cells_may_come_in_any_order(power, repeats, width):
    rng = np.random.default_rng(0)
    columns = np.array([rng.choice(width, 12, replace=False) for _ in range(60)])
    columns[7, 5] = columns[7, 0] if repeats else columns[7, 5]
    X = csr_array((rng.random(720), columns.flatten(), np.arange(61) * 12), (60, width))
    centers = X.toarray()[5:10] + 1e-5
    result = CentersResult(X[:0], centers, 0, 0, ["manhattan", "euclidean"][power - 1])
    costs = costs_at(X.toarray(), centers, power)
    assert_array_equal(result.predict(X), costs.argmin(axis=1))
    assert_allclose(result.transform(X) ** power, costs, rtol=1e-10)
    assert result.cost(X) == pytest.approx(costs.min(axis=1).sum())
    assert_array_equal(X.indices, columns.ravel())


@POWERS
@pytest.mark.parametrize("stray", [0, np.nan, 1e30])
@pytest.mark.parametrize("seed", range(20))
def test_new_rows_are_placed_as_defined(power, stray, seed):
    rng = np.random.default_rng(seed)
    n, k, d = rng.integers(1, 300), rng.integers(1, 40), rng.choice([1, 2, 7, 8, 13, 24, 101])
    X = tied_points(rng, int(n), int(d)) * 1.0
    centers = X[rng.integers(n, size=k)].astype(float)
    X[rng.integers(n), rng.integers(d)] += stray
    result = CentersResult(X[:0], centers, 0, 0, ["manhattan", "euclidean"][power - 1], True)
    costs = costs_at(X, centers, power)
    assert_array_equal(result.predict(X), costs.argmin(axis=1))
    assert result.cost(X) == pytest.approx(costs.min(axis=1).sum())
    assert_allclose(result.transform(X) ** power, costs, rtol=1e-10)
    assert_array_equal(result.transform(X, in_float32=True), result.transform(X).astype(np.float32))
