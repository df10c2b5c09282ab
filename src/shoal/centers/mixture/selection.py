"""The rule behind `n_components="auto"`: the least BIC.

A component that has shrunk onto a few rows, or onto one value of a coarse column, has a likelihood
that only `reg_covar` bounds, and would win every time. So before it is judged it is widened to what
the data can support. Fits without such a component are judged by their plain BIC.
"""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from shoal.centers.choose_k import MOST_CLUSTERS
from shoal.centers.mixture.em import Fitter, Run
from shoal.centers.mixture.factors import CollapseError, precision_factors
from shoal.centers.mixture.model import Mixture
from shoal.engine.arrays import Floats
from shoal.engine.progress import report
from shoal.geometry.copies import first_copies

# BIC can level off before it falls, so the search goes at least this far.
_LEAST_REACH = 20
_FEW_VALUES = 4
# On a grid, a Gaussian narrower than this many steps has densities that sum to well over 1.
_NARROWEST = 0.6


def choose_components(fit: Callable[[int], Run], fitter: Fitter) -> tuple[Run, dict[int, float]]:
    """The best fit, and the criterion of each number of components that was tried."""
    present = fitter.points[fitter.weights > 0]
    most = min(MOST_CLUSTERS, len(np.unique(first_copies(present))))
    floors = np.array([_NARROWEST * _step_of(column) for column in present.T]) ** 2
    best = fit(1)
    criteria = {1: _criterion(best.mixture, fitter, floors)}

    def attempt(k: int) -> None:
        nonlocal best
        report("choosing k", len(criteria), len(criteria) + 1)
        try:
            run = fit(k)
            criteria[k] = _criterion(run.mixture, fitter, floors)
        except CollapseError:
            criteria[k] = math.inf
            return
        if criteria[k] < criteria[best.mixture.n_components]:
            best = run

    k = 1
    while k < min(most, max(_LEAST_REACH, 2 * best.mixture.n_components)):
        attempt(k := min(most, k + 1 + k // 12))
    while untried := {max(1, (k := best.mixture.n_components) - 1), min(most, k + 1)} - {*criteria}:
        attempt(min(untried))
    return best, dict(sorted(criteria.items()))


def _step_of(column: Floats) -> float:
    gaps = np.diff(np.unique(column).astype(float))
    # A few values at uneven distances are piles, not a grid.
    if not gaps.size or (gaps.size < _FEW_VALUES and gaps.max() > 1.01 * gaps.min()):
        return 0.0
    return float(np.quantile(gaps, 0.1, method="lower"))


def _criterion(mixture: Mixture, fitter: Fitter, floors: Floats) -> float:
    total = len(fitter.points) if fitter.given_weights is None else fitter.given_weights.sum()
    covariances = _widened(mixture, fitter, floors, mixture.weights * total)
    factors = precision_factors(covariances, mixture.covariance_type)
    judged = replace(mixture, covariances=covariances, precisions_cholesky=factors)
    mean = (judged.evaluate(fitter.points)[1] * fitter.weights).mean()
    return judged.penalized(mean * total, math.log(max(total, len(fitter.points))))


def _widened(mixture: Mixture, fitter: Fitter, floors: Floats, counts: Floats) -> Floats:
    kind, covariances, d = mixture.covariance_type, mixture.covariances.copy(), len(floors)
    # The variance that each column has left once the earlier ones are known.
    factors = mixture.precisions_cholesky
    left = (factors.diagonal(axis1=-2, axis2=-1) if mixture.has_matrices else factors) ** -2.0
    missing = np.maximum((floors.mean() if kind == "spherical" else floors) - left, 0)
    covariances += np.eye(d) * missing[..., None] if mixture.has_matrices else missing
    if kind != "tied" and mixture.n_components > 1:
        too_few = counts < (d + 1.5 if kind == "full" else 2.5)
        covariances[too_few] = fitter.covariances_of(fitter.whole)[0]
    return covariances
