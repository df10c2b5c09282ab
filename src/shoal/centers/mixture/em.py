"""The rounds of expectation-maximization.

Dempster, Laird and Rubin (1977), "Maximum likelihood from incomplete data via the EM algorithm".
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from shoal.centers.mixture.densities import DIAGONAL, Gaussians, padded
from shoal.centers.mixture.factors import precision_factors
from shoal.centers.mixture.model import GRAIN_WORK, Mixture, with_padding
from shoal.centers.mixture.moments import take_moments
from shoal.centers.mixture.sums import TILE, Sums, Sweep, add_rows, space_needed
from shoal.engine.arrays import Floats, Indexes, Integers, Reals, aligned_empty
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.geometry.formulas import as_rows

# A variance may be the difference of terms up to this many times its size. Beyond, sum again.
_MOST_CANCELLATION = 1e4
_MOST_SLOTS, _SLOT_CELLS, _MOST_BLOCK_WORK = 64, 2**22, 2**31
# Rounds after which rows are put in order of their labels, so that strips are alike.
_SORTING_ROUNDS = (0, 3, 10, 30)
_NO_GAUSSIANS = Gaussians(
    DIAGONAL, np.empty(0), np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0, 0)), np.empty(0), 0.0
)


class Moments(NamedTuple):
    counts: Floats
    means: Floats
    spreads: Floats  # Covariance matrices, or only variances, by component


class Run(NamedTuple):
    mixture: Mixture
    lower_bounds: list[float]
    converged: bool


class Fitter:
    """The data and settings that all rounds share."""

    def __init__(
        self, points: Reals, weights: Floats | None, covariance_type: str, reg_covar: float
    ) -> None:
        self.points, self.covariance_type, self.reg_covar = points, covariance_type, reg_covar
        self.given_weights = weights
        self.weights = np.ones(len(points)) if weights is None else _of_mean_one(weights)
        self._order = np.arange(len(points))
        self._labels, self._log_densities = np.zeros(len(points), np.intp), np.zeros(len(points))

    def run(self, mixture: Mixture, tol: float, max_iter: int, bound: float = -math.inf) -> Run:
        """Improve a mixture until the mean log likelihood changes by less than `tol`."""
        bounds: list[float] = []
        for done in range(max_iter):
            report("fitting the mixture", done, max_iter)
            mixture = self._mixture_of(self._moments(mixture.gaussians, mixture.means))
            bounds.append(float((self._log_densities * self.weights).sum()) / len(self.weights))
            if abs(bounds[-1] - bound) < tol:
                return Run(mixture, bounds, True)
            bound = bounds[-1]
            if done in _SORTING_ROUNDS:
                self._sort_rows(mixture.n_components)
        return Run(mixture, bounds, False)

    def moments_of_groups(self, labels: Integers, centers: Floats) -> Moments:
        self._labels[:] = labels
        self._sort_rows(len(centers))
        return self._moments(_NO_GAUSSIANS, centers)

    def _mixture_of(self, moments: Moments) -> Mixture:
        covariances = self.covariances_of(moments)
        factors = precision_factors(covariances, self.covariance_type)
        weights = moments.counts / moments.counts.sum()
        return Mixture(self.covariance_type, weights, moments.means, covariances, factors)

    def covariances_of(self, moments: Moments) -> Floats:
        spreads: Floats = moments.spreads
        if self.covariance_type == "tied" and len(spreads) > 1:
            spreads = np.average(spreads, axis=0, weights=moments.counts)
        elif self.covariance_type == "tied":
            spreads = spreads[0]
        elif self.covariance_type == "spherical":
            spreads = spreads.mean(axis=1)
        if self.covariance_type in ("full", "tied"):
            return spreads + self.reg_covar * np.eye(spreads.shape[-1])
        return spreads + self.reg_covar

    @cached_property
    def whole(self) -> Moments:
        """The moments of all the points as one group."""
        return self.moments_with(self.weights)

    def moments_with(self, weights: Floats) -> Moments:
        """The moments of all the points as one group, under other weights."""
        group = Fitter(self.points, weights, self.covariance_type, self.reg_covar)
        pivot = self.points[[weights.argmax()]].astype(float)
        return group._settled(_NO_GAUSSIANS, pivot, self.covariance_type in ("full", "tied"))

    def _sort_rows(self, n_components: int) -> None:
        # NumPy sorts narrow integers in linear time.
        self._order = self._labels.astype(np.min_scalar_type(n_components)).argsort(kind="stable")

    def _moments(self, gaussians: Gaussians, pivots: Floats) -> Moments:
        if self.covariance_type != "tied":
            return self._settled(gaussians, pivots, self.covariance_type == "full")
        # The scatter within components is the whole scatter less that between them.
        (counts, means, _), _ = self._sweep(gaussians, pivots, False)
        total, gaps = self.whole.spreads, means - self.whole.means
        within = total - np.einsum("ci,cj->ij", gaps * (counts / counts.sum())[:, None], gaps)
        within = (within + within.swapaxes(1, 2)) / 2
        if (within[0].diagonal() >= self._least_trusted_variances).all():
            return Moments(counts, means, within)
        return self._settled(gaussians, means, True)

    @cached_property
    def _least_trusted_variances(self) -> Floats:
        # The rounding of the means themselves is an error in the gaps.
        variances = self.whole.spreads[0].diagonal()
        terms: Floats = variances + np.abs(self.whole.means[0]) * np.sqrt(variances)
        return terms / _MOST_CANCELLATION - self.reg_covar

    def _settled(self, gaussians: Gaussians, pivots: Floats, with_products: bool) -> Moments:
        moments, is_precise = self._sweep(gaussians, pivots, with_products)
        return moments if is_precise else self._sweep(gaussians, moments.means, with_products)[0]

    def _sweep(
        self, gaussians: Gaussians, pivots: Floats, with_products: bool
    ) -> tuple[Moments, bool]:
        """The moments, and whether the pivots were near enough to the means to trust them."""
        (k, d), padded_pivots = pivots.shape, with_padding(pivots)
        shape = (k, d, d) if with_products else (k, d, 1)
        counts, means, spreads = np.empty(k), np.empty((k, d)), np.empty(shape)
        sums = self._sum(gaussians, padded_pivots, with_products)
        cancellation = take_moments(*sums, padded_pivots, self.reg_covar, counts, means, spreads)
        if math.isnan(cancellation):
            raise ValueError("The squared distances in X overflow: scale the columns down")
        moments = Moments(counts, means, spreads if with_products else spreads[..., 0])
        return moments, cancellation <= _MOST_CANCELLATION

    def _sum(self, gaussians: Gaussians, pivots: Floats, with_products: bool) -> Sums:
        """Blocks and slots depend on the sizes alone, so threads change no bit."""
        n, (k, d) = len(self.points), pivots.shape
        side = d if with_products else 0
        tile_work = TILE * (k * (side * side + 8 * d + 40) + 200)
        n_tiles = -(-n // TILE)
        n_slots = min(_MOST_SLOTS, max(2, _SLOT_CELLS // (k * (side * side + d))))
        # Rows must outnumber columns well for a block to be worth a slot of matrices.
        fewest = max(2 * GRAIN_WORK // tile_work, min(side // 4, -(-n_tiles // 2)), 1)
        block = TILE * min(max(fewest, -(-n_tiles // n_slots)), _MOST_BLOCK_WORK // tile_work + 1)
        n_slots = min(n_slots, -(-n // block))
        gaps, squares = np.zeros((2, n_slots, k, d))
        sums = Sums(np.zeros((n_slots, k)), gaps, squares, np.zeros((n_slots, k, side, side)))
        sweep = Sweep(as_rows(self.points), self.weights, pivots, self._labels, self._log_densities)

        def task(first: int, last: int, rows: Indexes) -> None:
            space = aligned_empty(space_needed(k, d), np.float64)
            for slot in range(first, last):
                add_rows(rows[slot * block :][:block], sweep, gaussians, space, sums, slot)

        for start in range(0, n, n_slots * block):
            parallel(task, n_slots, self._order[start:], grain=1 if n * tile_work > 2**31 else 4)
        return sums


def _of_mean_one(weights: Floats) -> Floats:
    shrunk: Floats = weights / weights.max()
    return shrunk / float(shrunk.mean())


def bytes_needed(n_components: int, n_columns: int, covariance_type: str) -> int:
    side = padded(n_columns) if covariance_type in ("full", "tied") else 1
    return 8 * 8 * n_components * padded(n_columns) * side
