"""Leaves Lloyd's local optimum by adding centers where the cost is, and merging those least missed.

After Fritzke's breathing k-means (arXiv:2006.15666). Here the clusters to split are drawn at
random by cost, and those to drop are chosen by the cost of merging them with a neighbor, which
needs no pass over the rows.
"""

import numpy as np

from shoal.centers.means.cells import OCTET, gap_costs, grain, octet_at
from shoal.centers.means.lloyd import Lloyd, Solution
from shoal.centers.means.seeding import plus_plus_seeds
from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes, Integers
from shoal.engine.kernel import helper, kernel
from shoal.engine.pool import parallel

_DEPTH = 10
_FRESH_EVERY = 6  # One breath in so many starts from new seeds
_ROUNDS_IN, _ROUNDS_OUT = 6, 30
# A breath fails if it gains less than the first share of the cost. It is undone if it loses more
# than the second, and otherwise kept, so that the search can cross flat ground.
_GAIN, _LOSS = 1e-3, 3e-3


def breathe(
    lloyd: Lloyd, failures: int, max_iter: int, tolerance: float, rng: np.random.Generator
) -> None:
    """Leave `lloyd` at the best centers met before that many breaths have failed."""
    rounds_in, rounds_out = min(max_iter, _ROUNDS_IN), min(max_iter, _ROUNDS_OUT)
    lloyd.settle(rounds_out, tolerance)
    best = current = lloyd.solution()
    n_clusters, failed, is_undone = len(best.centers), 0, False
    deepest = min(n_clusters, max(_DEPTH, n_clusters // 10))
    for breath in range(3 * failures):
        if failed == failures or not best.cost:
            break
        # After a failure the same choices would fail again, so they are blurred by chance.
        depth, blur = 1 + int(deepest * rng.random() ** 0.5), rng.random()
        if not failed:
            depth, blur = deepest, 0.0
        if breath % _FRESH_EVERY == _FRESH_EVERY - 1 and failed > 1:
            rows = plus_plus_seeds(lloyd.points, n_clusters + deepest, rng)
            lloyd.restart(lloyd.points.as_centers(rows))
            blur = 0.0
        else:
            base = best if is_undone else current
            added = _new_centers(lloyd, base, depth, breath % 3 == 1, rng)
            sources = np.arange(n_clusters + len(added))
            sources[0 if is_undone else n_clusters :] = -1
            lloyd.renumber(sources, np.concatenate([base.centers, added]))
        lloyd.settle(rounds_in, tolerance)
        lloyd.renumber(*_merge(lloyd, n_clusters, rng.lognormal(0, blur, len(lloyd.centers))))
        lloyd.settle(rounds_out, tolerance)
        current = lloyd.solution()
        failed += current.cost > best.cost * (1 - _GAIN)
        is_undone = current.cost > best.cost * (1 + _LOSS)
        best = current if current.cost < best.cost else best
    if current is not best:
        lloyd.restart(best.centers)


def _new_centers(
    lloyd: Lloyd, solution: Solution, count: int, on_rows: bool, rng: np.random.Generator
) -> Floats:
    """Centers for costly clusters: on a costly row, which suits a remote group, or just off the
    old center toward it, which cuts the cluster in two."""
    n_clusters = len(solution.centers)
    costs, rows = np.zeros(n_clusters), np.full(n_clusters, -1)
    _draw_members(solution.labels, solution.row_costs, rng.random(n_clusters), costs, rows)
    priorities = costs * rng.random(n_clusters)
    clusters = (-priorities).argsort(kind="stable")[:count]
    clusters = clusters[rows[clusters] >= 0]
    added = lloyd.points.as_centers(rows[clusters])
    if on_rows:
        return added
    return 0.99 * solution.centers[clusters] + 0.01 * added


def _merge(lloyd: Lloyd, n_clusters: int, blur: Floats) -> tuple[Indexes, Floats]:
    """The clusters that are left, and their centers, after the cheapest merges."""
    centers, masses = lloyd.centers.copy(), lloyd.fitter.masses() * blur
    n_centers, absolute = len(centers), lloyd.points.absolute
    prices, partners = np.empty(n_centers), np.empty(n_centers, np.intp)
    arguments = (centers, masses, absolute, prices, partners)
    parallel(_price_merges, n_centers, *arguments, grain=grain(2 * n_centers + centers.size / 8))
    kept = np.empty(n_clusters, np.intp)
    _merge_cheapest(*arguments, kept)
    return kept, centers[kept]


@kernel
def _draw_members(
    labels: Integers, row_costs: Floats, draws: Floats, costs: Floats, rows: Indexes
) -> None:
    """Sum each cluster's cost, and draw one of its rows in proportion to theirs."""
    for row in range(len(labels)):
        costs[np.uint32(labels[row])] += row_costs[row]
    for cluster in range(len(costs)):
        draws[cluster] *= costs[cluster]
    for row in range(len(labels)):
        label = np.uint32(labels[row])
        draws[label] -= row_costs[row]
        if draws[label] < 0:
            rows[label], draws[label] = row, np.inf


@helper
def _price(
    one: int, centers: Floats, masses: Floats, absolute: bool, prices: Floats, partners: Indexes
) -> None:
    """Find the cluster's cheapest merge: Ward's cost, or its like. A negative mass is gone."""
    n_columns = centers.shape[1]
    prices[one] = np.inf
    for other in range(len(centers)):
        if other != one and masses[other] >= 0:
            total = simd.full(0, np.float64, OCTET)
            for column in range(0, n_columns, OCTET):
                here = octet_at(centers, one * n_columns + column, n_columns - column)
                there = octet_at(centers, other * n_columns + column, n_columns - column)
                total += gap_costs(absolute, here - there)
            price = simd.total(total) / (1 / masses[one] + 1 / masses[other])
            if price < prices[one]:
                prices[one], partners[one] = price, other


@kernel
def _price_merges(
    start: int,
    stop: int,
    centers: Floats,
    masses: Floats,
    absolute: bool,
    prices: Floats,
    partners: Indexes,
) -> None:
    for one in range(start, stop):
        _price(one, centers, masses, absolute, prices, partners)


@kernel
def _merge_cheapest(
    centers: Floats,
    masses: Floats,
    absolute: bool,
    prices: Floats,
    partners: Indexes,
    kept: Indexes,
) -> None:
    left = len(centers)
    while left > len(kept):
        gone = 0
        for one in range(len(centers)):
            gone = one if prices[one] < prices[gone] else gone
        if partners[gone] < 0:
            _price(gone, centers, masses, absolute, prices, partners)
            continue
        heir = partners[gone]
        if masses[gone] > masses[heir]:
            gone, heir = heir, gone
        share = masses[gone] / (masses[gone] + masses[heir]) if masses[gone] else 0.0
        for column in range(centers.shape[1]):
            centers[heir, column] += share * (centers[gone, column] - centers[heir, column])
        masses[heir] += masses[gone]
        masses[gone], prices[gone] = -1, np.inf
        left -= 1
        # A merge makes no other one cheaper, so a price is looked at again only once it leads.
        for one in range(len(centers)):
            if one == heir or partners[one] == gone or partners[one] == heir:
                partners[one] = -1
    count = 0
    for one in range(len(centers)):
        if masses[one] >= 0:
            kept[count] = one
            count += 1
