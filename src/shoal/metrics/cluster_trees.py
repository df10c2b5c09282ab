"""DBCV's view inside each cluster: core distances, and a spanning tree under mutual reachability.

Mutual reachabilities tie all the time, and which nodes are leaves depends on how ties fall. So the
tree is grown as other implementations grow it: by Prim's algorithm from the cluster's first row,
taking the lowest of tied rows. Of tied edges, it keeps that to the lowest row or the earliest.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.engine import simd
from shoal.engine.arrays import Floats, Indexes
from shoal.engine.kernel import kernel
from shoal.engine.pool import parallel
from shoal.engine.progress import report
from shoal.engine.scalar import first_bits, lowest_bit, without_lowest
from shoal.geometry.callables import threads_for
from shoal.metrics.blocks import BLOCK
from shoal.metrics.grouping import Grouping
from shoal.metrics.lines import Lines, LineSource, line_at

# Each cluster's tree grows by this many short pieces of work between chances to interrupt.
_PIECES_PER_TURN = 128


class Edges(NamedTuple):
    """For each position, the edge by which it joined its tree. A root is its own parent."""

    parents: Indexes
    weights: Floats


def core_distances(source: LineSource, grouping: Grouping, power: int, zero: float) -> Floats:
    """The power mean, with exponent -power, of the distances to the rest of the cluster.

    Copies, which lie within `zero`, add nothing to the sum.
    """
    cores = np.empty(len(grouping.order))

    def measure(first: int, last: int) -> None:
        start, stop = first * BLOCK, min(last * BLOCK, len(cores))
        while start < stop:
            cluster = grouping.clusters[start]
            low, high = grouping.bounds[cluster : cluster + 2].tolist()
            end = min(stop, high, (start & -BLOCK) + max(BLOCK, source.height(high - low)))
            lines = source.lines(start, end, low, high)
            _fill_cores(start, end, lines, low, high, power, zero, cores)
            start = end

    with threads_for(source.metric):
        grain = source.height(int(grouping.sizes.max())) // BLOCK + 1
        parallel(measure, -(-len(cores) // BLOCK), grain=grain, stage="measuring density")
    return cores


def grow_trees(source: LineSource, grouping: Grouping, cores: Floats, to_lowest: bool) -> Edges:
    n = len(cores)
    edges = Edges(np.arange(n + BLOCK), np.zeros(n))
    # A point in the tree has an infinite core and key, so that no edge reaches it again.
    open_cores, keys = np.append(cores, np.zeros(BLOCK)), np.full(n + BLOCK, np.inf)
    newest, missing = grouping.bounds[:-1].copy(), grouping.sizes - 1

    def grow(first: int, last: int, clusters: Indexes) -> None:
        for cluster in clusters[first:last]:
            low, high = grouping.bounds[cluster : cluster + 2].tolist()
            steps = min(int(missing[cluster]), _PIECES_PER_TURN * source.height(high - low))
            at, at_once, square = int(newest[cluster]), 1 if source.is_fetched else steps, None
            if source.prefers_squares(high - low):
                steps = at_once = int(missing[cluster])
                square = source.lines(low, high, low, high)
            missing[cluster] -= steps
            for _ in range(0, steps, at_once):
                lines = square or source.lines(at, at + 1, low, high)
                at = _grow(at, at_once, lines, low, high, open_cores, keys, to_lowest, edges)
            newest[cluster] = at

    with threads_for(source.metric):
        while len(unfinished := np.flatnonzero(missing)):
            report("connecting", n - int(missing.sum()), n)
            parallel(grow, len(unfinished), unfinished)
    return Edges(edges.parents[:n], edges.weights)


@kernel
def _fill_cores(
    start: int, stop: int, lines: Lines, low: int, high: int, power: int, zero: float, cores: Floats
) -> None:
    values = lines.values
    for position in range(start, stop):
        offset = line_at(lines, position, low, high)
        least = simd.full(math.inf, values, BLOCK)
        for at in range(low, high, BLOCK):
            gaps = simd.load(values, offset + at, BLOCK)
            gaps = simd.select(first_bits(high - at) & (gaps > zero), gaps, math.inf)
            least = simd.minimum(least, gaps)
        nearest = simd.smallest(least)
        if nearest == math.inf:
            cores[position] = 0.0
            continue
        # Ratios to the nearest distance are at most 1, so no power of them can overflow.
        total = simd.full(0, values, BLOCK)
        for at in range(low, high, BLOCK):
            gaps = simd.load(values, offset + at, BLOCK)
            ratios = simd.select(first_bits(high - at) & (gaps > zero), nearest / gaps, 0.0)
            raised, exponent = ratios, power - 1
            while exponent:
                if exponent & 1:
                    raised = raised * ratios
                ratios, exponent = ratios * ratios, exponent >> 1
            total = total + raised
        cores[position] = nearest * ((high - low - 1) / simd.total(total)) ** (1 / power)


@kernel
def _grow(
    newest: int,
    steps: int,
    lines: Lines,
    low: int,
    high: int,
    cores: Floats,
    keys: Floats,
    to_lowest: bool,
    edges: Edges,
) -> int:
    """Add points to one cluster's tree, and return the last."""
    for _ in range(steps):
        offset, core = line_at(lines, newest, low, high), cores[newest]
        cores[newest] = keys[newest] = math.inf
        best, lightest = newest, math.inf
        for at in range(low, high, BLOCK):
            inside = first_bits(high - at)
            reach = simd.maximum(simd.load(lines.values, offset + at, BLOCK), core)
            reach = simd.maximum(reach, simd.load(cores, at, BLOCK))
            held = simd.load(keys, at, BLOCK)
            nearer = (reach < held) & inside
            if to_lowest:
                is_higher = simd.load(edges.parents, at, BLOCK) > newest
                nearer |= (reach == held) & (held < math.inf) & is_higher & inside
            # Lanes are written one by one, since the last vector reaches into another cluster.
            while nearer:
                other, nearer = at + lowest_bit(nearer), without_lowest(nearer)
                keys[other] = max(lines.values[offset + other], core, cores[other])
                edges.parents[other] = newest
            held = simd.select(inside, simd.minimum(reach, held), math.inf)
            if held < lightest:
                lightest = simd.smallest(held)
                best = at + lowest_bit(held == lightest)
        newest = best
        edges.weights[newest] = lightest
    return newest
