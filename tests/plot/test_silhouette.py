import numpy as np
import pytest
from matplotlib.colors import to_hex

from shoal.plot.bands import silhouette, silhouette_bands
from shoal.plot.style import NOISE

X, LABELS = [[0], [1], [10], [11], [12], [-40], [50]], [4, 4, 7, 7, 7, -1, -1]


def names(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


def test_bands_hold_the_sorted_scores_with_noise_last(ax):
    silhouette_bands([0.2, 0.8, 0.5, -0.5, 0.9, -0.9, -0.3], LABELS, ax=ax)
    (bands,) = ax.collections
    assert names(ax) == ["7 (3): 0.30", "4 (2): 0.50", "noise (2): -0.60"]
    assert bands.get_paths()[0].vertices[1:7:2, 0].tolist() == [0.9, 0.5, -0.5]
    assert to_hex(bands.get_facecolor()[-1]) == NOISE
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(0.1)
    assert ax.get_xlim()[0] < -0.9


def test_excluded_noise_is_named_in_the_title(ax):
    silhouette(X, LABELS, noise="exclude", metric="manhattan", ax=ax)
    assert len(names(ax)) == 2
    assert "28.6% as noise" in ax.get_title("left")


def test_many_rows_and_clusters_stay_light_and_legible(ax):
    rng = np.random.default_rng(0)
    silhouette_bands(rng.random(100_000), rng.integers(-1, 300, 100_000), ax=ax)
    assert len(names(ax)) <= 33
    assert sum(len(path.vertices) for path in ax.collections[0].get_paths()) < 10_000


def test_names_stay_text(ax):
    silhouette(X[:4], [r"$\bad$"] * 2 + ["b"] * 2, ax=ax)
    assert names(ax)[0].startswith(r"\$\bad\$")


def test_bad_scores_are_refused(ax):
    with pytest.raises(ValueError, match="NaN at row 1"):
        silhouette_bands([0, np.nan], [0, 1], ax=ax)
    with pytest.raises(ValueError, match="one label for each"):
        silhouette_bands([0, 1], [0], ax=ax)
