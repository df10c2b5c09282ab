import numpy as np
import pytest
from scipy.sparse import csr_array

from shoal.outliers.columns import odd_columns


@pytest.fixture
def table():
    """Two kinds of row, with a column in large units and a constant one."""
    X = np.random.default_rng(0).normal(size=(400, 6))
    X[200:, :4] += 30
    X[:, 4] *= 3
    X[:, 5] = 7
    return X


@pytest.mark.parametrize("form", [np.asarray, csr_array, lambda X: X + 1e9])
def test_planted_columns_are_named(table, form):
    # Row 0 takes a value that is common in the other kind.
    table[0, 2], table[1, [0, 3]], table[300, 5] = 30, [-20, 12], 8
    odd = odd_columns(form(table), [300, 0, 1])
    assert odd.columns.tolist() == [[5, -1, -1], [2, -1, -1], [0, 3, -1]]
    assert np.sign(odd.deviations).tolist() == [[1, 0, 0], [1, 0, 0], [-1, 1, 0]]
    assert odd.values[1, 0] - odd.expected[1, 0] == pytest.approx(
        30 - np.median(table[odd.neighbors[1], 2])
    )
    assert not np.isin(odd.neighbors, odd.rows).any()


def test_a_group_of_outliers_does_not_excuse_itself(table):
    table[:30, 1] = -40
    assert (odd_columns(table, table[:, 1] == -40).columns[:, 0] == 1).all()


def test_a_column_in_small_units_is_found(table):
    table[:, 2] *= 1e-6
    table[0, 2] = -1e-4
    assert odd_columns(table, [0], most=1).columns.tolist() == [[2]]


def test_longitudes_wrap_around():
    places = np.random.default_rng(0).normal(size=(100, 2)) / 10 + [0, -179.5]
    places[0] = 9, 179.99
    assert odd_columns(places, [0], metric="geographic").columns[0, 0] == 0


def test_mixed_tables_with_missing_cells(table):
    table[:, 5] = np.arange(400) // 200 * 2
    table[::9, 4] = np.nan
    table[0, 5], table[9, 1] = 1, -20
    kinds = {"kinds": ["interval"] * 5 + ["nominal"]}
    odd = odd_columns(table, [0, 9], most=1, metric="gower", metric_params=kinds)
    assert odd.columns.tolist() == [[5], [1]]
    assert (odd.expected[0, 0], odd.deviations[0, 0]) == (0, np.sqrt(20))


def test_nothing_to_name():
    assert odd_columns(np.ones((5, 2)), [3]).columns.tolist() == [[-1, -1]]
    assert odd_columns(np.eye(5), []).columns.shape == (0, 3)


def test_bad_input_is_refused():
    for rows in [5], [-1], [0.5], [True, False]:
        with pytest.raises(ValueError, match="row numbers"):
            odd_columns(np.eye(5), rows)
    with pytest.raises(ValueError, match="Every row"):
        odd_columns(np.eye(2), [0, 1])
    with pytest.raises(ValueError, match="no columns"):
        odd_columns(1 - np.eye(5), [0], metric="precomputed")
