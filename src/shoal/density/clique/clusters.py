"""Joins dense units into clusters, ranks them, and gives each row one label.

Clusters overlap: a real one shows in every subset of its columns, and in company with chance
columns too. So they are ranked by surprise, the log likelihood ratio of their weight against what
independent columns would give. Down the ranking, a cluster takes the rows that have no label yet,
if those alone are still too many for chance.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.density.clique.units import RowSets, Units, weight_of
from shoal.density.grid.bit_sets import intersect
from shoal.density.grid.tally import Tally
from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import helper, kernel
from shoal.engine.scalar import lowest_bit, without_lowest
from shoal.geometry.copies import first_copies
from shoal.geometry.union_find import connect, number_by_first_row

_FALSE_ALARMS = 0.01
_LEAST_CHANCE = 1e-300
_WORDS_AT_ONCE = 2**27

# The clusters' chance shares, the surprise that each needs, the total in units, and the draws.
_Test = tuple[Floats, Floats, float, float]
_NO_TEST: _Test = np.empty(0), np.empty(0), 1.0, 1.0


class Sample(NamedTuple):
    tally: Tally
    total: float
    n_draws: float


class Clusters(NamedTuple):
    units: Integers  # Rows of items, padded with -1, cluster after cluster
    starts: Indexes  # Where each cluster's units begin
    weights: Floats  # Of each unit

    def take(self, order: Indexes) -> "Clusters":
        sizes = np.diff(self.starts)[order]
        starts = np.append(0, sizes.cumsum())
        rows = np.arange(starts[-1]) + (self.starts[order] - starts[:-1]).repeat(sizes)
        return Clusters(self.units[rows], starts, self.weights[rows])

    def total(self, by_unit: Floats) -> Floats:
        return np.add.reduceat(by_unit, self.starts[:-1])


def connected(levels: list[Units]) -> Clusters:
    """The sets of units that are connected by their faces. Items leave a number free after each
    column's last interval, so the next item up is never another column's."""
    units, groups, n_groups = [], [], 0
    for items, _ in levels:
        size, sources, targets = len(items), [], []
        for step in np.eye(items.shape[1]):
            found = first_copies(frozen(np.concatenate([items, items + step])))[size:]
            sources.append(np.flatnonzero(found < size))
            targets.append(found[found < size])
        roots = connect(size, np.concatenate(sources), np.concatenate(targets))
        groups.append(n_groups + number_by_first_row(roots))
        n_groups = int(groups[-1].max()) + 1
        units.append(np.pad(items, ((0, 0), (0, len(levels) - items.shape[1])), constant_values=-1))
    owners = np.concatenate(groups)
    order = np.argsort(owners, kind="stable")
    return Clusters(
        np.concatenate(units)[order],
        np.append(0, np.bincount(owners).cumsum()),
        np.concatenate([level.weights for level in levels])[order],
    )


def label_rows(
    clusters: Clusters, sets: RowSets, shares: Floats, n_rows: int, sample: Sample
) -> tuple[Indexes, Indexes, Floats]:
    """The labels; the clusters' order, with those that label rows first; and their surprises.
    `shares` holds each item's share of the weight, or zeros for a column that is left out."""
    stride = shares.shape[1]
    columns = clusters.units[clusters.starts[:-1]] // stride
    needed = _chance_surprise((columns >= 0).sum(axis=1), shares.any(axis=1).sum(), stride - 1)
    scores, filled = np.empty(len(needed)), clusters.weights / sample.total
    sizes = clusters.total(filled)
    # If the columns are independent, what is left to find is the most unevenly filled subspace.
    for is_fallback in (False, True):
        item_shares = np.full(shares.size, 1 / (stride - 1)) if is_fallback else shares.ravel()
        by_chance = np.append(item_shares, 1.0)[clusters.units].prod(axis=1).clip(_LEAST_CHANCE)
        chances = clusters.total(by_chance)
        _surprises(sizes, chances, sample.n_draws, scores)
        # Without credit for how unevenly its units are filled, a cluster would lose to its own
        # densest part, spread along a chance column. Each unit pays for its freedom (Akaike).
        uneven = clusters.total(filled * np.log(filled / by_chance)) - sizes * np.log(
            sizes / chances
        )
        merits = scores + sample.n_draws * uneven - np.diff(clusters.starts) - needed
        ranking = np.argsort(-merits, kind="stable")
        tried = ranking[scores[ranking] > needed[ranking]]
        if is_fallback and len(tried):
            tried = tried[(columns[tried] == columns[tried[0]]).all(axis=1)]
        if len(tried):
            break
    total = math.ldexp(sample.total, -sample.tally.power)
    test = chances[tried], needed[tried], total, sample.n_draws
    claims = claim_rows(clusters.take(tried), sets, n_rows, test)
    leads = np.bincount(claims + 1, minlength=len(tried) + 1)[1:] > 0
    order = np.append(tried[leads], ranking[~np.isin(ranking, tried[leads])])
    return np.append(leads.cumsum() - 1, -1)[claims], order, scores


