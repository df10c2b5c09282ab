"""From users' parameters to a clustering: starts, refinement and the choice of k."""

import warnings
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from shoal.centers.choose_k import choose_k
from shoal.centers.counts import as_count, warn_of_empty_clusters
from shoal.centers.means import forms
from shoal.centers.means.line import Line, place_values
from shoal.centers.means.lloyd import Lloyd, Solution
from shoal.centers.means.points import NO_WEIGHTS, SPHERICAL, Points
from shoal.centers.means.refinement import briefly_refined, refined
from shoal.centers.means.result import CentersResult
from shoal.centers.means.seeding import plus_plus_seeds, random_seeds
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.randomness import RandomSource, as_generator
from shoal.geometry.checks import as_integer, as_positive, as_weights, densified
from shoal.geometry.options import as_flag

_SEEDERS = {"k-means++": plus_plus_seeds, "random": random_seeds}
_SILHOUETTE_BLOCK = 256


class Search:
    """Checked input and options. `shoal.KMeans` describes them. `is_brief` refines only as far
    as is worthwhile for the start of another method."""

    def __init__(
        self,
        X: Any,
        metric: str,
        init: Any,
        n_init: object,
        refine: object,
        max_iter: object,
        tol: object,
        sample_weight: ArrayLike | None,
        allow_missing: bool,
        random_state: RandomSource,
        is_brief: bool = False,
    ) -> None:
        if isinstance(init, str) and init not in _SEEDERS:
            raise ValueError(
                f'init must be "k-means++", "random", an array or a callable, got {init!r}'
            )
        self._metric, self._init, self._allow_missing = metric, init, allow_missing
        self._is_given = not isinstance(init, str) and not callable(init)
        self._refine = as_flag(refine, "refine") and not self._is_given
        self._n_init = self._count_starts(n_init)
        self._max_iter = as_integer(max_iter, "max_iter")
        self._tol = as_positive(tol, "tol", allow_zero=True)
        self._random_state, self._refined = random_state, briefly_refined if is_brief else refined
        self._table = forms.as_raw_table(X, allow_missing)
        self._weights = as_weights(sample_weight, self._table.shape[0])

    def run(self, n_clusters: object) -> CentersResult:
        count = as_count(n_clusters, "n_clusters", self._table.shape[0])
        if count is None:
            if self._is_given:
                raise ValueError('n_clusters="auto" cannot start from an array: drop init')
            result, costs = choose_k(
                self._try, self._distances_among, self._points.n_rows, self._rng, self._weights
            )
            return replace(result, costs_by_k=costs)
        solution = self._solve(count)
        if (found := int(np.count_nonzero(solution.masses))) < count:
            cause = f"X has only {found} distinct points"
            warn_of_empty_clusters(
                f"Number of distinct clusters ({found}) found smaller than n_clusters ({count}): "
                + ("raise max_iter or lower tol" if solution.cost else cause)
            )
        return self._result(solution)

    def _count_starts(self, n_init: object) -> int:
        if (count := as_count(n_init, "n_init")) is None:
            is_blind = not self._is_given and self._init != "k-means++"
            return 10 if is_blind and not self._refine else 1
        if self._is_given and count > 1:
            message = f"init is an array, so there is one start instead of n_init={count}"
            warnings.warn(message, RuntimeWarning, stacklevel=4)
        return 1 if self._is_given else count

    @cached_property
    def _rng(self) -> np.random.Generator:
        return as_generator(self._random_state)

    @cached_property
    def _points(self) -> Points:
        return forms.make_points(self._table, self._metric, self._weights, self._allow_missing)

    @cached_property
    def _tolerance(self) -> float:
        return self._tol and self._tol * self._points.variance()

    def _try(self, count: int) -> tuple[CentersResult, Integers, float]:
        result = self._result(self._solve(count))
        return result, result.labels, result.inertia

    def _solve(self, count: int) -> Solution:
        forms.require_centers(count, n_columns := self._table.shape[1])
        is_line = self._refine and n_columns == 1 and self._metric == "euclidean"
        if is_line and (solution := self._solve_line(count)):
            return solution
        runs = (self._descend(self._start(count), self._refine) for _ in range(self._n_init))
        return min(runs, key=lambda solution: solution.cost)

    def _solve_line(self, count: int) -> Solution | None:
        """None if no cell has both a value and a weight."""
        values, weights = frozen(densified(self._table)[:, 0], np.float64), self._weights
        # Sorting shows whether the values are plain, which spares most input the survey.
        if weights is not None or not forms.is_in_range((line := Line(values, None)).spread):
            known = self._points.weighted(1.0 - np.isnan(values))
            if not known.any():
                return None
            line = Line(values, known)
        centers, masses = line.centers(count), np.zeros(count)
        labels, costs = np.empty(len(values), np.int32), np.empty(len(values))
        place_values(
            values, NO_WEIGHTS if weights is None else weights, centers, labels, costs, masses
        )
        return Solution(centers[:, None], labels, costs, float(costs.sum()), masses, 1)

    def _start(self, count: int) -> Floats:
        init = self._init
        if isinstance(init, str):
            return self._points.as_centers(_SEEDERS[init](self._points, count, self._rng))
        if callable(init):
            state = np.random.RandomState(self._rng.integers(2**32))
            init = init(forms.as_table(self._table, True), count, random_state=state)
        if np.shape(init) != (count, self._table.shape[1]):
            raise ValueError(
                f"The shape of the initial centers {np.shape(init)} does not match {count} "
                f"clusters of {self._table.shape[1]} columns"
            )
        return forms.inner_centers(init, self._metric, "init")

    def _descend(self, centers: Floats, refine: bool = False) -> Solution:
        lloyd = Lloyd(self._points, centers)
        if refine and len(centers) > 1:
            return self._refined(lloyd, self._max_iter, self._tolerance, self._rng)
        lloyd.settle(self._max_iter, self._tolerance)
        return lloyd.solution()

    def _result(self, solution: Solution) -> CentersResult:
        metric, cost = self._metric, solution.cost
        if metric in SPHERICAL:
            costs = self._points.costs(solution.centers, solution.labels)
            cost = forms.inertia(costs, self._points.weights, metric)
        centers = forms.outer_centers(solution.centers, metric)
        return CentersResult(
            solution.labels, centers, cost, solution.rounds, metric, self._allow_missing
        )

    def _distances_among(self, rows: Indexes) -> Floats:
        sample = self._points.subset(rows, None)
        blocks = np.array_split(np.arange(len(rows)), -(-len(rows) // _SILHOUETTE_BLOCK))
        costs = np.hstack([sample.all_costs(sample.as_centers(block)) for block in blocks])
        # A row's missing cells are filled where it serves as the center, so ask both ways.
        costs = np.minimum(costs, costs.T)
        np.fill_diagonal(costs, 0)
        return forms.distances(costs, self._metric)
