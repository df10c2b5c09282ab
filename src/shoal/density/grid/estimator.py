"""Grid clustering as a scikit-learn estimator."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from shoal.density.grid.coordinates import SpaceName
from shoal.density.grid.fit import GridResult, fit_grid
from shoal.density.placing_estimator import PlacingEstimator


class GridClustering(PlacingEstimator):
    """Cut space into equal cubes, and connect the dense ones that touch. For up to 10 columns.

    Parameters
    ----------
    cell_size : float or "auto"
        The side of a cell.
    min_samples : float or "auto"
        The points, or total weight, that make a cell dense. Points in other cells are noise.
    adjacency : "corner" or "face"
        Whether cells that share only an edge or a corner touch.
    metric : "euclidean" or "geographic"
        "geographic" takes latitude and longitude in degrees, with `cell_size` in km.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first row, or -1 for noise.
    n_clusters_ : the number of clusters.
    cell_size_, min_samples_ : the values used.
    origin_, cells_ : a dense cell's lowest corner is `origin_ + cells_[i] * cell_size_`.
    cell_weights_, cell_labels_ : each dense cell's points, or their weight, and its cluster.
    """

    def __init__(
        self,
        cell_size: float | Literal["auto"] = "auto",
        *,
        min_samples: float | Literal["auto"] = "auto",
        adjacency: Literal["corner", "face"] = "corner",
        metric: SpaceName = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.cell_size = cell_size
        self.min_samples = min_samples
        self.adjacency = adjacency
        self.metric = metric
        self.n_jobs = n_jobs

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> GridResult:
        result = fit_grid(
            X,
            self.cell_size,
            min_samples=self.min_samples,
            adjacency=self.adjacency,
            metric=self.metric,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
        )
        self.cell_size_, self.min_samples_ = result.cell_size, result.min_samples
        self.origin_, self.cells_ = result.origin, result.cells
        self.cell_weights_, self.cell_labels_ = result.cell_weights, result.cell_labels
        return result