def _chance_surprise(n_dimensions: Indexes, n_columns: int, n_intervals: int) -> Floats:
    """What chance rarely gives any unit that has so many dimensions."""
    ranks = np.arange(1, n_dimensions.max() + 1)
    log_units = np.log((n_columns + 1 - ranks) / ranks * n_intervals).cumsum()
    needed: Floats = log_units[n_dimensions - 1] - math.log(_FALSE_ALARMS)
    return needed


def claim_rows(clusters: Clusters, sets: RowSets, n_rows: int, test: _Test = _NO_TEST) -> Indexes:
    """Each row's first cluster that passes the test, or -1."""
    lines = np.searchsorted(sets.items, clusters.units)
    widths = (clusters.units >= 0).sum(axis=1)
    labels, words = np.full(n_rows, -1, np.intp), np.zeros((3, sets.bits.shape[1]), np.int64)
    count = len(clusters.starts) - 1
    chunk = max(1, _WORDS_AT_ONCE * count // max(1, lines.size * words.shape[1]))
    for start in range(0, count, chunk):
        stop, starts = min(count, start + chunk), np.array(clusters.starts)
        _claim(start, stop, lines, widths, starts, sets, test, words, labels)
    return labels


@helper
def _surprise(share: float, chance: float, n_draws: float) -> float:
    """Negative if the share is under its chance."""
    share, chance = min(share, 1.0), min(chance, 1 - 1e-12)
    inside = share * math.log(share / chance) if share > 0 else 0.0
    outside = (1 - share) * math.log((1 - share) / (1 - chance)) if share < 1 else 0.0
    return math.copysign(n_draws * (inside + outside), share - chance)


@kernel
def _surprises(shares: Floats, chances: Floats, n_draws: float, values: Floats) -> None:
    for at in range(len(shares)):
        values[at] = _surprise(shares[at], chances[at], n_draws)


@kernel
def _claim(
    start: int,
    stop: int,
    lines: Indexes,
    widths: Indexes,
    starts: Indexes,
    sets: RowSets,
    test: _Test,
    words: Integers,
    labels: Indexes,
) -> None:
    chances, needed, total, n_draws = test
    taken, free, shared = words[0], words[1], words[2]
    for cluster in range(start, stop):
        free[:] = 0
        for unit in range(starts[cluster], starts[cluster + 1]):
            intersect(sets.bits, lines[unit][: widths[unit]], shared)
            for word in range(len(free)):
                free[word] |= shared[word] & ~taken[word]
        if len(needed):
            weight = 0
            for word in range(len(free)):
                weight += weight_of(free[word], word, sets.units)
            if _surprise(weight / total, chances[cluster], n_draws) <= needed[cluster]:
                continue
        for word in range(len(free)):
            members = free[word]
            taken[word] |= members
            while members:
                labels[64 * word + lowest_bit(members)] = cluster
                members = without_lowest(members)
