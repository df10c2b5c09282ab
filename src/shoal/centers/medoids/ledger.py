"""What every possible swap would change, kept as sums over the points.

Let a point lie at `first` and `second` from its two nearest medoids, and at d from a candidate.
Adding the candidate gains max(first - d, 0). If the nearest medoid leaves too, that loses
max(min(d, second) - first, 0). So a swap changes the cost by `losses[medoid, candidate] -
gains[candidate]`, and afterwards only the points whose two nearest changed are entered anew.

Schubert and Rousseeuw (2021), "Fast and eager k-medoids clustering", has the sums; Resende and
Werneck (2007), "A fast swap-based local search procedure for location problems", their upkeep.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import helper, inline, kernel
from shoal.engine.scalar import peek

LANES = 8
# Taking out terms this many times the cost would leave too much rounding behind.
MOST_WITHDRAWN = 1e3


class Standing(NamedTuple):
    """Each point's two nearest medoids and their distances. At 0 and 0 a point adds nothing."""

    nearest: Indexes
    first: Floats
    second: Floats
    runner_up: Indexes

    @classmethod
    def blank(cls, n_points: int) -> "Standing":
        (nearest, runner_up), (first, second) = (
            np.zeros((2, n_points), t) for t in (np.intp, float)
        )
        return cls(nearest, first, second, runner_up)

    def cost(self, weights: Floats) -> float:
        with np.errstate(over="ignore"):
            return float((self.first * weights).sum())


def refuse_overflow(sums: Floats | float) -> None:
    if not np.isfinite(sums).all():
        raise ValueError("The sum of the distances overflows: scale them, or the weights, down")


@kernel
def place_tile(tile: Floats, points: Indexes, medoids: Indexes, standing: Standing) -> None:
    """`place` for each row of a tile."""
    for at, point in enumerate(points):
        place(tile[at], medoids, standing, point)


@inline
def place(distances: Floats, medoids: Indexes, standing: Standing, point: int) -> None:
    """Find a point's standing, from its distances to candidates of which some are the medoids."""
    nearest, first, second, runner_up = 0, math.inf, math.inf, 0
    for slot, medoid in enumerate(medoids):
        distance = peek(distances, medoid)
        if distance < second:
            runner_up = nearest if distance < first else slot
            nearest = slot if distance < first else nearest
            first, second = min(first, distance), max(first, distance)
    standing.nearest[point], standing.runner_up[point] = nearest, runner_up
    standing.first[point], standing.second[point] = first, second


@kernel
def enter_tile(
    tile: Floats, points: Indexes, weights: Floats, old: Standing, new: Standing, ledger: Floats
) -> None:
    """`enter` for each row of a tile of distances from `points` to the ledger's candidates."""
    for at, point in enumerate(points):
        before = old.nearest[point], old.first[point], old.second[point]
        after = new.nearest[point], new.first[point], new.second[point]
        enter(tile[at], weights[point], before, after, ledger)


@helper
def enter(distances: Floats, weight: float, old: Any, new: Any, ledger: Floats) -> None:
    """Replace one point's terms. The ledger has a row of losses for each medoid, then the gains."""
    width = ledger.shape[1]
    gains_at, old_at, new_at = ledger.size - width, old[0] * width, new[0] * width
    if old[2] == 0:
        for at in range(0, width, LANES):
            gain, loss = _terms(simd.load(distances, at, LANES), new)
            _add(ledger, gains_at + at, gain, weight)
            _add(ledger, new_at + at, loss, weight)
    elif old[0] == new[0] and old[1] == new[1]:
        for at in range(0, width, LANES):
            lanes = simd.load(distances, at, LANES)
            change = simd.minimum(lanes, new[2]) - simd.minimum(lanes, old[2])
            _add(ledger, new_at + at, change, weight)
    else:
        for at in range(0, width, LANES):
            lanes = simd.load(distances, at, LANES)
            old_gain, old_loss = _terms(lanes, old)
            gain, loss = _terms(lanes, new)
            _add(ledger, gains_at + at, gain - old_gain, weight)
            _add(ledger, old_at + at, old_loss, -weight)
            _add(ledger, new_at + at, loss, weight)


@kernel
def find_best_swaps(ledger: Floats, changes: Floats, drops: Indexes) -> None:
    """Each candidate's least change and its medoid to drop, reading the ledger in order."""
    for medoid in range(len(ledger) - 1):
        for at in range(0, len(changes), LANES):
            losses = simd.load(ledger, medoid * len(changes) + at, LANES)
            better = losses < simd.load(changes, at, LANES) if medoid else -1
            simd.store(changes, at, simd.select(better, losses, simd.load(changes, at, LANES)))
            simd.store(drops, at, simd.select(better, medoid, simd.load(drops, at, LANES)))
    for candidate, gain in enumerate(ledger[-1]):
        changes[candidate] -= gain


@inline
def best_changes(ledger: Floats, at: int, barred: Any) -> Any:
    """The least change that a swap can make for a vector of candidates, plus the vector given."""
    width = ledger.shape[1]
    gains_at = ledger.size - width
    least = simd.load(ledger, at, barred)
    other = simd.load(ledger, gains_at - width + at, barred)
    for row_at in range(width, gains_at - width, 2 * width):
        least = simd.minimum(least, simd.load(ledger, row_at + at, barred))
        other = simd.minimum(other, simd.load(ledger, row_at + width + at, barred))
    return simd.minimum(least, other) - simd.load(ledger, gains_at + at, barred) + barred


@inline
def best_to_drop(ledger: Floats, candidate: int) -> int:
    width, best, least = ledger.shape[1], 0, peek(ledger, candidate)
    for medoid in range(1, len(ledger) - 1):
        loss = peek(ledger, medoid * width + candidate)
        if loss < least:
            best, least = medoid, loss
    return best


@inline
def _terms(distances: Any, standing: Any) -> Any:
    _, first, second = standing
    kept = simd.minimum(distances, first)
    return first - kept, simd.minimum(distances, second) - kept


@inline
def _add(ledger: Floats, at: int, terms: Any, weight: float) -> None:
    simd.store(ledger, at, simd.multiply_add(terms, weight, simd.load(ledger, at, LANES)))
