"""The search for the map of least stress: several rough descents, and the best one finished.

Rough descents run in float32, which halves the memory traffic and doubles the lanes. The last
steps, and the stress that is reported, are in float64.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from shoal.engine.arrays import Floats, Reals, aligned_empty
from shoal.engine.pool import parallel
from shoal.engine.threads import threads
from shoal.scaling.anneal import anneal
from shoal.scaling.descent import Descent, descend
from shoal.scaling.ordinal import OrdinalStress
from shoal.scaling.pairs import as_lanes, empty_lanes
from shoal.scaling.stress import Stress, Terms, tally

Found = TypeVar("Found")

# Shares of the stress of a map with all its points in one place.
_EXACT = 1e-26
_BEYOND_FLOAT32 = 1e-9
_ROUGH_TOLERANCE = 1e-4
# Parts points that start in one place, where they would have no direction to move in.
_JITTER = 1e-5
# Sammon's weights for shorter distances than this share of the usual one would stall a descent.
_ROUGH_FLOOR = 1e-3
_FEWEST_STARTS, _MOST_STARTS = 4, 16
_CHEAP_PAIRS = 1_000_000
# Below this range Python's share of the work is too large for threads. Above it they share each
# pass instead, which keeps the search interruptible.
_PAIRS_FOR_A_THREAD = range(2**16, 2**22)


@dataclass(frozen=True)
class Plan:
    start: Floats | None  # None for random starts
    n_axes: int
    n_starts: int
    tolerance: float
    max_steps: int
    rng: np.random.Generator


def cheap_starts(size: int) -> int:
    """An even number, so that two threads finish together."""
    return max(_FEWEST_STARTS, min(_MOST_STARTS, 2 + 2 * (_CHEAP_PAIRS // (size * size))))


class Search:
    """`blank` is the stress of a map with all its points in one place, and `spread` the root mean
    square of the targets."""

    def __init__(self, terms: Terms, plan: Plan) -> None:
        self._terms, self._plan = terms, plan
        sums = tally(terms, empty_lanes((1,), terms.size))
        self.blank = sums.errors.sum() / 2
        self._weights = sums.weights
        self.spread = math.sqrt(sums.errors.sum() / sums.weights.sum())

    def metric(self) -> Descent:
        plan, terms = self._plan, self._terms
        precise, mobility = Stress(terms, plan.n_axes), self._mobility(self._weights)
        best = self._given_start(precise)
        if best.stress <= _EXACT * self.blank:
            return best
        if best.stress > _BEYOND_FLOAT32 * self.blank:
            rough = self._search_roughly()
            if math.isinf(best.stress) or precise(rough.lanes)[0] < best.stress:
                best = rough
        return self._continue(best, precise, mobility)

    def ordinal(self, stress: OrdinalStress) -> Descent:
        plan, mobility = self._plan, self._mobility(self._weights)
        if plan.start is not None:
            given = as_lanes(plan.start / self.spread)
            if (at_start := stress(given)[0]) <= _EXACT * self._weights.sum():
                return Descent(at_start, given, 0)
        stress.rank_targets()
        starts = self._each_start(self._opening(self._narrowed(), self._weights))
        descents = []
        for lanes in starts:
            # Near the scale of the targets, whose mean square is 1.
            lanes /= math.sqrt(tally(self._terms, lanes).squares.sum() / self._weights.sum())
            descents.append(descend(stress, lanes, mobility, *self._rough_limits()))
        return self._continue(min(descents, key=lambda each: each.stress), stress, mobility)

    def _given_start(self, stress: Stress) -> Descent:
        if self._plan.start is None:
            lanes = empty_lanes((self._plan.n_axes,), self._terms.size)
            return Descent(math.inf if self.blank else 0.0, lanes, 0)
        lanes = as_lanes(self._plan.start if self.blank else 0 * self._plan.start)
        return Descent(stress(lanes)[0] if self.blank else 0.0, lanes, 0)

    def _search_roughly(self) -> Descent:
        terms, weights = self._narrowed(), self._weights
        if terms.stand_in:
            terms = terms._replace(floor=_ROUGH_FLOOR * terms.stand_in)
            blank = empty_lanes((1,), terms.size)
            weights = tally(self._terms._replace(floor=terms.floor), blank).weights
        opening, mobility = self._opening(terms, weights), self._mobility(weights)
        n_axes = self._plan.n_axes

        def run(number: int, rng: np.random.Generator) -> Descent:
            lanes = opening(number, rng)
            return descend(Stress(terms, n_axes), lanes, mobility, *self._rough_limits())

        best = min(self._each_start(run), key=lambda each: each.stress)
        return self._continue(best, Stress(terms, n_axes), mobility)

    def _opening(
        self, terms: Terms, weights: Floats
    ) -> Callable[[int, np.random.Generator], Floats]:
        """The first start is the given one as it is. The others are annealed."""
        plan = self._plan
        n_known = terms.size * (terms.size - 1) / 2
        if len(terms.weights) or weights.sum() != 2 * n_known:
            n_known = int(np.count_nonzero(terms.targets >= 0))
        mean_weight = weights.sum() / (2 * n_known)

        def opening(number: int, rng: np.random.Generator) -> Floats:
            noise = self.spread * rng.normal(size=(terms.size, plan.n_axes))
            lanes = as_lanes(noise if plan.start is None else plan.start + _JITTER * noise)
            is_plain = number == 0 and plan.start is not None
            return lanes if is_plain else anneal(terms, lanes, mean_weight, rng)

        return opening

    def _each_start(self, run: Callable[[int, np.random.Generator], Found]) -> list[Found]:
        count = self._plan.n_starts
        seeds = self._plan.rng.integers(2**63, size=count)
        found: dict[int, Found] = {}
        side_by_side = count > 1 and len(self._terms.targets) in _PAIRS_FOR_A_THREAD

        def task(first: int, last: int) -> None:
            with threads(1 if side_by_side else None):
                for number in range(first, last):
                    found[number] = run(number, np.random.default_rng(seeds[number]))

        parallel(task, count, grain=1 if side_by_side else count)
        return [found[number] for number in range(count)]

    def _continue(
        self, begun: Descent, stress: Stress | OrdinalStress, mobility: Floats
    ) -> Descent:
        steps_left = self._plan.max_steps - begun.n_steps
        ended = descend(stress, begun.lanes, mobility, self._plan.tolerance, steps_left)
        return ended._replace(n_steps=begun.n_steps + ended.n_steps)

    def _rough_limits(self) -> tuple[float, int]:
        return max(self._plan.tolerance, _ROUGH_TOLERANCE), (self._plan.max_steps + 1) // 2

    def _mobility(self, weights: Floats) -> Floats:
        lanes: Floats = as_lanes(np.tile(1 / weights[:, None], self._plan.n_axes))
        return lanes

    def _narrowed(self) -> Terms:
        terms = self._terms
        return terms._replace(targets=_float32(terms.targets), weights=_float32(terms.weights))


def _float32(values: Reals) -> Reals:
    narrow = aligned_empty(len(values), np.float32)
    narrow[:] = values
    return narrow
