"""Fits a Gaussian mixture: checks the input, and keeps the best of some runs of EM."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from numpy.typing import ArrayLike

from shoal.centers.counts import as_count
from shoal.centers.mixture.em import Fitter, Run, bytes_needed
from shoal.centers.mixture.model import COVARIANCE_TYPES, Mixture
from shoal.centers.mixture.selection import choose_components
from shoal.centers.mixture.starts import INIT_PARAMS, Given, as_given, starting_mixture
from shoal.engine.arrays import Indexes
from shoal.engine.memory import require_memory
from shoal.engine.randomness import RandomSource, as_generator
from shoal.engine.threads import threads
from shoal.geometry.checks import as_integer, as_points, as_positive, as_weights
from shoal.geometry.options import check_choice


@dataclass(frozen=True, eq=False, repr=False)
class MixtureResult(Mixture):
    labels: Indexes
    converged: bool
    lower_bounds: tuple[float, ...]  # The mean log likelihood at the start of each round
    bics: dict[int, float] | None  # By number of components, if that was chosen

    @property
    def n_iter(self) -> int:
        return len(self.lower_bounds)

    @property
    def lower_bound(self) -> float:
        return self.lower_bounds[-1] if self.lower_bounds else -math.inf

    def __repr__(self) -> str:
        return (
            f"MixtureResult({len(self.labels):,} points, {self.n_components} "
            f"{self.covariance_type} components, mean log likelihood {self.lower_bound:g}"
            f"{'' if self.converged else ', not converged'})"
        )


def fit_mixture(
    X: Any,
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
    resume: tuple[Mixture, float] | None = None,
    sample_weight: ArrayLike | None = None,
    random_state: RandomSource = None,
    n_jobs: int | None = None,
    on_run: Callable[[Run], object] | None = None,
) -> MixtureResult:
    """Fit a mixture to the rows of X. `shoal.GaussianMixture` describes the parameters.

    `resume` is an earlier mixture and its lower bound, to go on from instead of any other start.
    `on_run` is called with each finished run of EM.
    """
    check_choice(covariance_type, "covariance_type", COVARIANCE_TYPES)
    check_choice(init_params, "init_params", INIT_PARAMS)
    tol = as_positive(tol, "tol", allow_zero=True, allow_infinite=True)
    reg_covar = as_positive(reg_covar, "reg_covar", allow_zero=True)
    max_iter, n_init = as_integer(max_iter, "max_iter", 0), as_integer(n_init, "n_init")
    rng, points = as_generator(random_state), as_points(X, min_rows=2)
    (n, d), starts = points.shape, (weights_init, means_init, precisions_init)
    weights = as_weights(sample_weight, n)
    count = as_count(n_components, "n_components", n)
    k, is_auto = count or 1, count is None
    if is_auto and any(start is not None for start in starts):
        raise ValueError('n_components="auto" takes no weights_init, means_init or precisions_init')
    given, bound = as_given(*starts, covariance_type, k, d), -math.inf
    if resume is not None:
        mixture, bound = resume
        k = mixture.n_components if is_auto else k
        if (mixture.covariance_type, mixture.means.shape) != (covariance_type, (k, d)):
            raise ValueError("A warm start needs the same components, covariance type and columns")
        spread = mixture.covariances, mixture.precisions_cholesky
        given, is_auto = Given(mixture.weights, mixture.means, spread), False
    fitter = Fitter(points, weights, covariance_type, reg_covar)

    def best_run(k: int) -> Run:
        job = f"Fitting {k} {covariance_type} covariances of {d:,} columns"
        require_memory(bytes_needed(k, d, covariance_type), job, 'use covariance_type="diag"')
        best = None
        for start in range(n_init if any(part is None for part in given) else 1):
            mixture = starting_mixture(fitter, k, init_params, given, rng, is_first=start == 0)
            run = fitter.run(mixture, tol, max_iter, bound)
            if on_run is not None:
                on_run(run)
            if best is None or run.lower_bounds[-1:] > best.lower_bounds[-1:]:
                best = run
        assert best is not None
        return best

    with threads(n_jobs):
        run, bics = choose_components(best_run, fitter) if is_auto else (best_run(k), None)
        found = run.mixture
        labels = found.evaluate(points)[0]
    parameters = found.weights, found.means, found.covariances, found.precisions_cholesky
    return MixtureResult(
        covariance_type, *parameters, labels, run.converged, tuple(run.lower_bounds), bics
    )
