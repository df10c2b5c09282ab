import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from shoal.cocluster.estimator import CoClustering
from shoal.plot.heat_map import blocks


def texts(axis):
    return [label.get_text() for label in axis.get_ticklabels()]


def test_reorders_a_frame_with_its_names_and_borders(ax):
    frame = pd.DataFrame(
        [[9, 0, 8], [0, 7, 1], [8, np.nan, 9]], ["a", "$b^{$", "c"], ["x", "y", "z"]
    )
    assert blocks(frame, CoClustering(2, 2, random_state=0).fit(frame), ax=ax) is ax
    assert_array_equal(ax.images[0].get_array().filled(np.nan), frame.iloc[[0, 2, 1], [0, 2, 1]])
    assert (texts(ax.yaxis), texts(ax.xaxis)) == (["a", "c", r"\$b^{\$"], ["x", "z", "y"])
    across, down = (lines.get_segments() for lines in ax.collections)
    assert (across[0].tolist(), down[0].tolist()) == ([[0, 2], [3, 2]], [[2, 0], [2, 3]])


def test_a_large_sparse_matrix_is_averaged_within_its_blocks(ax):
    size = 100_000
    labels = (np.arange(size) % 10 < 3).astype(int)
    labels[0] = -1
    X = sparse.diags_array(labels.clip(0).astype(float))
    blocks(X, labels, labels, column_names=[f"c{j}" for j in range(size)], ax=ax)
    image = ax.images[0].get_array()
    assert not image[:1050].any()
    assert image[1050:, 1050:].any(axis=1).all()
    assert texts(ax.yaxis) == ["0 (70,000)", "1 (29,999)", "none (1)"]
    assert texts(ax.xaxis)[1] == "1 (29,999): c1, c2, c10"


def test_diagonal_puts_columns_under_their_rows(ax):
    blocks(np.eye(3)[[2, 0, 1]], [0, 1, 2], [0, 1, 2], diagonal=True, ax=ax)
    assert_allclose(ax.images[0].get_array(), np.eye(3))
    assert texts(ax.xaxis) == ["2", "0", "1"]


def test_a_constant_matrix(ax):
    assert "1 \N{MULTIPLICATION SIGN} 1" in blocks(
        np.ones((2, 2)), [0, 0], [0, 0], ax=ax
    ).get_title("left")


@pytest.mark.parametrize(
    ("arguments", "names", "message"),
    [
        ((CoClustering(),), None, "fitted CoClustering"),
        (([0, 1, 0], [0, 1]), None, "2 rows, but"),
        (([0, 1], [0.5, 1]), None, "column labels must be integers"),
        (([0, 1], [0, 1]), ["a"], "row_names has 1"),
    ],
)
def test_bad_input(ax, arguments, names, message):
    with pytest.raises(ValueError, match=message):
        blocks(np.eye(2), *arguments, row_names=names, ax=ax)
