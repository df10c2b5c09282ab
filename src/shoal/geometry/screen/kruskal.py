"""Kruskal's algorithm on edges whose weights are at first only bounded, and the order it gives."""

from typing import Any

import numpy as np

from shoal.engine.arrays import Floats, Indexes, Integers, frozen
from shoal.engine.kernel import inline, kernel
from shoal.engine.pool import parallel
from shoal.engine.threads import threads
from shoal.geometry.screen.sketch import measured
from shoal.geometry.spanning import Edges, joined, sorted_edges
from shoal.geometry.union_find import find, join


def lazy_kruskal(sketch: Any, cores: Floats, tree: Edges, light: list[Edges]) -> Edges:
    """The lightest tree among a tree's edges, in rising order, and others with lower bounds."""
    edges = sorted_edges(*joined(light))
    n_light = len(edges.weights)
    edges = joined([edges, tree])
    # The tree's edges wait from the start. In rising order they already form a heap.
    waiting = np.empty(len(edges.weights), np.int32)
    waiting[: len(tree.weights)] = np.arange(n_light, len(waiting))
    parents, chosen = np.arange(len(cores), dtype=np.int32), np.empty(len(tree.weights), np.intp)
    job = sketch, cores, edges, n_light, waiting, np.array([len(chosen), 0]), parents, chosen
    # The steps must come in order; the pool only paces them.
    with threads(1):
        parallel(_choose, n_light + 1, *job, grain=2**14, stage="spanning")
    return edges.take(chosen)


def dendrogram_order(tree: Edges, size: int) -> tuple[Indexes, Floats]:
    """The rows of a tree in rising order of weight, listed so that each cluster is a run, and the
    height at which each joins the one before."""
    rows, heights = np.empty(len(tree.weights) + 1, np.intp), np.empty(len(tree.weights) + 1)
    parents, lasts, nexts = np.tile(np.arange(size, dtype=np.int32), (3, 1))
    _chain(tree, parents, lasts, nexts, np.zeros(size), rows, heights)
    return frozen(rows), heights


@kernel
def _chain(
    tree: Edges,
    parents: Integers,
    lasts: Integers,
    nexts: Integers,
    joins: Floats,
    rows: Indexes,
    heights: Floats,
) -> None:
    row = 0
    for edge in range(len(tree.weights)):
        one, other = find(parents, tree.sources[edge]), find(parents, tree.targets[edge])
        row, later = min(one, other), max(one, other)
        nexts[lasts[row]], lasts[row] = later, lasts[later]
        parents[later], joins[later] = row, tree.weights[edge]
    for at in range(len(rows)):
        rows[at], heights[at], row = row, joins[row], nexts[row]


@kernel
def _choose(
    first: int,
    last: int,
    sketch: Any,
    cores: Floats,
    edges: Edges,
    n_light: int,
    waiting: Integers,
    counts: Integers,
    parents: Integers,
    chosen: Indexes,
) -> None:
    """`waiting` is a heap of measured edges. `counts` holds its size and the number chosen."""
    sources, targets, weights = edges
    n_waiting, n_chosen = counts[0], counts[1]
    for edge in range(first, last):
        while n_waiting and (edge == n_light or weights[waiting[0]] <= weights[edge]):
            lightest, n_waiting = waiting[0], n_waiting - 1
            _sift_down(waiting, n_waiting, weights)
            if join(parents, sources[lightest], targets[lightest]):
                chosen[n_chosen] = lightest
                n_chosen += 1
        row, other = sources[edge], targets[edge]
        if edge < n_light and find(parents, row) != find(parents, other):
            weights[edge] = max(measured(sketch, row, other), cores[row], cores[other])
            hole, n_waiting = n_waiting, n_waiting + 1
            while hole and weights[edge] < weights[waiting[(hole - 1) // 2]]:
                waiting[hole], hole = waiting[(hole - 1) // 2], (hole - 1) // 2
            waiting[hole] = edge
    counts[0], counts[1] = n_waiting, n_chosen


@inline
def _sift_down(waiting: Integers, size: int, weights: Floats) -> None:
    """Replace the top by the entry just past the heap's end."""
    edge, hole, child = waiting[size], 0, 1
    while child < size:
        child += child + 1 < size and weights[waiting[child + 1]] < weights[waiting[child]]
        if weights[edge] <= weights[waiting[child]]:
            break
        waiting[hole], hole, child = waiting[child], child, 2 * child + 1
    waiting[hole] = edge
