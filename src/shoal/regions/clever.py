"""CLEVER: choose representatives by randomized hill climbing; each cell joins the nearest.

A neighboring solution is a few random insertions, deletions and replacements away. The climb moves
to the best of a sample of them, and ends when two larger samples in a row hold no better one.

Eick, Parmar, Ding, Stepinski and Nicot (2008), "Finding regional co-location patterns for sets of
continuous variables in spatial datasets".
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine.arrays import Flags, Floats, Indexes
from shoal.engine.kernel import helper, kernel
from shoal.geometry.union_find import connect
from shoal.regions.cells import Graph
from shoal.regions.groups import Groups, Rule, regroup
from shoal.regions.mosaic import LEAST_GAIN
from shoal.regions.scoring import grouped

_SAMPLE_SIZES = (12, 24, 72)
_MOST_CHANGES = 3


class _Trial(NamedTuple):
    groups: Groups
    is_stale: Flags
    chosen: Indexes  # The representatives, as a list
    best_heads: Indexes


def climb(
    rule: Rule, graph: Graph, distances: Floats, cell_sums: Floats, generator: np.random.Generator
) -> Indexes:
    """The head of each cell's group. A group that the graph does not connect is split."""
    size, width = cell_sums.shape
    start = generator.permutation(size)[: math.isqrt(4 * size)]
    groups = grouped(rule, cell_sums, start[distances[start].argmin(axis=0)])
    trial = _Trial(Groups.singletons(size, width), np.empty(size, bool), *np.empty((2, size), int))
    n_failures = 0
    while n_failures < len(_SAMPLE_SIZES):
        draws = generator.random((_SAMPLE_SIZES[n_failures], 1 + 3 * _MOST_CHANGES))
        has_moved = _step(rule, distances, cell_sums, groups, trial, draws)
        n_failures = 0 if has_moved else n_failures + 1
    one, other = graph.ends()
    is_inner = groups.heads[one] == groups.heads[other]
    return connect(size, one[is_inner], other[is_inner]).astype(np.intp)


@kernel
def _step(
    rule: Rule, distances: Floats, cell_sums: Floats, groups: Groups, trial: _Trial, draws: Floats
) -> bool:
    heads, is_stale, size = trial.groups.heads, trial.is_stale, len(groups.heads)
    most = 0.0
    for draw in draws:
        for cell in range(size):
            heads[cell], is_stale[cell] = groups.heads[cell], False
        for change in range(1 + int(draw[0] * _MOST_CHANGES)):
            kind, new, old = draw[1 + 3 * change], draw[2 + 3 * change], draw[3 + 3 * change]
            if kind < 2 / 3:
                _insert(distances, trial, int(new * size))
            if kind > 1 / 3:
                _delete(distances, trial, old)
        regroup(rule, cell_sums, trial.groups, is_stale)
        before = after = 0.0
        for cell in range(size):
            if is_stale[cell]:
                before += groups.rewards[cell]
                after += trial.groups.rewards[cell]
        if after - before > max(most, LEAST_GAIN * before):
            most = after - before
            for cell in range(size):
                trial.best_heads[cell] = heads[cell]
    if most > 0:
        for cell in range(size):
            groups.heads[cell], is_stale[cell] = trial.best_heads[cell], True
        regroup(rule, cell_sums, groups, is_stale)
    return most > 0


@helper
def _insert(distances: Floats, trial: _Trial, new: int) -> None:
    heads = trial.groups.heads
    for cell in range(len(heads)):
        if distances[new, cell] < distances[heads[cell], cell]:
            trial.is_stale[heads[cell]] = trial.is_stale[new] = True
            heads[cell] = new


@helper
def _delete(distances: Floats, trial: _Trial, draw: float) -> None:
    heads, chosen, count = trial.groups.heads, trial.chosen, 0
    for cell in range(len(heads)):
        chosen[count] = cell
        count += heads[cell] == cell
    if count == 1:
        return
    slot = int(draw * count)
    old, chosen[slot] = chosen[slot], chosen[count - 1]
    trial.is_stale[old] = True
    for cell in range(len(heads)):
        if heads[cell] == old:
            nearest = chosen[0]
            for other in chosen[1 : count - 1]:
                if distances[cell, other] < distances[cell, nearest]:
                    nearest = other
            heads[cell], trial.is_stale[nearest] = nearest, True
