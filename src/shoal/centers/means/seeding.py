"""Greedy k-means++: each seed is the best of a few rows drawn in proportion to their cost.

Arthur and Vassilvitskii (2007). Large input is first cut to a weighted sample, drawn half by
weight and half by cost so that small remote groups are in it (Bachem, Lucic and Krause, 2018).
"""

import math
from collections.abc import Callable

import numpy as np

from shoal.centers.means.cells import TILE, padded
from shoal.centers.means.points import Points
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.progress import report

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_SEED = 8192, 24


def draw_rows(shares: Floats, count: int, rng: np.random.Generator) -> Indexes:
    """Rows in proportion to their shares, with replacement, ascending."""
    totals = shares.cumsum()
    rows: Indexes = totals.searchsorted(np.sort(1 - rng.random(count)) * totals[-1])
    return rows


def sampling_shares(points: Points, costs: Floats) -> Floats:
    """Half by weight, and half by these weighted costs."""
    weights = points.weights
    by_weight = 1 / points.n_rows if weights is None else weights / weights.sum()
    shares: Floats = by_weight + costs / (costs.sum() or 1)
    return shares


def random_seeds(points: Points, count: int, rng: np.random.Generator) -> Indexes:
    """Distinct rows, in proportion to their weights."""
    if points.weights is None:
        return rng.choice(points.n_rows, count, replace=False)
    with np.errstate(divide="ignore", over="ignore"):
        return np.argsort(rng.exponential(size=points.n_rows) / points.weights)[:count]


def plus_plus_seeds(
    points: Points, count: int, rng: np.random.Generator, n_trials: int | None = None
) -> Indexes:
    n_trials = n_trials or 2 + int(math.log(count))
    size = _SAMPLE_ROWS + _SAMPLE_ROWS_PER_SEED * count
    if points.n_rows <= 2 * size:
        return _seeds_of(points, count, rng, n_trials)
    costs = points.weighted(points.costs(points.origin[None], np.zeros(points.n_rows, np.int32)))
    shares = sampling_shares(points, costs)
    rows, repeats = np.unique(draw_rows(shares, size, rng), return_counts=True)
    sample = points.subset(
        rows, points.weighted(np.ones(points.n_rows))[rows] * repeats / shares[rows]
    )
    return rows[_seeds_of(sample, count, rng, n_trials)]


def _seeds_of(points: Points, count: int, rng: np.random.Generator, n_trials: int) -> Indexes:
    weights = points.weighted(np.ones(points.n_rows))
    return greedy_seeds(points.trial_costs(), weights, count, rng, n_trials)


def greedy_seeds(
    write_costs: Callable[[Indexes, Floats], None],
    row_weights: Floats,
    count: int,
    rng: np.random.Generator,
    n_trials: int,
) -> Indexes:
    """`write_costs` is as from `Points.trial_costs`. Once no cost is left, seeds repeat."""
    size = padded(len(row_weights), TILE)
    weights, costs = np.zeros(size), np.zeros((n_trials, size))
    weights[: len(row_weights)] = row_weights / row_weights.max()
    nearest, totals = np.full(size, np.inf), np.empty(size // TILE)
    trials, seeds = draw_rows(weights, 1, rng).repeat(n_trials), np.empty(count, np.intp)
    for seed, draws in enumerate(1 - rng.random((count, n_trials))):
        report("seeding", seed, count)
        write_costs(trials, costs)
        seeds[seed] = _keep_best_and_draw(costs, weights, nearest, totals, draws, trials)
    return seeds


@kernel
def _keep_best_and_draw(
    costs: Floats, weights: Floats, nearest: Floats, totals: Floats, draws: Floats, trials: Indexes
) -> int:
    """Return the trial that leaves the least cost, and replace the trials by the next ones."""
    size, best, least = len(weights), 0, np.inf
    for trial in range(len(trials)):
        sums = simd.full(0, np.float64, TILE)
        for first in range(0, size, TILE):
            here = simd.load(costs, trial * size + first, TILE)
            here = simd.minimum(here, simd.load(nearest, first, TILE))
            sums += here * simd.load(weights, first, TILE)
        if simd.total(sums) < least:
            best, least = trial, simd.total(sums)
    total, kept = 0.0, trials[best]
    for first in range(0, size, TILE):
        here = simd.load(costs, best * size + first, TILE)
        here = simd.minimum(here, simd.load(nearest, first, TILE))
        simd.store(nearest, first, here)
        total += simd.total(here * simd.load(weights, first, TILE))
        totals[first // TILE] = total
    for trial in range(len(trials) if total > 0 else 0):
        target, tile = draws[trial] * total, 0
        while totals[tile] < target:
            tile += 1
        target -= totals[tile - 1] if tile else 0.0
        for row in range(tile * TILE, (tile + 1) * TILE):
            share = nearest[row] * weights[row]
            if share > 0 and target > 0:
                trials[trial] = row
            target -= share
    return int(kept)
