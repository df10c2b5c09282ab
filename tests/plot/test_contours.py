import numpy as np
import pytest
from sklearn.datasets import make_blobs

from shoal.density.denclue.estimator import DENCLUE
from shoal.density.denclue.fit import fit_denclue
from shoal.density.grid.fit import fit_grid
from shoal.plot.cell_counts import cell_weights
from shoal.plot.contours import density_contours


def test_the_line_is_at_the_noise_density(ax):
    X, _ = make_blobs(400, random_state=1)
    model = DENCLUE().fit(X)
    density_contours(model, X, names=["$a$", "b"], ax=ax)
    (outline,) = ax.collections[-1].get_paths()
    logs = model.score_samples(outline.vertices)
    assert np.allclose(logs, np.log(model.noise_density_), atol=0.02)
    assert np.array_equal(
        ax.lines[-1 - model.n_clusters_ - (model.labels_ < 0).any()].get_xydata(), model.attractors_
    )
    assert ax.get_xlabel() == r"\$a\$"


@pytest.mark.parametrize(
    "X",
    [make_blobs(200, 1, random_state=0)[0], make_blobs(200, 5, random_state=0)[0], np.ones((4, 2))],
)
def test_every_row_is_drawn_in_any_number_of_columns(ax, X):
    density_contours(fit_denclue(X), X, ax=ax)
    assert sum(len(line.get_xdata()) for line in ax.lines if line.get_marker() == "o") == len(X)


def test_other_models_and_other_rows_are_refused(ax):
    X = np.eye(3)
    with pytest.raises(ValueError, match="fitted DENCLUE"):
        density_contours(DENCLUE(), X, ax=ax)
    with pytest.raises(ValueError, match="fitted rows"):
        density_contours(fit_denclue(X), X[:2], ax=ax)
    with pytest.raises(ValueError, match="fitted GridClustering"):
        cell_weights(fit_denclue(X), ax=ax)


def test_cells_are_split_at_the_threshold(ax):
    cell_weights(fit_grid([[0], [0], [0], [5], [5], [9]], 1, min_samples=2), ax=ax)
    assert [patch.get_data().values.tolist() for patch in ax.patches] == [[3, 2], [1]]
