import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import same_color
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist

from shoal import plot
from shoal.plot.style import NOISE
from shoal.plot.views import view_of


def drawn(ax):
    return np.concatenate([line.get_xydata() for line in ax.lines])


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("n_columns", [1, 2, 3, 40])
@pytest.mark.parametrize("n_rows", [1, 2, 200])
@pytest.mark.parametrize("spread", [0, 1])
def test_every_point_is_drawn(ax, n_rows, n_columns, spread):
    X = np.random.default_rng(0).random((n_rows, n_columns)) * spread
    assert plot.clusters(X, np.arange(n_rows) % 3 - 1, ax=ax) is ax
    assert drawn(ax).shape == (n_rows, 2)
    assert np.isfinite(drawn(ax)).all()


def test_noise_is_gray_and_the_legend_counts_rows(ax):
    plot.clusters([[0, 0], [1, 1], [2, 2], [3, 3]], [5, -1, 7, 7], ax=ax)
    assert legend(ax) == ["7  (2)", "5  (1)", "noise  (1)"]
    (gray,) = (line for line in ax.lines if same_color(line.get_color(), NOISE))
    assert_array_equal(gray.get_xydata(), [[1, 1]])


def test_point_types_keep_their_order(ax):
    plot.clusters(np.eye(4), ["border", "noise", "border", "core"], ax=ax)
    assert legend(ax) == ["core  (1)", "border  (2)", "noise  (1)"]


def test_neighbors_among_hundreds_of_clusters_differ_in_color(ax):
    X = np.random.default_rng(0).permutation(np.indices((20, 20)).reshape(2, -1).T)
    plot.clusters(X, np.arange(400), ax=ax)
    assert min(pdist(line.get_xydata()).min() for line in ax.lines) > 1.5
    assert legend(ax)[-1] == "388 more  (388)"


def test_a_plane_in_many_columns_keeps_its_distances(ax):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 2)) @ rng.normal(size=(2, 9)) + 100
    plot.clusters(X, np.zeros(50, dtype=int), ax=ax)
    assert_allclose(pdist(drawn(ax)), pdist(X))


def test_a_map_does_not_split_at_the_date_line(ax):
    plot.clusters([[60, 179], [61, -179]], [0, 0], geographic=True, ax=ax)
    assert_array_equal(drawn(ax), [[179, 60], [181, 61]])
    assert ax.xaxis.get_major_formatter()(181, 0) == "179°W"
    assert ax.get_aspect() == pytest.approx(2, rel=0.02)


def test_remote_noise_is_counted_instead_of_shrinking_the_view(ax):
    X = np.vstack([np.random.default_rng(0).random((99, 2)), [1e9, 0]])
    plot.clusters(X, [0] * 99 + [-1], ax=ax)
    assert ax.get_xlim()[1] < 2
    assert legend(ax)[-1] == "1 far outside the view"


def test_users_text_stays_text(ax):
    frame = pd.DataFrame({r"$\nonsense$": [0, 1], "a\x1bb": [0, 1]})
    plot.clusters(frame, ["_a", "$^$"], ax=ax)
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"\$\nonsense\$", "a b")
    assert legend(ax) == [r"\$^\$  (1)", "_a  (1)"]


def test_without_axes_pyplot_gets_a_new_figure():
    plt.switch_backend("agg")
    ax = plot.clusters([[0, 0], [1, 1]], [0, 0])
    assert ax.figure is plt.gcf()
    plt.close(ax.figure)


def test_bad_input_is_refused(ax):
    with pytest.raises(ValueError, match="one label for each of 2 rows"):
        plot.clusters([[0, 0], [1, 1]], [0], ax=ax)
    with pytest.raises(ValueError, match="NaN"):
        plot.clusters([[0, np.nan]], [0], ax=ax)
    with pytest.raises(ValueError, match="latitude"):
        plot.clusters([[120, 30]], [0], geographic=True, ax=ax)


@pytest.mark.parametrize("shape", [(60, 30), (60, 300), (3, 300)])
def test_the_plane_is_that_of_the_singular_vectors(shape):
    X = np.random.default_rng(0).normal(size=shape) + 1e6
    left, strengths, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    view = view_of(X, [], np.zeros(len(X), np.intp))
    np.testing.assert_allclose(abs(view.xy), abs(left * strengths)[:, :2], atol=1e-5)
    assert f"({strengths[0] ** 2 / (strengths**2).sum():.0%} of" in view.x_label
