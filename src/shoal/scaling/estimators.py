"""The scaling methods as scikit-learn estimators."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from shoal.engine.arrays import Floats
from shoal.engine.memory import require_memory
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.features import check_features, remember_features, with_metric_tags
from shoal.geometry.metric import MetricName
from shoal.geometry.options import as_flag, as_verbosity
from shoal.scaling.classical import ClassicalResult, fit_classical_mds
from shoal.scaling.mds import MDSResult, fit_mds
from shoal.scaling.source import map_rows, read_source


class _Scaling(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    metric: Any
    metric_params: Mapping[str, Any] | None
    n_jobs: int | None

    def _keep(self, X: Any, result: MDSResult | ClassicalResult, metric: MetricName) -> None:
        remember_features(self, X)
        self._input = X, metric, self.metric_params
        self.result_ = result
        self.embedding_ = result.embedding.copy()
        self._n_features_out = result.embedding.shape[1]

    def transform(self, X: Any) -> Floats:
        """Place new points. If distances are given, X holds theirs to all the fitted points."""
        check_features(self, X)
        with threads(self.n_jobs):
            return self.result_.transform(X)

    @property
    def dissimilarity_matrix_(self) -> Floats:
        """Computed from the fitted input on each use, since fitting needs no such matrix."""
        source = read_source(*self._input, None)
        size, columns = source.size, np.arange(source.size)
        require_memory(8 * size**2, f"The matrix of {size:,} points", "measure a sample of them")
        return map_rows(lambda rows: source.tile(rows, columns), (size, size), size, source.metric)


class MDS(_Scaling):
    """Place points so that their distances are kept as well as possible.

    Parameters
    ----------
    n_components : int
        The number of dimensions.
    metric_mds : bool
        False keeps only the order of the distances: ordinal, or non-metric, scaling.
    loss : "raw" or "sammon"
        Sammon's loss divides each squared error by its distance, and so favors the short ones.
    n_init : int or "auto"
        The number of starts. "auto" is 16 for up to 377 points, and falls to 4 above 707.
    init : "classical_mds" or "random"
        Where the starts begin. All but the first classical one open with annealing.
    max_iter : int
        The most steps of descent from one start.
    verbose : int
        Print the stress when done. For reports on the way, use `shoal.progress`.
    eps : float
        Stop once a step lowers the stress by less than this share of it.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.
    random_state : int, RandomState or Generator, optional
        Seeds the annealing. Unless `init` is "random", None is the same as 0.
    metric : str or callable
        As for `shoal.DBSCAN`. With "precomputed", X is a square, condensed or sparse matrix of
        distances, in which NaN or an absent entry is unknown.
    metric_params : dict, optional
        Keywords for the metric.
    normalized_stress : bool or "auto"
        Whether `stress_` is the root of the raw stress over the sum of the map's squared
        distances. "auto" means so for ordinal scaling only.
    dissimilarity : str, optional
        scikit-learn's former name for `metric`.

    Attributes
    ----------
    embedding_ : the coordinates, one row for each point.
    stress_ : the raw stress or Sammon's error, unless it is normalized.
    stress1_ : Kruskal's stress-1, the usual measure of fit, which does not depend on the unit.
    stress_shares_ : each point's share of the loss. They sum to 1.
    n_iter_ : the steps of descent from the best start.
    dissimilarity_matrix_ : the distances between the fitted points.
    result_ : all of this as an `MDSResult`.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric_mds: bool = True,
        loss: Literal["raw", "sammon"] = "raw",
        n_init: int | Literal["auto"] = "auto",
        init: Literal["classical_mds", "random"] = "classical_mds",
        max_iter: int = 300,
        verbose: int = 0,
        eps: float = 1e-6,
        n_jobs: int | None = None,
        random_state: RandomSource = None,
        metric: MetricName | bool = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        normalized_stress: bool | Literal["auto"] = "auto",
        dissimilarity: str | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric_mds = metric_mds
        self.loss = loss
        self.n_init = n_init
        self.init = init
        self.max_iter = max_iter
        self.verbose = verbose
        self.eps = eps
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.metric = metric
        self.metric_params = metric_params
        self.normalized_stress = normalized_stress
        self.dissimilarity = dissimilarity

    def fit(
        self,
        X: Any,
        y: object = None,
        init: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Self:
        """Map the rows of X. `init` is a map to descend from. `weights` is a square or condensed
        matrix with a weight for each pair, where 0 leaves the pair out."""
        is_metric, verbosity = self._check_choices(), as_verbosity(self.verbose)
        result = fit_mds(
            X,
            self.n_components,
            loss=self.loss if is_metric else "ordinal",
            metric=self._metric,
            metric_params=self.metric_params,
            weights=weights,
            init=self.init if init is None else init,
            n_init=self.n_init,
            max_iter=self.max_iter,
            eps=self.eps,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._keep(X, result, self._metric)
        normalize = not is_metric if self.normalized_stress == "auto" else self.normalized_stress
        plain = result.stress if self.loss == "sammon" else result.raw_stress
        self.stress_ = result.normalized_stress if normalize else plain
        self.stress1_ = result.stress1
        self.stress_shares_ = result.stress_shares
        self.n_iter_ = result.n_iter
        if verbosity:
            print(f"{result} after {result.n_iter} steps, the best of {result.n_starts} starts")
        return self

    def fit_transform(
        self,
        X: Any,
        y: object = None,
        init: ArrayLike | None = None,
        weights: ArrayLike | None = None,
    ) -> Floats:
        """Fit, and give `embedding_`. `init` and `weights` are as for `fit`."""
        return self.fit(X, init=init, weights=weights).embedding_

    @property
    def _metric(self) -> Any:
        # Before version 1.8, scikit-learn's `metric` was what `metric_mds` is now.
        if self.dissimilarity not in (None, "deprecated"):
            return self.dissimilarity
        return "euclidean" if isinstance(self.metric, bool) else self.metric

    def _check_choices(self) -> bool:
        """Whether the scaling is metric."""
        if not isinstance(self.metric, bool) and self.metric not in ("euclidean", self._metric):
            raise ValueError("dissimilarity is the former name of metric: give only one of them")
        switch = self.metric if isinstance(self.metric, bool) else self.metric_mds
        is_metric = as_flag(switch, "metric_mds")
        as_flag(self.normalized_stress, "normalized_stress", "auto")
        if self.loss not in ("raw", "sammon") or (self.loss == "sammon" and not is_metric):
            raise ValueError(
                f'loss must be "raw" or, for metric scaling, "sammon"; got {self.loss!r}. '
                "For ordinal scaling, pass metric_mds=False alone"
            )
        return is_metric

    def __sklearn_tags__(self) -> Any:
        tags = with_metric_tags(super().__sklearn_tags__(), self._metric)
        tags.input_tags.allow_nan |= self._metric == "precomputed"
        return tags


class ClassicalMDS(_Scaling):
    """Place points by the leading eigenvectors of their doubly centered squared distances.

    Parameters
    ----------
    n_components : int
        The number of dimensions.
    metric, metric_params, n_jobs
        As for `shoal.MDS`, but no distance that is needed may be unknown.
    n_landmarks : int, optional
        Approximate: scale this many points exactly, and place all by their distances to those.
        Memory is then linear in the number of points.
    random_state : int, RandomState or Generator, optional
        Chooses the landmarks.

    Attributes
    ----------
    embedding_ : the coordinates, one row for each point.
    eigenvalues_ : the leading eigenvalues. An axis whose eigenvalue is not positive is all zeros.
    non_euclidean_ : the size of the most negative eigenvalue over the largest: 0 if the distances
        are Euclidean in some number of dimensions. With landmarks, it describes only them.
    landmarks_ : the rows of the landmarks, or None if the result is exact.
    dissimilarity_matrix_ : the distances between the fitted points.
    result_ : all of this as a `ClassicalResult`.
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        metric: MetricName = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        n_landmarks: int | None = None,
        random_state: RandomSource = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.metric = metric
        self.metric_params = metric_params
        self.n_landmarks = n_landmarks
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None) -> Self:
        """Map the rows of X."""
        result = fit_classical_mds(
            X,
            self.n_components,
            metric=self.metric,
            metric_params=self.metric_params,
            n_landmarks=self.n_landmarks,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
        )
        self._keep(X, result, self.metric)
        self.eigenvalues_ = result.eigenvalues
        self.non_euclidean_ = result.non_euclidean
        self.landmarks_ = result.landmarks
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """Fit, and give `embedding_`."""
        return self.fit(X).embedding_

    def __sklearn_tags__(self) -> Any:
        tags = with_metric_tags(super().__sklearn_tags__(), self.metric)
        tags.input_tags.sparse &= self.metric != "precomputed"
        return tags
