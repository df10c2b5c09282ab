import numpy as np
import pytest
from matplotlib.figure import Figure

from shoal.plot.region_map import regions
from shoal.regions.estimator import RegionDiscovery


def draw(X, values, **settings):
    model = RegionDiscovery(random_state=0, n_permutations=19, **settings).fit(X, values)
    ax = regions(X, model, values, ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    return ax


@pytest.mark.parametrize("metric", ["geographic", "haversine"])
def test_a_region_across_longitude_180_is_drawn_without_the_cut(metric):
    places = np.random.default_rng(0).uniform((-30, 160), (-10, 200), (400, 2))
    is_hot = np.abs(places[:, 1] - 180) < 6
    ax = draw(places if metric == "geographic" else np.radians(places), is_hot * 1.0, metric=metric)
    assert ax.get_title("left").startswith("1 region with")
    assert 150 < ax.get_xlim()[0] < ax.get_xlim()[1] < 210
    xs = [line.get_xdata() for line in ax.lines]
    assert {True, False} == {np.nanmean(x) > 180 for x in xs if 170 < np.nanmean(x) < 190}
    assert not any(((x[1:] == 180) & (x[:-1] == 180)).any() for x in xs)


def test_class_names_stay_text():
    points = np.random.default_rng(0).random((300, 2))
    ax = draw(points, np.where(points[:, 0] < 0.3, r"$\oak$", "_elm"), interest="purity")
    assert r"100% \$\oak\$" in ax.get_legend().get_texts()[0].get_text()


def test_no_region_still_gives_a_map():
    ax = draw(np.ones((5, 2)), np.ones(5))
    assert ax.get_title("left") == "No region in 5 points"
