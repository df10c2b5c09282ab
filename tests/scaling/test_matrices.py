import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

from shoal.scaling.distance_check import check_distances
from shoal.scaling.similarity import similarities_to_distances
from tests.reference import scaling as naive

S = np.array([[4, 1, 2], [1, 4, np.nan], [2, np.nan, 4]])


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("subtract", 4 - S),
        ("sqrt", np.sqrt(4 - S)),
        ("inner", np.sqrt(8 - 2 * S)),
        ("log", np.log(4 / S)),
        ("reciprocal", 4 / S - 1),
    ],
)
def test_conversions(method, expected):
    assert_allclose(similarities_to_distances(S, method), expected)
    assert S[0, 0] == 4


def test_inner_products_give_the_distances():
    X = np.random.default_rng(0).normal(size=(9, 3))
    assert_allclose(similarities_to_distances(X @ X.T, "inner"), cdist(X, X))


def test_the_maximum():
    assert similarities_to_distances([0.25, 0.5, -1])[0].tolist() == [0, 0.75, 0.5]
    assert similarities_to_distances([2, 5, 3])[0].tolist() == [0, 3, 0]
    assert similarities_to_distances([2, 5, 3], maximum=7)[0].tolist() == [0, 5, 2]


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        (S, {"maximum": 1.5}, "row 0, column 2 is 2, above the maximum"),
        (S - 1, {"method": "log"}, "row 0, column 1 is 0"),
        ([[1, 3], [3, 1]], {"method": "inner"}, "too large for an inner product"),
        ([[1, np.inf], [3, 1]], {}, "not finite"),
        (S, {"method": "invert"}, "method"),
        (S, {"maximum": np.nan}, "maximum"),
    ],
)
def test_faulty_similarities(values, options, message):
    with pytest.raises(ValueError, match=message):
        similarities_to_distances(values, **options)


@pytest.mark.twin
@pytest.mark.parametrize("size", [5, 32, 33, 100])
def test_the_check_matches_the_definition(size):
    rng = np.random.default_rng(size)
    D = rng.integers(3, 9, size=(size, size)) * (1.0 - np.eye(size))
    D[0, 1] = D[1, 0] = np.nan
    check, excess = check_distances(D), naive.triangle_excess(D)
    assert check.n_breaches == np.triu((excess > 0) | (excess > 0).T).sum()
    assert check.n_asymmetric == (D > D.T).sum()
    assert check.n_unknown == 1
    row, column, via, direct, detour = check.worst_breach
    assert direct - detour == np.nanmax(excess)
    assert (direct, detour) == (D[row, column], D[row, via] + D[via, column])
    assert abs(check.worst_asymmetry.there - check.worst_asymmetry.back) == np.nanmax(D - D.T)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_rounding_on_a_line_is_no_breach(dtype):
    check = check_distances(pdist(np.random.default_rng(0).random((70, 1))).astype(dtype))
    assert check.is_metric
    assert str(check) == "The distances between 70 points form a metric."


def test_the_report_names_the_points(matrix):
    roads = check_distances(matrix("eurodist"))
    assert roads.is_symmetric
    assert not roads.is_metric
    assert "Athens to Gibraltar is 4485, but 3448 by way of Rome" in str(roads)
    morse = check_distances(matrix("morse-asymmetric"), triangles=False)
    assert (morse.is_symmetric, morse.n_nonzero_diagonal, morse.n_breaches) == (False, 36, None)


def test_invalid_cells_are_reported_not_refused():
    check = check_distances([1, -2, 0, np.inf, 1, 1])
    assert (check.n_invalid, check.first_invalid, check.n_zero) == (2, (0, 2, -2), 1)
