import io

import numpy as np
import pytest
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from scipy.cluster import hierarchy

from shoal.hierarchy.agglomerative import fit_agglomerative
from shoal.hierarchy.linkage import linkage
from shoal.hierarchy.matrix import linkage_matrix
from shoal.plot.merges import dendrogram
from shoal.plot.style import INK, PALETTE

POINTS = [[0], [10], [1], [12], [3]]


def drawn(Z, **options):
    ax = dendrogram(Z, ax=Figure(figsize=(10, 6)).subplots(), **options)
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)
    return ax


def lines_of(collection):
    """The two ends of each line, and its color."""
    return [
        (ends, to_hex(color))
        for path, color in zip(collection.get_paths(), collection.get_colors(), strict=True)
        for ends in path.vertices.reshape(-1, 3, 2)[:, :2]
    ]


def texts(labels):
    return [label.get_text() for label in labels]


def test_the_layout_is_scipys():
    Z = linkage(np.random.default_rng(0).normal(size=(30, 2)), "ward")
    ax, theirs = drawn(Z), hierarchy.dendrogram(Z, no_plot=True)
    assert texts(ax.get_xticklabels()) == theirs["ivl"]
    corners = {(10 * x + 5, y) for (_, (x, y)), _ in lines_of(ax.collections[1])}
    lines = zip(theirs["icoord"], theirs["dcoord"], strict=True)
    assert corners == {(xs[at], ys[at]) for xs, ys in lines for at in (1, 2)}


@pytest.mark.parametrize("options", [{"n_clusters": 2}, {"height": 4.5}])
def test_the_cut_is_drawn_and_colored(options):
    ax = drawn(linkage(POINTS), **options)
    assert ax.lines[0].get_ydata()[0] == 4.5
    assert ax.get_title("left") == "5 points in 2 clusters"
    bars = [color for _, color in lines_of(ax.collections[0])]
    assert [bars.count(color) for color in (*PALETTE[:2], INK)] == [4, 2, 2]


def test_a_model_brings_its_cut():
    assert "3 clusters" in drawn(fit_agglomerative(POINTS, 3)).get_title("left")


def test_names_stay_text():
    ax = drawn(linkage(POINTS), names=["$\\bad{$", "b", "c", "d", "e"])
    assert r"\$\bad{\$" in texts(ax.get_yticklabels())
    with pytest.raises(ValueError, match="5 leaves, got 2"):
        drawn(linkage(POINTS), names="ab")


def test_a_million_leaves_fold():
    rows = np.arange(1, 10**6)
    ax = drawn(linkage_matrix((rows - 1) // 2, rows, rows / 1e6), n_clusters=100, max_leaves=20)
    labels = texts(ax.get_xticklabels())
    assert len(labels) == 20
    assert "(999,981)" in labels


def test_a_deep_tree_unfolded():
    ax = drawn(linkage(np.arange(5000)[:, None] ** 2), max_leaves=None)
    assert sum(stem[0, 1] == 0 for stem, _ in lines_of(ax.collections[1])) == 5000


def test_degenerate_heights():
    assert "∞" in texts(drawn([[0, 1, 1, 2], [2, 3, np.inf, 3]], n_clusters=2).get_yticklabels())
    assert not drawn(linkage(np.ones((6, 2)), "ward"), n_clusters=2).lines
    assert not drawn(linkage([[0, 0], [10, 0], [5, 9]], "centroid"), n_clusters=2).lines
