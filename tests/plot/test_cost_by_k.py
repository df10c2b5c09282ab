import numpy as np
import pytest
from numpy.testing import assert_array_equal

from shoal.centers.kmeans import fit_kmeans
from shoal.centers.kmeans_estimators import KMedians
from shoal.plot.costs import cost_by_k

X = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([[0, 0], [30, 0], [0, 30]], 30, 0)


def test_draws_costs_silhouettes_and_the_choice(ax):
    result = fit_kmeans(X, "auto", random_state=0)
    assert cost_by_k(result, ax=ax) is ax
    costs, choice = ax.lines
    assert_array_equal(costs.get_data(), (result.costs_by_k.ks, result.costs_by_k.costs))
    assert_array_equal(ax.figure.axes[1].lines[0].get_ydata(), result.costs_by_k.silhouettes)
    assert list(choice.get_xdata()) == [3, 3]
    assert ax.get_yscale() == "log"


def test_takes_an_estimator_and_a_cost_of_zero(ax):
    cost_by_k(KMedians("auto").fit(np.ones((5, 2))), ax=ax)
    assert "k = 1" in ax.get_title("left")
    assert ax.get_yscale() == "linear"


def test_a_fixed_k_has_nothing_to_draw(ax):
    with pytest.raises(ValueError, match="auto"):
        cost_by_k(fit_kmeans(X, 3), ax=ax)
