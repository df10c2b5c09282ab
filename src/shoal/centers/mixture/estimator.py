"""The Gaussian mixture as a scikit-learn estimator."""

import warnings
from copy import deepcopy
from typing import Any, Literal, Self
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from shoal.centers.mixture.em import Run
from shoal.centers.mixture.factors import precision_factors
from shoal.centers.mixture.fit import fit_mixture
from shoal.centers.mixture.model import Mixture, spread_shape
from shoal.centers.mixture.starts import as_shaped
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.randomness import RandomSource
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_points
from shoal.geometry.features import check_features, remember_features
from shoal.geometry.options import as_flag, as_verbosity

# Each estimator's mixture as last used. Laying out large matrices takes longer than a few rows.
_LAST_USED: WeakKeyDictionary[Any, Mixture] = WeakKeyDictionary()


class GaussianMixture(DensityMixin, BaseEstimator):  # type: ignore[misc]
    """Model the rows as draws from several Gaussians, fitted by expectation-maximization.

    Parameters
    ----------
    n_components : int or "auto"
        The number of Gaussians. "auto" chooses it by BIC.
    covariance_type : "full", "tied", "diag" or "spherical"
        A matrix for each component, one matrix for all, a variance for each component and column,
        or one variance for each component.
    tol : float
        Stop once a round changes the mean log likelihood by less than this.
    reg_covar : float
        Added to every variance, so that a component can shrink onto one point and stay defined.
    max_iter : int
        The most rounds in a run.
    n_init : int
        The number of runs. The one with the highest likelihood is kept.
    init_params : "kmeans", "k-means++", "random" or "random_from_data"
        Start from k-means' clusters, from its seeds, from random shares, or from random rows.
    weights_init, means_init, precisions_init : array, optional
        Starting values that take the place of those from `init_params`.
    random_state : int, RandomState or Generator, optional
        The seed of the starts and of `sample`.
    warm_start : bool
        Go on from the last fit.
    verbose, verbose_interval : int
        If verbose, print each run's outcome; from 2 up, also every `verbose_interval`-th round.
    n_jobs : int, optional
        The number of threads. By default, all the cores that the process may use.

    Attributes
    ----------
    weights_, means_, covariances_ : the components.
    precisions_, precisions_cholesky_ : the inverse covariances, and their upper triangular factors.
    converged_, n_iter_ : whether the best run met `tol`, and its number of rounds.
    lower_bounds_, lower_bound_ : the mean log likelihood at the start of each round, and the last.
    n_components_ : the number of components.
    bics_ : after "auto", the criterion of each number of components tried. Otherwise None.
    """

    def __init__(
        self,
        n_components: int | Literal["auto"] = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float = 1e-6,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: ArrayLike | None = None,
        means_init: ArrayLike | None = None,
        precisions_init: ArrayLike | None = None,
        random_state: RandomSource = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the mixture to the rows of X. A row of weight w counts as w points."""
        self.fit_predict(X, sample_weight=sample_weight)
        return self

    def fit_predict(
        self, X: Any, y: object = None, sample_weight: ArrayLike | None = None
    ) -> Indexes:
        """Fit, and give each row's most probable component."""
        as_integer(self.verbose_interval, "verbose_interval")
        resume = None
        if as_flag(self.warm_start, "warm_start") and hasattr(self, "converged_"):
            resume = deepcopy(self._mixture()), self.lower_bound_
        result = fit_mixture(
            X,
            self.n_components,
            covariance_type=self.covariance_type,
            tol=self.tol,
            reg_covar=self.reg_covar,
            max_iter=self.max_iter,
            n_init=self.n_init,
            init_params=self.init_params,
            weights_init=self.weights_init,
            means_init=self.means_init,
            precisions_init=self.precisions_init,
            resume=resume,
            sample_weight=sample_weight,
            random_state=self.random_state,
            n_jobs=self.n_jobs,
            on_run=self._describe if as_verbosity(self.verbose) else None,
        )
        remember_features(self, X)
        self.weights_, self.means_ = result.weights, result.means
        self.covariances_, self.precisions_ = result.covariances, result.precisions
        self.precisions_cholesky_ = result.precisions_cholesky
        self.converged_, self.n_iter_ = result.converged, result.n_iter
        self.lower_bound_: float = result.lower_bound
        self.lower_bounds_ = list(result.lower_bounds)
        self.n_components_, self.bics_ = result.n_components, result.bics
        if result.n_iter and not result.converged:
            warnings.warn(
                f"The best run did not converge in {result.n_iter} rounds: raise max_iter or tol",
                ConvergenceWarning,
                stacklevel=2,
            )
        return result.labels

    def predict(self, X: Any) -> Indexes:
        """Each row's most probable component."""
        with threads(self.n_jobs):
            return self._mixture_for(X).predict(X)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each component, given each row."""
        with threads(self.n_jobs):
            return self._mixture_for(X).predict_proba(X)

    def score_samples(self, X: Any) -> Floats:
        """The log of the density at each row."""
        with threads(self.n_jobs):
            return self._mixture_for(X).score_samples(X)

    def score(self, X: Any, y: object = None) -> float:
        """The mean log density of the rows."""
        return float(self.score_samples(X).mean())

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        with threads(self.n_jobs):
            return self._mixture_for(X).bic(X)

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        with threads(self.n_jobs):
            return self._mixture_for(X).aic(X)

    def sample(self, n_samples: int = 1) -> tuple[Floats, Indexes]:
        """`n_samples` random points, grouped by component, and the component of each."""
        check_is_fitted(self)
        return self._mixture().sample(n_samples, self.random_state)

    def _mixture_for(self, X: Any) -> Mixture:
        check_features(self, X)
        last = _LAST_USED.get(self)
        if (
            last is None
            or last.covariance_type != self.covariance_type
            or not all(
                np.array_equal(getattr(self, f"{name}_", ()), getattr(last, name))
                for name in ("weights", "means", "precisions_cholesky")
            )
        ):
            last = _LAST_USED[self] = deepcopy(self._mixture())
        return last

    def _mixture(self) -> Mixture:
        """Built anew from the attributes, since users set them by hand to make or edit a model."""
        kind, means = self.covariance_type, as_points(self.means_, "means_").astype(float)
        shape = spread_shape(kind, *means.shape)
        covariances, factors = self.covariances_, getattr(self, "precisions_cholesky_", None)
        if factors is not None:
            factors = as_shaped(factors, "precisions_cholesky_", shape)
        # Hand-made factors are often lower triangular, and the kernels read only the upper.
        if factors is None or (kind in ("full", "tied") and np.tril(factors, -1).any()):
            factors = precision_factors(as_shaped(covariances, "covariances_", shape), kind)
        weights = as_shaped(self.weights_, "weights_", means.shape[:1])
        return Mixture(kind, weights, means, covariances, factors)

    def _describe(self, run: Run) -> None:
        bounds, step = run.lower_bounds, self.verbose_interval
        for done in range(step, len(bounds) + 1 if self.verbose > 1 else 0, step):
            print(f"  Round {done}: mean log likelihood {bounds[done - 1]:.5f}")
        outcome = "converged" if run.converged else "did not converge"
        print(f"{run.mixture.n_components} components {outcome} in {len(bounds)} rounds")
