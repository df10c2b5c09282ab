"""A Gaussian mixture's parameters, and what it says about any points."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from shoal.centers.mixture import densities
from shoal.centers.mixture.densities import LANES, Gaussians, padded
from shoal.engine.arrays import Floats, Indexes, Reals, aligned_empty, frozen
from shoal.engine.blas import serial_blas
from shoal.engine.memory import require_memory
from shoal.engine.pool import parallel
from shoal.engine.randomness import RandomSource, as_generator
from shoal.geometry.checks import as_integer, as_numbers, as_queries
from shoal.geometry.formulas import as_rows

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
# A share under exp(-72) = 5e-32 changes no sum. Shares that users see go on to 1e-307.
_NEGLIGIBLE, _UNDERFLOW = 72.0, 708.0
_FORMS = {"full": densities.FULL, "tied": densities.TIED}
# Multiplications that take about 0.1 ms.
GRAIN_WORK = 2**21


@dataclass(frozen=True, eq=False)
class Mixture:
    """The arrays have the shapes of scikit-learn's attributes of the same names."""

    covariance_type: str
    weights: Floats
    means: Floats
    covariances: Floats
    precisions_cholesky: Floats

    @property
    def n_components(self) -> int:
        return len(self.weights)

    @property
    def has_matrices(self) -> bool:
        return self.covariance_type in ("full", "tied")

    @property
    def n_parameters(self) -> int:
        k, d = self.means.shape
        triangle = d * (d + 1) // 2
        spreads = {"full": k * triangle, "tied": triangle, "diag": k * d, "spherical": k}
        return int(k - 1 + k * d + spreads[self.covariance_type])

    @property
    def work_per_row(self) -> int:
        """About how many multiplications a row takes."""
        k, d = self.means.shape
        matrices = {"full": k, "tied": 1}.get(self.covariance_type, 0)
        return int(matrices * d * d // 2 + k * (4 * d + 30) + 200)

    @cached_property
    def precisions(self) -> Floats:
        factors = self.precisions_cholesky
        if not self.has_matrices:
            return factors**2
        with serial_blas():
            return factors @ factors.swapaxes(-1, -2)

    def predict(self, X: Any) -> Indexes:
        """Each row's most probable component; the lowest on a tie."""
        return self.evaluate(self._checked(X))[0]

    def score_samples(self, X: Any) -> Floats:
        """The log of the density at each row."""
        return self.evaluate(self._checked(X))[1]

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each component, given each row."""
        return self.evaluate(self._checked(X), with_probabilities=True)[2]

    def bic(self, X: Any) -> float:
        """The Bayesian information criterion. Lower is better."""
        scores = self.score_samples(X)
        return self.penalized(scores.sum(), math.log(len(scores)))

    def aic(self, X: Any) -> float:
        """Akaike's information criterion. Lower is better."""
        return self.penalized(self.score_samples(X).sum(), 2)

    def penalized(self, log_likelihood: float, cost_per_parameter: float) -> float:
        return float(cost_per_parameter * self.n_parameters - 2 * log_likelihood)

    def sample(
        self, n_samples: int = 1, random_state: RandomSource = None
    ) -> tuple[Floats, Indexes]:
        """Random points, grouped by component, and the component of each."""
        n_samples, (k, d) = as_integer(n_samples, "n_samples"), self.means.shape
        require_memory(16 * n_samples * (d + 1), "The sample", "ask for fewer points")
        rng = as_generator(random_state)
        counts = rng.multinomial(n_samples, self.weights / self.weights.sum())
        points = rng.standard_normal((n_samples, d))
        with serial_blas():
            for component, part in enumerate(np.split(points, counts.cumsum()[:-1])):
                factor = self.precisions_cholesky
                factor = factor if self.covariance_type == "tied" else factor[component]
                gaps = part @ np.linalg.inv(factor) if self.has_matrices else part / factor
                part[:] = self.means[component] + gaps
        return points, np.repeat(np.arange(k), counts)

    def evaluate(
        self, points: Reals, with_probabilities: bool = False
    ) -> tuple[Indexes, Floats, Floats]:
        """The labels, log densities and, if asked for, probabilities of checked points."""
        n, (k, d) = len(points), self.means.shape
        if with_probabilities:
            require_memory(8 * n * k, "predict_proba", "pass the rows in batches")
        results = np.empty(n, np.intp), np.empty(n), np.empty((n * with_probabilities, k))
        gaussians = self.gaussians
        if with_probabilities:
            gaussians = gaussians._replace(negligible=_UNDERFLOW)

        def task(first: int, last: int) -> None:
            space = aligned_empty((2 * padded(d) + k) * LANES, np.float64)
            densities.score_strips(first, last, as_rows(points), gaussians, space, *results)

        grain = GRAIN_WORK // (self.work_per_row * LANES) + 1
        parallel(task, -(-n // LANES), grain=grain, stage="scoring")
        return results

    @cached_property
    def gaussians(self) -> Gaussians:
        (k, d), factors = self.means.shape, self.precisions_cholesky
        form = _FORMS.get(self.covariance_type, densities.DIAGONAL)
        side, span = padded(d) * self.has_matrices, padded(d)
        if self.has_matrices:
            factors = factors.reshape(-1, d, d).swapaxes(1, 2)
        else:
            factors = factors.reshape(k, 1, -1)
        gaussians = Gaussians(
            form,
            np.empty(k),
            np.zeros((k, span)),
            np.zeros((k, span)),
            np.zeros((len(factors) * self.has_matrices, side, side)),
            np.zeros(span * (form == densities.TIED)),
            _NEGLIGIBLE,
        )
        weights, means = frozen(self.weights, np.float64), frozen(self.means, np.float64)
        densities.lay_out(weights, means, frozen(factors, np.float64), gaussians)
        return gaussians

    def _checked(self, X: Any) -> Reals:
        points: Reals = as_queries(as_numbers(X), self.means.shape[1])
        return points


def spread_shape(covariance_type: str, k: int, d: int) -> tuple[int, ...]:
    """The shape of the covariances or precisions of k components in d columns."""
    return {"full": (k, d, d), "tied": (d, d), "diag": (k, d), "spherical": (k,)}[covariance_type]


def with_padding(rows: Floats) -> Floats:
    wider = np.zeros((len(rows), padded(rows.shape[1])))
    wider[:, : rows.shape[1]] = rows
    return wider
