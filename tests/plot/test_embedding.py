from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

from shoal.plot.embeddings import embedding
from shoal.plot.shepard_diagram import shepard
from shoal.scaling.estimators import MDS, ClassicalMDS

X = np.random.default_rng(0).normal(size=(40, 3))
NAMES = [f"Place number {i}" for i in range(40)]


def shown_names(ax):
    ax.figure.draw_without_rendering()
    return [text for text in ax.texts if text.get_visible() and text.get_text().startswith("P")]


def test_names_neither_overlap_nor_leave_the_axes(ax):
    ax.figure.set_size_inches(10, 6)
    model = MDS(metric="precomputed").fit(pd.DataFrame(cdist(X, X), NAMES, NAMES))
    boxes = [text.get_window_extent() for text in shown_names(embedding(model, ax=ax))]
    assert len(boxes) >= 38
    assert not any(a.overlaps(b) for a, b in combinations(boxes, 2))
    assert all(ax.bbox.contains(*box.min) and ax.bbox.contains(*box.max) for box in boxes)
    assert ax.get_aspect() == 1


def test_names_without_room_are_counted(ax):
    n_shown = len(shown_names(embedding(np.zeros((40, 2)), NAMES, ax=ax)))
    assert 0 < n_shown < 40
    assert f"{n_shown} of 40 named" in [text.get_text() for text in ax.texts]


@pytest.mark.parametrize("n_axes", [1, 2, 3])
def test_any_dimension_and_any_text(ax, n_axes):
    embedding(X[:3, :n_axes], [r"P$\frac$", "P\n", 7], labels=list("aab"), ax=ax)
    assert len(shown_names(ax)) == 2
    assert ("first 2 of 3" in ax.get_title("left")) == (n_axes == 3)


@pytest.mark.parametrize("model", [MDS(), MDS(metric_mds=False), ClassicalMDS()])
def test_shepard_draws_each_pair(ax, model):
    dots, line = shepard(model.fit(X), ax=ax).lines
    assert_allclose(dots.get_xydata().T, [pdist(X), pdist(model.embedding_)])
    assert (np.diff(line.get_ydata()) >= 0).all()
    assert (line.get_label() == "monotone fit") == (getattr(model, "metric_mds", 1) is False)


def test_shepard_samples_the_pairs_of_any_map(ax):
    points = np.random.default_rng(0).normal(size=(500, 2))
    dots = shepard(pdist(points), 2 * points, ax=ax).lines[0]
    assert_allclose(dots.get_ydata(), 2 * dots.get_xdata())
    assert dots.get_label() == "a sample of 10,000 pairs"


def test_mistakes(ax):
    with pytest.raises(ValueError, match="each of 40 points"):
        embedding(X, ["a"], ax=ax)
    with pytest.raises(ValueError, match="fitted"):
        embedding(MDS(), ax=ax)
    with pytest.raises(ValueError, match="their embedding"):
        shepard(pdist(X), ax=ax)
