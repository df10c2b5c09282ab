import numpy as np
import pytest

import shoal

GROUPS = np.random.default_rng(0).normal(size=(300, 2)) + 12 * (np.arange(300) % 3)[:, None]


def test_condensed_tree_names_the_chosen_clusters(ax):
    model = shoal.HDBSCAN(20).fit(GROUPS)
    assert shoal.plot.condensed_tree(model, ax=ax) is ax
    assert sorted(text.get_text() for text in ax.texts) == ["0", "1", "2"]
    widths = [np.ptp(path.vertices[:, 0]) for path in ax.collections[0].get_paths()]
    assert widths == pytest.approx(model.result_.tree.sizes)


def test_reachability_draws_one_bar_for_each_point(ax):
    model = shoal.OPTICS(min_samples=10, cluster_method="dbscan", eps=3).fit(GROUPS)
    shoal.plot.reachability(model, eps=3, ax=ax)
    heights = [path.vertices[:, 1].max() for path in ax.collections[0].get_paths()]
    assert heights == pytest.approx(model.reachability_[model.ordering_].clip(0, ax.get_ylim()[1]))


def test_a_long_order_is_folded_without_losing_its_walls(ax):
    X = np.concatenate([np.arange(10_000), 10_100 + np.arange(10_000)])[:, None]
    shoal.plot.reachability(shoal.fit_optics(X), ax=ax)
    heights = np.array([path.vertices[:, 1].max() for path in ax.collections[0].get_paths()])
    assert len(heights) <= 2000
    assert np.count_nonzero(heights == ax.get_ylim()[1]) == 2


def test_identical_points_can_be_drawn(ax):
    assert "0 chosen" in shoal.plot.condensed_tree(
        shoal.fit_hdbscan(np.ones((9, 2))), ax=ax
    ).get_title("left")
    ax.clear()
    assert shoal.plot.reachability(shoal.fit_optics(np.ones((9, 2))), ax=ax) is ax
