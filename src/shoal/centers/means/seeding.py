"""Greedy k-means++: each seed is the best of a few rows drawn in proportion to their cost.

Arthur and Vassilvitskii (2007). Large input is first cut to a weighted sample, drawn half by
weight and half by cost so that small remote groups are in it (Bachem, Lucic and Krause, 2018).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from shoal.centers.means.cells import TILE, padded
from shoal.centers.means.points import Points
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import inline, kernel
from shoal.engine.progress import report

_LANES = 32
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
    source: Callable[[Indexes, Floats], None] | Floats,
    row_weights: Floats,
    count: int,
    rng: np.random.Generator,
    n_trials: int,
) -> Indexes:
    """`source` is as from `Points.trial_costs`, or a matrix of all the costs whose width is padded
    to a multiple of 32. Once no cost is left, seeds repeat."""
    size = padded(len(row_weights), _LANES)
    weights = np.zeros(size)
    weights[: len(row_weights)] = row_weights / row_weights.max()
    trials, seeds = draw_rows(weights, 1, rng).repeat(n_trials), np.empty(count, np.intp)
    state = weights, np.full(size, np.inf), np.empty(size // _LANES), trials
    draws = 1 - rng.random((count, n_trials))
    if not callable(source):
        _add_seeds(0, count, source, trials, *state, draws, seeds)
        return seeds
    costs, lines = np.zeros((n_trials, padded(size, TILE))), np.arange(n_trials)
    for seed in range(count):
        report("seeding", seed, count)
        source(trials, costs)
        _add_seeds(seed, seed + 1, costs, lines, *state, draws, seeds)
    return seeds


@kernel
def _add_seeds(
    start: int,
    stop: int,
    costs: Floats,
    lines: Indexes,
    weights: Floats,
    nearest: Floats,
    totals: Floats,
    trials: Indexes,
    draws: Floats,
    seeds: Indexes,
) -> None:
    """Keep the trial that leaves the least cost, and replace the trials by the next ones. `lines`
    says where in `costs` theirs are."""
    for seed in range(start, stop):
        best, least = 0, np.inf
        for trial, line in enumerate(lines):
            sums = simd.full(0, np.float64, _LANES)
            for first in range(0, len(weights), _LANES):
                sums += _lowered(costs, line, nearest, first) * simd.load(weights, first, _LANES)
            if simd.total(sums) < least:
                best, least = trial, simd.total(sums)
        total, seeds[seed] = 0.0, trials[best]
        for first in range(0, len(weights), _LANES):
            here = _lowered(costs, lines[best], nearest, first)
            simd.store(nearest, first, here)
            total += simd.total(here * simd.load(weights, first, _LANES))
            totals[first // _LANES] = total
        for trial in range(len(trials) if total > 0 else 0):
            target, part = draws[seed, trial] * total, 0
            while totals[part] < target:
                part += 1
            target -= totals[part - 1] if part else 0.0
            for row in range(part * _LANES, (part + 1) * _LANES):
                share = nearest[row] * weights[row]
                if share > 0 and target > 0:
                    trials[trial] = row
                target -= share


@inline
def _lowered(costs: Floats, line: int, nearest: Floats, first: int) -> Any:
    here = simd.load(costs, line * costs.shape[1] + first, _LANES)
    return simd.minimum(here, simd.load(nearest, first, _LANES))
