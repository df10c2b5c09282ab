import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist

from shoal import plot
from shoal.density.eps import suggest_eps


def test_the_curve_and_the_suggested_eps_are_drawn(ax):
    X = np.random.default_rng(0).normal(size=(200, 2))
    assert plot.k_distances(X, 4, metric="manhattan", ax=ax) is ax
    curve, line = ax.lines
    assert_allclose(curve.get_ydata(), np.sort(np.sort(cdist(X, X, "cityblock"))[:, 3]))
    assert line.get_ydata()[0] == suggest_eps(X, 4, metric="manhattan")


def test_a_long_curve_is_thinned_but_keeps_its_ends(ax):
    plot.k_distance_curve(np.arange(10**6), 5, ax=ax)
    heights = ax.lines[0].get_ydata()
    assert len(heights) < 5000
    assert (heights[0], heights[-1]) == (0, 10**6 - 1)


@pytest.mark.parametrize(
    ("distances", "scale", "share"),
    [
        ([0, 1, 2, 3], "linear", "75.0%"),
        ([0, 1, 1e6, np.inf], "log", "50.0%"),
        ([0], "linear", "100.0%"),
    ],
)
def test_the_axis_suits_the_tail(ax, distances, scale, share):
    plot.k_distance_curve(distances, 5, eps=2, unit="km", ax=ax)
    assert ax.get_yscale() == scale
    assert ax.texts[0].get_text() == f"eps = 2 km: {share} of points are core"
