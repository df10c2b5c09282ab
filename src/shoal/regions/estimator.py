"""Region discovery as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from shoal.engine.arrays import Indexes
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.regions.fit import DEFAULT_BETA, fit_regions
from shoal.regions.interest import InterestName


class RegionDiscovery(BaseEstimator):  # type: ignore[misc]
    """Find contiguous regions of any shape in which a value is unusual.

    A region's reward is its interest times its size to the power `beta`, and the search raises
    the sum of the rewards.

    Parameters
    ----------
    interest : str or callable
        "high", "low" or "variance" for one number a row, "purity" for one class a row, and
        "correlation" for two numbers a row. A function takes an array of a region's values and
        returns a number, 0 or less for no interest.
    beta : float
        Above 1. The higher, the larger and fewer the regions.
    threshold : float or "auto"
        What the measure of a named interest must exceed. "auto" is about one standard error of a
        cell above the usual.
    method : "mosaic" or "clever"
        Merge neighboring cells, or first search for representatives, which is slower and coarser.
    alpha : float
        The highest p-value to report. 1 keeps every region.
    n_permutations : int
        How often the search is repeated on shuffled values.
    max_cells : int, optional
        The most cells at the finest scale. By default 8,192 for "mosaic" and 512 for "clever", or
        256 and 64 with a function.
    metric : str or callable
        Any of shoal's metrics. "geographic" takes latitude and longitude in degrees.
    metric_params : dict, optional
        Keywords for the metric.
    random_state : int, RandomState or Generator, optional
        Seeds the cells, the search and the shuffles.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    labels_ : each row's region, numbered by falling reward, or -1.
    regions_ : for each region its `size`, `reward`, `p_value`, `summary` and `outline`.
    fitness_ : the sum of the rewards.
    threshold_ : the threshold in those rewards.
    """

    def __init__(
        self,
        interest: InterestName = "high",
        *,
        beta: float = DEFAULT_BETA,
        threshold: float | Literal["auto"] = "auto",
        method: str = "mosaic",
        alpha: float = 0.05,
        n_permutations: int = 199,
        max_cells: int | None = None,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        random_state: RandomSource = None,
        n_jobs: int | None = None,
    ) -> None:
        self.interest = interest
        self.beta = beta
        self.threshold = threshold
        self.method = method
        self.alpha = alpha
        self.n_permutations = n_permutations
        self.max_cells = max_cells
        self.metric = metric
        self.metric_params = metric_params
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Find the regions of the coordinates X in which the values `y` are unusual."""
        self._result = fit_regions(X, y, **self.get_params(deep=False))
        remember_features(self, X)
        self.labels_ = self._result.labels.copy()
        self.regions_ = list(self._result.regions)
        self.fitness_ = self._result.fitness
        self.threshold_ = self._result.threshold
        return self

    def fit_predict(self, X: Any, y: Any) -> Indexes:
        """Fit to the coordinates X and the values `y`, and give `labels_`."""
        return self.fit(X, y).labels_

    def predict(self, X: Any) -> Indexes:
        """The region of each new point's nearest row, or -1 if that is out of reach."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self._result.predict(X)

    def to_geojson(self) -> dict[str, Any]:
        """The regions' outlines and figures, ready for `json.dump`."""
        check_is_fitted(self)
        return self._result.to_geojson()

    def __sklearn_tags__(self) -> Any:
        tags = with_metric_tags(super().__sklearn_tags__(), self.metric)
        tags.input_tags.sparse, tags.target_tags.required = False, True
        return tags
