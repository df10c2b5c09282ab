"""DENCLUE as a scikit-learn estimator."""

from typing import Any, Literal

from numpy.typing import ArrayLike

from shoal.density.denclue.fit import DENCLUEResult, fit_denclue
from shoal.density.grid.coordinates import SpaceName
from shoal.density.placing_estimator import PlacingEstimator
from shoal.engine.arrays import Floats
from shoal.engine.threads import threads
from shoal.geometry.features import check_features


class DENCLUE(PlacingEstimator):
    """Cluster points by the hills of a Gaussian kernel density that they climb.

    Parameters
    ----------
    bandwidth : float or "auto"
        The kernel's standard deviation.
    noise_density : float or "auto"
        Points whose attractor has a lower density are noise. The density integrates to 1.
    join : bool
        Whether attractors share a cluster when a path between them stays at or above
        `noise_density`, which gives any shape. False gives one cluster for each attractor.
    metric : "euclidean" or "geographic"
        "geographic" takes latitude and longitude in degrees, with `bandwidth` in km.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's cluster, numbered by first row, or -1 for noise.
    n_clusters_ : the number of clusters.
    density_ : the density at each row.
    attractors_ : the clusters' local maxima, highest first.
    attractor_densities_, attractor_labels_ : the density at each, and its cluster.
    bandwidth_, noise_density_ : the values used.
    """

    def __init__(
        self,
        bandwidth: float | Literal["auto"] = "auto",
        *,
        noise_density: float | Literal["auto"] = "auto",
        join: bool = True,
        metric: SpaceName = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.noise_density = noise_density
        self.join = join
        self.metric = metric
        self.n_jobs = n_jobs

    def _fit(self, X: Any, sample_weight: ArrayLike | None) -> DENCLUEResult:
        result = fit_denclue(
            X,
            self.bandwidth,
            noise_density=self.noise_density,
            join=self.join,
            metric=self.metric,
            sample_weight=sample_weight,
            n_jobs=self.n_jobs,
        )
        self.density_, self.attractors_ = result.density, result.attractors
        self.attractor_densities_ = result.attractor_densities
        self.attractor_labels_ = result.attractor_labels
        self.bandwidth_, self.noise_density_ = result.bandwidth, result.noise_density
        return result

    def score_samples(self, X: Any) -> Floats:
        """The logarithm of the density at new points."""
        check_features(self, X)
        with threads(self.n_jobs):
            scores: Floats = self._result.score_samples(X)
        return scores
