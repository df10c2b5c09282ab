"""k-means and k-medians as scikit-learn estimators."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    ClassNamePrefixFeaturesOutMixin,
    TransformerMixin,
)

from shoal.centers.kmeans import fit_kmeans
from shoal.centers.kmedians import fit_kmedians
from shoal.centers.means.result import CentersResult
from shoal.engine.arrays import Integers, Reals
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.checks import as_numbers, is_sparse
from shoal.geometry.clusterer import Clusterer
from shoal.geometry.features import check_features, remember_features
from shoal.geometry.options import as_flag, as_verbosity, check_choice

_SHARED = ("n_clusters", "init", "n_init", "refine", "max_iter", "tol", "random_state", "n_jobs")


class _Centers(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):  # type: ignore[misc]
    def _fit(self, function: Callable[..., CentersResult], X: Any, **options: Any) -> Self:
        table = _table(X)
        result = function(table, **{name: getattr(self, name) for name in _SHARED}, **options)
        remember_features(self, X)
        self._result = result
        self.cluster_centers_ = result.centers.astype(_dtype(table))
        self.labels_ = result.labels
        self.inertia_ = result.inertia
        self.n_iter_ = result.n_iter
        self.n_clusters_ = self._n_features_out = result.n_clusters
        self.costs_by_k_ = result.costs_by_k
        return self

    def predict(self, X: Any) -> Integers:
        """Each row's nearest center, the lowest on a tie."""
        with threads(self.n_jobs):
            return self._model(X).predict(X)

    def transform(self, X: Any) -> Reals:
        """Each row's distance to every center."""
        with threads(self.n_jobs):
            model, table = self._model(X), _table(X)
            return model.transform(table, in_float32=table.dtype == np.float32)

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """The inertia of X at the fitted centers, negated."""
        with threads(self.n_jobs):
            return -self._model(X).cost(X, sample_weight)

    def _model(self, X: Any) -> CentersResult:
        """The result, whose centers keep all their digits, unless the user has set others."""
        check_features(self, X)
        shown = np.asarray(self.cluster_centers_)
        if shown.dtype == np.float32 and np.array_equal(
            shown, self._result.centers.astype(np.float32)
        ):
            return self._result
        return replace(self._result, centers=shown)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


class KMeans(_Centers):
    """Find the centers of least squared distance to their rows.

    Parameters
    ----------
    n_clusters : int or "auto"
        "auto" takes the number with the best silhouette.
    init : "k-means++", "random", array or callable
        How to start. From an array of centers the result is exactly Lloyd's. A callable is
        given `(X, n_clusters, random_state=)`.
    n_init : int or "auto"
        The number of starts, of which the best is kept. "auto" is 1, or 10 for a random or
        callable `init` with `refine=False`.
    max_iter : int
        The most rounds in one run of Lloyd's loop.
    tol : float
        Stop once the centers' squared moves sum to this share of the columns' mean variance.
    random_state : int, RandomState or Generator, optional
    refine : bool
        Unless `init` is an array, go on to relocate centers, and solve one column optimally.
    metric : "euclidean", "cosine" or "geographic"
        The last two keep centers on the sphere. "geographic" takes degrees and measures in km.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.
    verbose, copy_x, algorithm
        Accepted for scikit-learn's sake. They change nothing.

    Attributes
    ----------
    cluster_centers_ : one row for each cluster.
    labels_ : each row's nearest center.
    inertia_ : the weighted sum of squared distances to them; for "cosine", of cosine distances.
    n_iter_ : the rounds of the last run of Lloyd's loop.
    n_clusters_ : the number of centers.
    costs_by_k_ : for "auto", the `ks` tried with their `costs` and `silhouettes`; else None.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        init: Any = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: RandomSource = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        refine: bool = True,
        metric: str = "euclidean",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.refine = refine
        self.metric = metric
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w rows."""
        check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
        as_flag(self.copy_x, "copy_x")
        as_verbosity(self.verbose)
        return self._fit(fit_kmeans, X, metric=self.metric, sample_weight=sample_weight)


class KMedians(_Centers):
    """Find the centers of least Manhattan distance to their rows, which outliers barely move.

    The parameters and attributes are those of `shoal.KMeans`. Centers are medians column by
    column, `inertia_` sums the Manhattan distances, and by default the loop runs until no center
    moves.
    """

    def __init__(
        self,
        n_clusters: int | Literal["auto"] = 8,
        *,
        init: Any = "k-means++",
        n_init: int | Literal["auto"] = "auto",
        max_iter: int = 300,
        tol: float = 0.0,
        random_state: RandomSource = None,
        refine: bool = True,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state
        self.refine = refine
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of X. A row of weight w counts as w rows."""
        return self._fit(fit_kmedians, X, sample_weight=sample_weight)


def _table(X: Any) -> Any:
    return X if is_sparse(X) else as_numbers(X)


def _dtype(table: Any) -> Any:
    return np.float32 if table.dtype == np.float32 else np.float64
